"""What the well-level model found in some values: effects, residuals and t tests."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from morphoscale.arrays import Floats

if TYPE_CHECKING:
    from morphoscale.screen.well_model import WellModel

LEAST_DF = 2
"""Degrees of freedom below which wells say too little about their own scatter for a p-value."""


@dataclass(frozen=True)
class Fit:
    design: "WellModel"
    """With the patterns that were allowed for."""
    levels: Floats
    """(treatments, columns). Only their differences have a meaning."""
    effects: Floats
    """(treatments, columns): the difference from the control; NaN with no well to compare."""
    deviations: Floats
    """(wells, columns): the difference from what a control would show in the well's place."""
    residuals: Floats
    """(wells, columns), scaled to the variance of a well of weight 1; 0 for wells left out."""
    noise: Floats
    """Rows with the scatter of `design.df` independent wells of weight 1."""

    @property
    def squares(self) -> Floats:
        """Each column's residual sum of squares."""
        return np.asarray(np.sum(self.noise**2, axis=0))

    @property
    def errors(self) -> Floats:
        """The standard errors of the `effects`; NaN with too few wells, or a confounded layout."""
        df = self.design.df if self.design.df >= LEAST_DF else np.nan
        variance = np.where(self.design.confounded, np.nan, self.design.variance)
        return np.sqrt(np.outer(variance, self.squares / df))

    def p_values(self) -> Floats:
        """Of a two-sided t test for each of the `effects`."""
        rounding = 1e-9
        t = np.abs(self.effects) / np.maximum(self.errors, rounding)
        return np.asarray(2 * special.stdtr(max(self.design.df, 1), -t))
