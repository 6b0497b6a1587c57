"""The user's own segmenter and features."""

import sys
from functools import partial

import numpy as np
import pytest
import tifffile
from skimage.measure import label, regionprops_table

import morphoscale as ms
from morphoscale.features.properties import Properties
from morphoscale.functions import function_digest


def defined(source, name="f"):
    """As in a notebook's cell."""
    names = {"__name__": "__main__"}
    exec(source, names)
    return names[name]


def cutting_at(level):
    return defined(
        "from skimage.measure import label\n"
        "from scipy.ndimage import gaussian_filter\n"
        f"def f(image): return label(gaussian_filter(image, 2) < {level})"
    )


def middle(mask, image):
    return np.median(image[mask])


def box(mask):
    return mask.shape


def test_own_features_equal_scikit_images(small_screen):
    image, labels = (
        tifffile.imread(min((small_screen / n).iterdir())) for n in ("images", "masks")
    )
    own = Properties.of([middle, box], image.dtype).measure(image, labels)
    expected = regionprops_table(labels, image, ["label"], extra_properties=[middle, box])
    assert list(own) == list(expected) == ["label", "middle", "box-0", "box-1"]
    for name in own:
        np.testing.assert_array_equal(own[name], expected[name])


def test_own_functions_make_the_labels_and_an_edit_redoes_what_rests_on_it(experiment):
    own = {"masks": None, "segmenter": cutting_at(85)}
    own["extra_properties"] = [defined("def f(mask): return mask.sum()")]
    run = experiment.run(**own)
    labels = run.labels("A01")[2].compute()
    assert labels.any()
    np.testing.assert_array_equal(labels, own["segmenter"](run.movie("A01")[2].compute()))
    assert (run.cells()["f"] == run.cells()["area_px"]).all().compute()
    assert experiment.rewritten_by(**own | {"segmenter": cutting_at(85)}) == set()
    own["extra_properties"] = [defined("def f(mask): return 2 * mask.sum()")]
    assert {name.split("/")[1] for name in experiment.rewritten_by(**own)} == {"properties"}
    run = experiment.run(**own | {"segmenter": cutting_at(90)})
    assert run.labels("A01")[2].astype(bool).sum().compute() > labels.astype(bool).sum()
    with pytest.raises(ms.InputError, match=r"function f, which it cannot keep.*segmenter=\.\.\."):
        ms.resume(experiment.out)
    with pytest.raises(ms.InputError, match=r"its segmenter is builtin, and the run had f\(\)"):
        experiment.run(masks=None)


def test_a_difference_that_only_an_own_feature_sees_is_a_hit(small_screen, client, tmp_path):
    """One pixel of each cell is odd in the treated wells, and even in the others."""
    for number in range(6):
        for file in (small_screen / "masks").glob("*_A1_*"):
            image, mask = (
                tifffile.imread(small_screen / "images" / file.name),
                tifffile.imread(file),
            )
            image = (
                (
                    image.astype(np.uint16) * 64
                    + np.random.default_rng(number).integers(0, 640, image.shape, np.uint16)
                )
                // 2
                * 2
            )
            for folder, plane in (("images", image + number % 2), ("masks", mask)):
                (tmp_path / folder).mkdir(exist_ok=True)
                tifffile.imwrite(
                    tmp_path / folder / file.name.replace("A1", f"A{number + 1}"), plane
                )
    rows = [f"A{number + 1},{('control', 'odd')[number % 2]}" for number in range(6)]
    (tmp_path / "map.csv").write_text("\n".join(["well,condition", *rows]))
    options = {"masks": tmp_path / "masks", "plate_map": tmp_path / "map.csv", "client": client}
    options |= {"settings": {"embed.length": 2}, "until": "analyze", "progress": False}
    run = partial(ms.run, tmp_path / "images", tmp_path / "out", **options)
    assert not run().table("hits")["hit"].item()
    parity = defined("def parity(mask, image): return (image[mask] % 2).mean()", "parity")
    details = run(extra_properties=[parity]).table("hit_details").iloc[0]
    assert details["hit"]
    assert details["changed_features"].startswith("parity")


SAME = "import numpy as np\nLEVEL = 3\ndef g(x): return x\ndef f(x, k=1): return g(x) > LEVEL * k"


@pytest.mark.parametrize(
    ("old", "new"),
    [("> LEVEL", "< LEVEL"), ("= 3", "= 4"), ("return x", "return -x"), ("k=1", "k=2")],
)
def test_a_digest_follows_the_code_and_all_that_it_names(old, new):
    digest = function_digest(defined(SAME))
    assert function_digest(defined("# a remark\n\n" + SAME)) == digest
    assert function_digest(defined(SAME.replace(old, new))) != digest


def test_a_digest_follows_bound_arguments_closures_objects_and_versions():
    def closure(value):
        return lambda image: image > value

    class Cutter:
        def __init__(self, value):
            self.value = value

        def __call__(self, image):
            return image > self.value

    def versioned(value):
        (function := closure(np.random.default_rng().random(3))).version = value
        return function

    for make in (closure, Cutter, versioned, lambda value: partial(label, connectivity=value)):
        one, same, other = (function_digest(make(value)) for value in (1, 1, 2))
        assert one == same != other
    assert function_digest(closure(np.ones(3))) != function_digest(closure(np.zeros(3)))


def test_an_edit_to_a_helper_in_the_users_module_is_seen(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    digests = set()
    for level in (1, 22):
        (tmp_path / "my_tools.py").write_text(f"def cut(image): return image > {level}")
        monkeypatch.delitem(sys.modules, "my_tools", raising=False)
        digests.add(function_digest(defined("import my_tools\ndef f(x): return my_tools.cut(x)")))
    assert len(digests) == 2


def solidity(mask):
    return 1


@pytest.mark.parametrize(
    ("function", "message"),
    [(solidity, '"solidity" is a column already'), (lambda a, b, c: 0, "fails on a round cell")],
)
def test_a_function_that_cannot_work_is_refused_before_any_work(experiment, function, message):
    with pytest.raises(ms.InputError, match=message):
        experiment.run(extra_properties=[function])
    assert not experiment.out.exists()
