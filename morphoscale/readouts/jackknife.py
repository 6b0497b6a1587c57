"""95% intervals for any function of sums, by leaving out one independent unit at a time."""

from typing import NamedTuple

import numpy as np
from scipy import special

from morphoscale.arrays import Floats
from morphoscale.readouts.sums import Sums
from morphoscale.readouts.walks import signed_power


class Interval(NamedTuple):
    value: Floats
    low: Floats
    high: Floats
    error: Floats
    """The standard error, on the scale on which the interval is symmetric."""


def draws(units: Sums) -> Sums:
    """Along the first axis, which runs over units: their total, then that without each in turn."""

    def leave_out(values: Floats) -> Floats:
        total = values.sum(axis=0, keepdims=True)
        return np.concatenate([total, total - values]) if len(values) > 1 else total

    return {name: leave_out(values) for name, values in units.items()}


def interval(values: Floats, power: float) -> Interval:
    """From a statistic of the `draws`. The interval is symmetric in this power of it."""
    scaled, n = to_scale(values, power), len(values) - 1
    if n < 2:
        return Interval(values[0], *np.full((3, *values.shape[1:]), np.nan))
    error = np.sqrt((n - 1) * scaled[1:].var(axis=0))
    reach = special.stdtrit(n - 1, 0.975) * error
    low, high = (_back(scaled[0] + side * reach, power) for side in (-1, 1))
    return Interval(values[0], low, high, error)


def to_scale(values: Floats, power: float) -> Floats:
    """A power that keeps the sign; the logarithm for 0."""
    return signed_power(values, power) if power else np.log(np.where(values > 0, values, np.nan))


def _back(values: Floats, power: float) -> Floats:
    return signed_power(values, 1 / power) if power else np.exp(values.clip(max=100))
