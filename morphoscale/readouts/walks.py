"""Speed, persistence and diffusion of a persistent random walk that is seen through noise.

An error in one position lengthens two steps and turns them against each other. So it adds to the
steps' autocovariance at lag 0, takes half as much from lag 1, and leaves the later lags alone
(Vestergaard et al. 2014). Those are fitted with one exponential, as in Fürth's formula. What lag 1
lacks of that curve is the noise.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from morphoscale.arrays import Floats, Ints, kernel
from morphoscale.dynamics.density import ratio
from morphoscale.readouts.lineages import Lineages
from morphoscale.readouts.step_lengths import BINS, mean_over_rms

LAGS = 20
SPANS = 6
"""The first lags, at which the displacements' lengths are kept as a histogram."""
LEAST_PAIRS = 20
"""Of steps two frames apart. With fewer, noise cannot be told from motion."""
PERSISTENCES = np.geomspace(0.6, 10 * LAGS, 40)
"""Those that are tried, in frames."""

_SHAPES = {
    **dict.fromkeys(("pairs", "products", "power", "squares", "lengths"), (LAGS,)),
    "histogram": (SPANS, BINS),
    "net": (2,),
}
_BOTH_SIDES = np.array([1.0] + [2.0] * (LAGS - 1))
_COSINES = np.cos(np.outer(np.arange(LAGS), (np.arange(2 * LAGS) + 0.5) * np.pi / (2 * LAGS)))
_LATER = _COSINES[2:]
_COSINE_PAIRS = (_LATER[:, None] * _LATER).reshape(-1, 2 * LAGS).T / (2 * LAGS)
_GAUSSIAN = np.sqrt(np.pi) / 2
_SLACK = 0.2
"""Keeps ordinary estimates off Fürth's bound, where they would seem to have no error."""


def sum_steps(cells: Lineages, group: Ints, n_groups: int) -> dict[str, Floats]:
    """Sums for `Walk.fit`, which add over fields. Each has a first axis of groups.

    At each lag: the number of `pairs` of steps, their dot `products` and mean `power`, and the
    `squares`, `lengths` and `histogram` of the displacements that they span. `net` is the sum of
    the steps.
    """
    sums: dict[str, Floats] = {
        name: np.zeros((n_groups, *shape)) for name, shape in _SHAPES.items()
    }
    _sum_steps(cells.position, cells.previous, group.astype(np.int64), *sums.values())
    return sums


@dataclass(frozen=True)
class Walk:
    """Its members have the shape of the sums, less their last axis."""

    noise: Floats
    """What errors of position add to a squared displacement: four times their variance in x."""
    flow: Floats
    """The square of the velocity that all cells share. Unbiased, so it may be negative."""
    persistence: Floats
    evidence: Floats
    """For any persistence, in standard errors."""
    diffusion: Floats

    @classmethod
    def fit(cls, sums: Mapping[str, Floats]) -> Self:
        pairs, products = sums["pairs"], sums["products"]
        # Pairs of steps that are far apart, or of different cells, have only the flow in common.
        apart = np.sum(sums["net"] ** 2, axis=-1) - products @ _BOTH_SIDES
        flow = np.nan_to_num(ratio(apart, pairs[..., 0] ** 2 - pairs @ _BOTH_SIDES))
        # Fast cells are lost sooner. Dividing by each lag's own power keeps that from the decay.
        square = np.nan_to_num(ratio(products[..., :1], pairs[..., :1]))
        covariance = np.nan_to_num(square * ratio(products, sums["power"]) - flow[..., None])
        persistence, at_two, evidence = _fit_decay(covariance, pairs)
        # A decay that may be chance is not extrapolated.
        decay, trust = np.exp(-1 / persistence), np.clip(evidence / 2 - 1, 0, 1)
        at_one = at_two * (1 + trust * (1 / decay - 1))
        later = at_two * (1 + trust * decay / (1 - decay))
        noiseless = covariance[..., 0] + 2 * covariance[..., 1]
        # No walk is smoother than Fürth's, in which lag 0 is this many times lag 1.
        furth = 2 * (1 / persistence - 1 + decay) / (1 - decay) ** 2
        at_one = np.minimum(at_one, noiseless.clip(min=0) / (3 - _SLACK + trust * (furth - 1)))
        noise = (2 * (at_one - covariance[..., 1])).clip(min=0)
        diffusion = (noiseless + 2 * later) / 4
        return cls(noise * (pairs[..., 2] > 0), flow, persistence, evidence, diffusion)


def mean_speed(sums: Mapping[str, Floats], noise: Floats) -> Floats:
    """The mean length of a step without its noise. Negative if noise accounts for more than all.

    The root mean square is corrected by subtraction. The mean's ratio to it is read over the
    shortest span in which the motion outweighs the noise, and is a Gaussian's if there is none.
    """
    square, length = (ratio(sums[n], sums["pairs"])[..., :SPANS] for n in ("squares", "lengths"))
    noise = noise[..., None]
    signal = square - noise
    shape = mean_over_rms(length, square, sums["histogram"], noise)
    is_clear = np.nan_to_num(signal / np.maximum(noise, 1e-30) - 1.5).clip(0, 1)
    weight = np.diff(np.maximum.accumulate(is_clear, axis=-1), prepend=0)
    shape = _GAUSSIAN + np.sum(weight * np.nan_to_num(shape - _GAUSSIAN), axis=-1)
    return np.asarray(shape * signed_power(signal[..., 0], 0.5))


def signed_power(values: Floats, power: float) -> Floats:
    return np.asarray(np.sign(values) * np.abs(values) ** power)


def _fit_decay(covariance: Floats, pairs: Floats) -> tuple[Floats, Floats, Floats]:
    """An exponential's time, its value at lag 2, and that over its error, from the later lags."""
    precision = _precision(covariance, pairs)
    weighted = (precision @ covariance[..., 2:, None])[..., 0]

    def curves(persistence: Floats) -> Floats:
        return np.exp(-np.arange(LAGS - 2) / persistence[..., None])

    tried = curves(PERSISTENCES)
    information = np.sum((tried @ precision) * tried, axis=-1)
    fits = np.nan_to_num(ratio((weighted @ tried.T) ** 2, information))
    persistence = np.exp(np.interp(_peak(fits), np.arange(len(tried)), np.log(PERSISTENCES)))
    best = curves(persistence)
    information = np.einsum("...i,...ij,...j", best, precision, best)
    height = np.nan_to_num(ratio(np.sum(weighted * best, axis=-1), information))
    return persistence, height, height * np.sqrt(information)


def _precision(covariance: Floats, pairs: Floats) -> Floats:
    """The inverse covariance of the later lags' estimates, by Bartlett's formula."""
    scale = np.maximum(covariance[..., :1], 1e-12)
    tapered = covariance / scale * _BOTH_SIDES * np.linspace(1, 0, LAGS, endpoint=False)
    spectrum = (tapered @ _COSINES).clip(0.02, 2 * LAGS)
    errors = (spectrum**2 @ _COSINE_PAIRS).reshape(*pairs.shape[:-1], LAGS - 2, LAGS - 2)
    # The formula is for endless tracks. At a track's ends, neighbouring lags' errors do not cancel.
    errors += 0.02 * np.eye(LAGS - 2)
    root = np.sqrt(pairs[..., 2:].clip(min=0)) / scale
    return np.asarray(np.linalg.inv(errors) * root[..., None] * root[..., None, :])


def _peak(values: Floats) -> Floats:
    """The place of the maximum along the last axis, between the grid's points."""
    best = values.argmax(axis=-1)
    around = best.clip(1, values.shape[-1] - 2)[..., None] + np.arange(-1, 2)
    left, middle, right = np.moveaxis(np.take_along_axis(values, around, axis=-1), -1, 0)
    shift = np.nan_to_num(ratio(right - left, 2 * (2 * middle - left - right)))
    return np.asarray(np.where(around[..., 1] == best, best + shift, best))


@kernel
def _sum_steps(
    position: Floats,
    previous: Ints,
    group: Ints,
    pairs: Floats,
    products: Floats,
    power: Floats,
    squares: Floats,
    lengths: Floats,
    histogram: Floats,
    net: Floats,
) -> None:
    y, x = position[:, 0], position[:, 1]
    for row in range(len(previous)):
        if previous[row] < 0:
            continue
        at, end = group[row], row
        dy, dx = y[row] - y[previous[row]], x[row] - x[previous[row]]
        net[at, 0] += dy
        net[at, 1] += dx
        for lag in range(LAGS):
            start = previous[end]
            if start < 0:
                break
            earlier_dy, earlier_dx = y[end] - y[start], x[end] - x[start]
            square = (y[row] - y[start]) ** 2 + (x[row] - x[start]) ** 2
            pairs[at, lag] += 1
            products[at, lag] += dy * earlier_dy + dx * earlier_dx
            power[at, lag] += (dy**2 + dx**2 + earlier_dy**2 + earlier_dx**2) / 2
            squares[at, lag] += square
            lengths[at, lag] += math.sqrt(square)
            if lag < SPANS:
                place = math.log2(square + 1e-30) + BINS / 2
                histogram[at, lag, int(min(max(place, 0), BINS - 1))] += 1
            end = start
