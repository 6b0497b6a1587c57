"""The fitted model, and the states that it gives to cells.

A cell's looks are its state's mean, plus an offset that its lineage keeps, plus a residual with
heavy tails. The residual drifts, so neighbouring frames repeat each other's evidence, and several
count as one unless the looks jump.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from morphoscale.arrays import Floats
from morphoscale.dynamics.hmm.chain import Chain, Posterior
from morphoscale.dynamics.hmm.emissions import (
    log_densities,
    squared_distances,
    tail_weights,
    whitening,
)
from morphoscale.dynamics.hmm.lineages import Lineages

ROUNDS = 3
"""Of estimating the offsets and the rates from the states, and the states from them."""
PRIOR_STEPS = 20.0
"""From each state: what the model's own rates count for, against a field's."""
STRAY = 0.01
"""The chance that a frame shows something else than a state, such as a mitosis or a bad mask."""


class Decoded(NamedTuple):
    posterior: Posterior
    weights: Floats
    """(states, cells): the probabilities, less for cells in the tails and 0 for those not seen."""
    offsets: Floats
    """(lineages, dimensions)."""
    precisions: Floats
    """Of each lineage's offset."""


@dataclass(frozen=True)
class HiddenMarkovModel:
    chain: Chain
    means: Floats
    """(states, dimensions)."""
    scatters: Floats
    """(states, dimensions, dimensions): the scale of the residual."""
    between: Floats
    """The covariance of the lineages' offsets."""
    drift_frames: float
    """How many frames hold the evidence of one independent frame."""

    def probabilities(self, cells: Lineages) -> Floats:
        """(states, cells). The rates are these cells' own, so other wells have no say."""
        decoded = self.decode(cells)
        for _ in range(ROUNDS):
            steps = decoded.posterior.steps + PRIOR_STEPS * self.chain.transitions
            chain = Chain(self.chain.start, steps / steps.sum(axis=1, keepdims=True))
            decoded = replace(self, chain=chain).decode(cells, decoded.offsets)
        return decoded.posterior.probabilities

    def decode(self, cells: Lineages, offsets: Floats | None = None) -> Decoded:
        """The states given the lineages' `offsets`, and then the offsets given the states."""
        emissions, weights = self.emissions(cells, offsets)
        posterior = self.chain.smooth(emissions, cells.parent, cells.gap)
        weights *= posterior.probabilities
        own = np.linalg.inv(self.scatters)
        counts, sums = cells.sum_by_lineage(weights * self.novelty(cells))
        pulls = np.tensordot(sums - counts[..., None] * self.means, own, ([1, 2], [0, 2]))
        precisions = np.tensordot(counts, own, 1) + np.linalg.inv(self.between)
        offsets = np.linalg.solve(precisions, pulls[..., None])[..., 0]
        return Decoded(posterior, weights, offsets, precisions)

    def emissions(self, cells: Lineages, offsets: Floats | None = None) -> tuple[Floats, Floats]:
        """(states, cells): the densities, and the weights that heavy tails give to cells."""
        if offsets is None:
            looks, whitenings = cells.looks, whitening(self.scatters + self.between)
        else:
            looks, whitenings = cells.less(offsets), whitening(self.scatters)
        squares = squared_distances(looks, self.means, whitenings)
        densities = np.exp(log_densities(squares, whitenings)) + self._stray(looks)
        weights = tail_weights(squares, len(looks)) * cells.seen
        return np.exp(np.log(densities) * self.novelty(cells)), weights

    def novelty(self, cells: Lineages) -> Floats:
        """What each frame's evidence counts for: 1 after a jump, and less if it only drifted."""
        jumps = cells.changes / np.trace(self._whole)
        return np.asarray(jumps.clip(1 / self.drift_frames, 1) * cells.seen)

    def distances(self, looks: Floats) -> Floats:
        """(states, cells), squared, for cells of which nothing else is known."""
        return squared_distances(looks, self.means, whitening(self.scatters + self.between))

    def separation(self) -> float:
        """How far apart the means of the two closest states are, in units of their spread."""
        whitenings = whitening((self.scatters + self.scatters[:, None]) / 2 + self.between)
        apart = (self.means - self.means[:, None])[..., None]
        pairs = np.linalg.norm((whitenings @ apart)[..., 0], axis=-1)[
            np.triu_indices(len(apart), 1)
        ]
        return float(pairs.min()) if len(pairs) else 0.0

    def commonest_first(self) -> "HiddenMarkovModel":
        order = np.argsort(-self.chain.start, kind="stable")
        chain = Chain(self.chain.start[order], self.chain.transitions[np.ix_(order, order)])
        return replace(self, chain=chain, means=self.means[order], scatters=self.scatters[order])

    @cached_property
    def _whole(self) -> Floats:
        """The scatter of all cells, whatever their state."""
        shares = self.chain.start
        apart = self.means - shares @ self.means
        within = np.tensordot(shares, self.scatters, 1) + self.between
        return np.asarray(within + apart.T * shares @ apart)

    def _stray(self, looks: Floats) -> Floats:
        """The density under one distribution, twice as wide as all states together."""
        broad = whitening(4 * self._whole)[None]
        squares = squared_distances(looks, (self.chain.start @ self.means)[None], broad)
        return np.asarray(STRAY * np.exp(log_densities(squares, broad)))
