"""The well-level model: value = plate + treatment + noise, fitted by weighted least squares."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse, stats

from morphoscale.arrays import Bools, Floats, Ints

LEAST_DF = 2
"""Degrees of freedom below which wells say too little about their own scatter for a p-value."""


@dataclass(frozen=True)
class WellModel:
    """Which wells are on which plate and had which treatment. Treatment 0 is the control."""

    plate: Ints
    treatment: Ints
    n_treatments: int
    weight: Floats
    """One over each well's relative variance. 0 leaves the well out."""

    def weighted(self, weight: Floats | Bools) -> Self:
        """The design with its weights multiplied by these."""
        return replace(self, weight=self.weight * weight)

    @cached_property
    def used(self) -> Bools:
        """The wells that have a weight, and a control with one on their plate."""
        present = self.weight > 0
        return present & np.isin(self.plate, self.plate[present & (self.treatment == 0)])

    @cached_property
    def replicates(self) -> Ints:
        return np.bincount(self.treatment[self.used], minlength=self.n_treatments)

    @cached_property
    def controls(self) -> Ints:
        """For each treatment, the control wells on its plates."""
        on_plate = self._on_plate[self.used & (self.treatment == 0)].sum(axis=0)
        return np.asarray((self._shares > 0) @ on_plate, dtype=int)

    @cached_property
    def df(self) -> int:
        """The residual degrees of freedom."""
        parameters = len(np.unique(self.plate[self.used])) + np.count_nonzero(self.replicates[1:])
        return int(self.used.sum() - parameters)

    @cached_property
    def variance(self) -> Floats:
        """Of each treatment's difference from the control, if a well of weight 1 has 1."""
        apart = self._shares - self._shares[0]
        own = 1 / np.where(self.replicates > 0, self._totals, np.nan)
        variance: Floats = own + own[0] + np.sum(apart @ self._plate_inverse * apart, axis=1)
        return variance

    @cached_property
    def leverage(self) -> Floats:
        """How much of each well's fitted value is its own: 1 if it has no replicate."""
        own = np.sum(self._centred @ self._plate_inverse * self._centred, axis=1)
        leverage: Floats = self._weight * (1 / self._totals[self.treatment] + own)
        return leverage

    def average(self, values: Floats) -> Floats:
        """(treatments, columns): weighted means of the (wells, columns) `values`."""
        return np.asarray(self._averaging @ values)

    def expected(self, variances: Floats) -> float:
        """The residual variance that a fit would find, if the wells had these `variances`."""
        return float(np.sum((1 - self.leverage) * self._weight * variances) / self.df)

    def carry(self, variances: Floats) -> Floats:
        """What the wells' own (wells, columns) `variances` add to those of the differences."""
        of_means: Floats = self._averaging.power(2) @ variances
        return np.asarray(of_means + of_means[0])

    def pooled(self, treatments: Bools) -> Self:
        """The design in which these treatments' wells replicate a new one on each plate."""
        new = self.n_treatments + self.plate
        treatment = np.where(treatments[self.treatment], new, self.treatment)
        return replace(self, treatment=treatment, n_treatments=int(new.max()) + 1)

    def fit(self, values: Floats) -> "Fit":
        """Fit each column of the (wells, columns) `values`."""
        values = np.where(self.used[:, None], values, 0)
        plates = self._plate_inverse @ (self._centred.T * self._weight) @ values
        means = self.average(values - plates[self.plate])
        deviations = np.where(self.used[:, None], values - plates[self.plate] - means[0], np.nan)
        effects = np.where(self.replicates[:, None] > 0, means - means[0], np.nan)
        residuals = (deviations - effects[self.treatment]) * np.sqrt(self._weight)[:, None]
        return Fit(self, effects, deviations, np.nan_to_num(residuals))

    @cached_property
    def _weight(self) -> Floats:
        return np.where(self.used, self.weight, 0.0)

    @cached_property
    def _totals(self) -> Floats:
        totals = np.bincount(self.treatment, self._weight, self.n_treatments)
        return np.where(totals > 0, totals, 1.0)

    @cached_property
    def _averaging(self) -> sparse.csr_array:
        """(treatments, wells): takes each treatment's weighted mean."""
        shares, wells = self._weight / self._totals[self.treatment], np.arange(len(self.plate))
        return sparse.csr_array((shares, (self.treatment, wells)), (self.n_treatments, len(wells)))

    @cached_property
    def _on_plate(self) -> Floats:
        return np.eye(self.plate.max() + 1)[self.plate]

    @cached_property
    def _shares(self) -> Floats:
        """(treatments, plates): how each treatment's weight is spread over the plates."""
        return self.average(self._on_plate)

    @cached_property
    def _centred(self) -> Floats:
        # With the treatments' means taken out first, only the plates are left to solve for.
        return self._on_plate - self._shares[self.treatment]

    @cached_property
    def _plate_inverse(self) -> Floats:
        information = (self._centred.T * self._weight) @ self._centred
        # The plates' common level is arbitrary. Adding 1 throughout pins it and moves no contrast.
        return np.linalg.pinv(information + 1, rcond=1e-10, hermitian=True)


@dataclass(frozen=True)
class Fit:
    design: WellModel
    effects: Floats
    """(treatments, columns): the difference from the control; NaN with no well to compare."""
    deviations: Floats
    """(wells, columns): the difference from the level of controls on the well's plate."""
    residuals: Floats
    """(wells, columns), scaled to the variance of a well of weight 1; 0 for wells left out."""

    @property
    def errors(self) -> Floats:
        """The standard errors of the `effects`; NaN with too few wells."""
        df = self.design.df if self.design.df >= LEAST_DF else np.nan
        return np.sqrt(np.outer(self.design.variance, np.sum(self.residuals**2, axis=0) / df))

    def p_values(self) -> Floats:
        """Of a two-sided t test for each of the `effects`."""
        rounding = 1e-9
        t = np.abs(self.effects) / np.maximum(self.errors, rounding)
        return np.asarray(2 * stats.t.sf(t, max(self.design.df, 1)))
