import numpy as np
import pytest

from morphoscale.segment.quality import segmentation_warning
from morphoscale.segment.scores import MatchCounts, match_nuclei, match_outlines, median_diameter


def row(*labels):
    return np.array([labels], np.uint32)


def test_a_match_needs_more_than_half_of_the_union():
    truth = row(7, 7, 7, 7, 0, 4_000_000_000, 4_000_000_000, 4_000_000_000)
    assert match_outlines(row(1, 1, 0, 0, 0, 2, 2, 0), truth) == MatchCounts(1, 2, 2)


def test_cells_found_where_the_truth_is_unknown_are_not_counted():
    known = np.array([[True, True, False, False, True]])
    assert match_outlines(row(1, 1, 2, 2, 3), row(1, 1, 0, 0, 0), known) == MatchCounts(1, 2, 1)


def test_only_masks_with_exactly_one_nucleus_are_right():
    matches = match_nuclei(row(1, 1, 2, 2, 3, 0), np.array([[0, 0], [0, 2], [0, 3], [0, 5]]))
    assert matches == MatchCounts(1, 3, 4)
    assert matches.f1 == pytest.approx(2 / 7)


def test_the_diameter_is_that_of_the_median_area():
    assert median_diameter([row(1, 2, 2, 0), row(*[1] * 50)]) == pytest.approx(np.sqrt(8 / np.pi))
    assert median_diameter([row(0, 0)]) is None


def warning_for(counts, linked_share):
    counts = np.array(counts, int)
    before = np.r_[-1, counts][: len(counts)]
    return segmentation_warning(counts, before, (linked_share * counts).astype(int))


@pytest.mark.parametrize("counts", [[200, 204, 203, 211], [2, 3, 2, 3], [300], []])
def test_steady_counts_and_links_raise_no_warning_for(counts):
    assert warning_for(counts, 0.95) is None


@pytest.mark.parametrize(
    ("counts", "linked_share", "evidence"),
    [
        ([200, 140, 210, 150], 0.9, "jumps by 35%"),
        ([200, 200, 200], 0.5, "only 50% of cells"),
        ([0, 0, 0, 1], 0, "75% of the frames have no cells"),
    ],
)
def test_doubt_gives_its_evidence_and_points_to_train(counts, linked_share, evidence):
    warning = warning_for(counts, linked_share)
    assert evidence in warning
    assert "morphoscale train" in warning
