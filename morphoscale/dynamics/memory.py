"""Is there anything in the order of a cell's frames? The test against time shuffled within tracks.

Frames of one track are compared only where they share no raw frame, after the track's own mean and
the time course common to all cells are removed. The shuffle's mean is known exactly, since it makes
every such pair of frames equally likely to be neighbours, so no shuffle is drawn.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.dynamics.bootstrap import Interval, bootstrap_interval
from morphoscale.dynamics.density import ratio
from morphoscale.dynamics.steps import steps_at_lag, track_roots

MIN_NULL_DEVIATIONS = 3.0
MIN_EXCESS = 0.01
MIN_WELLS = 3
"""With fewer, the interval over wells is too wide to decide anything."""
MIN_TRACKS = 15
"""Fewer could hardly reach `MIN_NULL_DEVIATIONS`, whatever they did."""


class Memory(NamedTuple):
    """One value per lag."""

    observed: Floats
    """The correlation between frames of a track that lie this far apart."""
    shuffled: Floats
    """Its mean with time shuffled. Below 0, because each track's mean was removed."""
    excess: Interval
    """Their difference, with its interval over wells."""
    null_deviations: Floats
    """The excess in standard deviations of the null."""
    n_tracks: Floats
    beats_null: Bools


def memory_sums(
    features: Floats, previous: Ints, frame: Ints, usable: Bools, lags: Ints, frames_read: int
) -> Floats:
    """The (5, lags) sums of one field that `score_memory` reads. Sums of fields can be added.

    `features` is (cells, dimensions), each computed from its own frame and the `frames_read`
    before it; `lags` must exceed that. Rows that are not `usable` may hold anything.
    """
    roots, track = np.unique(track_roots(previous)[usable], return_inverse=True)
    if len(roots) == 0:
        return np.zeros((5, len(lags)))
    values = features[usable].astype(np.float64)
    residuals = _remove_tracks_and_time_course(values, track, frame[usable])
    squares = np.sum(residuals**2, axis=1)
    # The floor keeps rounding errors from passing for signal in data without noise.
    floor = 1e-6 * values.var(axis=0).sum()
    place = np.cumsum(usable) - 1

    def by_track(lag: int) -> Floats:
        """Each track's number of pairs at this lag, and the sum of their products."""
        steps = steps_at_lag(previous, lag, usable)
        start, end = place[steps.start], place[steps.end]
        start, end = (rows[track[start] == track[end]] for rows in (start, end))
        products = np.einsum("ij,ij->i", residuals[start], residuals[end])
        return np.stack([np.bincount(track[end], w, len(roots)) for w in (None, products)])

    lengths, energy = np.bincount(track), np.bincount(track, squares)
    # A track's residuals sum to 0, so the products of all its pairs sum to minus half its energy.
    all_pairs = np.stack([lengths * (lengths - 1) / 2, -energy / 2])
    n_apart, apart = all_pairs - sum(by_track(lag) for lag in range(1, frames_read + 1))

    def at(lag: int) -> list[float]:
        n_pairs, observed = by_track(lag)
        shuffled = n_pairs * apart / np.maximum(n_apart, 1)
        return [
            observed.sum(),
            shuffled.sum(),
            n_pairs @ (energy / lengths + floor),
            np.sum((observed - shuffled) ** 2),
            float(np.sum((n_pairs > 0) & (n_apart > n_pairs) & (energy > 0))),
        ]

    return np.array([at(lag) for lag in lags]).T


def score_memory(wells: Floats, rng: np.random.Generator) -> Memory:
    """Judge the (wells, 5, lags) sums. The null must be beaten across wells, given enough.

    Every well counts the same, so that one crowded well cannot speak for the others.
    """
    observed, shuffled, variance, null_variance, n_tracks = wells.swapaxes(0, 1)
    tested = (n_tracks > 0) & (variance > 0)
    scale = tested / np.where(tested, variance, 1)
    gains = np.stack([(observed - shuffled) * scale, tested], axis=1)
    excess = bootstrap_interval(gains, rng, lambda means: ratio(means[:, 0], means[:, 1]))
    replicated = (excess.low > 0) | (tested.sum(axis=0) < MIN_WELLS)
    deviations = ratio(np.sum(observed - shuffled, axis=0), np.sqrt(null_variance.sum(axis=0)))
    return Memory(
        observed=ratio(np.sum(observed * scale, axis=0), tested.sum(axis=0)),
        shuffled=ratio(np.sum(shuffled * scale, axis=0), tested.sum(axis=0)),
        excess=excess,
        null_deviations=deviations,
        n_tracks=n_tracks.sum(axis=0),
        beats_null=(deviations > MIN_NULL_DEVIATIONS) & (excess.value > MIN_EXCESS) & replicated,
    )


def _remove_tracks_and_time_course(values: Floats, track: Ints, frame: Ints) -> Floats:
    """Residuals of the least-squares fit of a constant per track plus a constant per frame.

    Plain means per frame would wander as cells come and go, and that would read as memory.
    """
    in_track = _membership(track)
    in_frame = _membership(np.unique(frame, return_inverse=True)[1])
    lengths, crowds = in_track.sum(axis=1)[:, None], in_frame.sum(axis=1)[:, None]
    seen = in_track @ in_frame.T

    def centred(rows: Floats) -> Floats:
        return np.asarray(rows - (in_track @ rows / lengths)[track])

    def normal_equations(flat: Floats) -> Floats:
        course = flat.reshape(len(crowds), -1)
        # The time course is fixed only up to a constant; the small ridge picks one.
        return np.ravel((crowds + 1e-9) * course - seen.T @ (seen @ course / lengths))

    changes = centred(values)
    target = np.ravel(in_frame @ changes)
    operator = LinearOperator((len(target),) * 2, normal_equations, dtype=np.float64)
    course, _ = cg(operator, target, atol=1e-7 * np.linalg.norm(changes), rtol=1e-7)
    return changes - centred(in_frame.T @ course.reshape(len(crowds), -1))


def _membership(groups: Ints) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
