"""One field's part in the report: pictures of it, its track lengths, and snippets to show."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from morphoscale.analysis.embedding import PLACE
from morphoscale.arrays import Floats, Ints
from morphoscale.keys import FIELD, KEY_COLUMNS
from morphoscale.report import pictures
from morphoscale.report.cutouts.film import Film, Window, open_film
from morphoscale.report.style import FAINT, state_colour
from morphoscale.store.field import FieldStore
from morphoscale.track.links import LINK_COLUMNS, previous_rows

TRAIL_FRAMES = 24
OVERLAY_PX = 1000
_OVERLAY_DIAMETERS, _OVERLAY_BYTES = 28, 300_000
_MOST_TRAILS = 2000


class FieldTask(NamedTuple):
    field: FieldStore
    frames: pd.DataFrame
    """Its readable frames, indexed by number: drift_y, drift_x."""
    overlay: bool


@dataclass(frozen=True)
class PictureOptions:
    """What every task shares."""

    landmarks: Floats
    """(n, 2): places on the map from which a snippet is wanted."""
    length: int
    diameter_px: float
    pixel_size_um: float | None
    thumbnail_px: int
    thumbnail_bytes: int


class FieldPictures(NamedTuple):
    thumbnail: bytes
    """The first and last frames, side by side."""
    overlay: bytes
    track_lengths: Ints
    """The number of tracks of each length."""
    landmarks: list[tuple[float, pd.DataFrame]]
    """For each landmark, the distance to this field's nearest snippet, and that snippet's cells."""


def picture_field(task: FieldTask, options: PictureOptions) -> FieldPictures:
    cells = _cells(task, options)
    first, last = task.frames.index[[0, -1]]
    if task.field.layout.channels:
        shape = task.field.layout.shape
        with open_film(task.field, last) as film:
            # About 26 pixels to a cell's diameter, however many wells share the page's size.
            window = Window.middle(shape, round(options.thumbnail_px * options.diameter_px / 26))
            ends = [
                _view(film, cells, f, window, options.thumbnail_px, options) for f in (first, last)
            ]
            window = Window.middle(shape, round(_OVERLAY_DIAMETERS * options.diameter_px), 0.8)
            overlay = _overlay(film, cells, task, window, options) if task.overlay else None
        thumbnail = pictures.side_by_side(ends)
    else:
        busiest = cells["frame"].value_counts().sort_index(ascending=False).idxmax()
        thumbnail = _paths(cells, task, busiest, options.thumbnail_px, options)
        overlay = (
            _paths(cells, task, busiest, OVERLAY_PX * 2 // 3, options) if task.overlay else None
        )
    return FieldPictures(
        pictures.jpeg(thumbnail, options.thumbnail_bytes),
        pictures.jpeg(overlay, _OVERLAY_BYTES) if overlay else b"",
        np.bincount(cells["track_id"].value_counts()),
        _landmarks(cells, options),
    )


def _cells(task: FieldTask, options: PictureOptions) -> pd.DataFrame:
    """The cell table, with `previous`, and each cell's `state` (0: none) and place on the map."""
    columns = ["y", "x", "track_id", *LINK_COLUMNS, "state", *PLACE]
    cells = task.field.cells(columns).reindex(columns=[*FIELD, *columns])
    return cells.assign(previous=previous_rows(cells))


def _view(
    film: Film,
    cells: pd.DataFrame,
    frame: int,
    window: Window,
    width_px: int,
    options: PictureOptions,
) -> pictures.Canvas:
    here = cells[cells["frame"] == frame]
    colours = {
        label: state_colour(state) if state else pictures.NO_STATE
        for label, state in zip(here["label"], here["state"], strict=True)
    }
    canvas = film.draw(frame, window, colours, width_px)
    _scale_bar(canvas, window.width / width_px, options, "px")
    return canvas


def _overlay(
    film: Film, cells: pd.DataFrame, task: FieldTask, window: Window, options: PictureOptions
) -> pictures.Canvas:
    frame = task.frames.index[-1]
    canvas = _view(film, cells, frame, window, OVERLAY_PX, options)
    corner, scale = np.array(window[:2]) - 0.5, OVERLAY_PX / window.width
    place = cells[["y", "x"]].to_numpy() - corner
    inside = (cells["frame"] == frame) & np.all((place >= 0) & (place < window[2:]), axis=1)
    trails = _trails(cells, task, np.flatnonzero(inside), frame)
    pictures.draw_paths(canvas, [((t - corner) * scale, pictures.TRACK) for t in trails], dot_px=2)
    return canvas


def _paths(
    cells: pd.DataFrame, task: FieldTask, frame: int, width_px: int, options: PictureOptions
) -> pictures.Canvas:
    positions = cells[["y", "x"]].to_numpy(float)
    low, high = positions.min(axis=0), positions.max(axis=0)
    size = np.array([width_px * 3 // 4, width_px])
    units_per_px = 1.08 * ((high - low) / size).max() or 1.0
    ends = np.flatnonzero(cells["frame"] == frame)
    paths = [
        (size / 2 + (trail - (low + high) / 2) / units_per_px, state_colour(s) if s else FAINT)
        for trail, s in zip(
            _trails(cells, task, ends, frame), cells["state"].iloc[ends], strict=False
        )
    ]
    canvas = pictures.blank(size[1], size[0])
    pictures.draw_paths(canvas, paths, dot_px=3)
    _scale_bar(canvas, units_per_px, options, "units")
    return canvas


def _scale_bar(
    canvas: pictures.Canvas, units_per_px: float, options: PictureOptions, unit: str
) -> None:
    size = options.pixel_size_um
    pictures.draw_scale_bar(canvas, units_per_px * (size or 1), "µm" if size else unit)


def _trails(cells: pd.DataFrame, task: FieldTask, ends: Ints, frame: int) -> list[Floats]:
    """The recent positions of these cells, in the coordinates of `frame`."""
    drift = task.frames - task.frames.loc[frame]
    positions = cells[["y", "x"]].to_numpy() + drift.reindex(cells["frame"]).to_numpy()
    previous = cells["previous"].to_numpy()
    return [positions[_history(previous, end, TRAIL_FRAMES)] for end in ends[:_MOST_TRAILS]]


def _history(previous: Ints, end: int, most: int) -> list[int]:
    rows = [end]
    while len(rows) < most and previous[rows[-1]] >= 0:
        rows.append(previous[rows[-1]])
    return rows[::-1]


def _landmarks(cells: pd.DataFrame, options: PictureOptions) -> list[tuple[float, pd.DataFrame]]:
    ends = np.flatnonzero(cells["microstate"].notna())
    if not len(ends):
        return []
    positions, found = cells[["umap_1", "umap_2"]].to_numpy()[ends], []
    for landmark in options.landmarks:
        distances = np.linalg.norm(positions - landmark, axis=1)
        rows = _history(cells["previous"].to_numpy(), ends[distances.argmin()], options.length)
        snippet = cells.iloc[rows][[*KEY_COLUMNS, "y", "x", "umap_1", "umap_2", "state"]]
        # Under the paper's method, a track's first cells have no state of their own.
        snippet = snippet.replace({"state": {0: snippet["state"].iloc[-1]}})
        found.append((float(distances.min()), snippet))
    return found
