"""From a movie to its cells. NumPy in gives NumPy and pandas out; Dask in gives lazy Dask out."""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar, cast

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import delayed
from numpy.typing import NDArray

from morphoscale.api.movies import Movie, as_movies, blocks_of
from morphoscale.api.observing import frames_of, mend_movie, observe_movie
from morphoscale.api.scales import Model, choose_segmenter, own_diameter, own_scale
from morphoscale.arrays import Image, Labels
from morphoscale.calibration import (
    Calibration,
)
from morphoscale.features.frame import measure_frame
from morphoscale.features.properties import Properties, Property
from morphoscale.features.quality import frame_quality, imaging_columns
from morphoscale.features.settings import FeatureSettings
from morphoscale.optional import check_libraries
from morphoscale.segment.choice import (
    SegmenterFile,
    load_segmenter,
    segment_frame,
)
from morphoscale.track.settings import TrackSettings
from morphoscale.track.stretch import Stretch
from morphoscale.track.table import track_table

Array = TypeVar("Array", NDArray[Any], da.Array)

PIXEL_WORK = ("measure_block-", "observe_block-")
"""How the keys of the tasks that read pixels begin."""

_BLANK = np.zeros((1, 1, 1), np.uint8)


def segment_cells(
    movie: Array,
    *,
    scale: Calibration | None = None,
    model: Model = "builtin",
    device: str = "cpu",
    mend: bool = True,
    **segment_settings: Any,
) -> Array:
    """A label image for each frame, as uint32. Labels are numbered afresh in each.

    Args:
        movie: (t, y, x).
        scale: From `calibrate`. By default the cells' size is found from this movie.
        model: "builtin", "cellpose", a file from `morphoscale train`, or a function from a frame
            to its labels.
        device: Where a network runs, as torch names it.
        mend: Whether a network's brief splits, merges and misses are undone from the whole movie.
            Turn it off for frames that are no movie. A function's labels are never changed.
        segment_settings: `segment.*` settings, such as `cell_diameter_px=24`.
    """
    images, _ = as_movies(movie)
    file, size = choose_segmenter(model, segment_settings)
    file = file.using(scale.arithmetic if scale else None)
    diameter_px: Any = size or (
        scale and (scale.segmenter_diameter_px or scale.features.cell_diameter_px)
    )
    if not diameter_px:
        diameter_px = own_diameter(images, file, device)
    segment = partial(segment_block, file, device)
    if isinstance(images, da.Array):
        segment = partial(da.map_blocks, segment, meta=np.empty((0, 0, 0), np.uint32))
    labels = segment(images, diameter_px)
    return cast(Array, mend_movie(images, labels, scale) if mend and not file.function else labels)


def measure_cells(
    movie: Movie,
    labels: Movie,
    *,
    scale: Calibration | None = None,
    extra_properties: Sequence[Property] = (),
    **feature_settings: Any,
) -> pd.DataFrame | dd.DataFrame:
    """A row for each cell in each frame: `frame`, `label`, its position and its features.

    Args:
        movie: (t, y, x).
        labels: Of the same shape, with 0 for the background.
        scale: From `calibrate`. By default it is found from this movie.
        extra_properties: Functions of a cell's mask, or of its mask and image, as scikit-image's
            `regionprops` takes them.
        feature_settings: `features.*` settings, such as `zernike_disc="fixed"`.
    """
    (movie, labels), settings = as_movies(movie, labels), FeatureSettings.of(feature_settings)
    check_libraries(settings, TrackSettings())
    how = settings, Properties.of(extra_properties, movie.dtype)
    found = own_scale(movie, labels) if scale is None else scale
    if not (isinstance(movie, da.Array) and isinstance(labels, da.Array)):
        return measure_block(0, movie, labels, found, *how)
    measure, shared = (
        delayed(measure_block),
        [delayed(each, traverse=False) for each in (found, *how)],
    )
    parts = [measure(*block, *shared) for block in blocks_of(movie, labels)]
    return dd.from_delayed(
        parts, meta=measure_block(0, _BLANK, _BLANK, own_scale(_BLANK, _BLANK), *how)
    )


def track_cells(
    movie: Movie,
    labels: Movie,
    *,
    scale: Calibration | None = None,
    interval_min: float | None = None,
    **track_settings: Any,
) -> pd.DataFrame | dd.DataFrame:
    """A row for each cell in each frame: `frame`, `label`, its parent, its track and its motion.

    With them come `link_probability` and `dead`. The labels are linked as they are.
    The stage's drift is taken out of the motion. A frame of zeros counts as a missed scan.

    Args:
        movie: (t, y, x).
        labels: Of the same shape, with 0 for the background.
        scale: From `calibrate`. By default it is found from this movie.
        interval_min: Minutes between frames. It keeps a slow mitosis from being taken for a death.
        track_settings: `track.*` settings, such as `max_gap_frames=1`.
    """
    (movie, labels), settings = as_movies(movie, labels), TrackSettings.of(track_settings)
    check_libraries(FeatureSettings(), settings)
    found = own_scale(movie, labels) if scale is None else scale
    observed = observe_movie(movie, labels, found, settings)
    if isinstance(observed, Stretch):
        return _link(observed, found, settings, interval_min)
    found, how = (delayed(each, traverse=False) for each in (found, settings))
    meta = _link(Stretch(), own_scale(_BLANK, _BLANK), settings, interval_min)
    return dd.from_delayed([delayed(_link)(observed, found, how, interval_min)], meta=meta)


def segment_block(file: SegmenterFile, device: str, images: Image, diameter_px: float) -> Labels:
    segmenter, labels = load_segmenter(file, device), np.zeros(images.shape, np.uint32)
    for frame, image in enumerate(map(np.asarray, images)):
        if image.any():
            labels[frame] = segment_frame(segmenter, image, diameter_px)
    return labels


def measure_block(
    first: int,
    images: Image,
    labels: Image,
    scale: Calibration,
    settings: FeatureSettings,
    own: Properties,
) -> pd.DataFrame:
    parts = []
    for frame, (image, mask) in enumerate(frames_of(images, labels), first):
        cells = measure_frame(image, mask, scale.features, settings)
        cells |= imaging_columns(frame_quality(image, mask, scale.features), len(cells["label"]))
        cells |= own.measure(image, mask) if own.functions else {}
        parts.append({"frame": np.full(len(cells["label"]), frame, np.int32), **cells})
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return pd.DataFrame(columns | {"label": columns["label"].astype(np.int64)})


def _link(
    movie: Stretch, scale: Calibration, settings: TrackSettings, interval_min: float | None
) -> pd.DataFrame:
    return track_table(movie, scale.tracker, settings, interval_min)[0]
