import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from morphoscale.dynamics.shuffles import shuffle_within_groups, shuffle_within_tracks
from morphoscale.dynamics.steps import lineage_roots, steps_at_lag, track_roots

# Cell 0 lives through row 2 and divides into 4 and 5; cell 1 goes on through 3 and 6.
DIVISION = np.array([-1, -1, 0, 1, 2, 2, 3, 4])


@st.composite
def links(draw):
    rows = range(draw(st.integers(0, 30)))
    return np.array([draw(st.integers(-1, row - 1)) for row in rows], dtype=np.int64)


def test_sisters_share_the_weight_of_their_mother():
    steps = steps_at_lag(DIVISION, 2)
    assert list(zip(steps.start, steps.end, steps.weight, strict=True)) == [
        (0, 4, 0.5),
        (0, 5, 0.5),
        (1, 6, 1.0),
        (2, 7, 0.5),
    ]


def test_both_ends_of_a_step_must_be_usable():
    steps = steps_at_lag(DIVISION, 2, usable=~np.isin(np.arange(8), [1, 4]))
    assert steps.end.tolist() == [5, 7]


def test_a_division_ends_a_track_but_not_a_lineage():
    assert lineage_roots(DIVISION).tolist() == [0, 1, 0, 1, 0, 0, 1, 0]
    assert track_roots(DIVISION).tolist() == [0, 1, 0, 1, 4, 5, 1, 4]


@given(links(), st.integers(1, 4))
def test_no_start_counts_more_than_once(previous, lag):
    steps = steps_at_lag(previous, lag)
    assert np.all(np.bincount(steps.start, steps.weight) <= 1 + 1e-12)


@given(links())
def test_the_time_shuffle_keeps_rows_in_their_track_and_fixed_rows_in_place(previous):
    rows = np.arange(len(previous))
    order = shuffle_within_tracks(previous, np.random.default_rng(0), movable=rows % 3 > 0)
    assert np.array_equal(np.sort(order), rows)
    assert np.array_equal(track_roots(previous)[order], track_roots(previous))
    assert np.array_equal(order[::3], rows[::3])


def test_a_shuffle_leaves_no_order_within_a_group():
    groups = np.arange(2000) % 2
    order = shuffle_within_groups(groups, np.random.default_rng(0))
    assert np.array_equal(groups[order], groups)
    assert abs(np.corrcoef(order, np.arange(2000))[0, 1]) < 0.1
