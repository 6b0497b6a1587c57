"""How noisy each well's profile is, and each of its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from morphoscale.arrays import Bools, Floats
from morphoscale.screen.fit import Fit
from morphoscale.screen.well_model import WellModel
from morphoscale.screen.well_profiles import Profiles

_ROUNDING = 1e-12
_USUAL_EXCESS = 2
"""Up to this many times the expected sampling variance is put down to the estimate's own error."""
_CELL_TAILS = 1 / 4
"""Single cells are taken to vary like a t distribution with four degrees of freedom."""
_NO_CELLS = 1e-3
"""Of a column's spread: what stands for its sampling error where no cells are known."""


class Bias(NamedTuple):
    """An error that replicates do not average out, of about `amount` times `size`."""

    amount: Floats
    """For each well."""
    size: Floats
    """For each column."""


class Slant(NamedTuple):
    """Each treatment's error, of about `error`, that moves the columns in known proportions."""

    error: Floats
    """For each treatment."""
    slope: Floats
    """For each column."""

    def removed(self, t: Floats, contrasts: sparse.csr_array, unit: Floats) -> Floats:
        """The contrasts' `t`, less the part that may be this error. `unit` is what t counts in.

        Along the slope, t is scaled to a variance of 1, but moves by two errors at most.
        """
        error = np.sqrt(contrasts[:, : len(self.error)].power(2) @ self.error**2)
        slopes = self.slope / unit
        length = np.linalg.norm(slopes, axis=1).clip(min=_ROUNDING)
        part = np.sum(t * slopes, axis=1) / length**2 * (1 - 1 / np.hypot(1, length * error))
        return np.asarray(t - slopes * part.clip(-2 * error, 2 * error)[:, None])


@dataclass(frozen=True)
class WellValues:
    """A row of numbers for each well, and how far each can be trusted."""

    values: Floats
    weight: Floats
    """One over the well's variance, relative to a typical well's; 0 if it has no values."""
    scarcity: Floats
    """(2, wells): a typical well's lineages over this one's, and the same for its snippets."""
    lineages: Floats
    """The effective number in each well."""
    excess: Floats
    """For each value, the further variance that a few odd cells in the well betray."""
    unit: Floats
    """For each column, what was divided by."""
    counted: Bools
    """The columns that are shares of rare cells."""
    biases: Sequence[Bias] = ()
    slant: Slant | None = None
    """Like the `biases`, in the units of the profile."""

    @classmethod
    def plain(cls, values: Floats) -> Self:
        """Wells that are all equally precise. One with a NaN is left out."""
        weight, unit = np.isfinite(values).all(axis=1).astype(float), np.ones(values.shape[1])
        scarcity, lineages = np.ones((2, len(values))), np.full(len(values), np.inf)
        return cls(values, weight, scarcity, lineages, np.zeros_like(values), unit, unit == 0)

    @classmethod
    def of(cls, profiles: Profiles, design: WellModel, counted: Bools) -> Self:
        """Profiles, some of them with snippets, in units of a typical well's sampling error."""
        seen = profiles.n_snippets > 0
        # Looks are known as well as the lineages allow, and changes as well as the snippets do.
        # A short movie is compared with a part of the controls', which is less certain too.
        snippets = profiles.n_snippets * np.sqrt(profiles.span)
        counts = np.where(seen, [profiles.n_lineages, snippets], np.nan)
        scarcity = np.nan_to_num(np.nanmedian(counts, axis=1, keepdims=True) / counts, nan=1)
        sampling = scarcity.mean(axis=0)
        variance = _typical_sampling(profiles, sampling, counted)
        unit = np.sqrt(np.where(varying_columns(profiles), variance, np.inf))
        values = profiles.values / unit
        share = _sampling_share(values[:, np.isfinite(unit)], design.weighted(seen), sampling)
        excess = np.fmax(profiles.sampling / unit**2 - _USUAL_EXCESS * sampling[:, None], 0)
        weight = seen / (1 - share + share * sampling)
        return cls(values, weight, scarcity, profiles.n_lineages, excess * ~counted, unit, counted)

    @classmethod
    def of_table(cls, values: Floats, design: WellModel) -> Self:
        """Features in any units, each scaled by a spread that is blind to the treatments."""
        plain = cls.plain(values)
        seen, plates = values[plain.weight > 0], design.plate[plain.weight > 0]
        centres = {plate: np.median(seen[plates == plate], axis=0) for plate in np.unique(plates)}
        apart = np.abs(seen - [centres[plate] for plate in plates])
        spread = np.maximum(np.median(apart, axis=0), apart.mean(axis=0) / 10)
        unit = np.where(spread > _ROUNDING * np.abs(seen).max(axis=0), _NO_CELLS * spread, np.inf)
        return replace(plain, values=values / unit, unit=unit)

    def standardised(self, fit: Fit, contrasts: sparse.csr_array) -> Floats:
        """(contrasts, columns): each over the most that it could vary, if residuals vary by 1.

        One weight for a well cannot be right for all columns. A column that is all sampling error
        would otherwise make a hit of a well with few cells.
        """
        design = fit.design
        variances = [design.variance_of(contrasts)]
        for scarcity in self.scarcity[np.ptp(self.scarcity, axis=1) > 0]:
            if_sampled = replace(design, weight=design.used / scarcity).variance_of(contrasts)
            variances.append(if_sampled / design.expected(scarcity))
        further = contrasts.power(2) @ design.carry(self.excess)
        for amount, size in self.biases:
            further += (contrasts @ design.average(amount[:, None]) * size / self.unit) ** 2
        scatter = np.maximum(fit.squares / design.df, 1)
        # One wild cell is no minority, so it is taken out of each share of rare cells.
        one_cell = self.counted / self.unit / self._lineages(design, contrasts)[:, None]
        estimate = contrasts @ fit.levels
        estimate -= estimate.clip(-one_cell, one_cell)
        errors = np.sqrt((np.max(variances, axis=0)[:, None] + further / scatter) * scatter)
        t = estimate / errors
        if self.slant:
            t = self.slant.removed(t, contrasts, errors * self.unit)
        return np.asarray(t * np.sqrt(scatter))

    def sampling_tails(self, design: WellModel, contrasts: sparse.csr_array) -> Floats:
        """The weight of each contrast's tails: the mean of a few cells is far from normal."""
        return _CELL_TAILS / self._lineages(design, contrasts)

    def _lineages(self, design: WellModel, contrasts: sparse.csr_array) -> Floats:
        """On the treated side of each contrast."""
        lineages = np.where(design.used, self.lineages, 0)
        totals = np.bincount(design.treatment, lineages, design.n_treatments)
        return np.asarray(np.maximum((contrasts > 0) @ totals, 1))


def varying_columns(profiles: Profiles) -> Bools:
    """The columns in which wells differ by more than rounding."""
    seen = profiles.values[profiles.n_snippets > 0]
    return np.asarray(seen.var(axis=0) > _ROUNDING if len(seen) else np.zeros(seen.shape[1], bool))


def _typical_sampling(profiles: Profiles, scarcity: Floats, counted: Bools) -> Floats:
    """Each column's sampling variance in a typical well. Where cells do not tell it, wells must."""
    between = profiles.values[profiles.n_snippets > 0].var(axis=0)
    known = (profiles.sampling / scarcity[:, None])[np.isfinite(profiles.sampling).all(axis=1)]
    if len(known) == 0:
        return np.asarray(between)
    # Most wells may have no rare cell at all.
    within = np.where(counted, known.mean(axis=0), np.median(known, axis=0))
    return np.where(within > _ROUNDING, within, between)


def _sampling_share(values: Floats, design: WellModel, sampling: Floats) -> float:
    """The share of a typical well's variance that more cells would remove."""
    design = replace(design, patterns={})
    if design.df == 0 or values.size == 0:
        return 1
    observed = float(np.median(design.fit(values).squares)) / design.df
    return float(1 / max(1 + observed - design.expected(sampling), 1))
