"""`morphoscale train`, on a small simulated plate with planted stains."""

import imageio.v3 as iio
import numpy as np
import pytest
import torch
import typer
from scipy import ndimage
from typer.testing import CliRunner

from morphoscale.cli.train import train
from morphoscale.commands.train import train_segmenter
from morphoscale.commands.train_teachers import Teacher
from morphoscale.config import load_settings
from morphoscale.errors import InputError
from morphoscale.segment.model_file import load_model
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.scores import MatchCounts, match_outlines
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import lay_out
from morphoscale.simulate.screen import write_screen
from morphoscale.simulate.settings import ScreenSpec


@pytest.fixture(scope="module")
def plate(tmp_path_factory):
    """Four wells. R marks nuclei, G the cytoplasm, and B nothing. `cores` are half-size masks."""
    root, rng = tmp_path_factory.mktemp("plate"), np.random.default_rng(0)
    for well in lay_out(4):
        [frame] = film(ScreenSpec(cells=14, size=(224, 256), frames=1), well, 1)
        cores, nuclei = np.zeros_like(frame.labels), np.zeros(frame.labels.shape)
        for label in np.unique(frame.labels)[1:]:
            depth = ndimage.distance_transform_edt(np.pad(frame.labels == label, 1))[1:-1, 1:-1]
            cores[depth > 0.4 * depth.max()] = label
            nuclei.flat[depth.argmax()] = 1
        nuclei = ndimage.distance_transform_edt(nuclei == 0) < 7
        stains = {"R": nuclei, "G": frame.labels > 0, "B": 0 * nuclei}
        masks = {("cores", "P"): cores, ("cells", "P"): frame.labels}
        planes = (
            masks
            | {("images", "P"): frame.image}
            | {
                ("images", name): rng.poisson(50 + ndimage.gaussian_filter(300.0 * stain, 1.5))
                for name, stain in stains.items()
            }
        )
        for (folder, channel), plane in planes.items():
            (root / folder).mkdir(exist_ok=True)
            name = f"X_{channel}_{well.name}_1_00d00h00m.tif"
            iio.imwrite(root / folder / name, plane.astype(np.uint16))
    return root


def trained(plate, out, teacher, settings=None, **changes):
    options = {"predict_stain": False, "start": "builtin", "frames": 36, "steps": 1} | changes
    settings = load_settings(values=settings)
    return train_segmenter(str(plate / "images"), out / "model", teacher, settings, **options)


def test_masks_teach_an_outline_that_builtin_does_not_draw(plate, tmp_path):
    teacher, size = Teacher(masks=str(plate / "cores")), {"segment.cell_diameter_px": 30}
    result = trained(plate, tmp_path, teacher, size, steps=40)
    assert result.held_out == "1 of 4 wells"
    assert result.scores.builtin.f1 < 0.2
    assert result.scores.trained.f1 > 0.7
    image, cores = (iio.imread(max((plate / f).glob("X_P_*"))) for f in ("images", "cores"))
    [labels] = NetworkSegmenter(result.model).segment([image], 30)
    assert match_outlines(labels, cores) == result.scores.trained
    assert iio.imread(result.overlays).std() > 0


@pytest.mark.slow
def test_cells_left_without_an_outline_are_not_taught_as_background(plate, tmp_path):
    for file in (plate / "cells").iterdir():
        labels = iio.imread(file)
        iio.imwrite(tmp_path / file.name, labels * np.isin(labels, np.unique(labels)[1:4]))
    result = trained(plate, tmp_path / "out", Teacher(masks=str(tmp_path)), steps=40)
    assert result.scores.trained == MatchCounts(3, 3, 3)
    image, cells = (iio.imread(max((plate / f).glob("X_P_*"))) for f in ("images", "cells"))
    assert match_outlines(NetworkSegmenter(result.model).segment([image], 30)[0], cells).f1 > 0.85


def test_a_movie_that_teaches_nothing_new_leaves_the_weights_as_they_were(tmp_path):
    write_screen(tmp_path, ScreenSpec(wells=4, fields=1, frames=3, cells=14, size=(192, 192)))
    result = trained(tmp_path, tmp_path / "out", Teacher(), steps=2)
    assert result.scores.before.cells.f1 > 0.8
    assert "so the weights stay as they were" in result.summary()
    heads = (load_model(file).network.head.bias for file in (result.model, BUILTIN_WEIGHTS))
    assert torch.equal(*heads)


@pytest.mark.parametrize("teacher", [Teacher(nuclei="R"), Teacher(cytoplasm="g")])
def test_a_stain_gives_the_cells_and_their_size(plate, tmp_path, teacher):
    result = trained(plate, tmp_path, teacher)
    assert result.scores.builtin.f1 > 0.8
    assert result.diameter_px == pytest.approx(31, rel=0.2)


def test_cellpose_teaches_and_says_what_it_will_cost(plate, tmp_path, monkeypatch, capsys):
    models = pytest.importorskip("cellpose.models", reason="needs the cellpose extra")
    from tests.segment.test_cellpose_segmenter import STATE, Tiny

    monkeypatch.setattr(models, "CPSAM", Tiny)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    torch.save(STATE, tmp_path / "tiny")
    bright_cells = {"input.channel": "G", "segment.cellpose.weights": str(tmp_path / "tiny")}
    result = trained(plate, tmp_path, Teacher(cellpose=True), bright_cells, frames=2)
    assert "Cellpose has no GPU here" in capsys.readouterr().err
    assert result.scores.trained.f1 > 0.6


@pytest.mark.slow
def test_a_predicted_stain_is_segmented(plate, tmp_path):
    result = trained(plate, tmp_path, Teacher(cytoplasm="G"), predict_stain=True, steps=40)
    assert result.scores.stain.network > max(0.85, result.scores.stain.linear)
    assert result.scores.trained.f1 > 0.6


def test_the_command_holds_out_a_region_of_one_field_and_repeats_itself(plate, tmp_path):
    app = typer.Typer()
    app.command()(train)
    common = [str(plate / "images"), "--nuclei", "R", "--frames", "1", "--steps", "2"]
    for name in ("first", "again"):
        result = CliRunner().invoke(app, [*common, "-o", str(tmp_path / name)])
        assert "Held out: the right third of each frame" in result.stdout
    assert (tmp_path / "first").read_bytes() == (tmp_path / "again").read_bytes()


def test_there_is_at_most_one_teacher():
    with pytest.raises(InputError, match="Choose one teacher"):
        Teacher(nuclei="R", cellpose=True)


@pytest.mark.parametrize(
    ("teacher", "options", "message"),
    [
        (Teacher(nuclei="DAPI"), {}, 'no stain "DAPI". Beside .* "P" it has: B, G, R'),
        (Teacher(nuclei="B"), {}, 'No cells show in channel "B"'),
        (Teacher(nuclei="B"), {"settings": {"segment.cell_diameter_px": 30}}, "nothing to learn"),
        (Teacher(cellpose=True), {"predict_stain": True}, "--predict-stain needs a stain"),
        (Teacher(), {}, "no three frames in a row"),
        (Teacher(), {"start": "scratch"}, "--start must find cells already"),
        (Teacher(nuclei="R"), {"start": "absent"}, "Cannot read the segmenter absent"),
    ],
)
def test_refusals_leave_nothing_behind(plate, tmp_path, teacher, options, message):
    with pytest.raises(InputError, match=message):
        trained(plate, tmp_path, teacher, **options)
    assert not list(tmp_path.iterdir())


def test_an_existing_file_is_never_overwritten(plate, tmp_path):
    (tmp_path / "model").write_text("mine")
    with pytest.raises(InputError, match="model exists already"):
        trained(plate, tmp_path, Teacher(nuclei="R"))
    assert (tmp_path / "model").read_text() == "mine"
