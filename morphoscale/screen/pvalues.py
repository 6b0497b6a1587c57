"""Combining p-values, and allowing for noise with heavy tails. NaN stands for no test."""

import numpy as np
from scipy import special, stats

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
    q, tested = np.full(len(p), np.nan), np.isfinite(p)
    q[tested] = stats.false_discovery_control(p[tested])
    return q


def tail_weight(p: Floats, df: int, evidence: float = 0) -> float:
    """How much heavier than normal the tails behind `p` are: what to add to 1 / df in a t test.

    It is 0 unless that raises the log likelihood by more than `evidence`.
    """
    weights = np.linspace(0, max(1 / _HEAVIEST_DF - 1 / df, 0), 16)
    likelihood = stats.t.logpdf(_as_t(p, df)[:, None], 1 / (1 / df + weights)).sum(axis=0)
    return float(weights[likelihood.argmax()]) if likelihood.max() > likelihood[0] + evidence else 0


def temper(p: Floats, df: int, weight: Floats) -> Floats:
    """Read p-values from a t distribution with tails that are heavier by `weight`."""
    heavier: Floats = 2 * special.stdtr(1 / (1 / df + weight), -_as_t(p, df))
    return np.asarray(np.maximum(p, heavier))


def _as_t(p: Floats, df: int) -> Floats:
    return np.asarray(-special.stdtrit(df, np.maximum(p, 1e-100) / 2))
