"""A change redoes what depends on it, and nothing else."""

import shutil

import pandas as pd
import pytest
import tifffile

import morphoscale as ms
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location

IMAGE_WORK = ("plates/", "tables/features/", "tables/links/")


def image_work(files):
    return {file for file in files if file.startswith(IMAGE_WORK) and "zarr.json" not in file}


def test_a_second_run_writes_nothing_and_needs_no_cluster(experiment):
    experiment.run({"embed.length": 3}, until="report")
    nowhere = {"client": None, "scheduler": "no-such-protocol://"}
    assert experiment.rewritten_by({"embed.length": 3}, until="report", **nowhere) == set()


def test_a_changed_plate_map_redoes_no_image_work(experiment):
    plate_map = experiment.folder / "map.csv"
    plate_map.write_text("well,condition\nA1,control\nA2,drug\n")
    experiment.run({"embed.length": 3}, plate_map=plate_map, until="analyze")
    plate_map.write_text("well,condition\nA1,control\nA2,other\n")
    written = experiment.rewritten_by({"embed.length": 3}, plate_map=plate_map, until="analyze")
    assert not [file for file in written if file.startswith(("plates/", "tables/", "model/"))]
    assert set(ms.open(experiment.out).snippets()["condition"]) == {"control", "other"}


def test_a_changed_snippet_length_redoes_only_embed_onwards(experiment):
    before = len(experiment.run({"embed.length": 3}, until="embed").snippets())
    assert image_work(experiment.rewritten_by({"embed.length": 4}, until="embed")) == set()
    assert 0 < len(ms.open(experiment.out).snippets()) < before


def test_a_changed_tracker_redoes_only_the_links(experiment):
    experiment.run()
    written = image_work(experiment.rewritten_by({"track.tracker": "copperman"}))
    assert written == {f"tables/links/plate-1/A0{n}_1.parquet" for n in (1, 2)}


def test_a_changed_mask_redoes_its_block_and_its_fields_links(experiment):
    experiment.run()
    (file,) = experiment.masks.glob("*_A2_1_00d02h30m*")
    tifffile.imwrite(file, tifffile.imread(file) * 2)
    assert image_work(experiment.rewritten_by()) == {
        "plates/plate-1.ome.zarr/A/02/1/labels/cells/0/c.1.0.0.0",
        "tables/features/plate-1/A02_1-001.parquet",
        "tables/links/plate-1/A02_1.parquet",
    }


@pytest.mark.parametrize(("late", "n_frames"), [("*_A2_*", 7), ("*_00d03h00m*", 2)])
def test_added_wells_and_frames_cost_only_their_own_work(experiment, late, n_frames):
    held = {file: file.rename(file.with_name(f".{file.name}")) for file in experiment.files(late)}
    first = experiment.run()
    old_cells = first.cells().compute()
    for file, hidden in held.items():
        hidden.rename(file)
    second = experiment.run()
    assert second.manifest.calibration == first.manifest.calibration
    bars = RunFolder(Location.of(experiment.out)).progress.read_json()
    assert [bars[stage]["done"] for stage in ("ingest", "segment", "measure")] == [n_frames] * 3
    cells, measured = second.cells().compute(), ["well", "frame", "label", "zernike_2_0"]
    assert len(cells) == len(pd.read_parquet(experiment.folder / "truth/cells.parquet"))
    assert len(old_cells[measured].merge(cells[measured])) == len(old_cells)


def test_a_removed_well_leaves_the_plain_tables_too(experiment):
    experiment.run()
    for file in experiment.files("*_A2_*"):
        file.unlink()
    experiment.run()
    assert set(pd.read_parquet(experiment.out / "tables/features")["well"]) == {"A01"}


def test_a_moved_run_folder_still_opens(experiment):
    cells = experiment.run().cells().compute()
    moved = shutil.move(experiment.out, experiment.folder / "moved [1]")
    pd.testing.assert_frame_equal(ms.open(moved).cells().compute(), cells)


def test_a_failing_field_costs_that_field_and_is_tried_again(experiment):
    experiment.run(until="ingest")
    obstacle = experiment.out / "plates/plate-1.ome.zarr/A/02/1/labels/cells/0/c.0.0.0.0"
    (obstacle / "in the way").mkdir(parents=True)
    with pytest.raises(ms.MorphoscaleError, match=r"(?s)1 of 2 fields failed.*well A02, field 1"):
        experiment.run()
    assert set(ms.open(experiment.out).cells()["well"]) == {"A01"}
    shutil.rmtree(obstacle)
    assert set(experiment.run().cells()["well"]) == {"A01", "A02"}
