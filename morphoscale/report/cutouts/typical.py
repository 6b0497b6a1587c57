"""Typical cells of a hit beside its control's, at one time, scale and contrast."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats, Ints
from morphoscale.report import pictures
from morphoscale.report.cutouts.film import Film, Window, open_film
from morphoscale.report.cutouts.trails import TILE_TRAIL_FRAMES, TRAIL_FRAMES, Movie, Tracks
from morphoscale.report.cutouts.wells import view
from morphoscale.report.style import ACCENT, state_colour

CELLS, PATHS = 4, 15
TILE_PX, PATHS_PX = 104, (200, 420)
TILE_DIAMETERS, CROWD_DIAMETERS = 3, 20
_RIBBON_PX, _CROWD_TRAIL_FRAMES = 12, 4


class PairTask(NamedTuple):
    movies: tuple[Movie, Movie]
    """The control's and the treated one."""
    span: tuple[float, float]
    """The first and last frame in which the two were found to differ."""
    differences: Mapping[str, float]
    """How far each feature that changed is from the control's."""
    switching: bool
    """Whether cells switch states at other rates."""
    crowding: bool = False
    """Whether there are more or fewer cells, which single cells would not show."""


class PairPictures(NamedTuple):
    jpegs: list[bytes]
    """One for each movie; none if either has no cell to show."""
    frames: int
    """The frame shown; or, with no images, how many frames each path has."""


class PairOptions(NamedTuple):
    diameter_px: float
    pixel_size_um: float | None
    most_bytes: int


def picture_pair(task: PairTask, options: PairOptions) -> PairPictures:
    columns = ["on_edge", "dead", "area_px", "track_id", *task.differences]
    sides = [Tracks.read(movie, columns) for movie in task.movies]
    shown: list[Ints] = [
        np.flatnonzero(side.cells["frame"].between(*task.span) & side.cells["on_edge"].ne(1))
        for side in sides
    ]
    draw = _cells if task.movies[0].field.layout.channels else _paths
    canvases, frames = draw(task, sides, shown, options) if all(map(len, shown)) else ([], 0)
    return PairPictures([pictures.jpeg(each, options.most_bytes) for each in canvases], frames)


def representative(tracks: Tracks, rows: Ints, count: int, task: PairTask) -> Ints:
    """Of these cells, one from each equal part of their order along what changed."""
    histories = tracks.histories(rows, TRAIL_FRAMES)
    seen, recent = histories >= 0, histories[:, -TILE_TRAIL_FRAMES:]

    def ranks(values: Floats, among: Ints = recent) -> Floats:
        means = pd.DataFrame(np.where(among >= 0, values[among], np.nan)).mean(axis=1)
        return np.asarray(means.rank(pct=True).fillna(0.5))

    weights = task.differences or {"area_px": 1e-3}
    parts = [w * ranks(tracks.cells[name].to_numpy(float)) for name, w in weights.items()]
    score = np.sum(parts, axis=0)
    if task.switching:
        states = tracks.cells["state"].to_numpy()
        before = np.where(tracks.previous < 0, 0, states[tracks.previous])
        score += ranks(1.0 * ((states != before) & (states * before > 0)), histories)
    order = np.lexsort((score, tracks.cells["dead"].eq(1).to_numpy()[rows]))
    chosen = []
    for part in np.array_split(order, min(count, len(order))):
        # In the middle third of its part, a cell that was followed for long is seldom a bad mask.
        middle = part[len(part) // 3 : len(part) - len(part) // 3]
        off_centre = np.abs(np.linspace(-1, 1, len(middle)))
        chosen.append(middle[np.lexsort((off_centre, -seen[middle].sum(axis=1)))[0]])
    return rows[chosen]


def _cells(
    task: PairTask, sides: list[Tracks], shown: list[Ints], options: PairOptions
) -> tuple[list[pictures.Canvas], int]:
    frames = [side.cells["frame"].to_numpy()[rows] for side, rows in zip(sides, shown, strict=True)]
    if not len(common := np.intersect1d(*frames)):
        return [], 0
    # Late enough for an effect to have set in, and before the last frames' crowding.
    frame = int(common[np.abs(common - np.interp(0.75, (0, 1), task.span)).argmin()])
    canvases, limits = [], None
    for movie, tracks, rows, own in zip(task.movies, sides, shown, frames, strict=True):
        with open_film(movie.field, frame, limits) as film:
            limits = film.limits
            if task.crowding:
                widest = round(CROWD_DIAMETERS * options.diameter_px)
                window = Window.middle(movie.field.layout.shape, widest, 1 / 3)
                canvas = view(
                    film,
                    tracks,
                    frame,
                    window,
                    CELLS * TILE_PX,
                    options.pixel_size_um,
                    _CROWD_TRAIL_FRAMES,
                )
            else:
                chosen = representative(tracks, rows[own == frame], CELLS, task)
                canvas = _tiles(film, tracks, chosen, task.switching, options)
        canvases.append(canvas)
    return canvases, frame


def _tiles(
    film: Film, tracks: Tracks, rows: Ints, with_ribbons: bool, options: PairOptions
) -> pictures.Canvas:
    side_px, tiles = round(TILE_DIAMETERS * options.diameter_px), []
    states, trails = tracks.cells["state"].to_numpy(), tracks.trails(rows, TILE_TRAIL_FRAMES)
    pasts = tracks.histories(rows, TRAIL_FRAMES)
    for cell, trail, past in zip(tracks.cells.iloc[rows].itertuples(), trails, pasts, strict=True):
        colours = {cell.label: pictures.outline_colour(cell.state)}
        tile = film.draw(
            cell.frame, Window.around(cell.y, cell.x, side_px), colours, TILE_PX, [trail]
        )
        ribbon = np.where(past >= 0, states[past], 0)
        tiles.append(_with_ribbon(tile, ribbon) if with_ribbons else tile)
    strip = pictures.side_by_side(tiles + [pictures.blank(*tiles[0].size)] * (CELLS - len(tiles)))
    pictures.draw_scale_bar(strip, side_px / TILE_PX, options.pixel_size_um, TILE_PX / 2)
    return strip


def _with_ribbon(tile: pictures.Canvas, states: Ints) -> pictures.Canvas:
    """The cell's states from left to right, below it."""
    canvas = pictures.blank(tile.width, tile.height + _RIBBON_PX)
    canvas.paste(tile)
    edges = np.linspace(0, tile.width, len(states) + 1).round().astype(int).tolist()
    for state, left, right in zip(states, edges, edges[1:], strict=False):
        if state:
            canvas.paste(state_colour(state), (left, tile.height + 2, right, canvas.height))
    return canvas


def _paths(
    task: PairTask, sides: list[Tracks], shown: list[Ints], options: PairOptions
) -> tuple[list[pictures.Canvas], int]:
    """From a common origin, and all equally long in time."""
    ends, lengths = [], []
    for tracks, rows in zip(sides, shown, strict=True):
        ends.append(rows[~tracks.cells["track_id"].iloc[rows].duplicated(keep="last")])
        lengths.append(np.isin(tracks.histories(ends[-1], TRAIL_FRAMES), rows).sum(axis=1))
    # The length that half of the observations' tracks reach, so that stubs do not set it.
    length = min(int(np.median(np.repeat(each, each))) for each in lengths)
    paths = [
        [t - t[0] for t in side.trails(representative(side, own[n >= length], PATHS, task), length)]
        for side, own, n in zip(sides, ends, lengths, strict=True)
    ]
    size = np.array(PATHS_PX)
    units_per_px = 2.1 * (np.abs(np.vstack([*paths[0], *paths[1]])) / size).max() or 1.0
    canvases = [pictures.blank(size[1], size[0]) for _ in paths]
    for canvas, own in zip(canvases, paths, strict=True):
        pictures.draw_paths(canvas, [(size / 2 + p / units_per_px, ACCENT) for p in own], dot_px=3)
        pictures.draw_scale_bar(canvas, units_per_px, options.pixel_size_um)
    return canvases, length
