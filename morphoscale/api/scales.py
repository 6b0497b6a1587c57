"""Calibration from arrays. Of lazy ones it reads only the frames that it samples."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed

from morphoscale.api.movies import Movie, as_movies
from morphoscale.calibration import (
    Calibration,
    Clip,
    calibration_window,
    draw_clips,
    measure_calibration,
    segmenter_diameter,
)
from morphoscale.errors import InputError
from morphoscale.segment.choice import (
    SegmenterFile,
    find_segmenter,
    function_segmenter,
    load_segmenter,
)
from morphoscale.segment.function_segmenter import SegmentFunction, as_labels
from morphoscale.segment.settings import SegmentSettings

Model = str | os.PathLike[str] | SegmentFunction


def calibrate(
    movies: Movie | Sequence[Movie],
    labels: Movie | Sequence[Movie] | None = None,
    *,
    model: Model = "builtin",
    device: str = "cpu",
    seed: int = 0,
    **segment_settings: Any,
) -> Calibration:
    """Measure the cells' size, grey levels and movement, on a few frames of one movie or more.

    Pass the result as `scale` for all movies that will be compared. Cells are taken from `labels`,
    or else found by `model`; the other options are `segment_cells`'. It computes at once.
    """
    several = isinstance(movies, list | tuple)
    masks: Any = [None] * len(movies) if several and labels is None else labels
    pairs = list(zip(movies, masks, strict=True)) if several else [(movies, labels)]
    file, diameter_px = (
        choose_segmenter(model, segment_settings) if labels is None else (None, None)
    )
    clips = _clips([as_movies(*pair) for pair in pairs], seed)
    found = _on_clips(_calibrate, clips, file, device, diameter_px)
    calibration: Calibration = found.compute() if isinstance(found, Delayed) else found
    return calibration


def choose_segmenter(
    model: Model, keywords: Mapping[str, Any]
) -> tuple[SegmenterFile, float | None]:
    """The segmenter, and the cells' size if the keywords give it."""
    if "foreground" in keywords:
        raise InputError(
            "The foreground step reads files laid out like a run's, so it needs ms.run."
        )
    named = {} if callable(model) else {"model": os.fspath(model)}
    settings = SegmentSettings.of({**keywords, **named})
    file = function_segmenter(model) if callable(model) else find_segmenter(settings)[0]
    return file, settings.cell_diameter_px


def own_diameter(movie: Movie, file: SegmenterFile, device: str) -> Any:
    """The cell size to tell the segmenter, from this movie alone; `Delayed` for a lazy one."""
    return _on_clips(_diameter, [] if file.function else _clips([(movie, None)], 0), file, device)


def own_scale(movie: Movie, labels: Movie) -> Any:
    """The `Calibration` of this movie alone; `Delayed` for a lazy one."""
    return _on_clips(_calibrate, _clips([(movie, labels)], 0), None, "cpu", None)


def _clips(movies: Sequence[tuple[Any, Any]], seed: int) -> list[Clip]:
    frames = {place: range(len(movie)) for place, (movie, _) in enumerate(movies)}

    def windows(movie: Any, frames: list[int]) -> list[Any]:
        return [] if movie is None else [calibration_window(movie[frame]) for frame in frames]

    drawn = draw_clips(frames, seed)
    return [(windows(movies[at][0], of), windows(movies[at][1], of)) for at, of in drawn]


def _on_clips(function: Callable[..., Any], clips: list[Clip], *arguments: Any) -> Any:
    call = partial(function, *arguments)
    if not any(isinstance(images[0], da.Array) for images, _ in clips):
        return call(clips)

    def as_task(window: Any) -> Any:
        lazy = isinstance(window, da.Array)
        return window.to_delayed(optimize_graph=False).item() if lazy else window

    # Pure, so that measuring and tracking one movie share it.
    return delayed(call, pure=True)([[list(map(as_task, part)) for part in clip] for clip in clips])


def _calibrate(
    file: SegmenterFile | None, device: str, diameter_px: float | None, clips: list[Clip]
) -> Calibration:
    return measure_calibration(partial(_scanned, clips), file, device, diameter_px)


def _diameter(file: SegmenterFile, device: str, clips: list[Clip]) -> float:
    return segmenter_diameter(_scanned(clips), load_segmenter(file, device))


def _scanned(clips: list[Clip]) -> Iterator[Clip]:
    """Those without a frame of zeros, which is a missed scan; or all, if there are no others."""
    whole = [(images, masks) for images, masks in clips if all(map(np.any, images))]
    for images, masks in whole or clips:
        labels = [as_labels(np.asarray(mask), "The labels hold") for mask in masks]
        yield list(map(np.asarray, images)), labels
