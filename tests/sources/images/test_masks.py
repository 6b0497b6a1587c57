import numpy as np
import pytest

from morphoscale.errors import InputError
from morphoscale.sources.images.masks import scan_masks, scan_probabilities, scan_scribbles
from morphoscale.sources.images.planes import PlaneReader
from morphoscale.sources.settings import InputSettings
from tests.sources.making import A01, flat, levels, look, stack, write, write_all

NUMBERED = {"t1.tif": 1, "t2.tif": 1, "t4.tif": 1}
TIMES = ["00d00h00m", "00d00h30m", "00d01h30m"]
INCUCYTE = {f"V1_{c}_B2_1_{t}.tif": 1 for c in ("phase", "red") for t in TIMES}


def paired(tmp_path, images, masks):
    """The label of each frame's mask, for each field."""
    inventory = look(write_all(tmp_path / "in", images))
    found = scan_masks(str(write_all(tmp_path / "m", masks)), inventory, InputSettings())
    with PlaneReader() as reader:
        return [{f: reader.labels(p).max() for f, p in planes.items()} for planes in found.values()]


@pytest.mark.parametrize(
    ("images", "masks"),
    [
        (NUMBERED, {"t1.png": 5, "t2.png": 6, "t4.png": 8}),
        (NUMBERED, {"t0.tif": 4, "t1.tif": 5, "t2.tif": 6, "t3.tif": 7, "t4.tif": 8}),
        (NUMBERED, {"mask000.tif": 5, "mask001.tif": 6, "mask003.tif": 8}),
        (NUMBERED, {"all.tif": stack([5, 6, 7, 8])}),
        (NUMBERED, {"all.tif": stack([5, 6, 8], "float32")}),
        (INCUCYTE, {f"seg2_B2_1_{t}.tif": v for t, v in zip(TIMES, (5, 6, 8), strict=True)}),
        (INCUCYTE, {"0.tif": 5, "1.tif": 6, "2.tif": 8}),
        (
            INCUCYTE,
            INCUCYTE
            | {f"V1_phase_B2_1_{t}_cp_masks.png": v for t, v in zip(TIMES, (5, 6, 8), strict=True)},
        ),
    ],
)
def test_each_image_gets_its_own_mask(tmp_path, images, masks):
    assert paired(tmp_path, images, masks) == [{0: 5, 1: 6, 3: 8}]


def test_labels_above_16_bits_and_frames_with_no_cells_are_kept(tmp_path):
    masks = {"all.tif": stack([0, 70_000, 2**32 - 1], "uint32")}
    assert paired(tmp_path, NUMBERED, masks) == [{0: 0, 1: 70_000, 3: 2**32 - 1}]


@pytest.mark.parametrize(
    ("images", "masks", "message"),
    [
        (NUMBERED, {"t1.tif": 1, "t2.tif": 1}, r"2 masks for the 3 images .* surely for .*t4\.tif"),
        (NUMBERED, {"t1.tif": 1, "t2.tif": 1, "t3.tif": 1}, r"surely for .*t4\.tif"),
        (NUMBERED, {"all.tif": stack([1] * 5)}, "5 masks for the 3 images"),
        (NUMBERED, NUMBERED | {"t2.tif": flat(1, (3, 4))}, r"m/t2\.tif is 3x4 px, but .* 6x8 px"),
        (NUMBERED, {"all.tif": stack([0.5] * 3, "float32")}, "not a mask: it holds the value 0.5"),
        (NUMBERED, {"all.tif": stack([-1] * 3, "int16")}, "not a mask: it holds the value -1"),
        (INCUCYTE, {f"V1_B3_1_{t}.tif": 1 for t in TIMES}, "no masks for 1 field: .*well B02"),
        (INCUCYTE, {f"V1_B2_1_0{d}d00h00m.tif": 1 for d in (5, 6, 8)}, "surely for .*00d00h00m"),
    ],
)
def test_masks_that_do_not_match_are_refused(tmp_path, images, masks, message):
    with pytest.raises(InputError, match=message):
        paired(tmp_path, images, masks)


@pytest.mark.parametrize(
    "options",
    [
        {"photometric": "rgb"},
        {"planarconfig": "contig"},
        {"planarconfig": "separate", "photometric": "rgb"},
        {"metadata": None},
    ],
    ids=["colours", "samples", "planes", "pages"],
)
@pytest.mark.parametrize("names", [list(NUMBERED), list(INCUCYTE)[:3]])
def test_probabilities_beside_the_images_give_the_cells_class(tmp_path, names, options):
    for t, name in enumerate(names):
        classes = stack([9, t + 1, 7])
        classes_first = "metadata" in options or options.get("planarconfig") == "separate"
        export = classes if classes_first else np.moveaxis(classes, 0, -1)
        write(tmp_path / name.replace(".tif", "_Probabilities.tif"), export, **options)
    found = look(write_all(tmp_path / "in", dict.fromkeys(names, 1)))
    (planes,) = scan_probabilities(str(tmp_path), found, InputSettings(), 2).values()
    assert levels(planes) == {0: 1, 1: 2, 3: 3}
    with pytest.raises(InputError, match="has 3 classes, so the cells cannot be class 4"):
        scan_probabilities(str(tmp_path), found, InputSettings(), 4)


def test_probabilities_as_a_stack(tmp_path):
    found = look(write_all(tmp_path / "in", NUMBERED))
    export = np.moveaxis(stack([[1, 9], [2, 9], [3, 9]], "float32"), 1, -1)
    path = write(tmp_path / "p.tif", export, planarconfig="contig")
    assert levels(scan_probabilities(str(path), found, InputSettings(), 1)[A01]) == {
        0: 1,
        1: 2,
        3: 3,
    }


@pytest.mark.parametrize("suffix", ["_cp_masks.png", "_Probabilities.tif"])
@pytest.mark.parametrize("names", [list(NUMBERED), list(INCUCYTE)[:3]])
def test_derived_files_beside_the_images_are_not_channels(tmp_path, names, suffix):
    write_all(tmp_path, dict.fromkeys(names, 1) | {name[:-4] + suffix: 2 for name in names})
    found = look(tmp_path)
    (movie,) = found.movies.values()
    assert [levels(planes) for planes in movie.planes.values()] == [{0: 1, 1: 1, 3: 1}]


@pytest.mark.parametrize(
    ("images", "scribbles"),
    [
        ({"t1.tif": 10, "t2.tif": 20, "t20.tif": 30}, {"t2_Labels.png": 1}),
        ({"t1.tif": 10, "t2.tif": 20}, {"all.tif": stack([0, 1])}),
        ({"1/x.tif": 10, "2/x.tif": 20}, {"2/x.tif": 1}),
        ({"a.tif": stack([1, 2]), "b.tif": stack([20, 4])}, {"b_Labels.tif": stack([1, 0])}),
    ],
)
def test_scribbles_go_with_their_namesakes(tmp_path, images, scribbles):
    found = look(write_all(tmp_path / "in", images))
    (pair,) = scan_scribbles(str(write_all(tmp_path / "s", scribbles)), found, InputSettings())
    assert levels(dict(enumerate(pair))) == {0: 20, 1: 1}


@pytest.mark.parametrize(
    ("scribbles", "message"),
    [
        ({"t10.png": 1}, r"t10\.png is not named like one label-free image"),
        ({"t1.png": flat(1, (3, 4))}, r"t1\.png is 3x4 px"),
        ({"t1.png": 0}, "holds no scribbles"),
    ],
)
def test_scribbles_that_fit_no_image_are_refused(tmp_path, scribbles, message):
    found = look(write_all(tmp_path / "in", NUMBERED))
    with pytest.raises(InputError, match=message):
        scan_scribbles(str(write_all(tmp_path / "s", scribbles)), found, InputSettings())
