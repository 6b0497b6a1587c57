"""How much wells vary with their place on the plate.

Each pattern is a random effect. Its variance is a posterior mean under the restricted likelihood,
in the direction of the values that shows the pattern most. The fit then removes what it can
estimate of the pattern, and adds what it cannot to each difference's error.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from morphoscale.arrays import Floats, Ints
from morphoscale.screen.confounding import Wells, undecided
from morphoscale.screen.places import COLUMNS, EDGE, NEIGHBOURS, PATTERNS, ROWS, TREND

UNCHECKED = 1.0
"""The least variance of rows or columns that a treatment has to itself, where a well's is 1."""
BESIDE_TREND = 0.5
"""The least variance of neighbourhoods where a trend is the chief pattern. On real plates a trend
is the smoothest part of a rougher field, which the wells may be too few to show."""

_VARIANCES = np.geomspace(1 / 8, 32, 9)
_LOG_PRIOR = log_softmax(-np.log(_VARIANCES) / 4)[:, None]
_ODDS = {EDGE: 1 / 3, TREND: 1 / 4, ROWS: 1 / 12, COLUMNS: 1 / 12, NEIGHBOURS: 1 / 12}
"""For each pattern, before the wells are seen. They rise with the harm that it would do."""
_DIRECTIONS = 10
_LEAST_DF = 6
_TREATMENTS = "treatments"
"""The rival of the patterns: replicates are alike because treatments differ."""
_TREATMENT_ODDS = 1 / 12
"""Where the two explain the wells equally well, position comes first."""


def pattern_variances(wells: Wells, values: Floats) -> dict[str, float]:
    """Of the patterns that the (wells, columns) `values` show, or that the layout hides."""
    plates = list(wells.plates())
    if not plates:
        return {}
    leading = _leading(values, [(rows, on, on.groups()) for rows, on in plates])
    grouped = [(rows, on, on.groups(leading[rows])) for rows, on in plates]
    leading = _leading(values, grouped)
    tests = [_Residuals.of(on, groups, leading[rows]) for rows, on, groups in grouped]
    exposures = np.mean([on.exposures() for _, on in plates], axis=0).clip(min=1)
    odds = {name: _ODDS[name] * e**2 for name, e in zip(PATTERNS, exposures, strict=True)}
    testable = [test for test in tests if test.df >= _LEAST_DF]
    variances = _select(testable, odds | {_TREATMENTS: _TREATMENT_ODDS})
    if max(variances, key=variances.__getitem__, default=None) == TREND:
        variances[NEIGHBOURS] = max(variances.get(NEIGHBOURS, 0), BESIDE_TREND)
    for name, hidden in undecided(wells).items():
        if hidden.any():
            variances[name] = max(variances.get(name, 0), UNCHECKED)
    return {name: variances[name] for name in PATTERNS if name in variances}


@dataclass(frozen=True)
class _Residuals:
    """One plate's values and patterns, with the groups' means taken out."""

    values: Floats
    patterns: dict[str, Floats]
    df: int

    @classmethod
    def of(cls, wells: Wells, groups: Ints, values: Floats) -> Self:
        patterns = {name: wells.places.pattern(name) for name in PATTERNS}
        replicates, counts = np.unique(wells.replicate, return_counts=True)
        patterns[_TREATMENTS] = 1.0 * (wells.replicate[:, None] == replicates[counts > 1])
        within = {name: wells.within(terms, groups) for name, terms in patterns.items()}
        return cls(wells.within(values, groups), within, len(groups) - groups.max() - 1)

    def log_likelihoods(self, name: str) -> Floats:
        """(variances, directions): of the pattern at each variance, against none of it."""
        axes, sizes, _ = np.linalg.svd(self.patterns[name], full_matrices=False)
        shares = (axes.T @ self.values) ** 2 / np.sum(self.values**2, axis=0).clip(min=1e-12)
        inflation = 1 + np.outer(_VARIANCES, sizes**2)
        unexplained = 1 - (1 - 1 / inflation) @ shares
        penalty = np.log(inflation).sum(axis=1, keepdims=True)
        return np.asarray(-(penalty + self.df * np.log(unexplained)) / 2)

    def given(self, name: str, variance: float) -> Self:
        """Whitened, so that what is left is independent if the pattern has that variance."""
        axes, sizes, _ = np.linalg.svd(self.patterns[name], full_matrices=False)
        removed = axes * (1 - 1 / np.sqrt(1 + variance * sizes**2))
        patterns = {n: p - removed @ (axes.T @ p) for n, p in self.patterns.items()}
        return type(self)(self.values - removed @ (axes.T @ self.values), patterns, self.df)


def _select(plates: list[_Residuals], prior: dict[str, float]) -> dict[str, float]:
    """Add the pattern with the best odds, until none is more likely than not."""
    variances: dict[str, float] = {}
    while plates and (left := [name for name in plates[0].patterns if name not in variances]):
        fits = {n: _LOG_PRIOR + sum(plate.log_likelihoods(n) for plate in plates) for n in left}
        odds = {
            name: logsumexp(fit) + np.log(prior[name] / fit.shape[1]) for name, fit in fits.items()
        }
        best = max(left, key=odds.__getitem__)
        if odds[best] < 0:
            break
        variances[best] = float(_VARIANCES @ softmax(fits[best]).sum(axis=1))
        plates = [plate.given(best, variances[best]) for plate in plates]
    return variances


def _leading(values: Floats, plates: list[tuple[Ints, Wells, Ints]]) -> Floats:
    """The values along the axes of their residuals, which are blind to where the wells are."""
    residuals = np.vstack([on.within(values[rows], groups) for rows, on, groups in plates])
    spread = residuals.std(axis=0)
    scale = np.where(spread > 1e-9, spread, np.inf)
    _, sizes, axes = np.linalg.svd(residuals / scale, full_matrices=False)
    count = np.clip(np.sum(sizes > 1e-6), 1, _DIRECTIONS)
    return np.asarray(values / scale @ axes[:count].T)
