"""Haralick's texture features, from pairs of neighbouring pixels that both lie in the cell."""

import math

import numpy as np
from numpy.typing import NDArray

from morphoscale.arrays import Floats, Ints, fast_kernel, kernel
from morphoscale.features.runs import PixelRuns

GREY_LEVELS = 32
"""The calibrated range is cut into this many levels, from 1. Level 0 is outside the cell."""

TIE_BREAK = 0.001
"""Whole-number pixels often fall exactly between two levels. This settles such ties, which
rounding would settle differently at each bit depth."""

FLAT_TEXTURE = (1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
"""The features of one even grey, given also to a cell with no two adjacent pixels."""

_SIDE = GREY_LEVELS + 1
_N_LOG_N = np.arange(4096) * np.log2(np.arange(4096).clip(1))
_CLOSENESS = 1 / (1 + np.arange(_SIDE) ** 2)


@kernel
def grey_levels(contrast: Floats, darkest: float) -> NDArray[np.uint8]:
    """Cut contrasts from `darkest` to `darkest + 1` into levels; the end levels take the rest."""
    first = 1 + TIE_BREAK - darkest * GREY_LEVELS
    levels = np.empty(len(contrast), np.uint8)
    for j in range(len(contrast)):
        levels[j] = np.int32(min(max(contrast[j] * GREY_LEVELS + first, 1.0), GREY_LEVELS))
    return levels


@kernel
def haralick(cells: PixelRuns, levels: NDArray[np.uint8]) -> Floats:
    """(cells, 12): mahotas' features without the sum average, averaged over four directions.

    A direction in which the cell has no pair of pixels is left out.
    """
    out = np.zeros((len(cells.label), len(FLAT_TEXTURE)))
    pairs = np.zeros((4, _SIDE, _SIDE), np.int32)
    histograms = np.empty((3, 2 * _SIDE), np.int64)
    for i in range(len(out)):
        runs = cells.runs[cells.first_run[i] : cells.first_run[i + 1]]
        own = levels[cells.first_pixel[i] : cells.first_pixel[i + 1]]
        _count_pairs(runs, own, pairs)
        low, high = _extremes(own)
        directions = 0
        for direction in range(4):
            directions += _add_features(pairs[direction], low, high, histograms, out[i])
        for k in range(len(FLAT_TEXTURE)):
            out[i, k] = out[i, k] / directions if directions else FLAT_TEXTURE[k]
    return out


@kernel
def _extremes(levels: NDArray[np.uint8]) -> tuple[int, int]:
    low = high = levels[0]
    for j in range(len(levels)):
        low, high = min(low, levels[j]), max(high, levels[j])
    return low, high


@kernel
def _count_pairs(runs: Ints, levels: NDArray[np.uint8], pairs: Ints) -> None:
    """Count each pixel with the one to its left, and with the three above it."""
    pixel = 0
    above = above_pixel = 0
    for run in range(len(runs)):
        row, start, stop = runs[run, 0], runs[run, 1], runs[run, 2]
        for j in range(np.uint64(pixel), np.uint64(pixel + stop - start - 1)):
            pairs[0, levels[j], levels[j + np.uint64(1)]] += 1
        while runs[above, 0] < row - 1 or (runs[above, 0] < row and runs[above, 2] < start):
            above_pixel += runs[above, 2] - runs[above, 1]
            above += 1
        other, other_pixel = above, above_pixel
        while runs[other, 0] < row and runs[other, 1] <= stop:
            for shift in range(-1, 2):
                first = max(start, runs[other, 1] - shift)
                count = min(stop, runs[other, 2] - shift) - first
                here = np.uint64(pixel + first - start)
                there = np.uint64(other_pixel + first + shift - runs[other, 1])
                for j in range(np.uint64(max(count, 0))):
                    pairs[2 + shift, levels[here + j], levels[there + j]] += 1
            other_pixel += runs[other, 2] - runs[other, 1]
            other += 1
        pixel += stop - start


@kernel
def _n_log_n(count: int) -> float:
    return _N_LOG_N[np.uint64(count)] if count < len(_N_LOG_N) else count * math.log2(count)


@fast_kernel
def _add_features(pairs: Ints, low: int, high: int, histograms: Ints, out: Floats) -> int:
    """Add one direction's features to `out` and clear its counts. Returns 0 if it had no pairs."""
    size = high - low + 1
    histograms[:] = 0
    marginal, sums, differences = histograms[0], histograms[1], histograms[2]
    squares, joint = 0, 0.0
    for a in range(np.uint64(low), np.uint64(high + 1)):
        count = 2 * pairs[a, a]
        pairs[a, a] = 0
        sums[a + a] += count
        differences[0] += count
        squares += count * count
        joint += _n_log_n(count)
        in_row = count
        for b in range(np.uint64(low), a):
            count = pairs[a, b] + pairs[b, a]
            pairs[a, b] = pairs[b, a] = 0
            in_row += count
            marginal[b] += count
            sums[a + b] += 2 * count
            differences[a - b] += 2 * count
            squares += 2 * count * count
            joint += 2 * _n_log_n(count)
        marginal[a] += in_row
    total = 0
    closeness = 0.0
    for k in range(size):
        total += differences[k]
        closeness += differences[k] * _CLOSENESS[k]
    if total == 0:
        return 0

    _, variance, marginal_entropy = _summary(marginal[low : high + 1], total)
    _, sum_variance, sum_entropy = _summary(sums[2 * low : 2 * high + 1], total)
    step, step_variance, step_entropy = _summary(differences[:size], total)
    contrast = step_variance + step * step
    entropy = (_n_log_n(total) - joint) / total
    information = max(2 * marginal_entropy - entropy, 0.0)
    out[0] += squares / total / total
    out[1] += contrast
    out[2] += 1 - contrast / (2 * variance) if variance else 1.0
    out[3] += variance
    out[4] += closeness / total
    out[5] += sum_variance
    out[6] += sum_entropy
    out[7] += entropy
    out[8] += step_variance
    out[9] += step_entropy
    out[10] -= information / marginal_entropy if variance else 0.0
    out[11] += math.sqrt(1 - math.exp(-2 * information))
    return 1


@kernel
def _summary(counts: Ints, total: int) -> tuple[float, float, float]:
    """The mean, variance and entropy (bits) of a histogram over 0, 1, 2 and so on."""
    first = second = 0
    logs = 0.0
    for k in range(len(counts)):
        first += k * counts[k]
        second += k * k * counts[k]
        logs += _n_log_n(counts[k])
    mean = first / total
    return mean, second / total - mean * mean, (_n_log_n(total) - logs) / total
