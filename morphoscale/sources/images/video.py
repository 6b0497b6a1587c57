"""AVI, MP4 and their like, through PyAV. A frame is known by its presentation time."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import av
from av.container import InputContainer

from morphoscale.arrays import Image
from morphoscale.paths import suffix_of
from morphoscale.sources.files import File, open_file
from morphoscale.sources.images.stored_image import Read, StoredImage, check_axes

# Left to guess, FFmpeg would also follow a playlist that is named like a video.
_DEMUXERS = {".avi": "avi", ".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
_DECODE_AHEAD = 32
"""Up to this many frames on, decoding the ones between is as quick as a seek."""

_Frames = Iterator[tuple[int, av.VideoFrame]]


def describe(file: File) -> list[StoredImage]:
    """No interval is given: a video's frame rate is that of its playback."""
    with _open(file.path) as container:
        stream = container.streams.video[0]
        packets = [(p.pts, p.is_discard) for p in container.demux(stream) if p.size]
        times = sorted(time for time, is_hidden in packets if time is not None and not is_hidden)
        if not times:
            raise ValueError("it holds no frames")
        n_frames = len(times) + max(0, stream.frames - len(packets))
        check_axes(file.path, {"T": n_frames, "Y": stream.height, "X": stream.width}, "TYX")
        pixels = _pixel_format(stream.format)
        base = StoredImage(
            file,
            shape=(stream.height, stream.width),
            dtype="uint16" if pixels == "gray16le" else "uint8",
            is_rgb=pixels == "rgb24",
        )
    images = [base._replace(frame=frame, at=(frame, time)) for frame, time in enumerate(times)]
    if n_frames > len(times):  # cut short: the frames that its header announces are holes
        images.append(base._replace(file=file._replace(stamp=""), frame=n_frames - 1))
    return images


@contextmanager
def open_reader(path: str) -> Iterator[Read]:
    with _open(path) as container:
        stream = container.streams.video[0]
        stream.thread_count = 1
        is_h26x = stream.codec_context.name in ("h264", "hevc")
        # FFmpeg paints over what it cannot decode. Only those two decoders mark such a frame.
        stream.codec_context.options = {} if is_h26x else {"err_detect": "explode"}
        # AVI has only the order of decoding, which is not the order that they show frames in.
        is_counted = is_h26x and suffix_of(path) == ".avi"
        frames: _Frames = iter(())
        last: int | None = None

        def read(at: tuple[int, ...]) -> Image:
            nonlocal frames, last
            (number, time), previous, last = at, last, None
            with _as_value_error():
                ahead = 0 if previous is None else number - previous
                if ahead <= 0 or (ahead > _DECODE_AHEAD and not is_counted):
                    frames = _from_start(container) if is_counted else _from_key(container, time)
                wanted = number if is_counted else time
                found, frame = next((each for each in frames if each[0] >= wanted), (None, None))
                if frame is None or found != wanted or frame.is_corrupt:
                    raise ValueError("the frame is damaged")
                last = number
                return frame.to_ndarray(format=_pixel_format(stream.format))

        yield read


def _from_start(container: InputContainer) -> _Frames:
    container.seek(0)
    return enumerate(container.decode(video=0))


def _from_key(container: InputContainer, time: int) -> _Frames:
    """The frames with their times, from a key frame that is shown no later than `time`."""
    stream, target = container.streams.video[0], time
    while True:
        container.seek(target, stream=stream)
        packets = container.demux(stream)
        key = next(packets)
        # Some containers seek by the time of decoding, which runs ahead.
        if key.pts is None or key.pts <= time or key.dts is None or key.dts > target:
            break
        target = key.dts - 1
    for packet in chain([key], packets):
        # A frame that is shown before the key frame needs earlier ones.
        if packet.pts is None or packet.pts >= (key.pts or 0):
            yield from ((frame.pts or 0, frame) for frame in stream.decode(packet))


def _pixel_format(stored: av.VideoFormat) -> str:
    if stored.name.startswith("gray"):
        return "gray" if stored.components[0].bits <= 8 else "gray16le"
    return "rgb24"


@contextmanager
def _open(path: str) -> Iterator[InputContainer]:
    with (
        _as_value_error(),
        open_file(path) as stream,
        av.open(stream, "r", format=_DEMUXERS[suffix_of(path)]) as container,
    ):
        yield container


@contextmanager
def _as_value_error() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise ValueError(error.strerror) from error
