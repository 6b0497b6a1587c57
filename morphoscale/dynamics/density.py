"""Where snippets lie on the map, and how much two populations overlap there."""

from dataclasses import dataclass

import numpy as np

from morphoscale.arrays import Floats, Ints

OVERLAP_BINS = 225
"""The paper's number of bins for an overlap, whatever the dimension: 15 x 15 on a 2-D map."""


@dataclass(frozen=True)
class Grid:
    """Equal bins over a box. Points outside it count in the nearest bin."""

    low: Floats
    width: Floats
    """Of one bin, along each axis."""
    shape: tuple[int, ...]

    @classmethod
    def around(cls, positions: Floats, bins: int = OVERLAP_BINS) -> "Grid":
        """At least `bins` bins in all, spanning `positions` (n, dimensions)."""
        dimensions = positions.shape[1]
        side = int(np.ceil(bins ** (1 / dimensions) - 1e-9))
        span = np.ptp(positions, axis=0).astype(np.float64)
        return cls(positions.min(axis=0), np.where(span > 0, span, 1) / side, (side,) * dimensions)

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    @property
    def centres(self) -> Floats:
        """(size, dimensions), in the order of the bins' numbers."""
        indices = np.indices(self.shape).reshape(len(self.shape), -1).T
        return np.asarray(self.low + (indices + 0.5) * self.width)

    def bins(self, positions: Floats) -> Ints:
        """The number of each position's bin."""
        indices = np.floor((positions - self.low) / self.width).astype(np.int64)
        return np.asarray(np.ravel_multi_index(tuple(indices.T), self.shape, mode="clip"))

    def histogram(self, positions: Floats) -> Ints:
        """Counts per bin, flat. Histograms on one grid can be added."""
        return np.bincount(self.bins(positions), minlength=self.size)


def ratio(totals: Floats | Ints, counts: Floats | Ints) -> Floats:
    """NaN where there is nothing to divide by."""
    return np.asarray(totals / np.where(counts > 0, counts, np.nan))


def shares(counts: Floats | Ints) -> Floats:
    """Counts scaled to sum to 1 along the last axis; NaN where there are none."""
    return ratio(counts, counts.sum(axis=-1, keepdims=True))


def overlap(first: Floats | Ints, second: Floats | Ints) -> Floats:
    """The area that two histograms share, from 0 to 1; NaN if one is empty. Stacks broadcast.

    Finite samples of one population fall short of 1, and smaller ones further: compare only
    overlaps of similar counts.
    """
    return np.asarray(np.minimum(shares(first), shares(second)).sum(axis=-1))


def pairwise_overlaps(histograms: Floats | Ints) -> Floats:
    """The (n, n) overlaps of n histograms."""
    return np.stack([overlap(histogram, histograms) for histogram in histograms])
