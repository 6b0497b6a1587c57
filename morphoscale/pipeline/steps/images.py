"""The user's image files become an OME-Zarr plate, unless they are one already."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from morphoscale.errors import UnreadableImageError
from morphoscale.pipeline.step import Step, StepInput
from morphoscale.sources.images.inventory import Plane
from morphoscale.sources.images.retries import RetryingReader
from morphoscale.store.field import FieldStore
from morphoscale.store.frame_array import FrameRecord, Status, Written
from morphoscale.store.layout import Layout


def _task(
    given: StepInput, field: FieldStore, frames: list[int]
) -> Callable[[], Iterator[Written]]:
    series = given["channels"].movies[field.key].planes
    planes = {t: {name: s[t] for name, s in series.items() if t in s} for t in frames}
    return partial(_read_frames, field, planes)


def _read_frames(field: FieldStore, planes: Mapping[int, dict[str, Plane]]) -> Iterator[Written]:
    with RetryingReader() as reader:
        for frame, channels in planes.items():
            yield _read_frame(reader, field.layout, frame, channels)


def _read_frame(
    reader: RetryingReader, layout: Layout, frame: int, planes: dict[str, Plane]
) -> Written:
    """A frame's status is its label-free channel's. Another channel's fault is only listed."""
    pixels = np.zeros((len(layout.channels), *layout.shape), layout.stored_dtype)
    problems = {}
    for channel, plane in planes.items():
        try:
            pixels[layout.channels.index(channel)] = reader.image(plane)
        except UnreadableImageError as error:
            problems[channel] = str(error)
    status: Status = "unreadable" if layout.channel in problems else "ok"
    status = status if layout.channel in planes else "missing"
    return frame, FrameRecord(status=status, problem=" ".join(problems.values())), pixels


COPY = Step(
    "images",
    "ingest",
    _task,
    after=("channels",),
    per="frame",
    when=lambda given: given.has("channels"),
)
