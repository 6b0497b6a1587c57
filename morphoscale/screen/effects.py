"""Effect sizes: distances from the control, in standard deviations of control wells."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from morphoscale.arrays import Floats, Ints
from morphoscale.screen.compare import Comparison
from morphoscale.screen.fit import LEAST_DF, Fit

_PRIOR_DF = 2
"""The weight of its aspect's median in a column's variance."""


@dataclass(frozen=True)
class Effects:
    """Profiles scaled so that a length is a root mean square of control standard deviations.

    Each aspect counts equally, however many columns it has.
    """

    treatments: Floats
    """(treatments, columns): the difference from the control; NaN with no well to compare."""
    wells: Floats
    """(wells, columns): the difference from the controls of the well's plate."""
    size: Floats
    """Each treatment's distance, less what noise adds to any distance."""
    low: Floats
    high: Floats

    @classmethod
    def of(cls, comparison: Comparison, aspects: list[Ints]) -> Self:
        fit, noise, columns = comparison.fit, comparison.noise, np.concatenate(aspects)
        unit = np.sqrt(
            len(aspects) * np.concatenate([len(a) * _variance(noise, a) for a in aspects])
        )
        treatments = fit.effects[:, columns] / unit
        distance, variance = np.linalg.norm(treatments, axis=1), fit.design.variance
        size, df = _less_noise(distance, variance), noise.design.df
        reach = np.full_like(size, np.nan)
        if df >= LEAST_DF:
            # The difference is uncertain, and so is the standard deviation that it is measured in.
            along = variance / _dimensions(noise.noise[:, columns] / unit, df)
            reach = special.ndtri(0.975) * np.sqrt(along + size**2 / (2 * (df + _PRIOR_DF)))
        low, high = (_less_noise(distance + sign * reach, variance) for sign in (-1, 1))
        return cls(treatments, fit.deviations[:, columns] / unit, size, low, high)


def _less_noise(distance: Floats, variance: Floats) -> Floats:
    return np.asarray(np.sqrt((distance.clip(min=0) ** 2 - variance).clip(min=0)))


def _variance(noise: Fit, columns: Ints) -> Floats:
    """Between wells. It is at least 1, which is what the draw of a well's cells alone gives."""
    squares, df = noise.squares[columns], noise.design.df
    typical = np.median(squares) / max(df, 1)
    return np.asarray(np.maximum((squares + _PRIOR_DF * typical) / (df + _PRIOR_DF), 1))


def _dimensions(residuals: Floats, df: int) -> float:
    """The number of independent columns that the noise amounts to, by Huynh and Feldt's rule."""
    variances = np.linalg.svd(residuals, compute_uv=False)[:df] ** 2
    seen = variances.sum() ** 2 / np.sum(variances**2) if variances.any() else 1
    return float(np.clip(((df + 1) * seen - 2) / max(df - seen, 1e-6), 1, residuals.shape[1]))
