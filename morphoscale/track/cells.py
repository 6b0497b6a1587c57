"""The cells of one frame as runs of pixels: small enough to keep, and quick to overlap."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from morphoscale.arrays import Floats, Image, Ints, Labels, fast_kernel, kernel
from morphoscale.features.light import as_pixels
from morphoscale.features.runs import find_cells as find_runs

LIT_ALIKE = 15
"""A cell's grey level is compared with that of this many nearest cells, as light is uneven."""


class FrameCells(NamedTuple):
    """One row per cell. A tuple, so that kernels can take it whole."""

    label: Ints
    area: Floats
    centre: Floats
    """(n, 2): y and x."""
    moments: Floats
    """(n, 3): the covariance of the cell's pixels, as yy, yx and xx."""
    elongation: Floats
    """(n, 2): a vector 0 long for a disc and 1 for a line, at twice the long axis's angle."""
    texture: Floats
    """The standard deviation of its pixels, which rises as a cell rounds up."""
    contrast: Floats
    """How far its pixels lie from the grey level of the cells around it, as the log of their root
    mean square over the frame's median. 0 if the image is blank."""
    box: Ints
    """(n, 4): top, bottom, left, right. Bottom and right lie just outside."""
    run_count: Ints
    first_run: Ints
    runs: Ints
    """(m, 3): y, first x and one past the last x. By cell, then in reading order."""
    shape: tuple[int, int]
    """Of the image."""


def find_cells(labels: Labels, image: Image | None = None) -> FrameCells:
    """Describe every label present, in ascending order."""
    found = find_runs(np.asarray(labels, np.uint32))
    first_run, run_count = found.first_run[:-1], np.diff(found.first_run)
    runs = found.runs.astype(np.int32)
    area, centre, moments = _measure(runs, first_run, run_count)
    yy, yx, xx = moments.T
    elongation = np.column_stack([yy - xx, 2 * yx]) / (yy + xx)[:, None]
    label, shape = found.label.astype(np.int64), (labels.shape[0], labels.shape[1])
    level: Floats = np.zeros(len(label))
    texture: Floats = np.zeros(len(label))
    if image is not None:
        level, texture = _grey_levels(as_pixels(image), runs, first_run, run_count)
    look = elongation, texture, _contrast(centre, level, texture)
    return FrameCells(
        label, area, centre, moments, *look, found.box, run_count, first_run, runs, shape
    )


def draw_cells(cells: FrameCells) -> Labels:
    """The label image that they were found in."""
    labels = np.zeros(cells.shape, np.uint32)
    _draw(cells.runs, cells.label.repeat(cells.run_count), labels)
    return labels


def gather(*parts: tuple[FrameCells, Ints]) -> FrameCells:
    """The chosen rows of several frames' cells, one part after another."""
    per_cell = [name for name in FrameCells._fields if name not in ("first_run", "runs", "shape")]
    columns = {name: np.concatenate([getattr(c, name)[i] for c, i in parts]) for name in per_cell}
    return FrameCells(
        **columns,
        first_run=np.cumsum(columns["run_count"]) - columns["run_count"],
        runs=np.concatenate([runs_of(*part) for part in parts]),
        shape=parts[0][0].shape,
    )


def runs_of(cells: FrameCells, rows: Ints) -> Ints:
    """The runs of the chosen cells, one after another."""
    count = cells.run_count[rows]
    offset = cells.first_run[rows] - (np.cumsum(count) - count)
    runs: Ints = cells.runs.take(np.repeat(offset, count) + np.arange(count.sum()), axis=0)
    return runs


def _contrast(centre: Floats, level: Floats, texture: Floats) -> Floats:
    """A rounded cell may be evenly bright, or clipped, so its texture alone would not show it."""
    if not len(texture) or np.median(texture) == 0:
        return np.zeros(len(texture))
    level = np.nan_to_num(level, posinf=0, neginf=0)
    near = KDTree(centre).query(centre, range(1, min(LIT_ALIKE, len(centre)) + 1))[1]
    spread = np.hypot(texture, level - np.median(level[near], axis=1))
    contrast: Floats = np.log(0.05 + 0.95 * spread / np.median(spread))
    return contrast


@kernel
def overlap(a: FrameCells, i: int, b: FrameCells, j: int, dy: float, dx: float) -> int:
    """The pixels that cell i of `a`, moved by (dy, dx), shares with cell j of `b`."""
    down, right = round(dy), round(dx)
    if a.box[i, 0] + down >= b.box[j, 1] or a.box[i, 1] + down <= b.box[j, 0]:
        return 0
    if a.box[i, 2] + right >= b.box[j, 3] or a.box[i, 3] + right <= b.box[j, 2]:
        return 0
    p, q = a.first_run[i], b.first_run[j]
    p_end, q_end = p + a.run_count[i], q + b.run_count[j]
    shared = 0
    while p < p_end and q < q_end:
        y, start, stop = a.runs[p, 0] + down, a.runs[p, 1] + right, a.runs[p, 2] + right
        if y == b.runs[q, 0]:
            shared += max(0, min(stop, b.runs[q, 2]) - max(start, b.runs[q, 1]))
        if y < b.runs[q, 0] or (y == b.runs[q, 0] and stop < b.runs[q, 2]):
            p += 1
        else:
            q += 1
    return shared


@kernel
def _draw(runs: Ints, label: Ints, labels: Labels) -> None:
    for r in range(len(runs)):
        labels[runs[r, 0], runs[r, 1] : runs[r, 2]] = label[r]


@kernel
def _measure(runs: Ints, first_run: Ints, run_count: Ints) -> tuple[Floats, Floats, Floats]:
    cells = len(first_run)
    area, centre, moments = np.empty(cells), np.empty((cells, 2)), np.empty((cells, 3))
    for i in range(cells):
        n = sy = sx = syy = syx = sxx = 0.0
        for r in range(first_run[i], first_run[i] + run_count[i]):
            y, x, length = runs[r, 0], (runs[r, 1] + runs[r, 2] - 1) / 2, runs[r, 2] - runs[r, 1]
            n += length
            sy += length * y
            sx += length * x
            # Pixels count as unit squares, so that no cell is infinitely thin.
            syy += length * (y * y + 1 / 12)
            syx += length * y * x
            sxx += length * (x * x + length * length / 12)
        cy, cx = sy / n, sx / n
        area[i], centre[i, 0], centre[i, 1] = n, cy, cx
        moments[i, 0] = syy / n - cy * cy
        moments[i, 1] = syx / n - cy * cx
        moments[i, 2] = sxx / n - cx * cx
    return area, centre, moments


@fast_kernel
def _grey_levels(
    image: Image, runs: Ints, first_run: Ints, run_count: Ints
) -> tuple[Floats, Floats]:
    """Each cell's mean and standard deviation."""
    level, texture = np.zeros(len(first_run)), np.zeros(len(first_run))
    for i in range(len(first_run)):
        n = total = squares = 0.0
        first = np.float64(image[runs[first_run[i], 0], runs[first_run[i], 1]])
        for r in range(first_run[i], first_run[i] + run_count[i]):
            line = image[runs[r, 0], runs[r, 1] : runs[r, 2]]
            for x in range(len(line)):
                # From its first pixel, so that an even cell comes out as exactly 0.
                value = line[x] - first
                total += value
                squares += value * value
            n += len(line)
        variance = squares / n - (total / n) ** 2
        level[i] = first + total / n
        texture[i] = np.sqrt(variance) if 0 < variance < np.inf else 0.0
    return level, texture
