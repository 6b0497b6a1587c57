"""Do states help to foretell a cell's next frame, in cells that no fit has seen?

Three forecasts compete. Each is a regression on the cell's history, with heavy tails and a share of
wrong links. The first has memory and no states. The second adds several kinds of step, drawn afresh
in every frame, which absorb skew and lumps. In the third, the chain says which kind comes next.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints, fast_kernel
from morphoscale.dynamics.hmm.emissions import (
    log_densities,
    squared_distances,
    tail_weights,
    whitening,
)
from morphoscale.dynamics.hmm.fit import least_scatter
from morphoscale.dynamics.hmm.lineages import Lineages
from morphoscale.dynamics.hmm.model import HiddenMarkovModel

FADING = np.array([1, 1 / 2, 1 / 6, 0])
"""The weights of the newest frame in the averages that make a history. 0 is the plain mean."""
ITERATIONS = 4


class _Steps(NamedTuple):
    """Arrays are (anything, steps)."""

    looks: Floats
    history: Floats
    prior: Floats
    """The chance of each kind of step."""


@dataclass(frozen=True)
class _Regression:
    intercepts: Floats
    """(kinds, dimensions)."""
    slopes: Floats
    scatter: Floats
    wrong_links: float
    anyone: tuple[Floats, Floats]
    """The mean and the scatter of all cells: what follows a wrong link."""

    @classmethod
    def fit(cls, steps: _Steps, chances: Floats) -> Self:
        """From first (kinds, steps) `chances`."""
        looks, history, n_kinds = steps.looks, steps.history, len(chances)
        floor = least_scatter(looks)
        anyone = looks.mean(axis=1), np.cov(looks, bias=True) + floor
        weights = chances
        for _ in range(ITERATIONS):
            each = weights.sum(axis=0)
            cross = weights @ history.T
            gram = np.block(
                [[np.diag(weights.sum(axis=1)), cross], [cross.T, history * each @ history.T]]
            )
            pull = np.vstack([weights @ looks.T, history * each @ looks.T])
            solved = np.linalg.solve(gram + np.diag(1e-4 * np.diag(gram) + 1e-6), pull)
            scatter = (looks * each @ looks.T - pull.T @ solved) / (chances.sum() + 1e-9) + floor
            wrong = float(np.clip(1 - chances.sum() / len(each), 0.01, 0.5))
            fitted = cls(solved[:n_kinds], solved[n_kinds:], scatter, wrong, anyone)
            _, chances, weights = fitted.judge(steps)
        return fitted

    def judge(self, steps: _Steps) -> tuple[Floats, Floats, Floats]:
        """Each step's log-likelihood, the chances of its kinds, and their weights in a fit."""
        whitenings = np.tile(whitening(self.scatter), (len(self.intercepts), 1, 1))
        surprises = steps.looks - self.slopes.T @ steps.history
        squares = squared_distances(surprises, np.ascontiguousarray(self.intercepts), whitenings)
        joint = (1 - self.wrong_links) * steps.prior * np.exp(log_densities(squares, whitenings))
        broad = whitening(self.anyone[1])[None]
        anyone = log_densities(squared_distances(steps.looks, self.anyone[0][None], broad), broad)
        total = joint.sum(axis=0) + self.wrong_links * np.exp(anyone[0])
        chances = joint / total
        return np.log(total), chances, chances * tail_weights(squares, len(surprises))


class Forecasts:
    """Fitted on `training`. Log-likelihoods are of each of the cells `followed` in `held_out`."""

    def __init__(self, training: Lineages, held_out: Lineages) -> None:
        self._cells = training, held_out
        self._steps = [
            _Steps(c.looks.take(c.followed, axis=1), _history(c.looks, c), np.ones((1, 1)))
            for c in self._cells
        ]
        self._memory_alone = _score(self._steps, np.ones((1, len(training.followed))))

    def gains(self, model: HiddenMarkovModel) -> Floats:
        """The log-likelihood with the model's states, less that of the better null."""
        training = self._cells[0]
        chances = model.decode(training).posterior.probabilities[:, training.followed]
        drawn = (steps._replace(prior=model.chain.start[:, None]) for steps in self._steps)
        chained = map(_with_states, self._steps, self._cells, (model, model))
        null = max(self._memory_alone, _score(drawn, chances), key=np.sum)
        return _score(chained, chances) - null


def _score(steps: Iterable[_Steps], chances: Floats) -> Floats:
    training, held_out = steps
    return _Regression.fit(training, chances).judge(held_out)[0]


def _with_states(steps: _Steps, cells: Lineages, model: HiddenMarkovModel) -> _Steps:
    # Filtered, and with no offsets: a forecast may not read the frames that are still to come.
    chances = model.chain.filter(model.emissions(cells)[0], cells.parent, cells.gap)
    prior = model.chain.transitions.T @ chances[:, cells.parent[cells.followed]]
    return _Steps(steps.looks, np.vstack([steps.history, _history(chances, cells)]), prior)


def _history(values: Floats, cells: Lineages) -> Floats:
    averages = np.vstack([_average(values, cells.parent, cells.seen, rate) for rate in FADING])
    return averages.take(cells.parent[cells.followed], axis=1)


@fast_kernel
def _average(values: Floats, parent: Ints, seen: Bools, fading: float) -> Floats:
    """Over each cell and those of its ancestors that were seen."""
    averages, counts = np.zeros(values.shape), np.zeros(len(parent))
    for row in range(len(parent)):
        before = row if parent[row] < 0 else parent[row]
        counts[row] = counts[before] + seen[row]
        weight = max(fading, 1 / counts[row]) if seen[row] else 0.0
        for axis in range(len(values)):
            averages[axis, row] = (1 - weight) * averages[axis, before] + weight * values[axis, row]
    return averages
