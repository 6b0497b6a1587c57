"""The forward-backward algorithm on a forest of lineages (Durand et al. 2004).

`parent[i]` is the row of cell i's parent, which comes before it, or -1. `gap[i]` is the number of
frames between the two. Each daughter takes her own step from her mother's state.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from morphoscale.arrays import Floats, Ints, fast_kernel

LONGEST_GAP = 16
"""Frames. A longer gap counts as this long."""


class Posterior(NamedTuple):
    probabilities: Floats
    """(states, cells), given the whole lineage."""
    steps: Floats
    """(from, to): the expected numbers of steps of one frame."""
    log_likelihood: float


@dataclass(frozen=True)
class Chain:
    start: Floats
    """The chance of each state for a cell with no parent."""
    transitions: Floats
    """(from, to), for one frame."""

    def smooth(self, emissions: Floats, parent: Ints, gap: Ints) -> Posterior:
        """`emissions` is (states, cells): the density of each cell's looks in each state."""
        below, (powers, gap) = np.array(emissions, np.float64, order="C"), self._over(gap)
        messages, probabilities = np.zeros((2, *below.shape))
        total = _collect(self.start, powers, parent, gap, below, messages)
        _distribute(self.start, powers, parent, gap, below, messages, probabilities)
        return Posterior(probabilities, self.transitions * (messages * (gap == 1) @ below.T), total)

    def log_likelihood(self, emissions: Floats, parent: Ints, gap: Ints) -> float:
        powers, gap = self._over(gap)
        below = np.array(emissions, np.float64, order="C")
        return _collect(self.start, powers, parent, gap, below, np.empty(emissions.shape))

    def filter(self, emissions: Floats, parent: Ints, gap: Ints) -> Floats:
        """(states, cells): the chance of each state, given the cell and its ancestors alone."""
        probabilities, (powers, gap) = np.array(emissions, np.float64, order="C"), self._over(gap)
        _filter(self.start, powers, parent, gap, probabilities)
        return probabilities

    def _over(self, gap: Ints) -> tuple[Floats, Ints]:
        gap = np.minimum(gap, LONGEST_GAP)
        powers = [np.eye(len(self.start))]
        for _ in range(gap.max(initial=1)):
            powers.append(powers[-1] @ self.transitions)
        return np.array(powers), gap


@fast_kernel
def _collect(
    start: Floats, powers: Floats, parent: Ints, gap: Ints, below: Floats, messages: Floats
) -> float:
    """From the leaves up: `below` becomes the likelihood of each cell's subtree, scaled."""
    total, product, n = 0.0, 1.0, len(start)
    for done in range(len(parent)):
        # Unsigned rows spare every access the check for a negative index.
        row = np.uint64(len(parent) - 1 - done)
        scale = 0.0
        for state in range(n):
            scale += below[state, row] * (start[state] if parent[row] < 0 else 1.0)
        for state in range(n):
            below[state, row] /= scale
        # Logarithms are slow, so one is taken for as many cells as a float has room for.
        product *= scale
        if not 1e-100 < product < 1e100:
            total, product = total + np.log(product), 1.0
        if parent[row] >= 0:
            mother, step = np.uint64(parent[row]), powers[gap[row]]
            for before in range(n):
                message = 0.0
                for state in range(n):
                    message += step[before, state] * below[state, row]
                messages[before, row] = message
                below[before, mother] *= message
    return float(total + np.log(product))


@fast_kernel
def _distribute(
    start: Floats,
    powers: Floats,
    parent: Ints,
    gap: Ints,
    below: Floats,
    messages: Floats,
    posterior: Floats,
) -> None:
    """From the roots down. Each of the `messages` becomes the parent's posterior without it."""
    n = len(start)
    for row in range(len(parent)):
        if parent[row] < 0:
            for state in range(n):
                posterior[state, row] = start[state] * below[state, row]
            continue
        mother, step = np.uint64(parent[row]), powers[gap[row]]
        for before in range(n):
            messages[before, row] = posterior[before, mother] / messages[before, row]
        for state in range(n):
            prior = 0.0
            for before in range(n):
                prior += messages[before, row] * step[before, state]
            posterior[state, row] = prior * below[state, row]


@fast_kernel
def _filter(start: Floats, powers: Floats, parent: Ints, gap: Ints, chances: Floats) -> None:
    n = len(start)
    for row in range(len(parent)):
        total = 0.0
        for state in range(n):
            prior = start[state]
            if parent[row] >= 0:
                prior = 0.0
                for before in range(n):
                    prior += chances[before, parent[row]] * powers[gap[row], before, state]
            chances[state, row] *= prior
            total += chances[state, row]
        for state in range(n):
            chances[state, row] /= total
