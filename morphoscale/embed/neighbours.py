"""Nearest neighbours among a fixed set of points, by an inverted file.

The points are split into k-means lists. A query scans whole lists, the nearest first, until it has
seen as many points as a dozen lists hold on average. So its cost is bounded, small sets are
searched exactly, and its answer cannot depend on other queries.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from morphoscale.arrays import Floats, Ints, fast_kernel
from morphoscale.embed.k_means import lloyd, nearest_centres

LISTS_SCANNED = 12
SHORTEST_LISTS = 128

_AXES_AT_ONCE = 8
_HALF = np.uint64(32)

Keys: TypeAlias = NDArray[np.uint64]
"""The bits of a squared distance above those of a column, so that they sort by distance."""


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
        # From evenly spaced rows, on a third of the points. Better lists would barely raise recall.
        seeds = points[:: max(math.isqrt(len(points)) // 2, SHORTEST_LISTS)]
        centres = lloyd(points[::3], seeds, rounds=3)
        lists = nearest_centres(points, centres)
        rows = np.argsort(lists, kind="stable")
        starts = np.searchsorted(lists[rows], np.arange(len(centres) + 1))
        return cls(centres.T, starts, np.ascontiguousarray(points[rows].T, np.float32), rows)

    def search(self, queries: Floats, k: int, lists: int = LISTS_SCANNED) -> tuple[Ints, Floats]:
        """The rows of each query's `k` neighbours and their distances, nearest first."""
        n_points, n_lists = len(self.rows), len(self.starts) - 1
        scanned = min(max(lists * n_points // n_lists, 10 * k), n_points)
        # Queries of one list scan much the same points, which then stay in the cache.
        order = np.argsort(nearest_centres(queries[:, :6], self.centres[:6].T), kind="stable")
        found = np.zeros((len(queries), k), np.uint64)
        _search(_padded(queries.T).T.copy(), order, *self._coordinates, self.starts, scanned, found)
        squares = (found >> _HALF).astype(np.uint32).view(np.float32)
        return self.rows[found.astype(np.uint32)], np.sqrt(squares)

    @cached_property
    def _coordinates(self) -> tuple[Floats, Floats]:
        return _padded(self.centres), _padded(self.columns)


def _padded(columns: Floats) -> Floats:
    """With axes of zeros, up to a multiple of `_AXES_AT_ONCE`."""
    padded = np.pad(columns, [(0, -len(columns) % _AXES_AT_ONCE), (0, 0)])
    return np.ascontiguousarray(padded, np.float32)


@fast_kernel
def _search(
    queries: Floats,
    order: Ints,
    centres: Floats,
    columns: Floats,
    starts: Ints,
    scanned: int,
    found: Keys,
) -> None:
    lists, points = np.empty(centres.shape[1], np.uint64), np.empty(columns.shape[1], np.uint64)
    squares = np.empty(columns.shape[1], np.float32)
    for query in order:
        _measure(queries[query], centres, np.int64(0), squares, lists)
        seen, least = 0, np.uint64(0)
        while seen < scanned:
            key = _least_from(least, lists)
            start, end = starts[np.uint32(key)], starts[np.uint32(key) + 1]
            _measure(queries[query], columns, start, squares, points[seen : seen + end - start])
            seen, least = seen + end - start, key + np.uint64(1)
        least = np.uint64(0)
        for neighbour in range(found.shape[1]):
            found[query, neighbour] = _least_from(least, points[:seen])
            least = found[query, neighbour] + np.uint64(1)


@fast_kernel
def _measure(point: Floats, columns: Floats, start: np.int64, squares: Floats, keys: Keys) -> None:
    """Fill the `keys` of as many of the `columns`, from `start` on. `squares` is scratch."""
    for column in range(len(keys)):
        squares[column] = 0
    for first in range(0, len(point), _AXES_AT_ONCE):
        own, others = point[first:], columns[first:]
        for column in range(len(keys)):
            square, at = squares[column], np.uint64(start + column)
            for axis in range(_AXES_AT_ONCE):
                square += (others[axis, at] - own[axis]) * (others[axis, at] - own[axis])
            squares[column] = square
    for column in range(len(keys)):
        bits = np.float32(squares[column]).view(np.uint32)
        keys[column] = np.uint64(bits) << _HALF | np.uint64(start + column)


@fast_kernel
def _least_from(least: np.uint64, keys: Keys) -> np.uint64:
    """Smaller keys wrap round to the top. Having no branch, this beats a heap for a few."""
    excess = ~np.uint64(0)
    for place in range(len(keys)):
        excess = min(excess, keys[place] - least)
    return least + excess
