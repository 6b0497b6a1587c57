"""`morphoscale train OUT`: look, correct, train, run."""

import shlex
import shutil

import numpy as np
import pytest
from scipy import ndimage
from typer.testing import CliRunner

import morphoscale as ms
from morphoscale.api import runs
from morphoscale.cli.app import app
from morphoscale.commands.train_corrections import checked_patches
from morphoscale.corrections import Add, Delete, Region
from morphoscale.corrections.training import TrainingFrame
from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.segment.partial_labels import _filled
from morphoscale.segment.scores import match_outlines
from morphoscale.segment.training_data import LabelledFrame


@pytest.fixture(scope="module")
def segmented(small_screen, tmp_path_factory, client):
    out = tmp_path_factory.mktemp("segmented") / "out"
    how = {"until": "segment", "client": client, "settings": {"segment.cell_diameter_px": 30}}
    return ms.run(small_screen / "images", out, progress=False, **how)


def train(*arguments):
    return CliRunner().invoke(app, ["train", *map(str, arguments)], catch_exceptions=False).stdout


def cores(labels):
    """Each cell's inner part: an outline that the shipped weights never draw."""
    inner = np.zeros_like(labels)
    for label in np.unique(labels)[1:]:
        depth = ndimage.distance_transform_edt(np.pad(labels == label, 1))[1:-1, 1:-1]
        inner[depth > 0.4 * depth.max()] = label
    return inner


@pytest.mark.slow
def test_redrawn_cells_teach_another_well_by_the_printed_command(
    segmented, tmp_path, client, monkeypatch
):
    run = ms.open(shutil.copytree(segmented.path, tmp_path / "my run"))
    taught, other = (key.well for key in run.fields)
    before = run.labels(other)[3].compute()
    for frame in (0, 2, 4, 6):
        inner = cores(run.labels(taught)[frame].compute())
        for label in np.unique(inner)[1:]:
            edit = Add(well=taught, frame=frame, region=Region.of(inner == label), replaces=label)
            run.corrections.add(edit, update=False)
    made = len(run.corrections.list())

    said = train(run.path, "-o", tmp_path / "mine.safetensors", "--steps", 45)
    assert f"Learnt from {made} cells in 4 frames" in said
    assert "learnt afterwards: 1 of 4 frames" in said
    assert "before training: 0.0" in said

    resume = runs.resume
    monkeypatch.setattr(runs, "resume", lambda **given: resume(**given, client=client))
    command = [*shlex.split(said.splitlines()[-1])[1:], "--until", "segment"]
    CliRunner().invoke(app, command, catch_exceptions=False)
    run = ms.open(run.path)
    assert match_outlines(before, cores(before)).f1 < 0.1
    assert match_outlines(run.labels(other)[3].compute(), cores(before)).f1 > 0.7
    assert len(run.corrections.list()) == made


def test_refusals_leave_nothing_behind(segmented, tmp_path):
    run = ms.open(shutil.copytree(segmented.path, tmp_path / "out"))
    run.corrections.add(Delete(well=run.fields[0].well, frame=0, label=1), update=False)
    for options, message in [([], "nothing to learn"), (["--cellpose"], "is a run folder")]:
        with pytest.raises(InputError, match=message):
            train(run.path, "-o", tmp_path / "model", *options)
    assert [file.name for file in tmp_path.iterdir()] == ["out"]


def test_only_what_was_checked_is_taught_in_full():
    labels, nothing = np.zeros((400, 400), np.uint32), np.zeros((400, 400), bool)
    labels[50:60, 50:60], labels[50:60, 70:80], labels[200:210, 50:60] = 1, 2, 3
    deleted = nothing.copy()
    deleted[300:310, 300:310] = True
    frame = TrainingFrame(FieldKey("1", "A01", 1), 0, labels, labels, (1,), deleted, nothing)
    cell, speck = checked_patches(frame, diameter_px=10)
    assert cell.image.shape == speck.image.shape == (90, 90)

    found = cell.image
    taught = _filled(LabelledFrame(cell.image, cell.guide[0], cell.guide[1] > 0), found, 0.05, 10)
    assert np.array_equal(taught.labels > 0, found > 0)
    assert [taught.known[found == label].mean() for label in (1, 2)] == pytest.approx([1, 0.05])

    found = speck.guide[1]
    taught = _filled(LabelledFrame(speck.image, speck.guide[0], found > 0), found, 0.05, 10)
    assert not taught.labels.any()
    assert taught.known[found > 0].min() == 1
