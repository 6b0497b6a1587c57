"""First guesses at the states: too many, by k-means, which are then joined.

K-means alone would cut a long state in two before it parted two compact ones.
"""

from itertools import combinations

import numpy as np
from scipy import linalg

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.hmm.lineages import Lineages
from morphoscale.dynamics.hmm.model import HiddenMarkovModel

TRIES, CELLS = 2, 1500
LEAST_SHARE = 0.01
"""Of the cells, for a state."""
BRIEF_STAY, LEAST_SHARE_IF_BRIEF = 0.5, 0.05
"""What is brief, such as mitosis, must be commoner than that to count."""


def changing_looks(cells: Lineages) -> Floats:
    """The looks, each axis shrunk by how much of its variance lies between lineages."""
    counts, sums = cells.sum_by_lineage(cells.seen[None] * 1.0)
    within = cells.less(sums[:, 0] / counts.clip(1))[:, cells.seen]
    total = np.atleast_2d(np.cov(cells.looks[:, cells.seen], bias=True))
    floor = 1e-6 * (np.trace(total) or 1) * np.eye(len(total))
    share, axes = linalg.eigh(within @ within.T / within.shape[1] + floor, total + floor)
    return np.asarray((axes * share @ np.linalg.inv(axes)).T @ cells.looks)


def k_means(points: Floats, cells: Lineages, count: int, rng: np.random.Generator) -> Ints:
    """Labels from 0 for the (dimensions, cells) `points`: the best of a few tries."""
    rows = np.flatnonzero(cells.seen)
    some = points[:, rng.choice(rows, min(len(rows), CELLS), replace=False)]
    _, centres = min((_lloyd(some, count, rng) for _ in range(TRIES)), key=lambda fit: fit[0])
    return np.unique(_squares(points, centres).argmin(axis=0), return_inverse=True)[1]


def joinings(model: HiddenMarkovModel, cells: Lineages) -> dict[int, Ints]:
    """Labels for each smaller count of states, joined pair by pair at the least loss."""
    posterior, weights, offsets, _ = model.decode(cells, model.decode(cells).offsets)
    labels = np.unique(posterior.probabilities.argmax(axis=0), return_inverse=True)[1]
    members = np.eye(labels.max() + 1).take(labels, axis=1)
    looks = np.vstack([cells.less(offsets), np.ones(len(labels))])
    moments = np.stack([looks * row @ looks.T for row in members * weights.sum(axis=0)])
    steps, sizes = cells.count_steps(members), members @ cells.seen
    least = model.scatters.mean(axis=0) / 10

    def likelihoods(options: Floats) -> Floats:
        """Of each of the (options, groups, states) ways to group the states."""
        sums = np.tensordot(options, moments, 1)
        sums /= sums[..., -1:, -1:] + 1e-9
        scatters = sums[..., :-1, :-1] - sums[..., :-1, -1:] * sums[..., -1:, :-1] + least
        of_looks = np.sum(options @ sizes * np.linalg.slogdet(scatters)[1], axis=1) / -2
        moves = options @ steps @ options.swapaxes(1, 2) + 1e-9
        of_steps = np.sum(moves * np.log(moves / moves.sum(axis=2, keepdims=True)), axis=(1, 2))
        return np.asarray(of_looks / model.drift_frames + of_steps)

    groups = np.eye(len(members))
    found: dict[int, Ints] = {len(groups): labels}
    while len(groups) > 1:
        pairs = list(combinations(range(len(groups)), 2))
        # What is too rare or brief for a state, such as mitosis, must not take the place of one.
        shares, moves = groups @ sizes / sizes.sum(), groups @ steps @ groups.T
        brief = np.diag(moves) < BRIEF_STAY * moves.sum(axis=1)
        slight = shares < np.where(brief, LEAST_SHARE_IF_BRIEF, LEAST_SHARE)
        pairs = [pair for pair in pairs if slight[list(pair)].sum() == 1] or pairs
        options = np.array([_join(groups, *pair) for pair in pairs])
        groups = options[likelihoods(options).argmax()]
        found[len(groups)] = groups.argmax(axis=0)[labels]
    return found


def _join(groups: Floats, kept: int, gone: int) -> Floats:
    joined: Floats = groups[np.arange(len(groups)) != gone]
    joined[kept] += groups[gone]
    return joined


def _lloyd(points: Floats, count: int, rng: np.random.Generator) -> tuple[float, Floats]:
    """Seeds and tries are weighed by distance, not its square, which would favour outliers."""
    centres = points.T[rng.integers(points.shape[1], size=1)]
    for _ in range(count - 1):
        far = np.sqrt(_squares(points, centres).min(axis=0)).cumsum()
        centres = np.vstack([centres, points.T[np.searchsorted(far, rng.random() * far[-1])]])
    for _ in range(8):
        squares = _squares(points, centres)
        members = (squares == squares.min(axis=0)) * 1.0
        centres = (members @ points.T + 1e-9 * centres) / (members.sum(axis=1)[:, None] + 1e-9)
    return float(np.sqrt(squares.min(axis=0)).sum()), centres


def _squares(points: Floats, centres: Floats) -> Floats:
    squares = np.sum(centres**2, axis=1)[:, None] - 2 * centres @ points + np.sum(points**2, axis=0)
    return np.asarray(np.maximum(squares, 0))
