"""The `calibrate` stage: one scale for all fields, from a sample that ignores the plate map.

It is frozen in run.json. Added wells and frames reuse it, so that they cost only their own work.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from morphoscale import __version__
from morphoscale.arrays import Image, Labels
from morphoscale.config import Settings
from morphoscale.engine.engine import Engine
from morphoscale.engine.task import device
from morphoscale.errors import InputError, UnreadableImageError
from morphoscale.features.scale import USUAL_DIAMETER_PX, FeatureScale, calibrate_features
from morphoscale.keys import FieldKey
from morphoscale.pipeline.job import Images
from morphoscale.pipeline.segmenter import SegmenterFile, load_segmenter
from morphoscale.section import Section
from morphoscale.segment.tiles import middle
from morphoscale.sources.images.inventory import Plane
from morphoscale.sources.images.planes import PlaneReader
from morphoscale.store.digest import digest
from morphoscale.track.scales import calibrate_tracker
from morphoscale.track.settings import TrackScales

_CLIPS = 8
_SPARE_CLIPS = 24
"""Drawn as well, to stand in for clips that are unreadable or have no cells."""
_LARGEST_SIDE_PX = 2048


class Calibration(Section):
    segmenter_diameter_px: float | None
    """The cell size that the segmenter is told; None with masks."""
    features: FeatureScale
    tracker: TrackScales
    recipe: str
    """The digest of the settings behind it."""
    sample: dict[str, str]
    """The digest of each clip that was drawn."""
    saw_cells_move: bool


@dataclass(frozen=True)
class _Clip:
    """Two consecutive frames of a field, or one if its movie has no such pair."""

    images: tuple[Plane, ...]
    masks: tuple[Plane, ...]

    @property
    def digest(self) -> str:
        return digest([plane.stamp for plane in self.images + self.masks])


def calibrate(
    images: Images, frozen: Calibration | None, settings: Settings, engine: Engine
) -> Calibration:
    """The frozen calibration if it still holds, and otherwise a new one."""
    segmenter = images.segmenter
    how = segmenter and (segmenter.digest, settings.segment.cell_diameter_px)
    recipe = digest(__version__, settings.seed, images.inventory.channel, how)
    clips = _draw_clips(images, settings.seed)
    if frozen and frozen.recipe == recipe and _still_holds(frozen, images, clips):
        return frozen
    diameter_px = settings.segment.cell_diameter_px
    return engine.call(
        "calibrate", _measure, clips, segmenter, diameter_px, recipe, gpu=bool(segmenter)
    )


def adopt(reference: Calibration, settings: Settings) -> Calibration:
    """Another run's calibration. It has no recipe here, so it lapses with the reference."""
    diameter_px = (
        settings.segment.cell_diameter_px
        or reference.segmenter_diameter_px
        or reference.features.cell_diameter_px
    )
    return reference.model_copy(update={"segmenter_diameter_px": diameter_px, "recipe": ""})


def _clip_name(key: FieldKey, frame: int) -> str:
    return f"{key.plate}/{key.well}/{key.field}/{frame}"


def _clip(images: Images, key: FieldKey, frame: int) -> _Clip:
    planes = images.planes(key)
    frames = [each for each in (frame, frame + 1) if each in planes]
    masks = images.masks.get(key, {})
    return _Clip(
        tuple(planes[each] for each in frames), tuple(masks[each] for each in frames if masks)
    )


def _draw_clips(images: Images, seed: int) -> dict[str, _Clip]:
    planes = {key: images.planes(key) for key in images.inventory.movies}
    singles = sorted((key, frame) for key, frames in planes.items() for frame in frames)
    starts = [(key, frame) for key, frame in singles if frame + 1 in planes[key]] or singles
    drawn = np.random.default_rng(seed).permutation(len(starts))[: _CLIPS + _SPARE_CLIPS]
    return {_clip_name(*starts[index]): _clip(images, *starts[index]) for index in drawn}


def _still_holds(frozen: Calibration, images: Images, clips: dict[str, _Clip]) -> bool:
    """Whether this is still the same experiment: most of the sampled frames are as they were.

    A calibration that saw no moving cells is only kept until there is something new to see.
    """
    if not frozen.saw_cells_move:
        return frozen.sample == {name: clip.digest for name, clip in clips.items()}
    unchanged = 0
    for name, sampled in frozen.sample.items():
        plate, well, field, frame = name.rsplit("/", 3)
        key = FieldKey(plate, well, int(field))
        if key in images.inventory.movies:
            unchanged += _clip(images, key, int(frame)).digest == sampled
    return 2 * unchanged >= len(frozen.sample)


def _measure(
    clips: dict[str, _Clip],
    file: SegmenterFile | None,
    diameter_px: float | None,
    recipe: str,
) -> Calibration:
    segmenter = load_segmenter(file, device()) if file else None
    if segmenter and not diameter_px:
        firsts = (images[0] for images, _ in _read_clips(clips))
        sample = [image for image, _ in zip(firsts, range(_CLIPS), strict=False)]
        diameter_px = segmenter.estimate_diameter(sample) or USUAL_DIAMETER_PX
    with_cells: list[list[tuple[Image, Labels]]] = []
    empty = []
    for images, masks in _read_clips(clips):
        labels = segmenter.segment(images, diameter_px) if segmenter and diameter_px else masks
        clip = list(zip(images, labels, strict=True))
        if not any(plane.any() for plane in labels):
            empty = [clip]
            continue
        with_cells.append(clip)
        if len(with_cells) == _CLIPS:
            break
    seen = with_cells or empty
    features = calibrate_features([clip[0][0] for clip in seen], [clip[0][1] for clip in seen])
    pairs = [(clip[0], clip[1]) for clip in with_cells if len(clip) == 2]
    return Calibration(
        segmenter_diameter_px=diameter_px if segmenter else None,
        features=features,
        tracker=calibrate_tracker(pairs, features.cell_diameter_px),
        recipe=recipe,
        sample={name: clip.digest for name, clip in clips.items()},
        saw_cells_move=bool(pairs),
    )


def _read_clips(clips: dict[str, _Clip]) -> Iterator[tuple[list[Image], list[Labels]]]:
    """The middle of each clip's frames, as far as they can be read."""
    n_read, last_error = 0, None
    with PlaneReader() as reader:
        for clip in clips.values():
            images, masks = [], []
            for index, plane in enumerate(clip.images):
                try:
                    image = _middle(reader.image(plane))
                    masks += [_middle(reader.labels(clip.masks[index]))] if clip.masks else []
                    images.append(image)
                except UnreadableImageError as error:
                    last_error = error
            if images:
                n_read += 1
                yield images, masks
    if not n_read:
        raise InputError(f"None of the frames sampled for calibration can be read. {last_error}")


def _middle(plane: Image) -> Image:
    return middle(plane, _LARGEST_SIDE_PX).copy()
