"""A movie checks its own masks: cells do not flicker, split or merge from frame to frame."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.measure import regionprops_table
from skimage.registration import phase_cross_correlation
from skimage.segmentation import find_boundaries

from morphoscale.arrays import Bools, Ints, Labels
from morphoscale.segment.scores import MatchCounts

LARGEST_STEP = 0.75
"""In cell diameters."""

LARGEST_AREA_RATIO = 1.4
LEAST_OVERLAP = 0.6
"""The intersection over union at which a cell has stood still enough to lend its outline."""


def consistency(clip: Sequence[Labels], diameter_px: float) -> MatchCounts:
    """How many cells of each frame are found again in the next, nearby and at about their size."""
    counts = MatchCounts()
    for first, second in pairwise(clip):
        pairs = _same_cells(first, _aligned(second, first), diameter_px)
        counts += MatchCounts(len(pairs), *(len(np.unique(f[f > 0])) for f in (first, second)))
    return counts


def steady_cells(clip: Sequence[Labels], diameter_px: float) -> tuple[Labels, Bools]:
    """Of three frames, the middle one's cells that the others bear out, and what may be taught.

    A cell that both neighbours show alike is drawn in from them, if it was missed, split or merged.
    """
    now = clip[1]
    before, after = _aligned(clip[0], now), _aligned(clip[2], now)
    old, staying = (_same_cells(now, other, diameter_px)[:, 0] for other in (before, after))
    labels = now * np.isin(now, np.intersect1d(old, staying))
    free, boxes = labels == 0, ndimage.find_objects(before)
    later_area = np.bincount(after.ravel())
    for first, last in _same_cells(before, after, diameter_px):
        box = boxes[first - 1]
        cell = before[box] == first
        shared = np.sum(cell & (after[box] == last))
        still = shared > LEAST_OVERLAP * (cell.sum() + later_area[last] - shared)
        if still and free[box][cell].mean() > 0.8:
            labels[box][cell & free[box]] = now.max() + first
    # Without the ground just outside a cell, nothing would hold its outline in place.
    rim = ndimage.binary_dilation(labels > 0, iterations=max(1, round(diameter_px / 6)))
    return labels, (labels > 0) | ((now == 0) & (rim | ((before == 0) & (after == 0))))


def _aligned(labels: Labels, reference: Labels) -> Labels:
    """The labels with the stage's jitter taken out."""
    if not (labels.any() and reference.any()):
        return labels
    # Sheets fill the frame, and only their seams show how it has moved.
    interiors = (((f > 0) & ~find_boundaries(f)).astype(np.float32) for f in (reference, labels))
    shift = phase_cross_correlation(*interiors, normalization=None)[0]
    moved: Labels = ndimage.shift(labels, shift, order=0)
    return moved


def _same_cells(first: Labels, second: Labels, diameter_px: float) -> Ints:
    """Rows of a label in each frame: cells that are each other's nearest, and alike in size."""
    if not (first.any() and second.any()):
        return np.empty((0, 2), np.int64)
    ours, theirs = (
        regionprops_table(f, properties=("label", "area", "centroid")) for f in (first, second)
    )
    here, there = (np.column_stack([t["centroid-0"], t["centroid-1"]]) for t in (ours, theirs))
    distance, nearest = KDTree(there).query(here)
    mutual = KDTree(here).query(there)[1][nearest] == np.arange(len(here))
    alike = np.abs(np.log(ours["area"] / theirs["area"][nearest])) < np.log(LARGEST_AREA_RATIO)
    same = mutual & alike & (distance < LARGEST_STEP * diameter_px)
    return np.column_stack([ours["label"][same], theirs["label"][nearest[same]]])
