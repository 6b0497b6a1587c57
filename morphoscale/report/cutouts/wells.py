"""One field's part in the report: pictures of it, its track lengths, and snippets to show."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from morphoscale.analysis.embedding import PLACE
from morphoscale.arrays import Floats, Ints
from morphoscale.report import pictures
from morphoscale.report.cutouts.film import Film, Window, open_film
from morphoscale.report.cutouts.snippets import Description, Found, at_landmarks, like_descriptions
from morphoscale.report.cutouts.trails import TRAIL_FRAMES, Movie, Tracks
from morphoscale.report.style import FAINT, state_colour

OVERLAY_PX = 900
_OVERLAY_DIAMETERS, _OVERLAY_BYTES = 28, 300_000
_PX_A_DIAMETER = 26
_MOST_TRAILS = 2000


class FieldTask(NamedTuple):
    movie: Movie
    overlay: bool


@dataclass(frozen=True)
class PictureOptions:
    """What every task shares."""

    landmarks: Floats
    """(n, 2): places on the map from which a snippet is wanted."""
    states: Mapping[int, Description]
    length: int
    diameter_px: float
    pixel_size_um: float | None
    with_ends: bool
    """Whether the first and last frames are shown, as well as the middle one."""
    view_px: int
    view_bytes: int


class FieldPictures(NamedTuple):
    middle: int
    views: dict[int, bytes]
    """By frame."""
    overlay: bytes
    track_lengths: Ints
    """The number of tracks of each length."""
    landmarks: dict[int, list[Found]]
    examples: dict[int, list[Found]]


def picture_field(task: FieldTask, options: PictureOptions) -> FieldPictures:
    described = [name for state in options.states.values() for name in state.features]
    tracks = Tracks.read(task.movie, ["track_id", *PLACE, *described])
    field, readable = task.movie.field, task.movie.frames.index
    middle, overlay = int(readable[len(readable) // 2]), None
    if field.layout.channels:
        frames = {readable[0], middle, readable[-1]} if options.with_ends else {middle}
        side = round(options.view_px * options.diameter_px / _PX_A_DIAMETER)
        near = Window.middle(field.layout.shape, side)
        wide = Window.middle(
            field.layout.shape, round(_OVERLAY_DIAMETERS * options.diameter_px), 0.8
        )
        with open_film(field, middle) as film:
            if task.overlay:
                overlay = view(film, tracks, middle, wide, OVERLAY_PX, options.pixel_size_um)
            views = {
                int(frame): view(film, tracks, frame, near, options.view_px, options.pixel_size_um)
                for frame in sorted(frames, key=lambda frame: frame != middle)
            }
    else:
        middle = tracks.nearest_frame(middle)
        views = {middle: _paths(tracks, middle, options.view_px, options)}
        if task.overlay:
            overlay = _paths(tracks, middle, OVERLAY_PX * 2 // 3, options)
    return FieldPictures(
        middle,
        {frame: pictures.jpeg(views[frame], options.view_bytes) for frame in sorted(views)},
        pictures.jpeg(overlay, _OVERLAY_BYTES) if overlay else b"",
        np.bincount(tracks.cells["track_id"].value_counts()),
        at_landmarks(tracks, options.landmarks, options.length),
        like_descriptions(tracks, options.states, options.length),
    )


def view(
    film: Film,
    tracks: Tracks,
    frame: int,
    window: Window,
    width_px: int,
    pixel_size_um: float | None,
    trail_frames: int = TRAIL_FRAMES,
) -> pictures.Canvas:
    """Every cell in the window, with its outline and its track."""
    rows = np.flatnonzero(tracks.cells["frame"] == frame)
    here = tracks.cells.iloc[rows]
    colours = dict(zip(here["label"], map(pictures.outline_colour, here["state"]), strict=True))
    place = here[["y", "x"]].to_numpy() - window[:2]
    inside = rows[np.all((place >= 0) & (place < window[2:]), axis=1)]
    canvas = film.draw(
        frame, window, colours, width_px, tracks.trails(inside[:_MOST_TRAILS], trail_frames)
    )
    pictures.draw_scale_bar(canvas, window.width / width_px, pixel_size_um)
    return canvas


def _paths(tracks: Tracks, frame: int, width_px: int, options: PictureOptions) -> pictures.Canvas:
    size = np.array([width_px * 3 // 4, width_px])
    canvas, positions = pictures.blank(size[1], size[0]), tracks.cells[["y", "x"]].to_numpy(float)
    low, high = positions.min(axis=0), positions.max(axis=0)
    units_per_px = 1.08 * ((high - low) / size).max() or 1.0
    ends = np.flatnonzero(tracks.cells["frame"] == frame)[:_MOST_TRAILS]
    paths = [
        (size / 2 + (trail - (low + high) / 2) / units_per_px, state_colour(s) if s else FAINT)
        for trail, s in zip(tracks.trails(ends), tracks.cells["state"].iloc[ends], strict=True)
    ]
    pictures.draw_paths(canvas, paths, dot_px=3)
    pictures.draw_scale_bar(canvas, units_per_px, options.pixel_size_um)
    return canvas
