"""From a cell's features to a few components: outliers held in, scaled, and reduced by PCA."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from morphoscale.arrays import Bools, Floats, Ints, kernel
from morphoscale.embed.linear import Moments, by_column, principal_axes, project
from morphoscale.embed.settings import SpaceSettings
from morphoscale.latent.names import KINDS, code_kind

ROUNDING = 1e-6
"""A spread below this share of a feature's mean is float32 rounding."""
ROUNDED_ZERO = 1e-13
"""A spread below this is rounding about zero, which has no scale to compare with."""
MOTION_SHARE = 0.2
"""Of a frame's variance, beside the components of appearance."""

LEAST_PRESENT = 0.5
"""Appearance that fewer of the cells have is left out: filling it in would invent a phenotype."""


@dataclass(frozen=True)
class OutlierLimits:
    """For each feature, the range beyond which a value is a fault, such as a merged mask."""

    low: Floats
    high: Floats
    fill: Floats
    """What stands in for a missing value: the mean."""
    present: Floats
    """The share of cells that have a value."""

    @classmethod
    def around(cls, sample: Floats) -> "OutlierLimits":
        """The middle 98% of each column, widened by its width each way: 7 sd if it is normal."""
        return cls(
            *np.array([_fence(column) for column in by_column(sample)], dtype=np.float32).T.copy()
        )

    def tame(self, values: Floats) -> Floats:
        """The (cells, features) `values` within the limits, and none missing."""
        limits = np.array([self.low, self.high, self.fill], np.float32)
        tamed = np.empty(values.shape[::-1], np.float32)
        _tame(by_column(values), limits, tamed)
        return tamed.T


@kernel
def _tame(columns: Floats, limits: Floats, tamed: Floats) -> None:
    for column in range(len(columns)):
        low, high, fill = limits[0, column], limits[1, column], limits[2, column]
        for row in range(columns.shape[1]):
            value = columns[column, row]
            tamed[column, row] = min(max(value, low), high) if np.isfinite(value) else fill


def _fence(column: Floats) -> tuple[float, float, float, float]:
    seen = np.sort(column[np.isfinite(column)]).astype(np.float64)
    if len(seen) == 0:
        return 0, 0, 0, 0
    low, high = seen[round(0.01 * (len(seen) - 1))], seen[round(0.99 * (len(seen) - 1))]
    if low == high:  # A rare flag, whose few cells are all that it has to say.
        low, high = seen[0], seen[-1]
    low, high = low - (high - low), high + (high - low)
    return low, high, seen.clip(low, high).mean(), len(seen) / len(column)


@dataclass(frozen=True)
class Scaling:
    """The principal components of a cell's appearance, followed by its scaled motion."""

    features: tuple[str, ...]
    fences: OutlierLimits
    mean: Floats
    sd: Floats
    """Of each feature; 0 for those left out as constant or mostly missing."""
    weights: Floats
    """(features, components)."""
    lags: Ints
    """The earlier frames that each component reads: 0 for appearance."""

    def components(self, values: Floats) -> Floats:
        """(cells, components) for the (cells, features) `values`."""
        return project(self.fences.tame(values), self.mean, self.weights)

    @property
    def left_out(self) -> tuple[str, ...]:
        return tuple(name for name, sd in zip(self.features, self.sd, strict=True) if sd == 0)


def _units(names: list[str], sd: Floats) -> Floats:
    """Each feature's spread. A learned code's columns share one, since some hold only noise."""
    units = sd.copy()
    for kind in KINDS:
        if columns := [index for index, name in enumerate(names) if code_kind(name) == kind]:
            units[columns] = np.sqrt(np.mean(sd[columns] ** 2))
    return units


def fit_scaling(
    features: dict[str, int], fences: OutlierLimits, moments: Moments, settings: SpaceSettings
) -> Scaling:
    """Scale by the `moments` of tamed values. `features` gives the earlier frames each reads."""
    lags = np.array(list(features.values()))
    # Filled-in values lie at the mean, and would shrink the spread.
    sd = np.sqrt(np.diag(moments.covariance) / np.where(fences.present > 0, fences.present, 1))
    varies = sd > ROUNDING * np.abs(moments.mean) + ROUNDED_ZERO
    looks: Bools = varies & (lags == 0) & (fences.present >= LEAST_PRESENT)
    moves: Bools = varies & (lags > 0)

    units = _units(list(features), sd)[looks] if settings.standardise else np.ones(looks.sum())
    covariance = moments.covariance[np.ix_(looks, looks)] / np.outer(units, units)
    axes, variances = principal_axes(covariance, settings.components)
    # Among ninety columns of appearance, PCA would not notice a few of motion.
    odds = MOTION_SHARE / (1 - MOTION_SHARE)
    gain = np.sqrt(odds * variances.sum() / moves.sum()) if looks.any() and moves.any() else 1

    weights = np.zeros((len(features), len(variances) + moves.sum()))
    rows = np.concatenate([np.flatnonzero(looks), np.flatnonzero(moves)])
    weights[rows] = block_diag(axes / units[:, None], np.diag(gain / sd[moves]))
    component_lags = np.concatenate([np.zeros(len(variances), dtype=np.int64), lags[moves]])
    kept_sd = np.where(looks | moves, sd, 0)
    return Scaling(tuple(features), fences, moments.mean, kept_sd, weights, component_lags)
