import tempfile

import numpy as np
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st

from morphoscale.store.location import Location
from morphoscale.store.shard import ShardFormat

FORMATS = st.builds(
    ShardFormat,
    frames=st.integers(1, 3),
    channels=st.integers(1, 2),
    shape=st.sampled_from([(1, 1), (5, 7), (4097, 3), (2, 6200)]),
    dtype=st.sampled_from(["uint8", "uint16", "int16", "uint32", "float32"]),
)


def empty_array(folder, format):
    (Location.of(folder) / "zarr.json").write_bytes(format.metadata(format.frames))
    return zarr.open_array(folder), Location.of(folder) / "c.0.0.0.0"


def noise(array):
    """Frame 1 stays blank, and so has no chunks."""
    pixels = np.random.default_rng(0).integers(1, 250, array.shape).astype(array.dtype)
    pixels[1:2] = 0
    return pixels


@given(FORMATS)
def test_zarr_reads_our_shards(format):
    with tempfile.TemporaryDirectory() as folder:
        array, shard = empty_array(folder, format)
        pixels, chunks = noise(array), {}
        for frame in np.flatnonzero(pixels.any(axis=(1, 2, 3))):
            chunks |= format.compress(frame, pixels[frame])
        shard.write_bytes(format.join(chunks))
        np.testing.assert_array_equal(array[:], pixels)
        assert format.split(shard.read_bytes()) == chunks


@given(FORMATS)
def test_we_read_zarrs_shards(format):
    with tempfile.TemporaryDirectory() as folder:
        array, shard = empty_array(folder, format)
        array[:] = pixels = noise(array)
        index = format.read_index(shard)
        for place in np.ndindex(array.shape[:2]):
            np.testing.assert_array_equal(format.read_plane(shard, index, *place), pixels[place])


@pytest.mark.parametrize(
    ("shape", "dtype", "levels"),
    [
        ((150, 70), "uint16", 99),
        ((1501, 1003), "uint16", 99),
        ((1501, 1003), "uint8", 256),  # which does not compress
        ((1025, 1024), "float32", 99),
        ((901, 703), "uint32", 99),
    ],
)
def test_a_window_with_steps_is_that_slice_of_the_plane(shape, dtype, levels, tmp_path):
    format, file = ShardFormat(1, 1, shape, dtype), Location.of(tmp_path / "shard")
    pixels = np.random.default_rng(0).integers(0, levels, shape).astype(dtype)
    file.write_bytes(format.join(format.compress(0, pixels)))
    for window in (np.s_[4::8, 4::8], np.s_[67:-9:3, :9], np.s_[-3:, 5:], np.s_[1::700, ::2]):
        found = format.read_plane(file, format.read_index(file), 0, 0, window)
        np.testing.assert_array_equal(found, pixels[window], strict=True)


def test_a_shard_that_was_cut_short_is_not_read_as_pixels(tmp_path):
    format, file = ShardFormat(1, 1, (50, 70), "uint8"), Location.of(tmp_path / "shard")
    file.write_bytes(format.join(format.compress(0, np.ones((50, 70))))[:-1])
    with pytest.raises(RuntimeError, match="checksum"):
        format.read_index(file)
