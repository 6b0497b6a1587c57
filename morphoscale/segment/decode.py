"""The network's coarse maps to a label image of the frame's own size."""

import math

import numpy as np
from scipy import ndimage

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
    inside |= _pinholes(~inside, diameter)
    labels = basins(maps[1:], inside)
    area, certainty, flow, seams = _sums(labels, maps, int(labels.max()) + 1)
    kept = _large_enough(area, diameter) & (certainty >= LEAST_CERTAINTY * area)
    weak = flow * np.minimum(2 * np.sqrt(area / np.pi) / diameter, 1) < least_support * area
    kept &= ~(weak & (seams > 0))
    at_edge = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    kept[at_edge] &= _large_enough(area, diameter, SMALLEST_AT_EDGE)[at_edge]
    return _keep(labels, kept)


def drop_specks(labels: Ints, diameter: float) -> Ints:
    """Remove what is too small to be a cell, and renumber the rest from 1."""
    return _keep(labels, _large_enough(np.bincount(labels.ravel()), diameter))


def keep_touching(labels: Ints, evidence: Bools) -> Ints:
    """Keep the objects that reach `evidence`, a map at any resolution, and renumber them from 1."""
    places = zip(
        np.divmod(np.flatnonzero(evidence), evidence.shape[1]),
        labels.shape,
        evidence.shape,
        strict=True,
    )
    y, x = ((2 * place + 1) * ours // (2 * theirs) for place, ours, theirs in places)
    kept = np.bincount(labels[y, x], minlength=labels.max() + 1) > 0
    kept[0] = False
    return labels if kept[1:].all() else _keep(labels, kept)


def _pinholes(ground: Bools, diameter: float) -> Bools:
    gaps, count = ndimage.label(ground)
    # The ground is mostly one piece, and counting a single number over and over is slow.
    others = np.flatnonzero(gaps > 1)
    area = np.bincount(gaps.flat[others], minlength=max(count + 1, 2))
    area[1] = np.count_nonzero(ground) - len(others)
    small = ~_large_enough(area, diameter)
    pinholes: Bools = (gaps == 1) & small[1]
    pinholes.flat[others] = small[gaps.flat[others]]
    return pinholes


@kernel
def _sums(labels: Ints, maps: Floats, count: int) -> Floats:
    """Over each object's pixels: 1, the probability, the flow's length, contacts with others."""
    height, width = labels.shape
    sums = np.zeros((4, count))
    for y in range(height):
        for x in range(width):
            label = labels[y, x]
            if label == 0:
                continue
            sums[0, label] += 1
            sums[1, label] += 1 / (1 + math.exp(-maps[0, y, x]))
            sums[2, label] += math.sqrt(maps[1, y, x] ** 2 + maps[2, y, x] ** 2)
            below, beside = min(y + 1, height - 1), min(x + 1, width - 1)
            for other in (labels[below, x], labels[y, beside]):
                if other != 0 and other != label:
                    sums[3, label] += 1
                    sums[3, other] += 1
    return sums


def _large_enough(area: Ints | Floats, diameter: float, share: float = SMALLEST_CELL) -> Bools:
    large: Bools = area >= share * np.pi / 4 * diameter**2
    large[0] = False
    return large


def _keep(labels: Ints, kept: Bools) -> Ints:
    renumbered: Ints = (np.cumsum(kept) * kept).astype(np.int32).take(labels)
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
    before, after, weight = np.empty(fine, np.uint32), np.empty(fine, np.uint32), np.empty(fine)
    for i in range(fine):
        position = max((i + 0.5) / zoom - 0.5, 0.0)
        before[i] = int(position)
        after[i] = min(before[i] + 1, coarse - 1)
        weight[i] = position - before[i]
    return before, after, weight
