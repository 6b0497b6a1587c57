"""Markov models of sequences of states, with no assumption of reversibility."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.steps import Steps

PRIOR_WEIGHTS = np.geomspace(0.25, 16384, 17)
"""The numbers of pseudo-steps per row among which the training counts choose."""


def count_transitions(states: Ints, steps: Steps, n_states: int) -> Floats:
    """(from, to) counts of `steps` between the rows' `states`. Counts can be added."""
    pairs = states[steps.start].astype(np.int64) * n_states + states[steps.end]
    counts = np.bincount(pairs, steps.weight, minlength=n_states**2)
    return counts.reshape(n_states, n_states).astype(np.float64)


def transition_matrix(counts: Floats) -> Floats:
    """The likeliest matrix for `counts`, or for a stack. A state never seen to leave stays."""
    filled = counts + np.eye(counts.shape[-1]) * (counts.sum(axis=-1, keepdims=True) == 0)
    return np.asarray(filled / filled.sum(axis=-1, keepdims=True))


class Likelihood(NamedTuple):
    """Means over held-out steps, in nats; NaN with no step."""

    log_likelihood: float
    memoryless: float
    """The same for a model that knows only how common each state is."""
    unseen: float
    """The share of steps that the training counts never made. The paper leaves these out."""
    n_steps: float


def held_out_likelihood(training: Floats, held_out: Floats) -> Likelihood:
    """Score the `held_out` counts under the model of the `training` counts.

    Every step is scored. Each row has a Dirichlet prior centred on how common the states are,
    with the weight that best predicts each training step from the others.
    """
    total = float(held_out.sum())
    if total == 0:
        return Likelihood(np.nan, np.nan, np.nan, 0.0)
    common = (training.sum(axis=0) + 1) / (training.sum() + len(training))

    def mean_log(counts: Floats, rows: Floats, weight: float, scored: Floats) -> float:
        return float(np.sum(scored * np.log((counts + weight * common) / (rows + weight))))

    rows = training.sum(axis=1, keepdims=True)
    own = np.minimum(training, 1)
    best = max(PRIOR_WEIGHTS, key=lambda w: mean_log(training - own, rows - own, w, training))
    return Likelihood(
        log_likelihood=mean_log(training, rows, best, held_out / total),
        memoryless=float(held_out.sum(axis=0) @ np.log(common)) / total,
        unseen=float(held_out[training == 0].sum()) / total,
        n_steps=total,
    )


def eigenvalues(transitions: Floats) -> Floats:
    """The moduli of the eigenvalues of a matrix or a stack, largest first: 1, then the rest."""
    return np.asarray(np.sort(np.abs(np.linalg.eigvals(transitions)))[..., ::-1])


def implied_timescales(transitions: Floats, lag: int) -> Floats:
    """How many frames each process takes to fade by 1/e, slowest first; infinite if it never does.

    In a Markov chain they do not depend on the lag.
    """
    moduli = eigenvalues(transitions)[..., 1:]
    with np.errstate(divide="ignore"):
        return np.where(moduli < 1 - 1e-12, -lag / np.log(moduli), np.inf)


def chapman_kolmogorov(counts: Floats, multiples: Sequence[int]) -> tuple[Floats, Floats]:
    """The predicted and the observed chances of being in the same state after `multiples` of a lag.

    `counts` is (..., multiples, from, to), the first being 1. Results are (..., multiples, state).
    """
    observed = transition_matrix(counts)
    powers = [np.linalg.matrix_power(observed[..., 0, :, :], multiple) for multiple in multiples]
    return np.einsum("...ii->...i", np.stack(powers, axis=-3)), np.einsum("...ii->...i", observed)
