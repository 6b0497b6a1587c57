import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from morphoscale.embed.snippets import Cells, gather
from morphoscale.keys import FieldKey


def cells_of(previous, usable=None):
    previous = np.array(previous)
    usable = np.ones(len(previous), bool) if usable is None else np.array(usable, bool)
    return Cells(FieldKey("1", "A01", 1), np.zeros((len(previous), 0)), previous, usable)


def test_a_track_of_t_frames_gives_t_minus_l_plus_one_snippets():
    assert len(cells_of(np.arange(12) - 1).ends(8)) == 5


def test_daughters_share_their_parents_history():
    cells = cells_of([-1, 0, 1, 1])
    snippets = gather(np.arange(4.0)[:, None], np.array([0]), cells.previous, cells.ends(3), 3)
    assert snippets.tolist() == [[0, 1, 2], [0, 1, 3]]


def test_no_snippet_holds_a_cell_on_the_edge():
    cells = cells_of(np.arange(6) - 1, usable=[1, 1, 0, 1, 1, 1])
    assert cells.ends(2).tolist() == [1, 4, 5]


def test_motion_that_would_read_a_frame_before_the_snippet_is_left_out():
    looks_and_steps = np.array([[10, np.nan], [11, 1], [12, 2]])
    previous, lags = np.array([-1, 0, 1]), np.array([0, 1])
    assert gather(looks_and_steps, lags, previous, np.array([2]), 3).tolist() == [
        [10, 11, 1, 12, 2]
    ]
    assert gather(looks_and_steps, lags, previous, np.array([2]), 1).tolist() == [[12]]


@given(st.integers(0, 2**32 - 1), st.integers(1, 5))
def test_snippets_equal_a_plain_walk_up_the_links(seed, length):
    rng = np.random.default_rng(seed)
    previous = np.maximum(np.arange(40) - rng.integers(1, 6, 40), -1)
    cells = cells_of(previous, rng.random(40) < 0.9)
    components, lags = rng.normal(size=(40, 3)).astype(np.float32), rng.integers(0, 3, 3)
    expected = {}
    for end in range(40):
        rows = [end]
        while len(rows) < length and previous[rows[0]] >= 0:
            rows.insert(0, previous[rows[0]])
        if len(rows) == length and cells.usable[rows].all():
            expected[end] = [v for t, row in enumerate(rows) for v in components[row, lags <= t]]
    ends = cells.ends(length)
    assert ends.tolist() == list(expected)
    assert gather(components, lags, previous, ends, length).tolist() == list(expected.values())
