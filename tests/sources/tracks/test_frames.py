import numpy as np
import pandas as pd
import pytest

from morphoscale.errors import InputError
from tests.sources.making import A01
from tests.sources.remedies import remedy_in
from tests.sources.tracks.making import counts, csv, note, walkers


def timed(header, times, **constant):
    cells = walkers(3, len(times), **constant)
    return cells.assign(**{header: np.take(times, cells.pop("frame"))})


@pytest.mark.parametrize(
    ("header", "times", "columns"),
    [
        ("Time (s)", [0, 600, 1201, 1800, 2399], {"frame": "Time (s)"}),
        ("Time (s)", [0, 600, 1201, 1800, 2399], {}),
        ("Minutes", [0, 10, 20, 30, 40], {}),
        ("t_min", [0, 10, 20, 30, 40], {}),
        ("Elapsed time [hours]", [0, 0.167, 0.333, 0.5, 0.667], {}),
        ("clock in ms", 1.7e12 + 6e5 * np.arange(5), {"time": "clock"}),
    ],
)
def test_times_become_frames_and_an_interval(read, header, times, columns):
    table = read(csv(timed(header, times)), columns=columns)
    assert table.fields[A01]["frame"].unique().tolist() == [0, 1, 2, 3, 4]
    assert table.times_h["1"] == pytest.approx(np.arange(5) / 6, rel=0.01)
    assert counts(table) == (15, 12, 0)


def test_times_with_no_unit_give_frames_and_no_interval(read):
    table = read(csv(timed("frame", [0, 600, 1201, 2399])))
    assert table.fields[A01]["frame"].unique().tolist() == [0, 1, 2, 4]
    assert table.interval_min is None


def test_wells_scanned_in_turn_share_frames_and_a_late_start_keeps_its_time(read):
    wells = [timed("t (min)", [120 + lag, 130 + lag, 150 + lag], well=f"A{lag}") for lag in (1, 8)]
    table = read(csv(pd.concat(wells)))
    assert [c["frame"].unique().tolist() for c in table.fields.values()] == [[0, 1, 3]] * 2
    assert table.times_h["1"][0] == pytest.approx(121 / 60)


@pytest.mark.parametrize(
    ("first", "step", "frames", "start_h"),
    [(1, 1, range(5), 0), (10, 10, range(5), 0), (2, 1, range(2, 7), 0), (60, 1, range(5), 10)],
)
def test_frames_count_from_0_and_an_excerpt_keeps_its_time(read, first, step, frames, start_h):
    table = read(csv(timed("frame", first + step * np.arange(5))), input={"interval_min": 10})
    assert table.fields[A01]["frame"].unique().tolist() == list(frames)
    assert table.times_h["1"] == pytest.approx(start_h + np.arange(frames[-1] + 1) / 6)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ([timed("frame", [0, 1, 2, 2024])], "frame leaps from 2 to 2024"),
        ([timed("t (s)", [0, 60, 61, 120, 180])], "not evenly spaced.* both 60 and 61"),
        (
            [timed("t (h)", [0, n, 2 * n], well=f"A{n}") for n in (4, 5)],
            "intervals from 240 to 300 min",
        ),
    ],
)
def test_times_that_make_no_movie_are_refused(read, tables, message):
    with pytest.raises(InputError, match=message):
        read(csv(pd.concat(tables)))


def test_fractions_of_frames_are_times_once_that_is_said(read):
    text = csv(timed("Frame", [0, 0.5, 1]))
    with pytest.raises(InputError) as refusal:
        read(text)
    table = read(text, **dict(remedy_in(refusal.value).table))
    assert table.fields[A01]["frame"].unique().tolist() == [0, 1, 2]


def test_a_pause_is_pointed_out_and_a_cell_s_own_age_is_no_time(read):
    cells = walkers()
    paused = read(csv(cells.assign(time_min=np.take([0, 10, 20, 90, 100], cells["frame"]))))
    assert (paused.interval_min, note(paused, "25% off").endswith("1 step.")) == (10, True)
    aged = read(csv(cells.assign(time_min=10 * (cells["frame"] % 3))))
    assert (aged.interval_min, note(aged, "does not rise")[:8]) == (None, "time_min")


def test_a_column_of_units_is_used_if_it_holds_one(read):
    cells = timed("time", [0, 10, 20], time_unit="min", Unit="µm")
    table = read(csv(cells))
    assert (table.interval_min, table.pixel_size_um, table.plate_map) == (10, 1, None)
    cells.loc[4, "time_unit"] = "s"
    with pytest.raises(InputError, match="row 6: time_unit is not min"):
        read(csv(cells))
