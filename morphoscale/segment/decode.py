"""The network's coarse maps to a label image of the frame's own size."""

import numpy as np
from scipy import ndimage
from scipy.special import expit

from morphoscale.arrays import Bools, Floats, Ints, Labels, kernel
from morphoscale.segment.flows import basins

OUTLINE_LOGIT = -0.3
"""A little under even odds, because the network is least sure of thin processes."""

SMALLEST_CELL = 0.08
"""As a share of the median cell's area. Holes smaller than this are filled."""

SMALLEST_AT_EDGE = 0.3
"""Less than this, at the frame's edge, is the tip of a cell that lies outside."""

LEAST_CERTAINTY = 0.65
"""An object's mean probability of being a cell."""

LEAST_SUPPORT = 0.25
"""Of an object that touches another: its mean flow, times its relative diameter up to 1.

Slivers between cells and pieces of them are both small and unsure. A rounded cell is only small.
"""


def decode_cells(maps: Floats, diameter: float, least_support: float = LEAST_SUPPORT) -> Ints:
    """Label the cells in the maps (logit, flow y, flow x). `diameter` is in the maps' pixels."""
    inside = maps[0] > OUTLINE_LOGIT
    gaps, _ = ndimage.label(~inside)
    inside |= ~_large_enough(np.bincount(gaps.ravel()), diameter)[gaps]
    labels = basins(maps[1:], inside)
    members = labels[inside]
    area = np.bincount(members, minlength=1)
    certainty = np.bincount(members, expit(maps[0][inside]), minlength=1)
    kept = _large_enough(area, diameter) & (certainty >= LEAST_CERTAINTY * area)
    flow = np.bincount(members, np.hypot(maps[1][inside], maps[2][inside]), minlength=1)
    weak = flow * np.minimum(2 * np.sqrt(area / np.pi) / diameter, 1) < least_support * area
    kept &= ~(weak & _touch_others(labels))
    at_edge = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    kept[at_edge] &= _large_enough(area, diameter, SMALLEST_AT_EDGE)[at_edge]
    return _keep(labels, kept)


def drop_specks(labels: Ints, diameter: float) -> Ints:
    """Remove what is too small to be a cell, and renumber the rest from 1."""
    return _keep(labels, _large_enough(np.bincount(labels.ravel()), diameter))


def keep_touching(labels: Ints, evidence: Bools) -> Ints:
    """Keep the objects that hold a pixel of `evidence`, and renumber them from 1."""
    kept = np.bincount(labels[evidence], minlength=labels.max() + 1) > 0
    kept[0] = False
    return _keep(labels, kept)


def _touch_others(labels: Ints) -> Bools:
    touches = np.zeros(labels.max() + 1, bool)
    for first, second in ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])):
        seam = (first != second) & (first > 0) & (second > 0)
        touches[first[seam]] = touches[second[seam]] = True
    return touches


def _large_enough(area: Ints, diameter: float, share: float = SMALLEST_CELL) -> Bools:
    large: Bools = area >= share * np.pi / 4 * diameter**2
    large[0] = False
    return large


def _keep(labels: Ints, kept: Bools) -> Ints:
    renumbered: Ints = (np.cumsum(kept) * kept).astype(np.int32)[labels]
    return renumbered


@kernel
def enlarge(
    labels: Ints, margin: Floats, shape: tuple[int, int], zoom: tuple[float, float]
) -> Labels:
    """Redraw coarse labels at `shape`, with outlines where the interpolated `margin` is zero.

    `zoom` is the number of fine pixels to a coarse one. Where cells touch, neighbours vote.
    """
    height, width = shape
    enlarged = np.zeros((height, width), np.uint32)
    tops, bottoms, downs = _neighbours(labels.shape[0], height, zoom[0])
    lefts, rights, acrosses = _neighbours(labels.shape[1], width, zoom[1])
    for y in range(height):
        top, bottom, down = tops[y], bottoms[y], downs[y]
        for x in range(width):
            left, right, across = lefts[x], rights[x], acrosses[x]
            a, b = labels[top, left], labels[top, right]
            c, d = labels[bottom, left], labels[bottom, right]
            if a == b == c == d:
                enlarged[y, x] = a
                continue
            wa, wb = (1 - down) * (1 - across), (1 - down) * across
            wc, wd = down * (1 - across), down * across
            level = wa * margin[top, left] + wb * margin[top, right]
            level += wc * margin[bottom, left] + wd * margin[bottom, right]
            most_votes = 0.0
            for label in (a, b, c, d):
                votes = wa * (a == label) + wb * (b == label)
                votes += wc * (c == label) + wd * (d == label)
                if level > 0 and label > 0 and votes > most_votes:
                    enlarged[y, x], most_votes = label, votes
    return enlarged


@kernel
def _neighbours(coarse: int, fine: int, zoom: float) -> tuple[Ints, Ints, Floats]:
    """For each fine pixel on an axis: the coarse pixels either side, and the second's weight."""
    before, after, weight = np.empty(fine, np.int64), np.empty(fine, np.int64), np.empty(fine)
    for i in range(fine):
        position = max((i + 0.5) / zoom - 0.5, 0.0)
        before[i] = int(position)
        after[i] = min(before[i] + 1, coarse - 1)
        weight[i] = position - before[i]
    return before, after, weight
