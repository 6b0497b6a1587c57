import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import morphoscale as ms
from tests.readouts.walkers import walks


def test_a_runs_tracks_and_readouts_are_those_of_its_cells(finished):
    run = ms.open(finished.out)
    cells, units = run.cells(), run.manifest.model_dump(include={"interval_min", "pixel_size_um"})
    tracks = run.tracks().compute().reset_index(drop=True)
    assert_frame_equal(ms.measure_tracks(cells.compute(), **units), tracks, check_dtype=False)
    assert len(tracks) == len(cells[["well", "track_id"]].drop_duplicates())
    found = ms.measure_readouts(cells, ms.PlateDesign(run.table("wells")), **units)
    for name in found.tables:
        ours, theirs = (each.table(name) for each in (found, run))
        if "readout" in ours:
            ours, theirs = (t.query("readout != 'confluence'") for t in (ours, theirs))
        ours, theirs = (table.reset_index(drop=True) for table in (ours, theirs))
        assert_frame_equal(ours, theirs, check_dtype=False, obj=name)


def test_area_and_confluence_are_those_of_the_masks(finished):
    run = ms.open(finished.out)
    values = run.table("well_readouts").query("well == 'A01'").set_index("readout")["value"]
    assert values["confluence"] == pytest.approx(np.mean(run.labels("A01").compute() > 0))
    whole = run.cells().compute().query("well == 'A01' and not on_edge")
    area = whole["area_px"].mean() * (run.manifest.pixel_size_um or 1) ** 2
    assert values["area"] == pytest.approx(area)


def test_in_a_table_a_common_course_is_migration_and_a_jump_is_not(tmp_path, client):
    cells = walks(np.random.default_rng(0), 60, 30, noise=0.2, speed=0.3, flow=2)
    cells["y"] += 60 * (cells["frame"] > 15)
    table = cells[["frame", "y", "x"]].assign(track=cells["label"])
    table.to_csv(tmp_path / "tracks.csv", index=False)
    settings = {"embed.length": 40}
    options = {"settings": settings, "until": "analyze", "client": client, "progress": False}
    run = ms.run(tmp_path / "tracks.csv", tmp_path / "out", **options)
    values = run.table("readouts").set_index("readout")["value"]
    assert values["speed"] == pytest.approx(2, rel=0.05)
    assert values["directedness_x"] > 0.95
