"""LIF, CZI and video files, built here."""

import struct
import sys

import av
import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from morphoscale.errors import InputError, UnreadableImageError
from morphoscale.sources.images.planes import PlaneReader
from tests.sources.making import A01, culture, cut_short, look, movies_of, write

MOVIE = culture(0)[0]


def lif_series(name, pixels, minutes=(0, 10, 20, 30), depths=(8,)):
    """`pixels` is (tile, t, y, x)."""
    channels = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="{depth}" Min="0" Max="255" '
        f'NameOfMeasuredQuantity="" Unit="" LUTName="Gray" IsLUTInverted="0" '
        f'BytesInc="{c}" BitInc="0"/>'
        for c, depth in enumerate(depths)
    )
    lengths = (1, 60 * minutes[-1], 63 * 5e-7, 95 * 5e-7)
    dimensions = "".join(
        f'<DimensionDescription DimID="{id}" NumberOfElements="{size}" Origin="0" '
        f'Length="{length}" Unit="" BytesInc="{stride}" BitInc="0"/>'
        for id, size, length, stride in zip(
            (10, 4, 2, 1), pixels.shape, lengths, pixels.strides, strict=True
        )
    )
    ticks = [133 * 10**15 + 10**7 * (60 * m + i) for i in range(len(pixels)) for m in minutes]
    return (
        name,
        pixels,
        (
            f"<Image><ImageDescription><Channels>{channels}</Channels><Dimensions>{dimensions}"
            "</Dimensions></ImageDescription>"
            f"<TimeStampList>{' '.join(f'{tick:x}' for tick in ticks)}</TimeStampList></Image>"
        ),
    )


def write_lif(path, *series):
    elements = "".join(
        f'<Element Name="{name}"><Data>{xml}</Data>'
        f'<Memory Size="{pixels.nbytes}" MemoryBlockID="M{n}"/><Children/></Element>'
        for n, (name, pixels, xml) in enumerate(series)
    )
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="p"><Data><Experiment/></Data>'
        f"<Children>{elements}</Children></Element></LMSDataContainerHeader>"
    )
    content = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)) + xml.encode("utf-16le")
    for n, (_, pixels, _) in enumerate(series):
        content += struct.pack("<IIBQBI", 0x70, 18, 0x2A, pixels.nbytes, 0x2A, 2)
        content += f"M{n}".encode("utf-16le") + pixels.tobytes()
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("copy", ["R1_Merged", "R1 Merged", "R1_Merging001", "R1_Lng_SVCC"])
def test_a_lif_copy_and_an_odd_snapshot_are_left_out_and_listed(tmp_path, copy):
    tiles = np.stack([MOVIE, culture(1)[0]])
    odd = lif_series("Snap", tiles[:1, :1].copy(), (0,), depths=(8, 16))
    found = look(
        write_lif(tmp_path / "p.lif", lif_series("R1", tiles), lif_series(copy, tiles[:1]), odd)
    )
    assert_array_equal(movies_of(found), tiles)
    assert f"{copy} (a copy of another), Snap (not a 2-D movie" in found.notes[0]


def test_a_merged_lif_series_on_its_own_is_used(tmp_path):
    found = look(write_lif(tmp_path / "p.lif", lif_series("R1_Merged", MOVIE[None].copy())))
    assert_array_equal(movies_of(found), [MOVIE])


def test_lif_times_are_the_stamps(tmp_path):
    series = lif_series("a", np.stack([MOVIE, MOVIE]), minutes=(0, 10, 20, 120))
    found = look(write_lif(tmp_path / "p.lif", series))
    assert found.interval_min == 10
    assert found.times_h["1"] == pytest.approx([0, 1 / 6, 1 / 3, 2], abs=1e-5)


def segment(name, content):
    return struct.pack("<16sqq", name, len(content), len(content)) + content


def write_czi(path, movie, mode, encode):
    xml = b"<ImageDocument><Metadata/></ImageDocument>"
    body, entries = segment(b"ZISRAWMETADATA", struct.pack("<ii248x", len(xml), 0) + xml), b""
    for t, frame in enumerate(movie):
        axes = [(b"X", 0, frame.shape[1]), (b"Y", 0, frame.shape[0]), (b"C", 0, 1), (b"T", t, 1)]
        entry = struct.pack("<2siqiiB5xi", b"DV", 1, 112 + len(body), 0, mode, 0, len(axes))
        entry += b"".join(struct.pack("<4siifi", a, start, n, 0, n) for a, start, n in axes)
        data = encode(frame)
        head = struct.pack("<iiq", 0, 0, len(data)) + entry
        body += segment(b"ZISRAWSUBBLOCK", head.ljust(256, b"\0") + data)
        entries += entry
    header = struct.pack("<iiii32xiqqiq", 1, 0, 0, 0, 0, 112 + len(body), 112, 0, 0)
    directory = segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(movie)) + entries)
    path.write_bytes(segment(b"ZISRAWFILE", header) + body + directory)
    return path


def low_then_high(frame):
    return (frame % 256).astype("u1").tobytes() + (frame // 256).astype("u1").tobytes()


@pytest.mark.parametrize(
    ("mode", "encode"),
    [
        (0, lambda frame: frame.tobytes()),
        (2, lambda frame: imagecodecs.lzw_encode(frame.tobytes())),
        (5, lambda frame: imagecodecs.zstd_encode(frame.tobytes())),
        (6, lambda frame: b"\x01" + imagecodecs.zstd_encode(frame.tobytes())),
        (6, lambda frame: b"\x03\x01\x00" + imagecodecs.zstd_encode(frame.tobytes())),
        (6, lambda frame: b"\x03\x01\x01" + imagecodecs.zstd_encode(low_then_high(frame))),
    ],
)
def test_czi_compressions(tmp_path, mode, encode):
    movie = MOVIE.astype("uint16") * 16
    assert_array_equal(movies_of(look(write_czi(tmp_path / "m.czi", movie, mode, encode))), [movie])


@pytest.mark.parametrize(("mode", "message"), [(100, "mode 100"), (5, "None of the images")])
def test_a_czi_that_cannot_be_decoded_is_refused(tmp_path, mode, message):
    with pytest.raises(InputError, match=message):
        look(write_czi(tmp_path / "m.czi", MOVIE, mode, lambda frame: frame.tobytes()))


def write_video(path, movie, codec, pixels, **options):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=7, options=options)
        stream.height, stream.width, stream.pix_fmt = *movie.shape[1:], pixels
        for frame in movie:
            grey = "gray" if frame.dtype == "uint8" else "gray16le"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format=grey)))
        container.mux(stream.encode())
    return path


RAMP = np.arange(20, 220, 5, dtype="uint8")[:, None, None] + MOVIE[0] // 16


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "options"),
    [
        ("m.avi", "mjpeg", "yuvj420p", {}),
        ("m.avi", "rawvideo", "bgr24", {}),
        ("m.avi", "mpeg4", "yuv420p", {"bf": "2", "g": "12"}),
        ("m.avi", "libx264", "yuv420p", {"g": "12"}),
        ("m.mp4", "libx264", "yuv420p", {"g": "12"}),
        ("m.mp4", "libx264", "yuv420p", {"g": "12", "x264-params": "open-gop=1"}),
        ("m.MOV", "mpeg4", "yuv420p", {"bf": "2", "g": "12"}),
        ("m.mkv", "libx264", "yuv420p", {"g": "12"}),
    ],
)
def test_a_video_gives_each_frame_in_any_order_and_no_interval(
    tmp_path, name, codec, pixels, options
):
    found = look(write_video(tmp_path / name, RAMP, codec, pixels, **options))
    planes = found.movies[A01].planes["image"]
    assert (len(planes), found.interval_min) == (len(RAMP), None)
    with av.open(str(tmp_path / name)) as container:
        played = [frame.to_ndarray(format="rgb24")[..., 1] for frame in container.decode(video=0)]
    with PlaneReader() as reader:
        for t in [*range(len(RAMP)), *reversed(range(len(RAMP))), 39, 3, 5]:
            assert_array_equal(reader.image(planes[t]), played[t])


def test_a_16_bit_video_keeps_its_values(tmp_path):
    movie = MOVIE.astype("uint16") * 200
    found = look(write_video(tmp_path / "m.avi", movie, "ffv1", "gray16le"))
    assert_array_equal(movies_of(found)[0], movie, strict=True)


def test_a_video_cut_short_keeps_its_length_and_no_frame_is_painted_over(tmp_path):
    cut_short(write_video(tmp_path / "m.avi", RAMP, "mjpeg", "yuvj420p"))
    found = look(tmp_path)
    *_, last = found.movies[A01].planes["image"].values()
    assert len(found.times_h["1"]) == len(RAMP)
    with PlaneReader() as reader, pytest.raises(UnreadableImageError):
        reader.image(last)


def test_a_video_saved_twice_or_beside_its_frames_counts_once(tmp_path):
    write_video(tmp_path / "m.avi", MOVIE, "mjpeg", "yuvj420p")
    write_video(tmp_path / "m.mp4", MOVIE, "libx264", "yuv420p")
    assert look(tmp_path).notes[0] == "Left out 1 other image: m.mp4."
    write(tmp_path / "m.tif", MOVIE)
    assert_array_equal(movies_of(look(tmp_path)), [MOVIE])


def test_a_missing_video_library_is_named_with_its_extra(tmp_path, monkeypatch):
    (tmp_path / "m.mp4").write_bytes(b"x")
    with pytest.raises(InputError, match=r"m\.mp4 cannot be read"):
        look(tmp_path)
    monkeypatch.setitem(sys.modules, "av", None)
    monkeypatch.delitem(sys.modules, "morphoscale.sources.images.video")
    with pytest.raises(InputError, match=r"needs av: pip install 'morphoscale\[video\]'"):
        look(tmp_path)
