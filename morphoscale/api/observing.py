"""Reducing a movie and its labels to what the tracker reads, and mending the labels from that."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed

from morphoscale.api.movies import blocks_of
from morphoscale.api.scales import own_scale
from morphoscale.arrays import Image, Labels
from morphoscale.calibration import Calibration
from morphoscale.segment.function_segmenter import as_labels
from morphoscale.track.cells import FrameCells, draw_cells
from morphoscale.track.edits import Edits, mend_frame
from morphoscale.track.mending import MENDING, plan_mending
from morphoscale.track.settings import TrackSettings
from morphoscale.track.stretch import Stretch, observe

Planned = tuple[FrameCells | None, Edits]


def observe_movie(
    movie: Any, labels: Any, scale: Any, settings: TrackSettings
) -> Stretch | Delayed:
    """Lazy arrays are observed block by block, and their `scale` may be lazy too."""
    if not (isinstance(movie, da.Array) and isinstance(labels, da.Array)):
        return observe_block(movie, labels, scale, settings)
    scale, how = (delayed(each, traverse=False) for each in (scale, settings))
    parts = [delayed(observe_block)(*block[1:], scale, how) for block in blocks_of(movie, labels)]
    while len(parts) > 1:
        joined = [
            delayed(_join)(*pair, scale) for pair in zip(parts[::2], parts[1::2], strict=False)
        ]
        parts = joined + parts[2 * len(joined) :]
    whole: Delayed = parts[0]
    return whole


def mend_movie(movie: Any, labels: Any, scale: Calibration | None) -> Any:
    """The labels, mended.

    They are drawn again from what was observed, so that no block waits in memory for the plan.
    """
    found = own_scale(movie, labels) if scale is None else scale
    observed = observe_movie(movie, labels, found, MENDING)
    if isinstance(observed, Stretch):
        return mend_block(movie, _plan(observed, found))
    plan = delayed(_plan)(observed, delayed(found, traverse=False))
    spans = pairwise(np.cumsum([0, *movie.chunks[0]]).tolist())
    blocks = [
        da.from_delayed(
            delayed(mend_block)(images, plan[first:last]),
            (last - first, *movie.shape[1:]),
            np.uint32,
        )
        for (_, images, _), (first, last) in zip(blocks_of(movie, labels), spans, strict=True)
    ]
    return da.concatenate(blocks)


def observe_block(images: Image, labels: Image, scale: Calibration, how: TrackSettings) -> Stretch:
    pairs = frames_of(images, labels)
    return observe((p if p[0].any() or p[1].any() else None for p in pairs), scale.tracker, how)


def mend_block(images: Image, plan: Sequence[Planned]) -> Labels:
    labels = np.zeros(images.shape, np.uint32)
    for frame, (cells, edits) in enumerate(plan):
        if cells is not None:
            labels[frame] = mend_frame(draw_cells(cells), edits, partial(np.asarray, images[frame]))
    return labels


def frames_of(images: Image, labels: Image) -> Iterator[tuple[Image, Labels]]:
    for image, mask in zip(images, labels, strict=True):
        yield np.asarray(image), as_labels(np.asarray(mask), "The labels hold")


def _join(earlier: Stretch, later: Stretch, scale: Calibration) -> Stretch:
    return earlier.join(later, scale.tracker)


def _plan(movie: Stretch, scale: Calibration) -> list[Planned]:
    return list(zip(movie.cells, plan_mending(movie, scale.tracker), strict=True))
