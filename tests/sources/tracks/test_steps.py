import numpy as np
import pandas as pd
import pytest

from morphoscale.sources.tracks.steps import find_drift, find_leaps
from tests.sources.making import A01
from tests.sources.remedies import remedy_in
from tests.sources.tracks.making import counts, csv, note, walkers

FRAMES = 40


def drift_of(n_cells, common, seed=0):
    """The drift that is found in cells that wander by 2 px a frame and share these steps."""
    steps = np.random.default_rng(seed).normal(0, 2, (FRAMES, n_cells, 2)) + common[:, None]
    frame = np.repeat(np.arange(FRAMES), n_cells)
    parent = (np.arange(len(frame)) - n_cells).clip(min=-1)
    return find_drift(steps.cumsum(axis=0).reshape(-1, 2), parent, frame, FRAMES)


@pytest.mark.parametrize("n_cells", [2, 5, 200])
@pytest.mark.parametrize("onset", [0, 20, FRAMES])
def test_cells_that_all_crawl_one_way_are_no_drift(n_cells, onset):
    crawl = np.outer(np.arange(FRAMES) >= onset, [0, 8.0])
    assert not any(drift_of(n_cells, crawl, seed).any() for seed in range(3))


@pytest.mark.parametrize("n_cells", [3, 200])
def test_a_jump_of_the_field_is_drift_and_the_crawl_beneath_it_is_not(n_cells):
    common = np.tile([0, 8.0], (FRAMES, 1))
    common[[20, 21], 0] = 100, -70
    shifts = np.diff(drift_of(n_cells, common), axis=0, prepend=0)
    assert np.flatnonzero(shifts.any(axis=1)).tolist() == [20, 21]
    assert shifts[20:22] == pytest.approx(np.array([[-100, 0], [70, 0]]), abs=3)


@pytest.mark.parametrize("crawl", [0, 8])
def test_a_stage_that_shakes_is_drift(crawl):
    shakes = np.diff(np.random.default_rng(1).normal(0, 1.5, (FRAMES, 2)), axis=0, prepend=0)
    shifts = np.diff(drift_of(200, shakes + np.array([0, crawl])), axis=0)
    assert np.abs(shifts + shakes[1:]).mean() < 0.15 * np.abs(shakes).mean()


def test_a_jump_is_noted_and_its_links_are_kept_and_it_can_count_as_motion(read):
    cells = walkers(4, 8)
    text = csv(cells.assign(y=cells["y"] + 100 * (cells["frame"] > 4)))
    table = read(text)
    assert table.drift[A01].tolist() == [[0, 0]] * 5 + [[-100, 0]] * 3
    assert counts(table) == (32, 28, 0)
    moving = read(text, **dict(remedy_in(note(table, "drift")).table))
    assert not moving.drift[A01].any()
    assert moving.stamps != table.stamps
    assert counts(moving) == counts(table)


def test_a_step_of_400_among_steps_of_2_is_no_link_unless_it_is_asked_for(read):
    cells = walkers()
    cells.loc[3:4, "x"] += 400
    table = read(csv(cells))
    assert counts(table) == (15, 11, 0)
    assert table.fields[A01]["track_id"].nunique() == 4
    assert counts(read(csv(cells), **dict(remedy_in(note(table, "Too long")).table)))[1] == 12


def test_a_long_tail_of_steps_and_one_fast_cell_keep_their_links():
    lengths = np.random.default_rng(0).lognormal(0, 1.2, (100, 50))
    lengths[:, 0] = 2000
    positions = np.outer(lengths.cumsum(axis=0), [1, 0])
    frame, track = np.divmod(np.arange(lengths.size), 50)
    parent = (np.arange(lengths.size) - 50).clip(min=-1)
    assert not find_leaps(positions, parent, frame, track, None).any()


@pytest.mark.parametrize("absent", ["inf", "-Inf", "NaN", ""])
def test_a_cell_with_no_position_is_absent(read, absent):
    cells = walkers().astype(object).assign(area=[np.inf, *range(14)])
    cells.loc[2, ["x", "y"]] = absent
    table = read(csv(cells), features="area")
    assert counts(table) == (14, 11, 0)
    assert table.fields[A01]["area"].isna().sum() == 1
    assert "1 row" in note(table, "without a position")


def test_movies_laid_end_to_end_are_pointed_out_and_can_be_parted(read):
    first, second = walkers(spot_on_dish="a"), walkers(spot_on_dish="b")
    text = csv(
        pd.concat([first, second.assign(track=second["track"] + 3, frame=second["frame"] + 5)])
    )
    settings = remedy_in(note(read(text), "No cell is linked"), NAME="spot_on_dish").table
    parted = read(text, **dict(settings))
    assert (len(parted.fields), len(parted.times_h["1"])) == (2, 5)


def test_the_real_jump_is_the_only_drift_in_its_screen(read, data):
    table = read((data / "screens/mcf10a_ligands/tracks.csv.gz").read_bytes(), "t.csv.gz")
    jumps = {
        (key.well, frame + 1): np.hypot(*shift)
        for key, drift in table.drift.items()
        for frame, shift in enumerate(np.diff(drift, axis=0))
        if shift.any()
    }
    assert jumps == pytest.approx({("D02", 48): 100, ("D02", 49): 100}, rel=0.3)
