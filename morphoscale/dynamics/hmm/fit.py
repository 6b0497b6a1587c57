"""Fitting the model by variational expectation-maximisation."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product

import numpy as np

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.hmm.chain import Chain
from morphoscale.dynamics.hmm.lineages import Lineages
from morphoscale.dynamics.hmm.model import HiddenMarkovModel
from morphoscale.dynamics.hmm.starts import changing_looks, joinings, k_means
from morphoscale.dynamics.hmm.threads import fit_each

ITERATIONS, FIRST_ITERATIONS = 20, 3
SETTLED = 1e-3
"""The share of cells that may still change state when the fit stops."""
LONGEST_DRIFT = 3.0
"""The most frames that count as one. Beyond it, short stays would be smoothed away."""
FLOOR = 1e-4
"""Of the looks' variance: the least that a residual or an offset has along any axis."""
POOLING = 0.1
"""How far each state's scatter is drawn to that of all, so that none is just the quiet cells."""


def fit_model(cells: Lineages, count: int, rng: np.random.Generator) -> HiddenMarkovModel:
    """With `count` states, or as many as the cells can be told into."""
    starts = first_guesses(cells, (count + 1, count + 3, 2 * count + 4), rng)
    model = best_fit(cells, starts, count, 2 * FIRST_ITERATIONS)
    labels = np.unique(model.probabilities(cells).argmax(axis=0), return_inverse=True)[1]
    return _refine(cells, labels, ITERATIONS).commonest_first()


def first_guesses(
    cells: Lineages, counts: Iterable[int], rng: np.random.Generator
) -> list[dict[int, Ints]]:
    """The `joinings` from each of these counts, found in all looks and in those that change."""
    views = product(counts, (changing_looks(cells), cells.looks))
    guesses = (k_means(looks, cells, count, rng) for count, looks in views)
    return fit_each(
        cells, lambda labels: joinings(_refine(cells, labels, FIRST_ITERATIONS), cells), guesses
    )


def best_fit(
    cells: Lineages, starts: list[dict[int, Ints]], count: int, iterations: int = FIRST_ITERATIONS
) -> HiddenMarkovModel:
    count = min(count, max(map(max, starts)))
    guesses = (start[count] for start in starts if count in start)
    models = fit_each(cells, lambda labels: _refine(cells, labels, iterations), guesses)
    drift_frames = min(model.drift_frames for model in models)
    scores = fit_each(
        cells, lambda each: _classification_likelihood(each, cells, drift_frames), models
    )
    return models[scores.index(max(scores))]


def _refine(cells: Lineages, labels: Ints, iterations: int) -> HiddenMarkovModel:
    """From first `labels`, which count from 0 and leave none out."""
    chances: Floats = np.eye(labels.max() + 1).take(labels, axis=1)
    model = _maximise(cells, cells.looks, chances, chances * cells.seen, cells.count_steps(chances))
    for _ in range(iterations):
        posterior, weights, offsets, precisions = model.decode(cells, model.decode(cells).offsets)
        moved = np.abs(posterior.probabilities - chances).sum() / 2
        chances = posterior.probabilities
        between = offsets.T @ offsets / len(offsets) + np.linalg.inv(precisions).mean(axis=0)
        model = _maximise(cells, cells.less(offsets), chances, weights, posterior.steps, between)
        if moved < SETTLED * len(labels):
            break
    return model


def _classification_likelihood(
    model: HiddenMarkovModel, cells: Lineages, drift_frames: float
) -> float:
    """Of the looks and their states, frame by frame, with the offsets integrated out.

    The chain is left out, since it gains from cutting any smooth track into stretches.
    """
    model = replace(model, drift_frames=drift_frames)
    decoded = model.decode(cells, model.decode(cells).offsets)
    # Every frame counts alike, so that the models are compared on the same evidence.
    emissions, _ = replace(model, drift_frames=1.0).emissions(cells, decoded.offsets)
    joint = np.log(emissions * model.chain.start[:, None]) / drift_frames
    prior = np.sum(decoded.offsets @ np.linalg.inv(model.between) * decoded.offsets)
    narrowing = np.linalg.slogdet(model.between @ decoded.precisions)[1].sum()
    return float(
        np.sum(joint * decoded.posterior.probabilities @ cells.seen) - (prior + narrowing) / 2
    )


def least_scatter(looks: Floats) -> Floats:
    return np.asarray(FLOOR * (looks.var(axis=1).mean() or 1) * np.eye(len(looks)))


def _maximise(
    cells: Lineages,
    looks: Floats,
    chances: Floats,
    weights: Floats,
    steps: Floats,
    between: Floats | None = None,
) -> HiddenMarkovModel:
    sizes, totals = chances @ cells.seen, weights.sum(axis=1) + 1e-9
    means = weights @ looks.T / totals[:, None]
    products = np.stack([looks * row @ looks.T for row in weights])
    products -= np.einsum("k,ki,kj->kij", totals, means, means)
    floor = least_scatter(cells.looks)
    pooled = products.sum(axis=0) / sizes.sum() + floor
    borrowed = (POOLING * sizes + len(looks))[:, None, None]
    shares = (sizes + 1) / (sizes + 1).sum()
    steps = steps + shares
    return HiddenMarkovModel(
        Chain(shares, steps / steps.sum(axis=1, keepdims=True)),
        means,
        (products + borrowed * pooled) / (sizes[:, None, None] + borrowed),
        pooled / 2 if between is None else between + floor,
        _drift_frames((looks - means.T @ chances) * np.sqrt(weights.sum(axis=0)), pooled, cells),
    )


def _drift_frames(residuals: Floats, scatter: Floats, cells: Lineages) -> float:
    """The integrated autocorrelation time, if the residuals are autoregressive."""
    now, before = (residuals.take(r, 1) for r in (cells.followed, cells.parent[cells.followed]))
    lagged = np.linalg.solve(scatter, now @ before.T / max(len(cells.followed), 1))
    memory = float(np.clip(np.trace(lagged) / len(scatter), 0, 0.99))
    return min((1 + memory) / (1 - memory), LONGEST_DRIFT)
