"""How noisy each well's profile is, and each of its columns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from morphoscale.arrays import Bools, Floats
from morphoscale.screen.profile import Profiles
from morphoscale.screen.well_model import Fit, WellModel

_ROUNDING = 1e-12
_USUAL_EXCESS = 2
"""Up to this many times the expected sampling variance is put down to the estimate's own error."""
_CELL_TAILS = 1 / 4
"""Single cells are taken to vary like a t distribution with four degrees of freedom."""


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

    @classmethod
    def plain(cls, values: Floats) -> Self:
        """Wells that are all equally precise. One with a NaN is left out."""
        weight = np.isfinite(values).all(axis=1).astype(float)
        scarcity, lineages = np.ones((2, len(values))), np.full(len(values), np.inf)
        return cls(values, weight, scarcity, lineages, np.zeros_like(values))

    @classmethod
    def of(cls, profiles: Profiles, design: WellModel) -> Self:
        """Profiles, some of them with snippets, in units of a typical well's sampling error."""
        seen = profiles.n_snippets > 0
        # Looks are known as well as the lineages allow, and changes as well as the snippets do.
        counts = np.where(seen, [profiles.n_lineages, profiles.n_snippets], np.nan)
        scarcity = np.nan_to_num(np.nanmedian(counts, axis=1, keepdims=True) / counts, nan=1)
        sampling = scarcity.mean(axis=0)
        unit = np.where(varying_columns(profiles), _typical_sampling(profiles, sampling), np.inf)
        values = profiles.values / np.sqrt(unit)
        share = _sampling_share(values[:, np.isfinite(unit)], design.weighted(seen), sampling)
        excess = np.fmax(profiles.sampling / unit - _USUAL_EXCESS * sampling[:, None], 0)
        weight = seen / (1 - share + share * sampling)
        return cls(values, weight, scarcity, profiles.n_lineages, excess)

    def variance(self, fit: Fit) -> Floats:
        """(treatments, columns): the most that the effects could vary, if residuals vary by 1.

        One weight for a well cannot be right for all columns. A column that is all sampling error
        would otherwise make a hit of a well with few cells.
        """
        design = fit.design
        if_sampled = [
            replace(design, weight=design.used / scarcity).variance / design.expected(scarcity)
            for scarcity in self.scarcity
        ]
        scatter = np.maximum(np.sum(fit.residuals**2, axis=0) / design.df, 1)
        worst: Floats = np.max([design.variance, *if_sampled], axis=0)
        return np.asarray(worst[:, None] + design.carry(self.excess) / scatter)

    def sampling_tails(self, design: WellModel) -> Floats:
        """The weight of each treatment's tails: the mean of a few cells is far from normal."""
        lineages = np.where(design.used, self.lineages, 0)
        totals = np.bincount(design.treatment, lineages, design.n_treatments)
        return np.asarray(_CELL_TAILS / np.maximum(totals, 1))


def varying_columns(profiles: Profiles) -> Bools:
    """The columns in which wells differ by more than rounding."""
    return np.asarray(profiles.values[profiles.n_snippets > 0].var(axis=0) > _ROUNDING)


def _typical_sampling(profiles: Profiles, scarcity: Floats) -> Floats:
    """Each column's sampling variance in a typical well. Where cells do not tell it, wells must."""
    between = profiles.values[profiles.n_snippets > 0].var(axis=0)
    known = (profiles.sampling / scarcity[:, None])[np.isfinite(profiles.sampling).all(axis=1)]
    within = np.median(known, axis=0) if len(known) else between
    return np.where(within > _ROUNDING, within, between)


def _sampling_share(values: Floats, design: WellModel, sampling: Floats) -> float:
    """The share of a typical well's variance that more cells would remove."""
    if design.df == 0 or values.size == 0:
        return 1
    observed = np.median(np.sum(design.fit(values).residuals ** 2, axis=0)) / design.df
    return float(1 / max(1 + observed - design.expected(sampling), 1))
