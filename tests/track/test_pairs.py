import numpy as np
import pytest

from morphoscale.track.movie import track_movie
from morphoscale.track.pairs import sure_pairs
from morphoscale.track.settings import TrackScales, TrackSettings

PAPER = TrackSettings(tracker="upside", drift="none")


def along_a_line(places):
    return np.column_stack([np.zeros(len(places)), places])


@pytest.mark.parametrize(
    ("before", "after", "links"),
    [
        pytest.param([0], [59], [(0, 0)], id="a lone cell"),
        pytest.param([0], [60], [], id="too long a step"),
        pytest.param([0, 40], [-30], [], id="a neighbour too near"),
        pytest.param([0, 41], [-30], [(0, 0)], id="a neighbour just far enough"),
        pytest.param([0], [5, -70], [], id="a rival too near"),
        pytest.param([0], [-71, 5], [(0, 1)], id="a rival just far enough"),
        pytest.param([0, 80, 500], [510, 35], [(2, 0)], id="two cells choose one"),
    ],
)
def test_the_papers_four_rules(before, after, links):
    pairs = sure_pairs(along_a_line(before), along_a_line(after), PAPER)
    assert list(zip(*pairs, strict=True)) == links


def test_a_movie_is_linked_in_pairs_and_not_across_a_missed_scan():
    def frame(*cells):
        labels = np.zeros((40, 400), np.uint32)
        for label, x in cells:
            labels[10:20, x : x + 10] = label
        return 100 * (labels > 0).astype(np.uint8), labels

    movie = [frame((1, 10), (2, 200)), frame((5, 210), (6, 20)), frame((1, 30), (2, 220), (3, 240))]
    tracks = track_movie(
        [*movie, None, frame((1, 30))], TrackScales(step_px=5, spacing_px=90), PAPER
    )
    assert tracks.parent_label.tolist() == [0, 0, 2, 1, 6, 0, 0, 0]
    assert tracks.parent_frame.tolist() == [-1, -1, 0, 0, 1, -1, -1, -1]
