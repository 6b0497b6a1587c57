"""The `segment` stage: label images from a segmenter, or from the user's masks."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

from morphoscale import __version__
from morphoscale.arrays import Image, Labels
from morphoscale.engine.task import Task, device
from morphoscale.errors import UnreadableImageError
from morphoscale.pipeline.ingest import stamp
from morphoscale.pipeline.job import Images
from morphoscale.pipeline.segmenter import SegmenterFile, load_segmenter
from morphoscale.sources.inventory import Plane
from morphoscale.sources.planes import PlaneReader
from morphoscale.store.digest import digest
from morphoscale.store.field import FieldStore
from morphoscale.store.frame_array import FrameRecord, Written


@dataclass(frozen=True)
class Segmenting:
    """How a run's frames are segmented."""

    file: SegmenterFile
    diameter_px: float


def label_digests(field: FieldStore, images: Images, how: Segmenting | None) -> list[str]:
    """For each frame, the digest of its image and of what makes its labels."""
    planes = images.inventory.movies[field.key].planes.get(images.inventory.channel, {})
    masks = {} if isinstance(images.labels, SegmenterFile) else images.labels[field.key]
    recipe = digest(__version__, field.layout.channel, how and (how.file.digest, how.diameter_px))
    return [
        digest(recipe, stamp(planes, frame), stamp(masks, frame))
        for frame in range(field.layout.n_frames)
    ]


def segment_task(
    field: FieldStore,
    block: int,
    digests: dict[int, str],
    images: Images,
    how: Segmenting | None,
) -> Task | None:
    """The task that brings a block of labels up to date, if it needs one."""
    stale = field.labels.stale_frames(block, digests)
    if not stale:
        return None
    if how:
        call = partial(_segment, field, block, digests, stale, how)
        return Task("segment", call, len(stale), "frames", gpu=True)
    assert not isinstance(images.labels, SegmenterFile)
    masks = {frame: plane for frame, plane in images.labels[field.key].items() if frame in stale}
    call = partial(_copy_masks, field, block, digests, stale, masks)
    return Task("segment", call, len(stale), "frames")


def _segment(
    field: FieldStore, block: int, digests: dict[int, str], stale: list[int], how: Segmenting
) -> None:
    segmenter = load_segmenter(how.file, device())
    with field.image_reader() as read:

        def labels_of(frame: int, image: Image) -> Labels:
            return segmenter.segment([image], how.diameter_px)[0]

        frames = _images(field, block, digests, stale, read)
        field.labels.write_block(block, digests, _labelled(_read_ahead(frames), labels_of))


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
