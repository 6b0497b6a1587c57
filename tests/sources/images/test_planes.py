import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_array_equal

from morphoscale.errors import InputError, UnreadableImageError
from morphoscale.sources.images.planes import PlaneReader
from tests.sources.making import A01, cut_short, look, write, write_zarr

NOISE = np.random.default_rng(0).integers(1, 255, (4, 64, 80), dtype="uint8")


def planes_of(path, **settings):
    inventory = look(path, **settings)
    return inventory.movies[A01].planes[inventory.channel]


def read(path, **settings):
    with PlaneReader() as reader:
        return reader.image(planes_of(path, **settings)[0])


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.97])
@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("png", {}),
        ("jpg", {}),
        ("tif", {}),
        ("tif", {"compression": "lzw", "rowsperstrip": 8}),
        ("tif", {"compression": "zlib", "tile": (16, 16)}),
    ],
)
def test_a_truncated_first_image_costs_its_frame_and_is_never_black(
    tmp_path, suffix, options, share
):
    paths = [write(tmp_path / f"{t}.{suffix}", NOISE[t], **options) for t in (0, 1)]
    cut_short(paths[0], share)
    planes = planes_of(tmp_path)
    with PlaneReader() as reader:
        with pytest.raises(UnreadableImageError, match=rf"0\.{suffix} cannot be read"):
            reader.image(planes[0])
        assert reader.image(planes[1]).mean() == pytest.approx(NOISE[1].mean(), abs=1)


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"compression": "zlib"}])
def test_a_truncated_stack_keeps_its_length_and_its_first_frames(tmp_path, options):
    cut_short(write(tmp_path / "m.tif", NOISE, metadata={"axes": "TYX"}, **options))
    planes = planes_of(tmp_path)
    with PlaneReader() as reader:
        assert_array_equal(reader.image(planes[1]), NOISE[1])
        for frame in (2, 3):
            with pytest.raises(UnreadableImageError, match=rf"m\.tif \[{frame}\]"):
                reader.image(planes[frame])


def test_a_damaged_zarr_chunk_and_a_vanished_one_are_unreadable(tmp_path):
    write_zarr(tmp_path / "m.zarr", NOISE)
    planes = planes_of(tmp_path)
    cut_short(tmp_path / "m.zarr/0/c/1/0/0")
    (tmp_path / "m.zarr/0/c/2/0/0").unlink()
    for frame in (1, 2):
        with PlaneReader() as reader, pytest.raises(UnreadableImageError, match="cannot be read"):
            reader.image(planes[frame])


def test_a_failure_of_the_storage_is_not_held_against_the_image(tmp_path):
    path = write(tmp_path / "1.tif", NOISE[0])
    planes = planes_of(tmp_path)
    path.unlink()
    path.mkdir()
    with PlaneReader() as reader, pytest.raises(IsADirectoryError):
        reader.image(planes[0])


@pytest.mark.parametrize("name", ["1.png", "contig.tif", "separate.tif"])
def test_grey_saved_as_rgb_is_one_frame_and_not_a_stack(tmp_path, name):
    rgb = np.repeat(NOISE[0][..., None], 3, axis=2)
    rgb[-2, :20] = (255, 0, 0)  # a scale bar
    pixels = np.moveaxis(rgb, 2, 0) if name == "separate.tif" else rgb
    write(tmp_path / name, pixels, photometric="rgb", planarconfig=name[:-4])
    assert list(planes_of(tmp_path)) == [0]
    assert_array_equal(read(tmp_path), rgb[..., 1])


def test_real_colour_is_asked_about(tmp_path):
    write(tmp_path / "1.png", np.moveaxis(NOISE[:3], 0, 2).copy())
    with pytest.raises(InputError, match=r"1\.png is in real colour.*input\.colour"):
        look(tmp_path)
    assert_array_equal(read(tmp_path, colour="blue"), NOISE[2])


def test_a_palette_gives_an_image_its_greys_and_a_mask_nothing(tmp_path):
    picture = PIL.Image.fromarray(NOISE[0])
    picture.putpalette([255 - i for i in range(256) for _ in range(3)])
    picture.save(tmp_path / "1.png")
    assert_array_equal(read(tmp_path), 255 - NOISE[0])
    with PlaneReader() as reader:
        assert_array_equal(reader.labels(planes_of(tmp_path)[0]), NOISE[0])


def test_a_16_bit_png_keeps_its_values(tmp_path):
    pixels = NOISE[0].astype("uint16") * 257
    assert_array_equal(read(write(tmp_path / "1.png", pixels)), pixels, strict=True)


def test_nan_becomes_the_median(tmp_path):
    pixels = np.array([[1, 2], [9, np.nan]], "float32")
    expected = np.array([[1, 2], [9, 2]], "float32")
    assert_array_equal(read(write(tmp_path / "1.tif", pixels)), expected, strict=True)
