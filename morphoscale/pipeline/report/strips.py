"""Filmstrips of single cells. Without images, a drawing of the cell's path stands in."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from morphoscale.pipeline.report.film import Window, open_film
from morphoscale.report import pictures
from morphoscale.report.findings import Picture
from morphoscale.report.style import state_colour
from morphoscale.store.field import FieldStore

TILE_PX, PATH_PX = 96, 124
_MOST_BYTES = 40_000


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
        Picture(pictures.jpeg(canvas, _MOST_BYTES), strip.caption)
        for canvas, strip in zip(canvases, strips, strict=True)
    ]


def _filmstrips(field: FieldStore, strips: Sequence[Strip]) -> list[pictures.Canvas]:
    canvases = []
    with open_film(field, int(strips[0].cell["frame"].iloc[0])) as film:
        for cell, _, most_frames, side in strips:
            rows = np.linspace(0, len(cell) - 1, min(most_frames, len(cell))).round()
            tiles = [
                film.draw(
                    row.frame,
                    Window.around(row.y, row.x, round(side)),
                    {row.label: state_colour(row.state)},
                    TILE_PX,
                )
                for row in cell.iloc[rows.astype(int)].itertuples()
            ]
            canvases.append(pictures.side_by_side(tiles))
    return canvases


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
