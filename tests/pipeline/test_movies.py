"""The image stages, from files on disk to the cell table, against the simulator's truth."""

import numpy as np
import pandas as pd
import pytest
import tifffile
import yaozarrs
import zarr

import morphoscale as ms
from morphoscale.keys import KEY_COLUMNS

KEY = list(KEY_COLUMNS)


def test_the_cell_table_has_every_true_cell_with_its_parent(experiment):
    cells = experiment.run().cells().compute()
    truth = pd.read_parquet(experiment.folder / "truth/cells.parquet")
    both = cells.merge(truth, on=KEY, suffixes=("", "_true"), validate="1:1")
    assert len(both) == len(cells) == len(truth)
    assert (both["parent_label"] == both["parent_label_true"]).mean() > 0.95
    assert (both["time_h"] == both["frame"] / 2).all()
    assert both.loc[both["parent_frame"] < 0, "step_px"].isna().all()


def test_movies_and_labels_come_back_as_they_went_in(experiment):
    run = experiment.run()
    for stored, folder in [(run.movie("A2"), "images"), (run.labels("A02", 1), "masks")]:
        files = sorted((experiment.folder / folder).glob("*_A2_*"))
        np.testing.assert_array_equal(stored.compute(), tifffile.imread(files))


def test_the_store_opens_without_morphoscale(experiment):
    run = experiment.run(pixel_size_um=0.5)
    plate = experiment.out / "plates/plate-1.ome.zarr"
    yaozarrs.validate_zarr_store(plate)
    field = zarr.open_group(plate / "A/01/1", mode="r")
    assert field["0"].shape == field["labels/cells/0"].shape == (7, 1, 224, 256)
    assert field["0"].shards == (4, 1, 224, 256)
    features = pd.read_parquet(experiment.out / "tables/features")
    pd.testing.assert_frame_equal(
        features, run.cells().compute()[features.columns].reset_index(drop=True), check_dtype=False
    )


def test_a_registered_movie_stands_still(experiment):
    still = tifffile.imread(sorted(experiment.images.glob("*_A1_*"))[0])
    labels = tifffile.imread(sorted(experiment.masks.glob("*_A1_*"))[0])
    for folder, plane in [(experiment.images, still), (experiment.masks, labels)]:
        for frame, file in enumerate(sorted(folder.glob("*_A1_*"))):
            tifffile.imwrite(file, np.roll(plane, (2 * frame, -frame), axis=(0, 1)))
    run = experiment.run()
    last = run.table("frames").query("well == 'A01'").iloc[-1]
    assert (last["drift_y"], last["drift_x"]) == pytest.approx((-12, 6), abs=0.5)
    middle = np.s_[20:-20, 20:-20]
    registered = run.movie("A01", registered=True)[-1].compute()
    assert np.corrcoef(registered[middle].ravel(), still[middle].ravel())[0, 1] > 0.97
    np.testing.assert_array_equal(run.labels("A01", registered=True)[-1][middle], labels[middle])


def test_an_ome_zarr_is_read_in_place(experiment, client):
    first = experiment.run()
    plate = experiment.out / "plates/plate-1.ome.zarr"
    out = experiment.folder / "again"
    second = ms.run(plate, out, masks=experiment.masks, until="track", client=client)
    pd.testing.assert_frame_equal(second.cells().compute(), first.cells().compute())
    np.testing.assert_array_equal(second.movie("A01"), first.movie("A01"))
    stored = sum(file.stat().st_size for file in out.rglob("c.*"))
    assert stored < first.movie("A01").nbytes / 4
    yaozarrs.validate_zarr_store(out / "plates/plate-1.ome.zarr")


@pytest.mark.slow
def test_workers_and_block_size_change_nothing(experiment):
    one = experiment.run({"cluster.block_frames": 49}, masks=None)
    two = experiment.run(
        {"cluster.block_frames": 2},
        masks=None,
        out=experiment.folder / "two",
        client=None,
        workers=2,
    )
    assert len(one.cells()) > 100
    pd.testing.assert_frame_equal(one.cells().compute(), two.cells().compute(), check_exact=True)
    pd.testing.assert_frame_equal(one.table("frames"), two.table("frames"), check_exact=True)


@pytest.mark.parametrize("empty", [[0], [3], [6], range(7)], ids=["first", "middle", "last", "all"])
def test_a_frame_with_no_cells_is_valid(experiment, empty):
    files = sorted(experiment.masks.glob("*_A1_*"))
    for frame in empty:
        tifffile.imwrite(files[frame], np.zeros((224, 256), np.uint16))
    run = experiment.run()
    frames = run.table("frames").query("well == 'A01'")
    assert (frames["status"] == "ok").all()
    assert frames.loc[frames["n_cells"] == 0, "frame"].tolist() == list(empty)
    assert len(run.cells().compute()) == run.table("frames")["n_cells"].sum()


def test_labels_above_16_bits_are_kept(experiment):
    for file in experiment.masks.iterdir():
        labels = tifffile.imread(file).astype(np.uint32)
        tifffile.imwrite(file, np.where(labels, labels + 4_000_000_000, 0).astype(np.uint32))
    cells = experiment.run().cells().compute()
    assert cells["label"].min() == 4_000_000_001
    assert (cells.loc[cells["parent_frame"] >= 0, "parent_label"] > 4_000_000_000).all()


def test_a_missed_scan_and_a_truncated_image_cost_only_their_frames(experiment):
    for file in experiment.files("*_A1_1_00d01h00m*"):
        file.unlink()
    (cut,) = experiment.images.glob("*_A2_1_00d02h00m*")
    cut.write_bytes(cut.read_bytes()[:3000])
    run = experiment.run()
    lost = run.table("frames").query("status != 'ok'")
    assert lost[["well", "frame", "status"]].values.tolist() == [
        ["A01", 2, "missing"],
        ["A02", 4, "unreadable"],
    ]
    assert cut.name in lost["problem"].iloc[1]
    assert cut.name in run.manifest.notes["frames"][0]
    cells = run.cells().compute().set_index(["well", "frame"]).sort_index()
    assert ("A02", 4) not in cells.index
    assert cells.loc[("A02", 5), "step_px"].isna().all()


def test_a_field_of_97_frames_leaves_at_most_30_files(tmp_path, client):
    from morphoscale.simulate.screen import write_screen
    from morphoscale.simulate.settings import ScreenSpec

    write_screen(
        tmp_path / "in", ScreenSpec(wells=1, fields=2, frames=97, cells=4, size=(160, 160))
    )
    options = {"masks": tmp_path / "in/masks", "until": "analyze", "client": client}
    ms.run(tmp_path / "in/images", tmp_path / "out", **options)
    files = [file for file in (tmp_path / "out").rglob("*") if file.is_file()]
    own = [file for file in files if "A01_2" in file.name or "/A/01/2/" in file.as_posix()]
    assert 15 < len(own) <= 30
