"""The movement that a cell shares with its neighbours, as in a sliding sheet or a colony."""

import numpy as np

from morphoscale.arrays import Floats, Ints, fast_kernel, kernel

NEIGHBOURS = 14
"""About two rings of a packed sheet."""
OVERRULE = 1000.0
"""The odds by which neighbours must prefer a flow to standing still, before anything is linked."""
MEDIAN_SQUARED = 1.657
"""The median squared length of Student's t in the plane, with four degrees of freedom."""


def guess_flow(steps: Floats, odds: Floats, neighbours: Ints, variance: float) -> Floats:
    """Each cell's flow before there are links, even where it exceeds the cells' spacing.

    `steps` (n, k, 2) lead to each cell's candidates, and `odds` (n, k) say how well each would
    fit if it were exactly where expected. Each cell proposes the step that most neighbours could
    take too, and then follows the median of its neighbourhood's proposals.
    """
    flow: Floats = np.median(_propose(steps, odds, neighbours, variance)[neighbours], axis=1)
    return flow


@fast_kernel
def _propose(steps: Floats, odds: Floats, neighbours: Ints, variance: float) -> Floats:
    """A step's support is the odds that all of a cell's neighbours stepped by about as much."""
    proposals, k = np.zeros((len(steps), 2)), steps.shape[1]
    # The neighbours' candidates are put in a row, so that the costly loop is vectorised.
    n = (neighbours.shape[1] - 1) * k
    their_y, their_x, their_odds, fits = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    for i in range(len(steps)):
        for place in range(neighbours.shape[1] - 1):
            other = neighbours[i, place + 1]
            for p in range(k):
                their_y[place * k + p] = steps[other, p, 0]
                their_x[place * k + p] = steps[other, p, 1]
                their_odds[place * k + p] = odds[other, p]
        best = 0.0
        for p in range(-1, k):
            dy, dx = (steps[i, p, 0], steps[i, p, 1]) if p >= 0 else (0.0, 0.0)
            for q in range(n):
                base = 1 + ((their_y[q] - dy) ** 2 + (their_x[q] - dx) ** 2) / variance / 4
                fits[q] = their_odds[q] / (base * base * base)
            support = 1.0 if p >= 0 else OVERRULE
            for place in range(neighbours.shape[1] - 1):
                found = 0.1
                for q in range(np.uint64(place * k), np.uint64(place * k + k)):
                    found += fits[q]
                support *= found
            if support > best:
                best, proposals[i, 0], proposals[i, 1] = support, dy, dx
    return proposals


@kernel
def fit_flow(steps: Floats, neighbours: Ints, variance: float) -> tuple[Floats, Floats]:
    """Each cell's flow from its neighbours' steps (n, 2; NaN if unlinked), and their variance.

    The flow is a robust mean in which near neighbours count more, shrunk to zero where they
    disagree. A cell's own step is left out, so that a wrong link cannot support itself.
    """
    flow, scatter = np.zeros((len(steps), 2)), np.full(len(steps), variance)
    dy, dx, miss = np.empty(NEIGHBOURS), np.empty(NEIGHBOURS), np.empty(NEIGHBOURS)
    for i in range(len(steps)):
        n = 0
        for other in neighbours[i, 1:]:
            if not np.isnan(steps[other, 0]):
                dy[n], dx[n] = steps[other, 0], steps[other, 1]
                n += 1
        if n < 3:
            continue
        y, x = _median(dy, n), _median(dx, n)
        for _ in range(2):
            for p in range(n):
                miss[p] = (dy[p] - y) ** 2 + (dx[p] - x) ** 2
            scatter[i] = _median(miss, n) / MEDIAN_SQUARED + 0.01
            y = x = total = 0.0
            for p in range(n):
                weight = 1 / (4 * scatter[i] + miss[p]) / (p + 3)
                y, x, total = y + weight * dy[p], x + weight * dx[p], total + weight
            y, x = y / total, x / total
        trust = (y * y + x * x) / (y * y + x * x + 3 * scatter[i] / n)
        flow[i, 0], flow[i, 1] = trust * y, trust * x
    return flow, scatter


@kernel
def _median(values: Floats, n: int) -> float:
    """Of the first n, by counting: for so few, quicker to compile and to run than np.median."""
    low, high = -np.inf, np.inf
    for p in range(n):
        below = above = 0
        for q in range(n):
            below += values[q] < values[p]
            above += values[q] > values[p]
        if 2 * below < n:
            low = max(low, values[p])
        if 2 * above < n:
            high = min(high, values[p])
    return (low + high) / 2
