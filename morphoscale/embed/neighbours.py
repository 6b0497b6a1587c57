"""Nearest neighbours among a fixed set of points, by an inverted file.

The points are split into k-means lists. A query scans whole lists, the nearest first, until it
has seen `SCANNED` points. So its cost is bounded, smaller sets are searched exactly, and its answer
cannot depend on other queries.
"""

import math
from dataclasses import dataclass

import numpy as np

from morphoscale.arrays import Floats, Ints, fast_kernel

SCANNED = 8192
LANES = 32
"""Points in a block. A block is stored one coordinate after another, to fill vector registers."""


@dataclass(frozen=True)
class NeighbourIndex:
    centres: Floats
    """(lists, dimensions)."""
    starts: Ints
    """The first block of each list, and the end of the last."""
    blocks: Floats
    """(blocks, dimensions, LANES). Spare lanes are infinitely far away."""
    rows: Ints
    """(blocks, LANES): which point each lane holds."""

    @classmethod
    def of(cls, points: Floats) -> "NeighbourIndex":
        centres = _list_centres(points)
        lists = nearest_centres(points, centres)
        sizes = np.bincount(lists, minlength=len(centres))
        starts = np.concatenate([[0], np.cumsum(-(-sizes // LANES))])
        order = np.argsort(lists, kind="stable")
        spare_before = starts[:-1] * LANES - (np.cumsum(sizes) - sizes)
        rows = np.full(starts[-1] * LANES, -1)
        rows[np.arange(len(points)) + spare_before[lists[order]]] = order
        lanes = np.where(rows[:, None] >= 0, points[rows], np.inf).astype(np.float32)
        blocks = lanes.reshape(-1, LANES, points.shape[1]).transpose(0, 2, 1).copy()
        return cls(centres, starts, blocks, rows.reshape(-1, LANES))

    def search(self, queries: Floats, k: int) -> tuple[Ints, Floats]:
        """The rows of each query's `k` neighbours and their distances, nearest first."""
        queries = np.ascontiguousarray(queries, dtype=np.float32)
        rows = np.zeros((len(queries), k), dtype=np.int64)
        squares = np.full((len(queries), k), np.inf, dtype=np.float32)
        # Queries of one list scan much the same blocks, which then stay in the cache.
        order = np.argsort(nearest_centres(queries, self.centres), kind="stable")
        _search(queries, order, self.centres, self.starts, self.blocks, self.rows, rows, squares)
        return rows, np.sqrt(squares)


def _list_centres(points: Floats) -> Floats:
    """A few rounds of k-means from evenly spaced rows. Better lists would barely raise recall."""
    if len(points) <= SCANNED:
        return points[:1].astype(np.float32)
    centres = points[:: math.isqrt(len(points))].astype(np.float32)
    for _ in range(5):
        lists = nearest_centres(points, centres)
        sums = np.zeros(centres.shape)
        np.add.at(sums, lists, points)
        sizes = np.bincount(lists, minlength=len(centres))
        centres = (sums[sizes > 0] / sizes[sizes > 0, None]).astype(np.float32)
    return centres


def nearest_centres(points: Floats, centres: Floats) -> Ints:
    """For each point, the row of the nearest of a few `centres`."""
    nearest = np.zeros(len(points), dtype=np.int64)
    points, centres = (np.ascontiguousarray(a, dtype=np.float32) for a in (points, centres))
    _nearest_centres(points, centres, nearest)
    return nearest


@fast_kernel
def _nearest_centres(points: Floats, centres: Floats, nearest: Ints) -> None:
    for point in range(len(points)):
        least = np.float32(np.inf)
        for centre in range(len(centres)):
            square = _square_distance(points[point], centres[centre])
            if square < least:
                least, nearest[point] = square, centre


@fast_kernel
def _square_distance(first: Floats, second: Floats) -> np.float32:
    total = np.float32(0)
    for axis in range(len(first)):
        total += (first[axis] - second[axis]) ** 2
    return total


@fast_kernel
def _search(
    queries: Floats,
    order: Ints,
    centres: Floats,
    starts: Ints,
    blocks: Floats,
    rows: Ints,
    best_rows: Ints,
    best_squares: Floats,
) -> None:
    to_centres = np.empty(len(centres), dtype=np.float32)
    squares = np.empty(LANES, dtype=np.float32)
    for query in order:
        for centre in range(len(centres)):
            to_centres[centre] = _square_distance(queries[query], centres[centre])
        scanned = 0
        while scanned < min(SCANNED, rows.size):
            nearest = np.argmin(to_centres)
            to_centres[nearest] = np.inf
            for block in range(starts[nearest], starts[nearest + 1]):
                for lane in range(LANES):
                    squares[lane] = 0
                for axis in range(queries.shape[1]):
                    value = queries[query, axis]
                    for lane in range(LANES):
                        squares[lane] += (blocks[block, axis, lane] - value) ** 2
                for lane in range(LANES):
                    if squares[lane] < best_squares[query, -1]:
                        _insert(
                            best_rows[query], best_squares[query], rows[block, lane], squares[lane]
                        )
                scanned += LANES


@fast_kernel
def _insert(rows: Ints, squares: Floats, row: int, square: float) -> None:
    """Put a neighbour in its place among the sorted best, and drop the furthest."""
    slot = len(rows) - 1
    while slot > 0 and squares[slot - 1] > square:
        rows[slot], squares[slot] = rows[slot - 1], squares[slot - 1]
        slot -= 1
    rows[slot], squares[slot] = row, square
