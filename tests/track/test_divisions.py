import numpy as np
import pytest

from morphoscale.track.divisions import without_repeats
from tests.track import movies
from tests.track.movies import BOTH, LEFT, RIGHT, among_bystanders

PAIR, ONE = {"a": LEFT, "b": RIGHT}, {"a": BOTH}


def mothers(movie):
    parents = [parent for parent in movies.lineage(among_bystanders(*movie))[0].values() if parent]
    return {parent for parent in parents if parents.count(parent) == 2}


def test_daughters_must_last():
    assert mothers([ONE] * 6 + [PAIR] * 2 + [ONE] * 6) == set()
    assert mothers([ONE] * 6 + [PAIR] * 8) == {(5, "a")}


def test_two_cells_that_shared_a_mask_for_long_have_not_divided():
    assert mothers([PAIR] * 5 + [ONE] * 6 + [PAIR] * 5) == set()


@pytest.mark.parametrize(("other_rows", "kept"), [(400, [False, True]), (0, [True, True])])
def test_a_second_division_is_too_soon_only_where_cells_divide_slowly(other_rows, kept):
    frame = np.append([0, 1, 1, 2, 3, 4, 4], np.full(other_rows, 5))
    parent = np.append([-1, 0, -1, 1, 3, 4, -1], np.full(other_rows, -1))
    divisions = np.array([[0, 1, 2], [4, 5, 6]])
    assert without_repeats(divisions, np.array([0.7, 0.9]), frame, parent).tolist() == kept
