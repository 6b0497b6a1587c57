"""Nearest neighbours among a fixed set of points, by an inverted file.

The points are split into k-means lists. A query scans whole lists, the nearest first, until it
has seen `SCANNED` points. So its cost is bounded, smaller sets are searched exactly, and its answer
cannot depend on other queries.
"""

import math
from dataclasses import dataclass

import numpy as np

from morphoscale.arrays import Floats, Ints, kernel
from morphoscale.embed.k_means import lloyd, nearest_centres

SCANNED = 5000


@dataclass(frozen=True)
class NeighbourIndex:
    """Points are stored as columns, so that one coordinate of many fills a vector register."""

    centres: Floats
    """(dimensions, lists)."""
    starts: Ints
    """The first column of each list, and the end of the last."""
    columns: Floats
    """(dimensions, points), list after list."""
    rows: Ints
    """Which of the given points each column is."""

    @classmethod
    def of(cls, points: Floats) -> "NeighbourIndex":
        centres = _list_centres(points)
        lists = nearest_centres(points, centres)
        rows = np.argsort(lists, kind="stable")
        starts = np.searchsorted(lists[rows], np.arange(len(centres) + 1))
        return cls(_float32(centres.T), starts, _float32(points[rows].T), rows)

    def search(self, queries: Floats, k: int) -> tuple[Ints, Floats]:
        """The rows of each query's `k` neighbours and their distances, nearest first."""
        found = np.zeros((len(queries), k), dtype=np.int64)
        squares = np.full((len(queries), k), np.inf, dtype=np.float32)
        # Queries of one list scan much the same points, which then stay in the cache.
        order = np.argsort(nearest_centres(queries, self.centres.T), kind="stable")
        _search(_float32(queries), order, self.centres, self.starts, self.columns, found, squares)
        return self.rows[found], np.sqrt(squares)


def _list_centres(points: Floats) -> Floats:
    """A few rounds of k-means from evenly spaced rows. Better lists would barely raise recall."""
    if len(points) <= SCANNED:
        return points[:1]
    return lloyd(points, points[:: 2 * math.isqrt(len(points))], rounds=5)


def _float32(array: Floats) -> Floats:
    return np.ascontiguousarray(array, dtype=np.float32)


@kernel
def _square_distances(point: Floats, columns: Floats, start: np.int64, squares: Floats) -> None:
    """From `point` to as many of the `columns`, from `start` on, as `squares` holds."""
    for column in range(len(squares)):
        squares[column] = 0
    for axis in range(len(point)):
        value, values = point[axis], columns[axis, start:]
        for column in range(len(squares)):
            squares[column] += (values[column] - value) * (values[column] - value)


@kernel
def _search(
    queries: Floats,
    order: Ints,
    centres: Floats,
    starts: Ints,
    columns: Floats,
    best: Ints,
    best_squares: Floats,
) -> None:
    to_centres = np.empty(centres.shape[1], dtype=np.float32)
    scratch = np.empty(columns.shape[1], dtype=np.float32)
    for query in order:
        _square_distances(queries[query], centres, np.int64(0), to_centres)
        scanned, furthest = 0, best_squares[query, -1]
        while scanned < min(SCANNED, columns.shape[1]):
            nearest = np.argmin(to_centres)
            to_centres[nearest] = np.inf
            start, squares = starts[nearest], scratch[: starts[nearest + 1] - starts[nearest]]
            _square_distances(queries[query], columns, start, squares)
            for column in range(len(squares)):
                if squares[column] < furthest:
                    _insert(best[query], best_squares[query], start + column, squares[column])
                    furthest = best_squares[query, -1]
            scanned += len(squares)


@kernel
def _insert(columns: Ints, squares: Floats, column: int, square: float) -> None:
    """Put a neighbour in its place among the sorted best, and drop the furthest."""
    slot = len(columns) - 1
    while slot > 0 and squares[slot - 1] > square:
        columns[slot], squares[slot] = columns[slot - 1], squares[slot - 1]
        slot -= 1
    columns[slot], squares[slot] = column, square
