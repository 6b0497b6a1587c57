"""Filmstrips of single cells. Without images, a drawing of the cell's path stands in."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats
from morphoscale.report import pictures
from morphoscale.report.cutouts.film import Window, open_film
from morphoscale.report.cutouts.trails import TILE_TRAIL_FRAMES, Movie
from morphoscale.report.data import Picture
from morphoscale.report.style import state_colour

TILE_PX, PATH_PX = 96, 124
_BYTES_A_FRAME = 4000


class Strip(NamedTuple):
    cell: pd.DataFrame
    """A row for each frame, oldest first: the key, y, x and state."""
    caption: str
    most_frames: int
    side: float
    """Of the window around the cell, in the units of its positions."""

    @property
    def colours(self) -> list[str]:
        """Under the paper's method, a track's first cells have no state of their own."""
        states = self.cell["state"].to_numpy()
        return list(map(state_colour, np.where(states > 0, states, states[-1])))

    def steady(self, movie: Movie) -> Floats:
        """Its positions without the stage's drift."""
        drift = np.nan_to_num(movie.frames.reindex(self.cell["frame"]).to_numpy())
        return np.asarray(self.cell[["y", "x"]].to_numpy(float) + drift)


def cut_strips(work: tuple[Movie, Sequence[Strip]]) -> list[Picture]:
    movie, strips = work
    has_images = movie.field.layout.channels
    canvases = _filmstrips(movie, strips) if has_images else [_path(movie, s) for s in strips]
    return [
        Picture(pictures.jpeg(canvas, _BYTES_A_FRAME * strip.most_frames), strip.caption)
        for canvas, strip in zip(canvases, strips, strict=True)
    ]


def _filmstrips(movie: Movie, strips: Sequence[Strip]) -> list[pictures.Canvas]:
    wanted = []
    for number, strip in enumerate(strips):
        cells, steady = list(strip.cell.itertuples()), strip.steady(movie)
        colours, last = strip.colours, len(cells) - 1
        for row in np.linspace(0, last, min(strip.most_frames, last + 1)).round().astype(int):
            trail = steady[: row + 1][-TILE_TRAIL_FRAMES:] - steady[row]
            wanted.append((number, cells[row], colours[row], trail, strip.side))
    wanted.sort(key=lambda tile: tile[1].frame)
    tiles: list[list[pictures.Canvas]] = [[] for _ in strips]
    with open_film(movie.field, wanted[0][1].frame) as film:
        for number, cell, colour, trail, side in wanted:
            window, place = Window.around(cell.y, cell.x, round(side)), np.array([cell.y, cell.x])
            tile = film.draw(cell.frame, window, {cell.label: colour}, TILE_PX, [place + trail])
            tiles[number].append(tile)
    return [pictures.side_by_side(row) for row in tiles]


def _path(movie: Movie, strip: Strip) -> pictures.Canvas:
    size = PATH_PX * (2 if strip.most_frames > TILE_TRAIL_FRAMES else 1)
    positions, colours = strip.steady(movie), strip.colours
    middle = (positions.min(axis=0) + positions.max(axis=0)) / 2
    points = size * (0.5 + (positions - middle) / strip.side)
    canvas = pictures.blank(size, size)
    steps = zip(map(np.array, pairwise(points)), colours[1:], strict=True)
    pictures.draw_paths(canvas, steps, dot_px=1.2)
    pictures.draw_paths(canvas, [(points[-1:], colours[-1])], dot_px=3.5)
    return canvas
