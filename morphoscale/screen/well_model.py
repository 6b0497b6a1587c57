"""The well-level model: value = block + treatment + position + noise, by weighted least squares."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.screen.confounding import Wells, undecided
from morphoscale.screen.fit import Fit
from morphoscale.screen.least_squares import LeastSquares
from morphoscale.screen.places import EDGE, Places
from morphoscale.screen.position import pattern_variances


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

    def fit(self, values: Floats) -> Fit:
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
        blocks = self._solver.block_df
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
        return self._solver.variance_of(contrasts)

    @property
    def leverage(self) -> Floats:
        """How much of each well's fitted value is its own: its `share` if it has no replicate."""
        return self._solver.leverage

    def average(self, values: Floats) -> Floats:
        """(treatments, columns): weighted means of the (wells, columns) `values`."""
        return np.asarray(self._solver.averaging @ values)

    def expected(self, variances: Floats) -> float:
        """The residual variance that a fit would find, if the wells had these `variances`."""
        freedom = self.share - self.leverage
        return float(freedom @ (self.weight * variances) / freedom.sum())

    def carry(self, variances: Floats) -> Floats:
        """What the wells' own (wells, columns) `variances` add to their treatments' levels."""
        return np.asarray(self._solver.averaging.power(2) @ variances)

    def _solve(self, values: Floats) -> Fit:
        if self.replicate is not None:
            # A unit may span plates, which only its single wells can tell apart.
            of_wells = replace(self, replicate=None, places=None)._solver
            values = values - of_wells.nuisance @ of_wells.coefficients(values)
        solver = self._solver
        coefficients = solver.coefficients(values)
        levelled = values - solver.nuisance @ coefficients
        levels = self.average(levelled)
        effects = np.where(self.replicates[:, None] > 0, self.differences @ levels, np.nan)
        deviations = levelled - levels[self.reference[self.treatment]]
        residuals = solver.of_units(levelled - levels[self.treatment])
        residuals *= np.sqrt(solver.weight)[:, None]
        of_patterns = coefficients[solver.block.max() + 1 :]
        noise = np.vstack([residuals[self.used], of_patterns])
        if len(of_patterns) and self.df > 0:
            # A column that has none of the patterns loses some of its noise to them.
            noise *= np.sqrt(self.df / np.sum(self.share - self.leverage))
        deviations = np.where(self.used[:, None], deviations, np.nan)
        return Fit(self, levels, effects, deviations, residuals, noise)

    def _wells(self, places: Places) -> Wells:
        is_control = np.isin(self.treatment, self.reference)
        if self.replicate is None:
            return Wells(places, self.treatment, is_control, self.plate, self.weight * self.used)
        # Units differ for reasons of their own, so only the wells within one speak of position.
        return Wells(places, self._unit, self.used, self.plate, self.weight * self.used)

    @cached_property
    def _beside_control(self) -> Bools:
        present, plates = self.weight > 0, self.plate * self.n_treatments
        wanted = plates + self.reference[self.treatment]
        return present & np.isin(wanted, (plates + self.treatment)[present])

    @cached_property
    def _unit(self) -> Ints:
        if self.replicate is None:
            return np.arange(len(self.plate))
        units = self.replicate * self.n_treatments + self.treatment
        return np.unique(units, return_inverse=True)[1]

    @cached_property
    def _solver(self) -> LeastSquares:
        """The blocks are days that each have controls, or else plates."""
        block, unit = self.plate, None
        if self.replicate is not None:
            unit = self._unit
            with_control = self.replicate[self.used & np.isin(self.treatment, self.reference)]
            if np.isin(self.replicate[self.used], with_control).all():
                block = self.replicate
        terms: Floats = np.zeros((len(self.plate), 0))
        if self.places and self.patterns:
            terms = self.places.terms(self.patterns)
        weight = self.weight * self.share
        return LeastSquares(self.treatment, self.n_treatments, weight, block, terms, unit)
