"""The well-level model: value = block + treatment + position + noise, by weighted least squares."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse, stats

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.screen.places import EDGE, Places
from morphoscale.screen.position import Wells, pattern_variances, undecided

LEAST_DF = 2
"""Degrees of freedom below which wells say too little about their own scatter for a p-value."""


@dataclass(frozen=True)
class WellModel:
    """Which wells are on which plate and had which treatment. Treatment 0 is the control."""

    plate: Ints
    """Each stratum of a plate counts as a plate."""
    treatment: Ints
    n_treatments: int
    weight: Floats
    """One over each well's relative variance. 0 leaves the well out."""
    own_controls: Ints | None = None
    """For each treatment, the one that it is compared with, if that is not always the control."""
    replicate: Ints | None = None
    """The dish, donor or day. Its wells of one treatment are averaged, and count as one."""
    places: Places | None = None
    patterns: dict[str, float] | None = None
    """The variance of each pattern on the plate. Unless given, `fit` finds them in its values."""

    def weighted(self, weight: Floats | Bools) -> Self:
        """The design with its weights multiplied by these."""
        return replace(self, weight=self.weight * weight)

    def placed(self, values: Floats) -> Self:
        """The design with the patterns on the plate that the (wells, columns) `values` show."""
        if self.patterns is not None or self.places is None:
            return self
        values = np.where(self.used[:, None], values, 0)
        return replace(self, patterns=pattern_variances(self._wells(self.places), values))

    def pooled(self, treatments: Bools) -> Self:
        """The design in which these treatments' wells replicate a new one on each plate."""
        new = self.n_treatments + self.plate
        treatment = np.where(treatments[self.treatment], new, self.treatment)
        count = int(new.max()) + 1
        controls = np.pad(self.reference, (0, count - self.n_treatments))
        replicate = None if self.replicate is None else self._unit
        return replace(
            self,
            treatment=treatment,
            n_treatments=count,
            own_controls=controls,
            replicate=replicate,
        )

    def fit(self, values: Floats) -> "Fit":
        """Fit each column of the (wells, columns) `values`."""
        return self.placed(values)._solve(np.where(self.used[:, None], values, 0))

    @cached_property
    def reference(self) -> Ints:
        """For each treatment, the one that it is compared with."""
        return np.zeros(self.n_treatments, int) if self.own_controls is None else self.own_controls

    @cached_property
    def used(self) -> Bools:
        """The wells that have a weight, and are a control or have theirs on their plate."""
        return self._beside_control | (self.weight > 0) & np.isin(self.treatment, self.reference)

    @cached_property
    def replicates(self) -> Ints:
        """For each treatment, its wells or larger units that can be compared with its control."""
        counts = np.bincount(self.treatment, self.share * self._beside_control, self.n_treatments)
        return np.asarray(np.ceil(counts - 1e-9), int)

    @cached_property
    def controls(self) -> Ints:
        """For each treatment, its control's wells or larger units on its plates."""
        counts = np.zeros((self.n_treatments, self.plate.max() + 1))
        np.add.at(counts, (self.treatment, self.plate), self.share)
        return np.asarray(np.sum((counts > 0) * counts[self.reference], axis=1).round(), int)

    @cached_property
    def undecided(self) -> dict[str, Bools]:
        """For rows, columns and the edge, the treatments that the layout cannot tell from it."""
        hidden = undecided(self._wells(self.places)) if self.places else {}
        return {n: np.bincount(self.treatment, hidden[n], self.n_treatments) > 0 for n in hidden}

    @property
    def confounded(self) -> Bools:
        """The treatments that nothing could tell from an edge effect."""
        return self.undecided.get(EDGE, np.zeros(self.n_treatments, bool))

    @cached_property
    def share(self) -> Floats:
        """How much of an independent unit each well is."""
        return np.asarray(self.used / np.bincount(self._unit, self.used).clip(1)[self._unit])

    @cached_property
    def df(self) -> int:
        """The residual degrees of freedom."""
        blocks = self._inverse[1] - self._terms.shape[1]
        return int(self.share.sum().round() - len(np.unique(self.treatment[self.used])) - blocks)

    @cached_property
    def differences(self) -> sparse.csr_array:
        """(treatments, treatments): takes each one's control from it."""
        each = sparse.eye_array(self.n_treatments, format="csr")
        return each - each[self.reference]

    @cached_property
    def variance(self) -> Floats:
        """Of each treatment's difference from its control, if a well of weight 1 has 1."""
        return np.where(self.replicates > 0, self.variance_of(self.differences), np.nan)

    def variance_of(self, contrasts: sparse.csr_array) -> Floats:
        """Of the sums of treatments' levels that the rows of `contrasts` give."""
        apart = contrasts @ self._shares
        own = contrasts.power(2) @ (1 / self._totals)
        return np.asarray(own + np.sum(apart @ self._inverse[0] * apart, axis=1))

    @cached_property
    def leverage(self) -> Floats:
        """How much of each well's fitted value is its own: its `share` if it has no replicate."""
        own = np.sum(self._centred @ self._inverse[0] * self._centred, axis=1)
        leverage: Floats = self._weight * (1 / self._totals[self.treatment] + own)
        return leverage

    def average(self, values: Floats) -> Floats:
        """(treatments, columns): weighted means of the (wells, columns) `values`."""
        return np.asarray(self._averaging @ values)

    def expected(self, variances: Floats) -> float:
        """The residual variance that a fit would find, if the wells had these `variances`."""
        freedom = self.share - self.leverage
        return float(freedom @ (self.weight * variances) / freedom.sum())

    def carry(self, variances: Floats) -> Floats:
        """What the wells' own (wells, columns) `variances` add to their treatments' levels."""
        return np.asarray(self._averaging.power(2) @ variances)

    def _solve(self, values: Floats) -> "Fit":
        if self.replicate is not None:
            # A unit may span plates, which only its single wells can tell apart.
            of_wells = replace(self, replicate=None, places=None)
            values = values - of_wells._nuisance @ of_wells._coefficients(values)
        coefficients = self._coefficients(values)
        levelled = values - self._nuisance @ coefficients
        levels = self.average(levelled)
        effects = np.where(self.replicates[:, None] > 0, self.differences @ levels, np.nan)
        deviations = levelled - levels[self.reference[self.treatment]]
        residuals = self._of_units(levelled - levels[self.treatment]) * self._weight[:, None] ** 0.5
        of_patterns = coefficients[len(coefficients) - self._terms.shape[1] :]
        noise = np.vstack([residuals[self.used], of_patterns])
        if len(of_patterns) and self.df > 0:
            # A column that has none of the patterns loses some of its noise to them.
            noise *= np.sqrt(self.df / np.sum(self.share - self.leverage))
        deviations = np.where(self.used[:, None], deviations, np.nan)
        return Fit(self, levels, effects, deviations, residuals, noise)

    def _coefficients(self, values: Floats) -> Floats:
        return np.asarray(self._inverse[0] @ ((self._centred.T * self._weight) @ values))

    def _wells(self, places: Places) -> Wells:
        is_control = np.isin(self.treatment, self.reference)
        if self.replicate is None:
            return Wells(places, self.treatment, is_control, self.plate, self.weight * self.used)
        # Units differ for reasons of their own, so only the wells within one speak of position.
        return Wells(places, self._unit, self.used, self.plate, self.weight * self.used)

    def _of_units(self, values: Floats) -> Floats:
        """Each well's values replaced by the mean of its unit."""
        if self.replicate is None:
            return values
        return np.asarray((_averaging(self._unit, self._weight) @ values)[self._unit])

    @cached_property
    def _beside_control(self) -> Bools:
        present, plates = self.weight > 0, self.plate * self.n_treatments
        wanted = plates + self.reference[self.treatment]
        return present & np.isin(wanted, (plates + self.treatment)[present])

    @cached_property
    def _unit(self) -> Ints:
        if self.replicate is None:
            return np.arange(len(self.plate))
        return np.unique(self.replicate * self.n_treatments + self.treatment, return_inverse=True)[
            1
        ]

    @cached_property
    def _weight(self) -> Floats:
        return self.weight * self.share

    @cached_property
    def _totals(self) -> Floats:
        totals = np.bincount(self.treatment, self._weight, self.n_treatments)
        return np.where(totals > 0, totals, 1.0)

    @cached_property
    def _averaging(self) -> sparse.csr_array:
        return _averaging(self.treatment, self._weight, self.n_treatments)

    @cached_property
    def _terms(self) -> Floats:
        if self.places and self.patterns:
            return self.places.terms(self.patterns)
        return np.zeros((len(self.plate), 0))

    @cached_property
    def _nuisance(self) -> Floats:
        """(wells, blocks and terms). The blocks are days that each have controls, or plates."""
        block = self.plate
        if self.replicate is not None:
            with_control = self.replicate[self.used & np.isin(self.treatment, self.reference)]
            if np.isin(self.replicate[self.used], with_control).all():
                block = self.replicate
        return np.hstack([np.eye(block.max() + 1)[block], self._terms])

    @cached_property
    def _shares(self) -> Floats:
        """(treatments, blocks and terms): how each treatment's weight is spread over them."""
        return self.average(self._nuisance)

    @cached_property
    def _centred(self) -> Floats:
        # With the treatments' means taken out first, only blocks and terms are left to solve for.
        return self._of_units(self._nuisance) - self._shares[self.treatment]

    @cached_property
    def _inverse(self) -> tuple[Floats, int]:
        """The pseudo-inverse of the information, and its rank. A term has a prior variance of 1."""
        information = (self._centred.T * self._weight) @ self._centred
        is_term = np.arange(len(information)) >= len(information) - self._terms.shape[1]
        sizes, axes = np.linalg.eigh(information + np.diag(is_term))
        kept = sizes > 1e-10 * max(sizes[-1], 1)
        return axes[:, kept] / sizes[kept] @ axes[:, kept].T, int(kept.sum())


@dataclass(frozen=True)
class Fit:
    design: WellModel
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
        return np.asarray(2 * stats.t.sf(t, max(self.design.df, 1)))


def _averaging(groups: Ints, weight: Floats, count: int = 0) -> sparse.csr_array:
    """(groups, wells): takes each group's weighted mean."""
    totals = np.bincount(groups, weight, count)
    shares = weight / np.where(totals > 0, totals, 1)[groups]
    return sparse.csr_array((shares, (groups, np.arange(len(groups)))), (len(totals), len(groups)))
