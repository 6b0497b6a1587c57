import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.draw import disk
from skimage.measure import label
from skimage.segmentation import expand_labels

from morphoscale.segment.tiles import segment_in_tiles


def same_cells(found, truth):
    pairs = np.unique(np.stack([found.ravel(), truth.ravel()]), axis=1).shape[1]
    counts = len(np.unique(found)), len(np.unique(truth))
    return np.array_equal(found > 0, truth > 0) and counts == (pairs, pairs)


def sheet(seed, shape=(150, 170)):
    """Touching cells up to 16 px across. A cell's grey level is its label."""
    rng = np.random.default_rng(seed)
    seeds = np.zeros(shape, np.uint16)
    seeds.flat[rng.choice(seeds.size, 150, replace=False)] = np.arange(1, 151)
    return expand_labels(seeds, 8)


@given(st.integers(0, 1000), st.integers(50, 200))
def test_tiles_give_the_cells_of_the_whole_frame(seed, tile_px):
    frame = sheet(seed)
    found = segment_in_tiles(frame, label, 6, tile_px)
    assert same_cells(found, label(frame))
    assert found.max() == len(np.unique(found[found > 0]))


def test_a_lazy_frame_is_read_one_tile_at_a_time():
    frame, shapes = sheet(0), []

    def segment(tile):
        shapes.append(tile.shape)
        return label(tile)

    found = segment_in_tiles(da.from_array(frame, chunks=64), segment, 5, tile_px=50)
    assert same_cells(found, label(frame))
    assert np.max(shapes) <= 50 + 2 * 20


def test_tiles_that_disagree_about_a_cell_on_their_seam_count_it_once():
    frame = np.zeros((100, 100), np.uint8)
    for centre in [(50, 50), (49, 15), (15, 50), (80, 49)]:
        frame[disk(centre, 8)] = 1
    shifts = iter([(1, 1), (1, -1), (-1, 1), (-1, -1)])
    found = segment_in_tiles(
        frame, lambda tile: ndimage.shift(label(tile), next(shifts), order=0), 6, 50
    )
    assert np.bincount(found.ravel())[1:].tolist() == [frame.sum() / 4] * 4


@pytest.mark.parametrize("turns", range(4))
def test_a_cell_longer_than_a_tile_stays_one_cell(turns):
    frame = np.zeros((200, 200), np.uint8)
    frame[10:190, 20:35] = frame[10:190, 160:175] = frame[175:190, 20:175] = 1
    frame[ndimage.binary_dilation(frame == 1, iterations=6) & (frame == 0)] = 2
    frame[(frame == 2) & (np.indices(frame.shape) % 12 < 2).any(axis=0)] = 0
    frame = np.rot90(frame, turns)
    assert same_cells(segment_in_tiles(frame, label, 4, tile_px=50), label(frame))


def test_an_empty_frame_has_no_cells():
    found = segment_in_tiles(np.zeros((90, 40)), label, 5, tile_px=32)
    assert (found.shape, found.dtype, found.max()) == ((90, 40), np.uint32, 0)
