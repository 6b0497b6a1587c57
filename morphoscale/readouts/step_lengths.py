"""The mean length of displacements that are seen through Gaussian noise of a known size.

Noise lengthens short displacements more than long ones, so the correction depends on their whole
distribution: a well may hold cells at rest beside fast ones. With the noise's mean square as the
unit, the true displacement d and the seen one r obey, for t below 1,

    L(t) = E exp(-t d²) = E exp(-r² t / (1 - t)) / (1 - t),

and the mean of d is the integral of (1 - L(t)) t^-1.5 / sqrt(4 pi) over all t. Past `_REACH`,
where the estimate of L grows noisy, it is continued as a power law.
"""

import numpy as np

from morphoscale.arrays import Floats
from morphoscale.dynamics.density import ratio

BINS = 48
"""Of squared lengths: one for each doubling, with a length of 1 px in the middle."""

_SQUARES = 2 ** (np.arange(BINS) - BINS / 2 + 0.5)
_REACH = 0.75


def _transform(square: Floats, t: Floats | float) -> Floats:
    return np.asarray(np.exp(-square * t / (1 - t)) / (1 - t))


_TABULATED = np.geomspace(1e-3, 1e3, 120)
_ROOTS = (np.arange(400) + 0.5) * np.sqrt(_REACH) / 400
_INTEGRALS = np.mean((1 - _transform(_TABULATED[:, None], _ROOTS**2)) / _ROOTS**2, axis=1)
_EXCESS = np.sqrt(_TABULATED) - (_INTEGRALS * _REACH**0.5 + _REACH**-0.5) / np.sqrt(np.pi)
"""A seen length less its part in the mean, if L were 0 past `_REACH`."""


def mean_over_rms(length: Floats, square: Floats, histogram: Floats, noise: Floats) -> Floats:
    """Of the true displacements, from the seen ones' mean `length`, mean `square` and histogram."""
    share = np.nan_to_num(ratio(histogram, histogram.sum(axis=-1, keepdims=True)))
    noise = np.minimum(noise, _most_noise(share, noise))
    rms = np.sqrt((square - noise).clip(min=0))
    return ratio(length - _added_length(share, noise), rms).clip(0, 1)


def _most_noise(share: Floats, noise: Floats) -> Floats:
    """No more displacements can be short than if the noise were all that moved them."""
    short = share.cumsum(axis=-1).clip(1e-12, 1 - 1e-12)
    # The shortest say more about how positions were rounded.
    limits = np.maximum(_SQUARES * np.sqrt(2), noise[..., None] / 16)
    return np.asarray(np.min(limits / -np.log1p(-short), axis=-1))


def _added_length(share: Floats, noise: Floats) -> Floats:
    square = _SQUARES / np.maximum(noise, 1e-30)[..., None]
    excess = np.interp(np.log(square), np.log(_TABULATED), _EXCESS, right=0)
    terms = share * _transform(square, _REACH)
    level = terms.sum(axis=-1)
    fall = np.sum(terms * (square / (1 - _REACH) - 1), axis=-1) * _REACH / (1 - _REACH)
    tail = level / (1 + 2 * np.nan_to_num(ratio(fall, level)).clip(min=0))
    added = np.sum(share * excess, axis=-1) + tail / np.sqrt(np.pi * _REACH)
    return np.asarray(np.sqrt(noise) * added)
