import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import morphoscale as ms
from benchmarks.walkers import colony, walks

FAMILY = pd.DataFrame(
    [
        # frame, label, parent_frame, parent_label, y, x, on_edge, dead, size
        *[(0, 1, -1, 0, 0, 0, 0, 0, 10), (1, 1, 0, 1, 3, 4, 0, 0, 20), (2, 1, 1, 1, 6, 0, 0, 1, 0)],
        *[(3, 1, 2, 1, 9, 0, 0, 0, 5), (4, 1, 3, 1, 9, 1, 0, 1, 5), (5, 1, 4, 1, 9, 7, 0, 1, 5)],
        *[(3, 2, 2, 1, 0, 0, 0, 0, 5), (5, 2, 3, 2, 0, 2, 0, 0, 7)],
        *[(0, 3, -1, 0, 50, 5, 0, 0, 8), (1, 3, 0, 3, 50, 1, 1, 0, 2)],
        (2, 4, -1, 0, 70, 70, 0, 0, 1),
    ],
    columns=["frame", "label", "parent_frame", "parent_label", "y", "x", "on_edge", "dead", "size"],
)


def test_a_mother_who_rounds_up_a_death_a_gap_an_exit_and_a_loss():
    tracks = ms.measure_tracks(FAMILY, interval_min=30, pixel_size_um=2).to_dict("list")
    assert tracks["fate"] == ["division", "edge", "lost", "death", "end of movie"]
    assert tracks["mother"] == [0, 0, 0, 1, 1]
    assert tracks["lineage"] == [1, 2, 3, 1, 1]
    assert tracks["generation"] == [0, 0, 0, 1, 1]
    assert tracks["end_frame"] == [2, 1, 2, 4, 5]
    assert tracks["duration"] == [1, 0.5, 0, 0.5, 1]
    assert tracks["path_length"] == [20, 8, 0, 2, 4]
    assert tracks["displacement"] == [12, 8, 0, 2, 4]
    assert tracks["straightness"][0] == 0.6
    assert tracks["speed"][0] == 20
    assert tracks["mean_size"] == [15, 8, 1, 5, 6]
    assert (tracks["length_unit"][0], tracks["time_unit"][0]) == ("µm", "h")


def test_times_come_from_the_table_or_else_are_frames():
    timed = ms.measure_tracks(FAMILY.assign(time_h=FAMILY["frame"] / 2))
    assert_frame_equal(timed, ms.measure_tracks(FAMILY, interval_min=30))
    plain = ms.measure_tracks(FAMILY).iloc[0]
    assert plain[["duration", "length_unit", "time_unit"]].tolist() == [2, "px", "frames"]


def test_a_pause_in_the_imaging_is_time_and_no_step():
    cells = walks(np.random.default_rng(0), 1, 11, 1e9, kind="steady")
    paused = cells[cells["frame"] != 5].assign(time_h=lambda t: t["frame"], frame=range(10))
    track = ms.measure_tracks(paused.assign(parent_frame=paused["frame"] - 1)).iloc[0]
    assert track[["duration", "speed"]].tolist() == pytest.approx([10, 1])


def test_each_tracks_speed_is_without_the_noise_and_the_drift():
    cells = walks(np.random.default_rng(0), 100, 100, noise=0.6, kind="resting")
    shaken = cells.assign(
        x=cells["x"] + 9 * (cells["frame"] % 2), drift_x=-9 * (cells["frame"] % 2)
    )
    tracks = ms.measure_tracks(shaken)
    resting, moving = tracks[::2], tracks[1::2]
    assert resting["raw_speed"].mean() > 1
    assert resting["speed"].mean() < 0.25
    assert moving["speed"].mean() == pytest.approx(2, rel=0.1)


def test_dask_is_lazy_and_gives_the_same():
    rng = np.random.default_rng(0)
    cells = pd.concat([colony(rng, 5, 30, 10, death=0.02).assign(well=w) for w in ("A01", "A02")])
    with dask.config.set(scheduler=pytest.fail):
        lazy = ms.measure_tracks(dd.from_pandas(cells.sample(frac=1, ignore_index=True), 3))
    found = lazy.compute().sort_values(["well", "track_id"], ignore_index=True)
    assert_frame_equal(found, ms.measure_tracks(cells), check_dtype=False)


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (FAMILY.drop(columns="x"), {}, 'no column "x"'),
        (FAMILY.drop(columns="parent_label"), {}, 'no column "parent_label"'),
        (FAMILY, {"pixel_size_um": 0}, "pixel_size_um = 0: give a number above 0"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(cells, options, message):
    with pytest.raises(ms.InputError, match=message):
        ms.measure_tracks(cells, **options)
