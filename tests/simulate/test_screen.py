import numpy as np
import pandas as pd
import pytest
import tifffile
import typer
from typer.testing import CliRunner

from morphoscale.cli.simulate import simulate
from morphoscale.errors import InputError
from morphoscale.simulate.screen import write_screen
from morphoscale.simulate.settings import ScreenSpec

SMALL = {"cells": 5, "size": (96, 128), "seed": 3}


@pytest.fixture(scope="module")
def screen(tmp_path_factory):
    out = tmp_path_factory.mktemp("screen")
    app = typer.Typer()
    app.command()(simulate)
    options = "--wells 24 --fields 2 --frames 3 --cells 5 --size 96 128 --seed 3"
    CliRunner().invoke(app, [str(out), *options.split()], catch_exceptions=False)
    return out


def test_masks_hold_the_true_cells(screen):
    cells = pd.read_parquet(screen / "truth" / "cells.parquet")
    frames = cells.groupby(["plate", "well", "field", "frame"])
    assert len(frames) == len(list((screen / "images").iterdir())) == 24 * 2 * 3
    assert (cells.query("frame == 0").groupby(["well", "field"]).size() == 5).all()
    for (_, well, field, frame), rows in frames:
        time = ["00d00h00m", "00d00h30m", "00d01h00m"][frame]
        name = f"SIM_phase_{well[0]}{int(well[1:])}_{field}_{time}.tif"
        labels = tifffile.imread(screen / "masks" / name)
        assert tifffile.imread(screen / "images" / name).shape == labels.shape == (96, 128)
        at_centres = labels[rows.y.round().astype(int), rows.x.round().astype(int)]
        assert np.array_equal(at_centres, rows.label)


def test_the_truth_covers_every_well(screen):
    plate_map = pd.read_csv(screen / "plate_map.csv")
    rates = plate_map.merge(pd.read_csv(screen / "truth" / "rates.csv"))
    totals = rates.groupby(["well", "from_state"]).probability.sum()
    assert totals.to_numpy() == pytest.approx(np.ones(24 * 3))
    drift = pd.read_csv(screen / "truth" / "drift.csv")
    assert set(drift.well) == set(plate_map.well)
    assert ((drift.drift_y == 0) == (drift.frame == 0)).all()
    curve = pd.read_csv(screen / "truth" / "dose_response.csv").iloc[0]
    doses = plate_map.dose[plate_map.condition == curve.condition]
    assert doses.min() < curve.ec50 < doses.max()


def test_a_larger_screen_holds_a_smaller_one(screen, tmp_path):
    write_screen(tmp_path, ScreenSpec(wells=5, fields=1, frames=2, **SMALL))
    files = {file.relative_to(tmp_path): file.read_bytes() for file in tmp_path.glob("*/*.tif")}
    assert len(set(files.values())) == 2 * 5 * 2
    assert files == {name: (screen / name).read_bytes() for name in files}


def test_another_seed_gives_other_images(screen, tmp_path):
    write_screen(tmp_path, ScreenSpec(wells=1, fields=1, frames=1, **SMALL | {"seed": 4}))
    (file,) = (tmp_path / "images").iterdir()
    assert file.read_bytes() != (screen / "images" / file.name).read_bytes()


def test_a_field_may_be_empty(tmp_path):
    write_screen(tmp_path, ScreenSpec(wells=1, frames=2, cells=0, size=(64, 64)))
    assert pd.read_parquet(tmp_path / "truth" / "cells.parquet").empty


def test_nothing_is_overwritten(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    with pytest.raises(InputError, match="is not empty"):
        write_screen(tmp_path, ScreenSpec())
    with pytest.raises(InputError, match=r"notes\.txt cannot be used as a folder"):
        write_screen(notes, ScreenSpec())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_screen_larger_than_the_disk_is_refused(tmp_path):
    spec = ScreenSpec(wells=384, fields=99, frames=2000, size=(12_000, 12_000))
    with pytest.raises(InputError, match=r"the images need [\d,.]+ GB"):
        write_screen(tmp_path, spec)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wells": 385}, "--wells 385: .* less than or equal to 384"),
        ({"frames": 0}, "--frames 0: .* greater than or equal to 1"),
        ({"size": (10, 100)}, "--size 10: .* greater than or equal to 64"),
        ({"seed": -1}, "--seed -1: .* greater than or equal to 0"),
        ({"cells": 500, "size": (128, 128)}, "--cells 500: at most 27 cells fit"),
    ],
)
def test_impossible_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        ScreenSpec(**options)
