"""Combining p-values, and allowing for noise with heavy tails. NaN stands for no test."""

import numpy as np
from scipy import special

from morphoscale.arrays import Floats

LEVEL = 0.05
"""The false discovery rate of a hit list."""

_HEAVIEST_DF = 3


def simes(p: Floats) -> Floats:
    """For each row, the p-value of "no column has an effect". Columns may be correlated."""
    tests = np.isfinite(p).sum(axis=1, keepdims=True)
    adjusted = np.sort(p, axis=1) * tests / np.arange(1, p.shape[1] + 1)
    return np.asarray(np.fmin.reduce(adjusted, axis=1, initial=np.nan))


def q_values(p: Floats) -> Floats:
    """Benjamini and Hochberg's adjustment."""
    q, tested = np.full(len(p), np.nan), np.isfinite(p).sum()
    falling = np.argsort(p)[:tested][::-1]
    q[falling] = np.minimum.accumulate(p[falling] * (tested / np.arange(tested, 0, -1)))
    return q


def tail_weight(p: Floats, df: int, evidence: float = 0) -> float:
    """How much heavier than normal the tails behind `p` are: what to add to 1 / df in a t test.

    It is 0 unless that raises the log likelihood by more than `evidence`.
    """
    weights = np.linspace(0, max(1 / _HEAVIEST_DF - 1 / df, 0), 16)
    likelihood = _log_t_density(_as_t(p, df)[:, None], 1 / (1 / df + weights)).sum(axis=0)
    return float(weights[likelihood.argmax()]) if likelihood.max() > likelihood[0] + evidence else 0


def temper(p: Floats, df: int, weight: Floats) -> Floats:
    """Read p-values from a t distribution with tails that are heavier by `weight`."""
    heavier: Floats = 2 * special.stdtr(1 / (1 / df + weight), -_as_t(p, df))
    return np.asarray(np.maximum(p, heavier))


def _log_t_density(t: Floats, df: Floats) -> Floats:
    scale = special.betaln(df / 2, 0.5) + np.log(df) / 2
    return np.asarray(-(df + 1) / 2 * np.log1p(t**2 / df) - scale)


def _as_t(p: Floats, df: int) -> Floats:
    return np.asarray(-special.stdtrit(df, np.maximum(p, 1e-100) / 2))
