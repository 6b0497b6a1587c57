import tempfile

import numpy as np
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st

from morphoscale.store.frame_array import FrameArray, FrameRecord
from morphoscale.store.location import Location


def frame_array(folder, n_frames=7, shape=(5, 6), dtype="uint16"):
    root = Location.of(folder)
    array = FrameArray(root / "0", root / "record", (n_frames, 1, *shape), dtype, block_frames=4)
    array.write_metadata()
    return array


def bring_up_to_date(array, values):
    """Fill frame t with values[t], as a stage would. Returns the frames that it had to write."""
    written = []
    for block, start in enumerate(range(0, len(values), 4)):
        digests = {t: str(values[t]) for t in range(len(values))[start : start + 4]}
        done = {t: record.digest for t, record in array.finished(block).items()}
        if stale := [t for t in digests if done.get(t) != digests[t]]:
            frames = [
                (t, FrameRecord(digests[t]), np.full(array.shape[1:], values[t])) for t in stale
            ]
            array.write_block(block, digests, frames)
            written += stale
    return written


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=9), min_size=1, max_size=4))
def test_any_series_of_edits_leaves_the_last_movie(movies):
    with tempfile.TemporaryDirectory() as folder:
        for values in movies:
            bring_up_to_date(frame_array(folder, len(values)), values)
        assert zarr.open_array(f"{folder}/0", mode="r")[:, 0, 4, 5].tolist() == movies[-1]


def test_added_and_changed_frames_are_the_only_ones_written(tmp_path):
    bring_up_to_date(frame_array(tmp_path, 5), [1, 2, 3, 4, 5])
    assert bring_up_to_date(frame_array(tmp_path, 7), [1, 9, 3, 4, 5, 6, 7]) == [1, 5, 6]


def test_an_empty_frame_is_not_taken_for_one_never_computed(tmp_path):
    array = frame_array(tmp_path)
    assert bring_up_to_date(array, [0] * 7) == list(range(7))
    assert bring_up_to_date(array, [0] * 7) == []


def test_another_frame_size_makes_every_frame_stale(tmp_path):
    bring_up_to_date(frame_array(tmp_path), [1] * 7)
    assert bring_up_to_date(frame_array(tmp_path, shape=(8, 8)), [1] * 7) == list(range(7))


def test_a_task_that_dies_half_way_changes_nothing(tmp_path):
    array = frame_array(tmp_path, 4)
    bring_up_to_date(array, [1, 1, 1, 1])

    def dying():
        yield 0, FrameRecord("2"), np.full((1, 5, 6), 2)
        yield 2, FrameRecord("2"), np.full((1, 5, 6), 2)
        raise MemoryError

    with pytest.raises(MemoryError):
        array.write_block(0, dict.fromkeys(range(4), "2"), dying())
    assert bring_up_to_date(array, [1, 1, 1, 1]) == []
    assert (zarr.open_array(array.location.url)[:] == 1).all()


def test_large_frames_are_stored_in_tiles_of_one_shard(tmp_path):
    array = frame_array(tmp_path, 1, shape=(4100, 30), dtype="uint32")
    bring_up_to_date(array, [70_000])
    assert zarr.open_array(array.location.url).chunks == (1, 1, 2048, 30)
    assert (zarr.open_array(array.location.url)[0] == 70_000).all()
    assert (array.location).names() == ["c.0.0.0.0", "zarr.json"]
