"""Label images, from a segmenter or from the user's masks."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from morphoscale.arrays import Image, Labels
from morphoscale.corrections.edits import OF_LABELS
from morphoscale.engine.overlap import overlapped
from morphoscale.engine.task import device
from morphoscale.errors import UnreadableImageError
from morphoscale.features.scale import USUAL_DIAMETER_PX
from morphoscale.pipeline.step import Step, StepInput
from morphoscale.pipeline.steps.adaptation import segmenter_of
from morphoscale.pipeline.steps.foreground import FOREGROUND, Foreground, foreground_of
from morphoscale.segment.cellpose_cost import cpu_cost
from morphoscale.segment.choice import SegmenterFile, frame_trust, load_segmenter, segment_frame
from morphoscale.segment.foreground import without_background
from morphoscale.sources.images.inventory import Inventory, Plane
from morphoscale.sources.images.retries import RetryingReader
from morphoscale.store.field import FieldStore
from morphoscale.store.frame_array import FrameRecord, Written

Task = Callable[[], Iterator[Written]]

_SEGMENTER = (
    "segmenter",
    "adaptation",
    "calibration.segmenter_diameter_px",
    "calibration.arithmetic",
)


def _segment_task(given: StepInput, field: FieldStore, frames: list[int]) -> Task:
    file = segmenter_of(given).using(given["calibration.arithmetic"])
    how = file, given["calibration.segmenter_diameter_px"]
    return partial(_segment, field, frames, *how, foreground_of(given, field.key, frames))


def _segment(
    field: FieldStore,
    frames: list[int],
    file: SegmenterFile,
    diameter_px: float,
    foreground: Foreground | None,
) -> Iterator[Written]:
    segmenter, trust = load_segmenter(file, device()), dict[int, float | None]()

    def labels_of(frame: int, image: Image) -> Labels:
        if foreground:
            image = without_background(image, foreground(frame, image))
        labels = segment_frame(segmenter, image, diameter_px)
        trust[frame] = frame_trust(file, frame, image, labels, diameter_px, device())
        return labels

    with field.image_reader() as read:
        work, images = partial(_labelled, labels_of), _images(field, frames, read)
        for t, record, labels in overlapped(work, images, field.layout.shape):
            yield t, replace(record, mask_trust=trust.get(t)), labels


def _masks_task(given: StepInput, field: FieldStore, frames: list[int]) -> Task:
    masks = given["masks"][field.key]
    return partial(_copy_masks, field, frames, {t: masks[t] for t in frames if t in masks})


def _copy_masks(
    field: FieldStore, frames: list[int], masks: Mapping[int, Plane]
) -> Iterator[Written]:
    with field.image_reader() as read, RetryingReader() as reader:
        # Ingest has already found out which of its images can be read.
        check = read if field.layout.source else lambda frame: None
        for written in _images(field, frames, check):
            yield _labelled(lambda t, _: reader.labels(masks[t]), written)


def _images(
    field: FieldStore, frames: list[int], read: Callable[[int], Image | None]
) -> Iterator[Written]:
    """Each frame's label-free image, or the record of why it has none."""
    layout, found = field.layout, {}
    if layout.source:
        present = layout.source.planes.get(layout.channel, {})
        found = {t: FrameRecord(status="ok" if t in present else "missing") for t in frames}
    elif frames:
        found = field.images.read_record(frames[0] // layout.block_frames)
    for frame in frames:
        try:
            yield frame, found[frame], read(frame) if found[frame].status == "ok" else None
        except UnreadableImageError as error:
            yield frame, FrameRecord(status="unreadable", problem=str(error)), None


def _labelled(labels_of: Callable[..., Labels], written: Written) -> Written:
    frame, record, image = written
    try:
        return frame, record, labels_of(frame, image) if record.status == "ok" else None
    except UnreadableImageError as error:
        return frame, FrameRecord(status="unreadable", problem=str(error)), None


def _say_cellpose_cost(given: StepInput) -> None:
    segmenter, engine = given["segmenter"], given.engine
    if segmenter.cellpose and not engine.has_gpu:
        inventory: Inventory = given["frames"]
        shape = next(iter(inventory.movies.values())).shape
        diameter_px = given.settings.segment.cell_diameter_px or USUAL_DIAMETER_PX
        engine.progress.say(cpu_cost(inventory.n_frames, shape, diameter_px, segmenter.rounds))


FROM_MASKS = Step(
    "labels",
    "segment",
    _masks_task,
    after=("channel", "frames", "masks"),
    per="frame",
    when=lambda given: given.has("masks"),
    corrected_by=OF_LABELS,
)
FROM_NETWORK = Step(
    "outlines",
    "segment",
    _segment_task,
    settings=("segment.cell_diameter_px",),
    after=("channel", "frames", *_SEGMENTER, *FOREGROUND),
    per="frame",
    when=lambda given: given.has("segmenter") and not given["segmenter"].function,
    on="gpu",
    same_on_cpus=lambda given: given["calibration.arithmetic"] == "int8",
    prepare=_say_cellpose_cost,
)
FROM_FUNCTION = replace(
    FROM_NETWORK,
    name="labels",
    when=lambda given: given.has("segmenter") and given["segmenter"].function,
    on="worker",
    corrected_by=OF_LABELS,
)
