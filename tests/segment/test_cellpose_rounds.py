import numpy as np
import pytest

from morphoscale.segment.cellpose_rounds import Round, segment_in_rounds

FIRST, SECOND = np.s_[10:30, 10:30], np.s_[60:80, 10:30]


def run(*answers, rounds=5):
    """Give each round one box to find. Returns the labels, and what each round was asked."""
    image = np.zeros((200, 200), np.float32)
    image[:90, :90] = 1
    remaining, asked = list(answers), []

    def find(pixels, this_round):
        asked.append((pixels, this_round))
        labels = np.zeros(image.shape, np.uint32)
        if remaining:
            labels[remaining.pop(0)] = 1
        return labels

    return segment_in_rounds(image, find, 30, rounds), asked


def test_later_rounds_see_a_blanked_frame_and_stop_when_nothing_is_new():
    labels, asked = run(FIRST, SECOND)
    assert (labels[FIRST] == 1).all()
    assert (labels[SECOND] == 2).all()
    assert [this for _, this in asked] == [Round(30), Round(21, 0.9, -1), Round(42, 0.9, -1)]
    assert [(pixels[FIRST].max(), pixels[SECOND].max()) for pixels, _ in asked] == [
        (1, 1),
        (0, 1),
        (0, 0),
    ]


def test_the_number_of_rounds_is_a_limit():
    labels, asked = run(FIRST, SECOND, np.s_[60:80, 50:70], rounds=2)
    assert (labels.max(), len(asked)) == (2, 2)


@pytest.mark.parametrize(
    "box",
    [np.s_[60:70, 10:20], np.s_[0:70, 35:90], np.s_[10:30, 10:42], np.s_[150:170, 150:170]],
    ids=["too small", "too large", "mostly found before", "background"],
)
def test_a_later_object_is_refused(box):
    labels, _ = run(FIRST, box)
    assert np.bincount(labels.ravel())[1:].tolist() == [400]


def test_a_cell_that_was_overwritten_leaves_no_remnant():
    labels, _ = run(np.s_[10:15, 10:16], np.s_[10:30, 11:31])
    assert np.bincount(labels.ravel())[1:].tolist() == [400]
