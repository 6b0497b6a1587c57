import numpy as np
import pytest
from skimage.draw import disk

from morphoscale.segment.consistency import consistency, steady_cells
from morphoscale.segment.scores import MatchCounts, match_outlines

CENTRES = np.random.default_rng(0).uniform(-6, 6, (9, 2)) + [
    (y, x) for y in (50, 100, 150) for x in (50, 100, 150)
]


def cells(shift=(0, 0)):
    labels = np.zeros((220, 220), np.uint32)
    for label, centre in enumerate(CENTRES + shift, start=1):
        labels[disk(centre, 14)] = label
    return labels


def missed(labels):
    return labels * (labels != 5)


def split(labels):
    return np.where((labels == 5) & (np.arange(220) > CENTRES[4, 1]), 10, labels)


def merged(labels):
    return np.where(labels == 6, 5, labels)


def invented(labels):
    labels[disk((20, 195), 12)] = 10
    return labels


def test_a_jump_of_the_stage_is_no_inconsistency():
    assert consistency([cells(), cells((26, -19))], 28) == MatchCounts(9, 9, 9)


@pytest.mark.parametrize(
    ("mistake", "counts"),
    [(missed, (8, 9, 8)), (split, (8, 9, 10)), (merged, (7, 9, 8)), (invented, (9, 9, 10))],
)
def test_a_mistake_in_one_frame_is_counted_and_not_taught(mistake, counts):
    clip = [cells((9, 4)), mistake(cells()), cells((-5, 7))]
    assert consistency(clip[:2], 28) == MatchCounts(*counts)
    labels, known = steady_cells(clip, 28)
    assert match_outlines(labels, cells()) == MatchCounts(9, 9, 9)
    assert known[20, 195] == (mistake is not invented)


def test_empty_frames_have_nothing_to_count():
    assert consistency([0 * cells(), cells()], 28) == MatchCounts(0, 0, 9)
    assert not steady_cells([cells(), 0 * cells(), 0 * cells()], 28)[0].any()
