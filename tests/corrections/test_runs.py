"""Corrections in runs of movies: what they change, what is redone, and what they outlast."""

import shutil

import numpy as np
import pandas as pd
import pytest
import zarr
from scipy import ndimage

import morphoscale as ms
from morphoscale.corrections import (
    Add,
    Approve,
    Death,
    Delete,
    Divide,
    Exclude,
    Link,
    Merge,
    Region,
    Split,
    Unlink,
)
from morphoscale.keys import FieldKey
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location

KEY = FieldKey("1", "A01", 1)
SQUARE = [(40, 40), (40, 50), (50, 50), (50, 40)]
MASK_EDITS = [
    Delete(well="A01", frame=1, label=1),
    Add(well="A01", frame=1, polygon=SQUARE),
    Merge(well="A01", frame=2, labels=(2, 3)),
    Split(well="A01", frame=2, label=5, line=[(55, 63), (85, 63)]),
]
LINK_EDITS = [
    Link(well="A01", parent=(3, 4), child=(4, 6)),
    Divide(well="A01", mother=(4, 2), daughters=[(5, 2), (5, 3)]),
    Unlink(well="A01", frame=5, label=5),
    Death(well="A01", frame=4, label=1),
]


def edited_by_hand(movies, frame):
    labels = movies.true_labels(frame)
    if frame == 1:
        labels[labels == 1], labels[40:51, 40:51] = 0, 7
    if frame == 2:
        labels[labels == 3] = 2
        labels[:, 64:][labels[:, 64:] == 5] = 7
    return labels


def cells_of(run):
    return run.cells().compute(scheduler="sync").reset_index(drop=True)


def assert_same(run, other):
    pd.testing.assert_frame_equal(cells_of(run), cells_of(other), check_exact=True)
    np.testing.assert_array_equal(run.labels("A01"), other.labels("A01"))


def assert_links_are_corrected(cells, label=lambda number: number):
    rows = cells.set_index(["frame", "label"])
    parents = {(4, 6): 4, (4, 4): 0, (5, 2): 2, (5, 3): 2, (5, 5): 0}
    for (frame, child), parent in parents.items():
        assert rows.loc[(frame, label(child)), "parent_label"] == (parent and label(parent))
    assert list(rows.index[rows["dead"]]) == [(4, label(1)), (5, label(1))]


def test_corrected_masks_give_what_masks_edited_by_hand_give(movies, tmp_path):
    by_hand = shutil.copytree(movies.out, tmp_path / "by_hand")
    run, before = movies.open(), movies.written()
    masks = {file: file.read_bytes() for file in (movies.folder / "masks").iterdir()}
    for edit in MASK_EDITS:
        run.corrections.add(edit, update=False)
    np.testing.assert_array_equal(run.corrections.labels(KEY, 2), edited_by_hand(movies, 2))
    shown = run.corrections.cells(KEY)
    assert movies.rewritten_since(before) == set()

    run = movies.run()
    shard = "plates/plate-1.ome.zarr/A/01/1/labels/cells/0"
    tables = {"tables/features/plate-1/A01_1-000.parquet", "tables/links/plate-1/A01_1.parquet"}
    assert movies.rewritten_since(before) == {f"{shard}/c.0.0.0.0", *tables}
    assert masks == {file: file.read_bytes() for file in masks}
    np.testing.assert_array_equal(zarr.open(movies.out / shard)[1, 0], edited_by_hand(movies, 1))
    places = ["frame", "label", "y", "x", "area_px"]
    np.testing.assert_allclose(shown[places], run.field_cells(KEY, places))
    assert shown.query("frame == 2 and label == 4")["parent_label"].item() == 4

    movies.write_masks(lambda frame: edited_by_hand(movies, frame), [("A01", 1)])
    assert_same(run, movies.run(out=by_hand))


def test_corrected_links_reach_the_table_and_only_links_are_written(movies):
    run, before = movies.open(), movies.written()
    with RunFolder(Location.of(movies.out)).claim():
        for edit in LINK_EDITS:
            with pytest.warns(UserWarning, match="is kept, and the next run applies it. Another"):
                run.corrections.add(edit)
    assert_links_are_corrected(run.corrections.cells(KEY))
    being_written = movies.out / "corrections" / ".new.partial"
    being_written.touch()
    cells = movies.run().field_cells(KEY)
    assert being_written.exists()
    assert movies.rewritten_since(before) == {"tables/links/plate-1/A01_1.parquet"}
    assert_links_are_corrected(cells)
    rows = cells.set_index(["frame", "label"])
    assert rows.loc[(4, 6), "track_id"] == rows.loc[(0, 4), "track_id"]
    assert rows.loc[(4, 6), "step_px"] == pytest.approx(81, abs=1.1)
    assert rows.loc[(4, 6), "link_probability"] == 1
    assert rows.loc[[(4, 2), (5, 2), (5, 3)], "track_id"].nunique() == 3
    table = movies.open().table("corrections")
    assert table[["kind", "condition", "applied", "frame"]].to_numpy().tolist() == [
        [edit.kind, "control", True, frame]
        for edit, frame in zip(LINK_EDITS, [4, 5, 5, 4], strict=True)
    ]


def test_an_update_is_a_runs_own_and_undoing_gives_back_the_uncorrected(movies, uncorrected):
    run, before = movies.open(), movies.written()
    # An update reads neither the input nor another field.
    away = [movies.folder / "images", movies.out / "records/plate-1/A02_1.layout.json"]
    for path in away:
        path.rename(f"{path}.away")
    edits = [*MASK_EDITS, *LINK_EDITS, Exclude(well="A01", field=1, frame=0)]
    made = list(map(run.corrections.add, edits))
    for path in away:
        path.with_name(f"{path.name}.away").rename(path)
    assert all("A01_1" in file or "/A/01/1/" in file for file in movies.rewritten_since(before))
    assert_links_are_corrected(updated := run.field_cells(KEY))
    assert "frames" in run.outdated
    assert "frames.csv" in (movies.out / "results/OUT-OF-DATE.txt").read_text()
    with pytest.warns(UserWarning, match="corrections"):
        run.table("frames")

    before, run = movies.written(), movies.run()
    assert (movies.rewritten_since(before), run.outdated) == (set(), [])
    shutil.copytree(movies.out / "corrections", movies.folder / "new" / "corrections")
    afresh = movies.run(out=movies.folder / "new")
    pd.testing.assert_frame_equal(afresh.field_cells(KEY), updated, check_exact=True)

    for correction in made:
        run.corrections.undo(correction, update=False)
    run.corrections.update()
    assert_same(run, uncorrected.open())
    run = movies.run()
    assert run.manifest.steps == uncorrected.open().manifest.steps
    assert run.manifest.tables == uncorrected.open().manifest.tables
    assert not [*movies.out.rglob("*uncorrected*")]


def test_corrections_follow_their_cells_into_new_masks_or_are_listed(movies):
    run = movies.open()
    for edit in [*MASK_EDITS, *LINK_EDITS, Delete(well="A01", frame=0, label=2)]:
        run.corrections.add(edit, update=False)

    def wider_and_renumbered(frame):
        labels = movies.true_labels(frame)
        if frame in (0, 2):
            labels[labels == 3] = 2
        labels = np.where(
            labels, labels, ndimage.grey_dilation(labels, footprint=movies.disc(1, 1, 1)[:3, :3])
        )
        return np.where(labels, 20 - labels, 0)

    movies.write_masks(wider_and_renumbered)
    run = movies.run(overwrite=True)
    table, labels = run.table("corrections"), run.labels("A01").compute()
    assert table.query("not applied")[["kind", "frame"]].to_numpy().tolist() == [
        ["merge", 2],
        ["delete", 0],
    ]
    assert "no longer such a mask at y 20, x 60 in frame 0" in table["problem"].iloc[-1]
    assert "2 corrections could not be applied" in str(run.manifest.notes)
    pd.testing.assert_frame_equal(run.corrections.table(), table, check_dtype=False)
    np.testing.assert_array_equal(labels[0], wider_and_renumbered(0))
    assert 19 not in labels[1]
    assert labels[2, 70, 55] == 15 != labels[2, 70, 71] > 0
    assert_links_are_corrected(run.field_cells(KEY), lambda number: 20 - number)


def test_none_is_applied_to_another_input(movies):
    run = movies.open()
    exclusions = [Exclude(well="A02"), Exclude(well="A01", field=2)]
    for edit in [*MASK_EDITS, *LINK_EDITS, *exclusions, Exclude(well="A01", field=1, frame=0)]:
        run.corrections.add(edit, update=False)
    movies.write_images(seed=1)
    run = movies.run(overwrite=True)
    assert run.table("corrections")["problem"].str.contains("another input").tolist() == [True] * 11
    cells = cells_of(run)
    assert len(cells) == 3 * 6 * 6
    assert (cells["parent_label"] == cells["label"])[cells["frame"] > 0].all()
    assert (run.table("wells")["excluded"] == "").all()


def test_exclusions_leave_out_frames_fields_and_wells(movies):
    run = movies.open()
    run.corrections.add(Exclude(well="a1", field=1, frame=2), update=False)
    run.corrections.add(Exclude(well="A01", field=2), update=False)
    run.corrections.add(Exclude(well="A02", reason="a bubble"), update=False)
    with pytest.raises(ms.InputError, match="every well"):
        run.corrections.add(Exclude(well="A01", field=1))
    run = movies.run()
    status = run.table("frames").query("well == 'A01'")["status"]
    assert list(status) == ["ok", "ok", "excluded", "ok", "ok", "ok", *["excluded"] * 6]
    cells = cells_of(run).query("well == 'A01'")
    assert cells.groupby(["field", "frame"]).size().to_dict() == {
        (1, t): 6 for t in (0, 1, 3, 4, 5)
    }
    assert set(cells.query("frame == 3")["parent_frame"]) == {1}
    assert list(run.table("wells")["excluded"]) == ["", "a bubble"]


def test_a_segmenter_is_not_called_again(movies):
    calls = movies.folder / "calls"

    def threshold(image):
        with calls.open("a") as file:
            file.write(".")
        return ndimage.label(ndimage.binary_opening(image > 112))[0]

    def size(mask):
        return float(mask.sum())

    options = {"masks": None, "segmenter": threshold, "extra_properties": [size], "overwrite": True}
    run = movies.run(**options)
    before, n_calls = run.labels("A01").compute(), calls.stat().st_size
    made = run.corrections.add(Delete(well="A01", frame=3, label=1), update=False)
    assert 1 not in movies.run(**options).labels("A01")[3].compute()
    run.corrections.undo(made.id)
    np.testing.assert_array_equal(run.labels("A01"), before)
    assert calls.stat().st_size == n_calls
    # An update has no function to measure the cell that came back with.
    cells = run.field_cells(KEY).set_index(["frame", "label"])
    assert list(cells.index[cells["size"] != cells["area_px"]]) == [(3, 1)]
    assert np.isnan(cells.loc[(3, 1), "size"])


def test_a_damaged_copy_of_the_links_is_made_anew(movies, uncorrected):
    run = movies.open()
    made = run.corrections.add(LINK_EDITS[0])
    (copy,) = movies.out.rglob("*uncorrected*")
    copy.write_bytes(b"")
    with pytest.warns(UserWarning, match="is kept, and the next run applies it"):
        run.corrections.undo(made)
    assert_same(movies.run(), uncorrected.open())


def test_training_keeps_what_was_vouched_for_when_the_masks_change(movies):
    run = movies.open()
    run.corrections.add(Approve(well="A01", frame=3, box=(0, 0, 40, 45)), update=False)
    assert run.outdated == []
    redraw = Add(well="A01", frame=2, region=Region.of(movies.disc(60, 22, 6)), replaces=4)
    for edit in [*MASK_EDITS, redraw]:
        run.corrections.add(edit, update=False)
    movies.write_masks(lambda frame: movies.disc(85, 115) + 2 * movies.disc(33, 8, 4))
    first, second, third = movies.run(overwrite=True).corrections.training_frames()

    def vouched(frame):
        return {Region.of(frame.labels == label) for label in frame.vouched}

    assert vouched(first) == {Region.of(edited_by_hand(movies, 1) == 7)}
    np.testing.assert_array_equal(first.deleted, movies.true_labels(1) == 1)
    edited = {Region.of(edited_by_hand(movies, 2) == label) for label in (2, 5, 7)}
    assert vouched(second) == {*edited, redraw.region}
    assert vouched(third) == {Region.of(movies.true_labels(3) == 1)}
    assert (third.approved.sum(), third.labels[33, 8], third.labels[85, 115]) == (40 * 45, 0, 1)
