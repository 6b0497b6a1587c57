"""One calibration for all movies that will be compared, from a sample that ignores treatments."""

from collections.abc import Callable, Collection, Iterator, Mapping
from operator import itemgetter
from typing import TypeAlias, TypeVar

import numpy as np

from morphoscale.arrays import Image, Labels
from morphoscale.features.scale import USUAL_DIAMETER_PX, FeatureScale, calibrate_features
from morphoscale.section import Section
from morphoscale.segment.arithmetic import Arithmetic
from morphoscale.segment.choice import Segmenter, SegmenterFile, load_segmenter
from morphoscale.segment.tiles import middle
from morphoscale.track.scales import calibrate_tracker
from morphoscale.track.settings import TrackScales

_CLIPS = 8
_SPARE_CLIPS = 24
"""Drawn as well, to stand in for clips that are unreadable or have no cells."""
_LARGEST_SIDE_PX = 2048

_TRIPLES = 18

Key = TypeVar("Key")
Frame = TypeVar("Frame")
Clip: TypeAlias = tuple[list[Image], list[Labels]]
"""Two consecutive frames, or one if its movie has no such pair, with their masks if given."""


class Calibration(Section):
    """The cells' size, grey levels and movement, against which every movie is measured."""

    segmenter_diameter_px: float | None
    """The cell size that the segmenter is told; None with masks."""
    arithmetic: Arithmetic | None = None
    """That of the small network, in every field; None with masks or another segmenter."""
    features: FeatureScale
    tracker: TrackScales
    saw_cells_move: bool


def draw_clips(movies: Mapping[Key, Collection[int]], seed: int) -> list[tuple[Key, list[int]]]:
    """Which frames of which movies to look at, given the frames that each has."""
    singles = [(key, frame) for key, frames in movies.items() for frame in sorted(frames)]
    starts = [(key, frame) for key, frame in singles if frame + 1 in movies[key]] or singles
    drawn = np.random.default_rng(seed).permutation(len(starts))[: _CLIPS + _SPARE_CLIPS]
    chosen = (starts[index] for index in drawn)
    return [(key, [t for t in (frame, frame + 1) if t in movies[key]]) for key, frame in chosen]


def draw_triples(movies: Mapping[Key, Mapping[int, Frame]], seed: int) -> list[list[Frame]]:
    """Clips of three consecutive frames, of which no two share a frame."""
    triples = [
        [frames[first + step] for step in range(3)]
        for _, frames in sorted(movies.items(), key=itemgetter(0))
        for first in sorted(frames)
        if first % 3 == 0 and first + 1 in frames and first + 2 in frames
    ]
    return [triples[i] for i in np.random.default_rng(seed).permutation(len(triples))[:_TRIPLES]]


def adapt_to_sample(
    read_triples: Callable[[], Iterator[Clip]], diameter_px: float, seed: int
) -> tuple[bytes | None, list[str]]:
    """Better weights than the builtin ones, if it needs and finds any, and what to tell of it."""
    from morphoscale.segment.adapt import adapt_if_needed
    from morphoscale.segment.model_file import model_bytes

    clips = (images for images, _ in read_triples() if len(images) == 3)
    if (adaptation := adapt_if_needed(clips, diameter_px, seed)) is None:
        return None, []
    return model_bytes(adaptation.model) if adaptation.kept else None, [adaptation.summary()]


def calibration_window(plane: Image) -> Image:
    """The part of a frame that calibration looks at."""
    return middle(plane, _LARGEST_SIDE_PX).copy()


def segmenter_diameter(clips: Iterator[Clip], segmenter: Segmenter) -> float:
    sample = [images[0] for _, (images, _) in zip(range(_CLIPS), clips, strict=False)]
    return segmenter.estimate_diameter(sample) or USUAL_DIAMETER_PX


def measure_calibration(
    read_clips: Callable[[], Iterator[Clip]],
    file: SegmenterFile | None,
    device: str,
    diameter_px: float | None,
) -> Calibration:
    """With no segmenter, the clips must have masks."""
    file = file.using(None) if file else None
    segmenter = load_segmenter(file, device) if file else None
    if segmenter:
        diameter_px = diameter_px or segmenter_diameter(read_clips(), segmenter)
    with_cells: list[list[tuple[Image, Labels]]] = []
    empty = []
    for images, masks in read_clips():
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
        arithmetic=file.arithmetic if file else None,
        features=features,
        tracker=calibrate_tracker(pairs, features.cell_diameter_px),
        saw_cells_move=bool(pairs),
    )
