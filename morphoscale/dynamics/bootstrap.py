"""95% intervals over replicates, by a Bayesian bootstrap that is honest about small samples."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from morphoscale.arrays import Floats

DRAWS = 400


class Interval(NamedTuple):
    """An estimate and its 95% bounds, all of one shape. One replicate gives NaN bounds."""

    value: Floats
    low: Floats
    high: Floats


def bootstrap_interval(
    replicates: Floats,
    rng: np.random.Generator,
    statistic: Callable[[Floats], Floats] = np.asarray,
) -> Interval:
    """The `statistic` of the mean over the first axis, which must run over independent replicates.

    `statistic` maps a stack of means to a stack of results; by default it is the mean itself.
    A plain bootstrap of three values cannot leave their range, and covers the truth two times in
    three. Here its spread is read as a standard error with n - 1 degrees of freedom.
    """
    n = len(replicates)
    value = statistic(replicates.mean(axis=0, keepdims=True))[0]
    if n < 2:
        return Interval(value, np.full_like(value, np.nan), np.full_like(value, np.nan))
    draws = statistic(np.tensordot(rng.dirichlet(np.ones(n), DRAWS), replicates, axes=1))
    # Dirichlet weights give a mean (n - 1) / (n + 1) of its squared standard error.
    error = draws.std(axis=0) * np.sqrt((n + 1) / (n - 1))
    reach = special.stdtrit(n - 1, 0.975) * error
    return Interval(value, value - reach, value + reach)
