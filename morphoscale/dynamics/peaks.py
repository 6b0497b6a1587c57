"""Peaks of the density on the map, and the ground that drains to each."""

import numpy as np
from scipy import ndimage
from skimage.morphology import h_maxima
from skimage.segmentation import watershed

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.density import Grid

DIP = 0.5
"""A peak counts if every way to a higher one falls below this share of its height."""


def find_basins(histogram: Ints, grid: Grid, points: Floats) -> tuple[Ints, Floats]:
    """For each of `points`, the peak that it lies under, numbered from 0, and the density there."""
    # Scott's rule: fewer snippets need more smoothing.
    sigma = grid.shape[0] / 8 * histogram.sum() ** (-1 / 6)
    density = ndimage.gaussian_filter(histogram.reshape(grid.shape).astype(float), sigma)
    height = np.log(density + 1e-4 * density.max())
    summits, _ = ndimage.label(h_maxima(height, -np.log(DIP)), np.ones((3, 3)))
    basins = watershed(-height, summits, connectivity=2)
    bins = grid.bins(points)
    return np.unique(basins.ravel()[bins], return_inverse=True)[1], density.ravel()[bins]


def split_peaks(
    basins: Ints, states: Ints, heights: Floats, populations: Floats
) -> tuple[Ints, Ints]:
    """Each microstate's peak, largest first, and each peak's highest microstate.

    A basin that states cut through gives one peak to each, so that every state has a place.
    """
    pieces = np.unique(np.column_stack([basins, states]), axis=0, return_inverse=True)[1]
    peaks = rank_by_size(pieces, populations)
    order = np.lexsort((-heights, peaks))
    return peaks, order[np.unique(peaks[order], return_index=True)[1]]


def rank_by_size(labels: Ints, populations: Floats) -> Ints:
    """The same groups, numbered from 0, most populous first."""
    groups = np.unique(labels, return_inverse=True)[1]
    ranks = np.argsort(np.argsort(-np.bincount(groups, populations), kind="stable"))
    return np.asarray(ranks[groups])
