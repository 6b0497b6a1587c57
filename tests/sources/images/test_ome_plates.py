"""OME-Zarr plates with several acquisitions, and frames that lack a tile."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from benchmarks.inputs import zarr_calls
from morphoscale.errors import InputError, UnreadableImageError
from morphoscale.sources.images.planes import PlaneReader
from tests.sources.making import (
    A01,
    culture,
    look,
    movies_of,
    remedy,
    seen,
    stack,
    write_zarr,
    zarr_group,
)


def write_acquisitions(path, starts, version="0.4", channels=("BF", "BF")):
    """Two fields, each imaged in two acquisitions of two frames at 15 min."""
    stated = [
        {"id": id, "name": name} | ({"starttime": start} if start else {})
        for id, name, start in zip((4, 7), ("before", "after"), starts, strict=True)
    ]
    zarr_group(path, version, plate={"wells": [{"path": "B/2"}], "acquisitions": stated})
    listed = [{"path": str(n), "acquisition": (4, 7)[n // 2]} for n in range(4)]
    zarr_group(path / "B/2", version, well={"images": listed})
    for n in range(4):
        pixels = stack([[10 * n + 1], [10 * n + 2]])
        write_zarr(path / f"B/2/{n}", pixels, "tcyx", version, [channels[n // 2]])
    return path


@pytest.mark.parametrize(("version", "unit"), [("0.4", 1), ("0.5", 1000)])
def test_acquisitions_that_follow_each_other_are_one_movie(tmp_path, version, unit):
    starts = [unit * 1_710_000_000, unit * (1_710_000_000 + 45 * 60)]
    found = look(write_acquisitions(tmp_path, starts, version))
    assert seen(found) == {
        ("1", "B02", 1): {0: 1, 1: 2, 3: 21, 4: 22},
        ("1", "B02", 2): {0: 11, 1: 12, 3: 31, 4: 32},
    }
    assert found.times_h == {"1": (0, 0.25, 0.5, 0.75, 1)}


@pytest.mark.parametrize(
    ("starts", "channels", "reason"),
    [
        ((None, None), ("BF", "BF"), "start times are not given"),
        ((1000, 1060), ("BF", "BF"), "times overlap"),
        ((1000, 9000), ("BF", "DAPI"), "channels or sizes differ"),
    ],
)
def test_other_acquisitions_are_refused_until_one_is_chosen(tmp_path, starts, channels, reason):
    write_acquisitions(tmp_path, starts, channels=channels)
    with pytest.raises(InputError, match=f'"before".*"after".*{reason}') as error:
        look(tmp_path)
    assert list(seen(look(tmp_path, **remedy(error))).values()) == [{0: 1, 1: 2}, {0: 11, 1: 12}]


@pytest.mark.parametrize(("version", "shards"), [("0.4", None), ("0.5", (1, 64, 96))])
def test_a_frame_that_lacks_a_tile_is_unreadable(tmp_path, version, shards):
    movie = culture(0)[0]
    movie[2:, 32:, :48] = 0
    write_zarr(tmp_path, movie, version=version, chunks=(1, 32, 48), shards=shards)
    planes = look(tmp_path).movies[A01].planes["image"]
    with PlaneReader() as reader:
        assert_array_equal(reader.image(planes[1]), movie[1])
        for frame in (2, 3):
            with pytest.raises(UnreadableImageError, match="tile at y 32, x 0 was never written"):
                reader.image(planes[frame])


@pytest.mark.parametrize("blank", [np.s_[:, 32:, :48], np.s_[2, :, :20]], ids=["mosaic", "margin"])
def test_tiles_that_are_meant_to_be_blank_are_read(tmp_path, blank):
    movie = culture(0)[0]
    movie[blank] = 0
    write_zarr(tmp_path, movie, chunks=(1, 32, 16))
    assert_array_equal(movies_of(look(tmp_path)), [movie])


def test_a_bare_array_is_refused(tmp_path):
    write_zarr(tmp_path, stack([1, 2]))
    with pytest.raises(InputError, match="neither an OME-Zarr image nor a plate"):
        look(tmp_path / "0")


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_listing_a_remote_plate_takes_a_few_calls_a_field(zarr_format):
    assert zarr_calls(zarr_format, frames=4) <= 6
