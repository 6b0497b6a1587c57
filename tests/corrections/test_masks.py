import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage.draw import polygon2mask

from morphoscale.corrections import Add, Correction, Delete, Region, Split
from morphoscale.corrections.correction import Anchor
from morphoscale.corrections.masks import correct_masks


def block(top, left, bottom, right):
    inside = np.zeros((40, 60), bool)
    inside[top:bottom, left:right] = True
    return inside


def correction(edit, *masks):
    return Correction(edit=edit, anchors=[Anchor.of(0, Region.of(mask)) for mask in masks])


def add(mask):
    return correction(Add(well="A01", frame=0, region=Region.of(mask)), mask)


@given(arrays(bool, st.tuples(st.integers(1, 9), st.integers(1, 9))).filter(np.any))
def test_a_region_holds_its_pixels(inside):
    region = Region.model_validate_json(Region.of(inside).model_dump_json())
    again = np.zeros_like(inside)
    again[region.box] = region.inside
    np.testing.assert_array_equal(again, inside)
    assert region.area_px == inside.sum()
    assert region.centre == pytest.approx(np.argwhere(inside).mean(axis=0))


def test_a_polygon_is_filled_as_scikit_image_fills_it_and_cut_at_the_edge():
    diamond = [(-5, 10), (5, 20), (15, 10), (5, 0)]
    assert Region.within(diamond, (40, 18)) == Region.of(polygon2mask((40, 18), diamond))


@pytest.mark.parametrize(
    ("drawn", "left"),
    [
        (block(7, 7, 23, 43), 0),
        (block(5, 5, 25, 30), 20 * 15),
        (block(0, 0, 30, 8), 20 * 37),
    ],
    ids=["redrawn a little smaller", "one of two cells in a mask", "a neighbour's edge"],
)
def test_drawing_over_a_mask_leaves_a_cell_but_no_sliver(drawn, left):
    labels, _ = correct_masks(block(5, 5, 25, 45), [add(drawn)])
    np.testing.assert_array_equal(labels == 2, drawn)
    assert (labels == 1).sum() == left


@pytest.mark.parametrize(
    ("now", "applies"),
    [(block(4, 5, 26, 26), True), (block(5, 5, 25, 45), False), (block(5, 5, 25, 15), False)],
    ids=["a little larger", "with a neighbour", "half of it"],
)
def test_only_much_the_same_mask_is_deleted(now, applies):
    delete = correction(Delete(well="A01", frame=0, label=1), block(5, 5, 25, 25))
    labels, problems = correct_masks(9 * now, [delete])
    assert (labels.any(), bool(problems)) == (not applies, not applies)


def test_a_line_between_the_pieces_of_a_mask_parts_them():
    larger, smaller = block(5, 5, 25, 20), block(5, 30, 25, 40)
    edit = Split(well="A01", frame=0, label=1, line=[(0, 25), (30, 25)])
    labels, _ = correct_masks(larger | smaller, [correction(edit, larger | smaller)])
    np.testing.assert_array_equal(labels, larger + 2 * smaller)


def test_a_new_mask_gets_a_free_number_beside_the_largest_there_is():
    labels = block(0, 0, 5, 5) * np.uint32(2**32 - 1) + block(0, 9, 5, 15)
    assert correct_masks(labels, [add(block(20, 20, 30, 30))])[0][25, 25] == 2
