"""What the movie shows of one frame: a region's grey levels, and its outlines, cells and tails."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from morphoscale.arrays import Floats, Image, Ints
from morphoscale.errors import InputError
from morphoscale.report.pictures import grey_limits
from morphoscale.store.shard import Window
from morphoscale.viewer.open_field import OpenField
from morphoscale.viewer.outlines import borders

LONGEST_SIDE = 4096
"""Of a picture, after it is reduced."""
_LARGE_PX = 2048**2
_LARGE_IMAGES, _LARGE_LABELS = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
"""A browser asks for six frames at a time. Large ones take turns, which bounds the memory."""
_SAMPLE_PX = 400


class Region(NamedTuple):
    """Part of a frame. Each square of `step` pixels becomes one; `step` is a power of two."""

    top: int
    left: int
    bottom: int
    right: int
    step: int = 1

    def within(self, shape: tuple[int, int]) -> "Region":
        """Cut to the frame, and to whole steps."""
        if self.step < 1 or self.step.bit_count() != 1:
            raise InputError(f"The step is {self.step}, and must be a power of two.")
        edges = np.clip(self[:4], 0, shape * 2) // self.step * self.step
        sides = (edges[2:] - edges[:2]) // self.step
        if sides.min() < 1 or sides.max() > LONGEST_SIDE:
            raise InputError(f"A picture has sides of 1 to {LONGEST_SIDE:,} pixels of the frame.")
        return Region._make([*edges.tolist(), self.step])


def read_image(field: OpenField, frame: int, channel: str | None, region: Region) -> Image | None:
    """A square's grey is the mean of four of its pixels: less grainy than one, cheaper than all."""

    def read(rows: slice, columns: slice) -> Image | None:
        image = field.image(frame, channel, _every(max(region.step // 2, 1), rows, columns))
        if image is None or region.step == 1:
            return image
        corners = (image[y::2, x::2].astype(np.float32) for y, x in np.ndindex(2, 2))
        return np.asarray(sum(corners) / 4)

    layout = field.layout
    tile = layout.shape if layout.source else field.store.images.format.tile
    return _by_tile(field, region, tile, read, _LARGE_IMAGES)


def read_labels(field: OpenField, frame: int, region: Region) -> Image | None:
    def read(rows: slice, columns: slice) -> Image | None:
        labels = field.labels(frame, _every(region.step, rows, columns))
        return None if labels is None else labels.copy()  # A view would keep the whole tile.

    return _by_tile(field, region, field.store.labels.format.tile, read, _LARGE_LABELS)


def contrast(field: OpenField, channel: str | None) -> dict[str, float] | None:
    """Black and white for the whole movie, from its middle, and how far a user may take them."""
    if not field.layout.channels:
        return None
    n_frames, (height, width) = field.layout.n_frames, field.layout.shape
    step = 2 ** max(0, int(math.log2(min(height, width) / _SAMPLE_PX)))
    region = Region(0, 0, height, width, step).within((height, width))
    for frame in sorted(range(n_frames), key=lambda frame: abs(frame - n_frames // 2)):
        if (image := read_image(field, frame, channel, region)) is not None and image.any():
            black, white = grey_limits(image)
            span = white - black
            least, most = min(image.min(), black - span / 2), max(image.max(), white + span)
            return {"black": black, "white": white, "least": float(least), "most": float(most)}
    return None


def outline_arrays(field: OpenField, frame: int, region: Region) -> dict[str, NDArray[Any]]:
    labels = read_labels(field, frame, region)
    found = borders(np.zeros((1, 1), np.uint32) if labels is None else labels)
    return {f"border_{name}": array for name, array in found._asdict().items()}


def cell_arrays(
    field: OpenField, frame: int, region: Region | None, values: Floats | None, tail: int
) -> dict[str, NDArray[Any]]:
    """A frame's cells. Those in the `region` have a `tail` of so many earlier places."""
    rows = field.rows(frame)
    cells = field.cells.iloc[rows]
    kinds = {"label": "uint32", "track_id": "uint32", "state": "uint16", "dead": "uint8"}
    arrays = {name: cells[name].to_numpy(kind, na_value=0) for name, kind in kinds.items()}
    arrays |= {axis: cells[axis].to_numpy(np.float32) for axis in "yx"}
    near = np.ones(len(cells), bool)
    if region:
        near = cells["y"].between(region.top, region.bottom).to_numpy()
        near = near & cells["x"].between(region.left, region.right).to_numpy()
    owners = np.flatnonzero(near)
    arrays["tail_owner"] = owners.astype(np.uint32)
    arrays["tail"] = tails(field, owners + rows.start, frame, tail)
    return arrays | ({} if values is None else {"value": values[rows].astype(np.float32)})


def tails(field: OpenField, rows: Ints, frame: int, length: int) -> Floats:
    """(rows, length + 1, 2): y and x, going back, on the stage as it stands in `frame`.

    NaN where a track had not begun.
    """
    parent, frames, y, x = (field.cells[name].to_numpy() for name in ("parent", "frame", "y", "x"))
    history = np.empty((len(rows), length + 1), int)
    history[:, 0] = rows
    for back in range(length):
        history[:, back + 1] = np.where(history[:, back] >= 0, parent[history[:, back]], -1)
    places = np.stack([y[history], x[history]], axis=-1) + field.drift[frames[history]]
    places[(history < 0) | (frames[history] < frame - length)] = np.nan
    return np.asarray(places - field.drift[frame], np.float32)


def _by_tile(
    field: OpenField,
    region: Region,
    tile: tuple[int, int],
    read: Callable[[slice, slice], Image | None],
    queue: Executor,
) -> Image | None:
    """Read and reduce a stored tile at a time, so that memory does not grow with the frame."""
    columns = _cut(region.left, region.right, tile[1])
    mapper: Callable[..., Iterator[Any]] = (
        queue.map if math.prod(field.layout.shape) > _LARGE_PX else map
    )
    parts = [
        list(mapper(read, repeat(rows), columns))
        for rows in _cut(region.top, region.bottom, tile[0])
    ]
    return None if any(part is None for row in parts for part in row) else np.block(parts)


def _cut(start: int, stop: int, tile: int) -> list[slice]:
    edges = start, *range((start // tile + 1) * tile, stop, tile), stop
    return [slice(*span) for span in pairwise(edges)]


def _every(step: int, rows: slice, columns: slice) -> Window:
    """The middle pixel of each square."""
    rows, columns = (slice(span.start + step // 2, span.stop, step) for span in (rows, columns))
    return rows, columns
