import pandas as pd
import pytest

import morphoscale as ms
from morphoscale.corrections import Death, Delete, Exclude, Link, Unlink


@pytest.fixture
def run_of(tmp_path, client):
    """Three cells in each of two wells, 30 px apart, that move 2 px a frame."""

    def run_of(shift=0, tracks=(1, 2, 3)):
        rows = [
            {"well": well, "track": track, "frame": t, "y": 30 * track + shift, "x": 2 * t}
            for well in ("A01", "A02")
            for track in tracks
            for t in range(6)
        ]
        pd.DataFrame(rows).to_csv(tmp_path / "tracks.csv", index=False)
        options = {"until": "track", "client": client, "progress": False}
        return ms.run(tmp_path / "tracks.csv", tmp_path / "out", **options)

    return run_of


def cells_of(run):
    return run.cells().compute(scheduler="sync").reset_index(drop=True)


EDITS = [
    Exclude(well="A02", field=1, frame=1),
    Link(well="A02", parent=(3, 2), child=(4, 3)),
    Unlink(well="A02", frame=5, label=2),
    Death(well="A02", frame=2, label=2),
]


def assert_corrected(cells):
    rows = cells.query("well == 'A02'").set_index(["frame", "y"])
    assert 1 not in rows.index.levels[0]
    assert set(rows.loc[2, "parent_frame"]) == {0}
    assert rows.loc[(4, 90), "track_id"] == rows.loc[(0, 60), "track_id"]
    assert list(rows.loc[[(4, 60), (5, 60)], "parent_frame"]) == [-1, -1]
    assert list(rows.index[rows["dead"]]) == [(2, 60), (3, 60), (4, 90), (5, 90)]
    assert not cells.query("well == 'A01'")["dead"].any()


def test_links_deaths_and_exclusions_apply_to_a_table_and_can_be_undone(run_of):
    run = run_of()
    before, made = cells_of(run), list(map(run.corrections.add, EDITS))
    with pytest.raises(ms.InputError, match="table of tracks: it has no masks"):
        run.corrections.add(Delete(well="A01", frame=0, label=1))
    assert_corrected(updated := cells_of(run))
    run = run_of()
    pd.testing.assert_frame_equal(cells_of(run), updated)
    assert run.table("frames").query("well == 'A02'")["status"].tolist()[:2] == ["ok", "excluded"]
    for correction in made:
        run.corrections.undo(correction)
    pd.testing.assert_frame_equal(cells_of(run), before, check_exact=True)


def test_they_outlast_a_dropped_track_and_are_not_applied_to_another_table(run_of):
    run = run_of()
    for edit in EDITS:
        run.corrections.add(edit, update=False)
    assert_corrected(cells_of(run_of(tracks=(2, 3))))
    other = run_of(shift=1)
    assert not other.table("corrections")["applied"].any()
    assert cells_of(other).groupby(["well", "track_id"]).size().tolist() == [6] * 6
