"""Filmstrips of single cells. Without images, a drawing of the cell's path stands in."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from morphoscale.report import pictures
from morphoscale.report.cutouts.film import Window, open_film
from morphoscale.report.data import Picture
from morphoscale.report.style import state_colour
from morphoscale.store.field import FieldStore

TILE_PX, PATH_PX = 96, 124
_BYTES_A_FRAME = 3000


class Strip(NamedTuple):
    cell: pd.DataFrame
    """A row for each frame, oldest first: the key, y, x and state."""
    caption: str
    most_frames: int
    side: float
    """Of the window around the cell, in the units of its positions."""


def cut_strips(work: tuple[FieldStore, Sequence[Strip]]) -> list[Picture]:
    field, strips = work
    canvases = _filmstrips(field, strips) if field.layout.channels else list(map(_path, strips))
    return [
        Picture(pictures.jpeg(canvas, _BYTES_A_FRAME * strip.most_frames), strip.caption)
        for canvas, strip in zip(canvases, strips, strict=True)
    ]


def _filmstrips(field: FieldStore, strips: Sequence[Strip]) -> list[pictures.Canvas]:
    wanted = pd.concat(
        [_spaced(strip).assign(strip=n, side=strip.side) for n, strip in enumerate(strips)]
    )
    tiles: list[list[pictures.Canvas]] = [[] for _ in strips]
    with open_film(field, int(wanted["frame"].max())) as film:
        for cell in wanted.sort_values("frame", kind="stable").itertuples():
            window = Window.around(cell.y, cell.x, round(cell.side))
            colours = {cell.label: state_colour(cell.state)}
            tiles[cell.strip].append(film.draw(cell.frame, window, colours, TILE_PX))
    return [pictures.side_by_side(row) for row in tiles]


def _spaced(strip: Strip) -> pd.DataFrame:
    rows = np.linspace(0, len(strip.cell) - 1, min(strip.most_frames, len(strip.cell)))
    return strip.cell.iloc[rows.round().astype(int)]


def _path(strip: Strip) -> pictures.Canvas:
    size = PATH_PX * (2 if len(strip.cell) > strip.most_frames else 1)
    positions = strip.cell[["y", "x"]].to_numpy(float)
    middle = (positions.min(axis=0) + positions.max(axis=0)) / 2
    points = size * (0.5 + (positions - middle) / strip.side)
    colours = list(strip.cell["state"].map(state_colour))
    canvas = pictures.blank(size, size)
    steps = zip(map(np.array, pairwise(points)), colours[1:], strict=True)
    pictures.draw_paths(canvas, steps, dot_px=1.2)
    pictures.draw_paths(canvas, [(points[-1:], colours[-1])], dot_px=3.5)
    return canvas
