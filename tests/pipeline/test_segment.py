"""The segment stage with something other than the default: a foreground, tiles, the preset."""

import numpy as np
import pytest
import tifffile

import morphoscale as ms
from morphoscale.commands.preview import read_images
from morphoscale.config import load_settings
from morphoscale.segment import choice as segmenter
from morphoscale.segment.scores import match_outlines


def test_a_frame_segmented_in_tiles_has_the_whole_frames_cells(small_screen, monkeypatch):
    image = np.tile(tifffile.imread(min((small_screen / "images").iterdir())), (1, 9))
    builtin = segmenter.load_segmenter(segmenter.find_segmenter(load_settings().segment)[0], "cpu")
    whole = segmenter.segment_frame(builtin, image, 30)
    monkeypatch.setattr(segmenter, "_LARGEST_WHOLE_FRAME_PX", 0)
    tally = match_outlines(segmenter.segment_frame(builtin, image, 30), whole)
    assert tally.expected > 100
    assert tally.f1 > 0.98


def test_scribbles_teach_a_foreground_and_are_learned_once(experiment):
    scribbles = experiment.folder / "scribbles"
    scribbles.mkdir()
    mask = min(experiment.masks.iterdir())
    marks = np.where(tifffile.imread(mask), 1, 2).astype(np.uint8)
    tifffile.imwrite(scribbles / mask.name, marks * (np.arange(256) % 4 == 0).astype(np.uint8))
    settings = {"segment.foreground.scribbles": str(scribbles)}
    run = experiment.run(settings, masks=None, until="measure")
    truth = tifffile.imread(sorted(experiment.masks.iterdir())[5])
    assert match_outlines(run.labels("A01")[5].compute(), truth).f1 > 0.8
    assert experiment.rewritten_by(settings, masks=None, until="measure") == set()


def test_no_cells_are_found_where_ilastik_saw_background(experiment):
    exports = experiment.folder / "ilastik"
    exports.mkdir()
    cell = np.zeros((224, 256), np.float32)
    cell[:, :128] = 1
    for image in experiment.images.iterdir():
        file = exports / f"{image.stem}_Probabilities.tif"
        tifffile.imwrite(
            file, np.dstack([cell, 1 - cell]), photometric="minisblack", planarconfig="contig"
        )
    run = experiment.run({"segment.foreground.probabilities": str(exports)}, masks=None)
    x = run.cells()["x"].compute()
    assert len(x) > 30
    assert x.max() < 135


def test_the_papers_preset_says_what_it_has_to_do_without(small_screen, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("CELLPOSE_LOCAL_MODELS_PATH", str(tmp_path))
    preset = {"preset": "copperman2023"}
    images = read_images(str(small_screen / "images"), None, load_settings(values=preset))
    assert images.segmenter.name == "builtin"
    assert "stands in for iterative Cellpose" in images.notes[0]
    assert "foreground step is left out" in images.notes[1]
    insisting = load_settings(values=preset | {"segment.model": "cellpose"})
    with pytest.raises(ms.InputError, match="Could not download"):
        read_images(str(small_screen / "images"), None, insisting)


def test_a_run_says_when_the_segmenter_is_out_of_its_depth(experiment):
    for file in sorted(experiment.images.iterdir())[3:]:
        tifffile.imwrite(file, np.full((224, 256), 100, np.uint8))
    (note,) = experiment.run(masks=None).manifest.notes["frames"]
    assert "out of its depth" in note
    assert "morphoscale train" in note
