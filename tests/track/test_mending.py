import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from morphoscale.track.cells import draw_cells, find_cells
from morphoscale.track.edits import mend_frame
from morphoscale.track.mending import MENDING, plan_mending
from morphoscale.track.stretch import observe
from tests.track import movies
from tests.track.movies import BOTH, LEFT, RIGHT, among_bystanders

PAIR, ONE = {"a": LEFT, "b": RIGHT}, {"a": BOTH}


def mend(frames):
    scales = movies.calibrate(frames)
    plan = plan_mending(observe(frames, scales, MENDING), scales)
    return [
        frame and mend_frame(frame[1], edits, lambda frame=frame: frame[0])
        for frame, edits in zip(frames, plan, strict=True)
    ]


def outlines(labels):
    return {tuple(np.flatnonzero(labels == label)) for label in np.unique(labels) if label}


def filmed(shown, segmented):
    """Images of one movie with the masks of another, and the masks that would be right."""
    true = movies.draw(among_bystanders(*shown), textured=True)[0]
    found = movies.draw(among_bystanders(*segmented))[0]
    frames = [(image, labels) for (image, _), (_, labels) in zip(true, found, strict=True)]
    return frames, [labels for _, labels in true]


@pytest.mark.parametrize("lasting", [1, 2])
@pytest.mark.parametrize(
    ("right", "wrong"),
    [(PAIR, ONE), (ONE, PAIR), ({"a": LEFT}, {})],
    ids=["merge", "split", "miss"],
)
def test_a_brief_mistake_is_undone(right, wrong, lasting):
    frames, true = filmed([right] * (8 + lasting), [right] * 4 + [wrong] * lasting + [right] * 4)
    assert outlines(frames[4][1]) != outlines(true[4])
    assert list(map(outlines, mend(frames))) == list(map(outlines, true))


def test_a_cell_that_the_image_does_not_show_is_not_made_up():
    movie = [{"a": LEFT}] * 4 + [{}] + [{"a": LEFT}] * 4
    frames, _ = filmed(movie, movie)
    np.testing.assert_array_equal(mend(frames)[4], frames[4][1])


def test_a_division_is_left_as_it_is():
    frames = movies.draw(movies.DIVISION)[0]
    np.testing.assert_array_equal(mend(frames), [labels for _, labels in frames])


def test_a_missed_scan_stays_missed():
    mended = mend(movies.draw(movies.MISSED_SCAN)[0])
    assert [labels is None for labels in mended] == [False, False, True, False, False]


@given(
    arrays(
        np.uint32,
        st.tuples(st.just(6), st.integers(1, 12), st.integers(1, 12)),
        elements=st.sampled_from([0, 1, 2, 3, 2**32 - 1]),
    )
)
def test_any_labels_are_drawn_again_exactly_and_mending_loses_no_pixel(stack):
    for labels, mended in zip(stack, mend([(each, each) for each in stack]), strict=True):
        np.testing.assert_array_equal(draw_cells(find_cells(labels)), labels)
        assert mended[labels > 0].all()
