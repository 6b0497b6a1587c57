"""The `segment` stage: label images from a segmenter, or from the user's masks."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from morphoscale.arrays import Image, Labels
from morphoscale.engine.task import Task, device
from morphoscale.errors import UnreadableImageError
from morphoscale.pipeline.foreground import Foreground
from morphoscale.pipeline.job import Images
from morphoscale.pipeline.segmenter import SegmenterFile, load_segmenter, segment_frame
from morphoscale.segment.foreground import without_background
from morphoscale.sources.images.inventory import Plane
from morphoscale.sources.images.planes import PlaneReader
from morphoscale.store.field import FieldStore
from morphoscale.store.frame_array import FrameRecord, Written


def segment_task(
    field: FieldStore, block: int, digests: dict[int, str], images: Images, diameter_px: float
) -> Task | None:
    """The task that brings a block of labels up to date, if it needs one."""
    stale = field.labels.stale_frames(block, digests)
    if not stale:
        return None
    if images.segmenter:
        foreground = images.foreground and images.foreground.of_frames(field.key, stale)
        how = images.segmenter, diameter_px, foreground
        call = partial(_segment, field, block, digests, stale, *how)
    else:
        masks = {frame: mask for frame, mask in images.masks[field.key].items() if frame in stale}
        call = partial(_copy_masks, field, block, digests, stale, masks)
    return Task("segment", call, len(stale), "frames", gpu=bool(images.segmenter))


def _segment(
    field: FieldStore,
    block: int,
    digests: dict[int, str],
    stale: list[int],
    file: SegmenterFile,
    diameter_px: float,
    foreground: Foreground | None,
) -> None:
    segmenter = load_segmenter(file, device())

    def labels_of(frame: int, image: Image) -> Labels:
        if foreground:
            probability = foreground.probability(field.root, field.key, frame, image)
            image = without_background(image, probability)
        return segment_frame(segmenter, image, diameter_px)

    with field.image_reader() as read:
        frames = _read_ahead(_images(field, block, digests, stale, read))
        field.labels.write_block(block, digests, _labelled(frames, labels_of))


def _copy_masks(
    field: FieldStore,
    block: int,
    digests: dict[int, str],
    stale: list[int],
    masks: dict[int, Plane],
) -> None:
    with field.image_reader() as read, PlaneReader() as reader:
        # Ingest has already found out which of its images can be read.
        check = read if field.layout.source else lambda frame: None
        frames = _images(field, block, digests, stale, check)
        labelled = _labelled(frames, lambda frame, _: reader.labels(masks[frame]))
        field.labels.write_block(block, digests, labelled)


def _images(
    field: FieldStore,
    block: int,
    digests: dict[int, str],
    frames: list[int],
    read: Callable[[int], Image | None],
) -> Iterator[Written]:
    """Each frame's label-free image, or the record of why it has none."""
    if source := field.layout.source:
        present = source.planes.get(field.layout.channel, {})
        found = {
            frame: FrameRecord("", "ok" if frame in present else "missing") for frame in frames
        }
    else:
        found = field.images.read_record(block)
    for frame in frames:
        record = replace(found[frame], digest=digests[frame])
        try:
            yield frame, record, read(frame) if record.status == "ok" else None
        except UnreadableImageError as error:
            yield frame, FrameRecord(record.digest, "unreadable", str(error)), None


def _labelled(frames: Iterable[Written], labels_of: Callable[..., Labels]) -> Iterator[Written]:
    for frame, record, image in frames:
        try:
            yield frame, record, labels_of(frame, image) if record.status == "ok" else None
        except UnreadableImageError as error:
            yield frame, FrameRecord(record.digest, "unreadable", str(error)), None


def _read_ahead(frames: Iterator[Written]) -> Iterator[Written]:
    """Read the next frame while this one is being segmented."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, frames, None)
        while frame := coming.result():
            coming = reader.submit(next, frames, None)
            yield frame
