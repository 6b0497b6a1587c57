"""The frames that `morphoscale train` uses, and what each teacher makes of them."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from morphoscale.arrays import Image
from morphoscale.config import Settings
from morphoscale.engine.progress import Progress
from morphoscale.errors import InputError, UnreadableImageError
from morphoscale.features.scale import USUAL_DIAMETER_PX
from morphoscale.gpu import best_device
from morphoscale.keys import FieldKey
from morphoscale.segment.cellpose_cost import cpu_cost
from morphoscale.segment.cellpose_weights import resolve_weights
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.settings import SegmentSettings
from morphoscale.segment.tiles import middle
from morphoscale.segment.training_data import LabelledFrame, label_by_cytoplasm, label_by_nuclei
from morphoscale.sources.images.inventory import Inventory, Plane
from morphoscale.sources.images.masks import scan_masks
from morphoscale.sources.images.planes import PlaneReader
from morphoscale.sources.images.scan import scan

LARGEST_SIDE_PX = 2048
_SIZING_FRAMES = 6
_CELL_TO_NUCLEUS = 1.8
"""The ratio of diameters that the filters for nuclei assume. It need not be the cells' own."""


@dataclass(frozen=True)
class Teacher:
    """The path of masks, Cellpose, or the channel of a stain. With none, the movie teaches."""

    masks: str | None = None
    cellpose: bool = False
    nuclei: str | None = None
    cytoplasm: str | None = None

    def __post_init__(self) -> None:
        if sum(map(bool, astuple(self))) > 1:
            raise InputError("Choose one teacher: --masks, --cellpose, --nuclei or --cytoplasm.")

    @property
    def is_movie(self) -> bool:
        return not any(astuple(self))

    @property
    def stain(self) -> str | None:
        return self.nuclei or self.cytoplasm


@dataclass(frozen=True)
class Sample:
    key: FieldKey
    frame: int
    image: Image
    guide: Image
    """What the teacher looks at: the mask, the stain, the image itself, or the two around it."""

    @property
    def title(self) -> str:
        return f"{self.key}, frame {self.frame}"

    @property
    def clip(self) -> list[Image]:
        return [self.guide[0], self.image, self.guide[1]]

    def columns(self, start: int, stop: int) -> "Sample":
        return replace(self, image=self.image[:, start:stop], guide=self.guide[..., start:stop])


def read_samples(
    path: str, teacher: Teacher, settings: Settings, count: int, progress: Progress
) -> list[Sample]:
    """Up to `count` frames, spread over the fields and over time."""
    inventory = scan(path, settings.input, besides=[teacher.masks])
    guides = _guides(path, inventory, teacher, settings)
    images = {key: movie.planes[inventory.channel] for key, movie in inventory.movies.items()}
    usable = {
        key: [frame for frame in sorted(own) if set(_around(frame, teacher)) <= guides[key].keys()]
        for key, own in images.items()
    }
    if teacher.is_movie and not any(usable.values()):
        raise InputError(
            f"{path} has no three frames in a row, which training without a teacher needs. "
            "Choose one teacher: --masks, --cellpose, --nuclei or --cytoplasm."
        )
    samples = []
    with PlaneReader() as reader:
        read_guide = reader.labels if teacher.masks else reader.image
        chosen = list(_spread(usable, count, settings.seed))
        if teacher.masks and not all(_has_cells(reader, guides[key][f]) for key, f in chosen):
            # Someone has drawn on a few frames of a stack, and an even spread would miss them.
            drawn = {k: [f for f in usable[k] if _has_cells(reader, guides[k][f])] for k in usable}
            chosen = list(_spread(drawn, count, settings.seed)) or chosen
        for key, frame in chosen:
            try:
                planes = [reader.image(images[key][frame])]
                planes += [read_guide(guides[key][each]) for each in _around(frame, teacher)]
            except UnreadableImageError as error:
                progress.say(f"Left out: {error}")
                continue
            image, *guide = (middle(plane, LARGEST_SIDE_PX).copy() for plane in planes)
            samples.append(Sample(key, frame, image, np.stack(guide) if guide[1:] else guide[0]))
    if not samples:
        raise InputError(f"{path} has no frame that can be read together with its teacher's image.")
    return samples


def teach(
    samples: Sequence[Sample], teacher: Teacher, settings: SegmentSettings, progress: Progress
) -> list[LabelledFrame]:
    """Each sample with the teacher's cells."""
    images, guides = [s.image for s in samples], [s.guide for s in samples]
    if teacher.masks:
        return [LabelledFrame(sample.image, sample.guide) for sample in samples]
    if teacher.cellpose:
        return list(_label_by_cellpose(images, settings, progress))
    progress.say(f"Finding cells in channel {teacher.stain}...")
    diameter_px = settings.cell_diameter_px or _diameter_from_stain(guides, teacher)
    label = label_by_nuclei if teacher.nuclei else label_by_cytoplasm
    return label(images, guides, diameter_px)


def a_few(images: Sequence[Image]) -> Sequence[Image]:
    """Enough of the images to tell the cell size from."""
    return images[:: -(-len(images) // _SIZING_FRAMES)]


def _around(frame: int, teacher: Teacher) -> tuple[int, ...]:
    """The frames at which the teacher looks, to label this one."""
    return (frame - 1, frame + 1) if teacher.is_movie else (frame,)


def _has_cells(reader: PlaneReader, mask: Plane) -> bool:
    try:
        return bool(reader.labels(mask).any())
    except UnreadableImageError:
        return True  # It stays in the sample, to be reported there.


def _guides(
    path: str, inventory: Inventory, teacher: Teacher, settings: Settings
) -> dict[FieldKey, dict[int, Plane]]:
    if teacher.masks:
        return scan_masks(teacher.masks, inventory, settings.input)
    channel = inventory.channel
    if teacher.stain:
        stains = {name.casefold(): name for name in inventory.channels if name != channel}
        if teacher.stain.casefold() not in stains:
            raise InputError(
                f'{path} has no stain "{teacher.stain}". Beside the label-free channel "{channel}" '
                f"it has: {', '.join(stains.values()) or 'nothing'}."
            )
        channel = stains[teacher.stain.casefold()]
    return {key: movie.planes.get(channel, {}) for key, movie in inventory.movies.items()}


def _spread(
    frames: dict[FieldKey, list[int]], count: int, seed: int
) -> Iterator[tuple[FieldKey, int]]:
    """Fields at even steps through the plate, and in each frames at even steps through time."""
    keys, rng = [key for key in frames if frames[key]], np.random.default_rng(seed)
    chosen = _evenly(len(keys), count, rng)
    for turn, index in enumerate(chosen):
        own = frames[keys[index]]
        quota = (count + turn) // len(chosen)
        yield from ((keys[index], own[i]) for i in _evenly(len(own), quota, rng))


def _evenly(length: int, count: int, rng: np.random.Generator) -> list[int]:
    count, offset = min(count, length), rng.random()
    return [int((i + offset) * length / count) for i in range(count)]


def _diameter_from_stain(stains: Sequence[Image], teacher: Teacher) -> float:
    """The shipped network finds bright blobs, even where the label-free images defeat it."""
    diameter_px = NetworkSegmenter(BUILTIN_WEIGHTS).estimate_diameter(a_few(stains))
    if diameter_px is None:
        raise InputError(
            f'No cells show in channel "{teacher.stain}". Check the channel, or give their size '
            "with --set segment.cell_diameter_px=N."
        )
    return diameter_px * (_CELL_TO_NUCLEUS if teacher.nuclei else 1)


def _label_by_cellpose(
    images: Sequence[Image], settings: SegmentSettings, progress: Progress
) -> Iterator[LabelledFrame]:
    weights, rounds = resolve_weights(settings.cellpose.weights), settings.cellpose.rounds
    from morphoscale.segment.cellpose_segmenter import CellposeSegmenter

    device, diameter_px = best_device(), settings.cell_diameter_px
    if device == "cpu":
        height, width = images[0].shape
        progress.say(
            cpu_cost(len(images), (height, width), diameter_px or USUAL_DIAMETER_PX, rounds)
        )
    cellpose = CellposeSegmenter(weights, device, rounds=rounds)
    diameter_px = diameter_px or cellpose.estimate_diameter(images) or USUAL_DIAMETER_PX
    progress.expect("cellpose", len(images), "frames")
    for image in images:
        yield LabelledFrame(image, cellpose.segment([image], diameter_px)[0])
        progress.advance("cellpose", 1)
