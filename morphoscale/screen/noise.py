"""How noisy each well's profile is, and each of its columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from morphoscale.arrays import Bools, Floats
from morphoscale.screen.blocks import Design
from morphoscale.screen.profile import Profiles

_ROUNDING = 1e-12
_USUAL_EXCESS = 2
"""Up to this many times the expected sampling variance is put down to the estimate's own error."""


@dataclass(frozen=True)
class Readings:
    """A row of numbers for each well, and how far each can be trusted."""

    values: Floats
    weight: Floats
    """One over the well's variance, relative to a typical well's; 0 if it has no values."""
    doubt: Floats
    """At least 1: how many times larger that variance could be, for all its few cells tell."""
    excess: Floats
    """For each value, the further variance that a few odd cells in the well betray."""

    @classmethod
    def plain(cls, values: Floats) -> Self:
        """Wells that are all equally precise. One with a NaN is left out."""
        weight = np.isfinite(values).all(axis=1).astype(float)
        return cls(values, weight, np.ones(len(values)), np.zeros_like(values))

    @classmethod
    def of(cls, profiles: Profiles, design: Design) -> Self:
        """Profiles, some of them with snippets, in units of a typical well's sampling error."""
        seen = profiles.n_snippets > 0
        unit = np.where(varying_columns(profiles), _typical_sampling(profiles), np.inf)
        values = profiles.values / np.sqrt(unit)
        # Looks are known as well as the lineages allow, and changes as well as the snippets do.
        counts = np.where(seen, [profiles.n_lineages, profiles.n_snippets], np.nan)
        scarcity = np.nanmedian(counts, axis=1, keepdims=True) / counts
        sampling = scarcity.mean(axis=0)
        share = _sampling_share(values[:, np.isfinite(unit)], design.weighted(seen), sampling)
        variance = 1 - share + share * sampling
        doubt = np.fmax(scarcity.max(axis=0) / variance, 1)
        excess = np.fmax(profiles.sampling / unit - _USUAL_EXCESS * sampling[:, None], 0)
        return cls(values, np.nan_to_num(1 / variance), doubt, excess)


def varying_columns(profiles: Profiles) -> Bools:
    """The columns in which wells differ by more than rounding."""
    return np.asarray(profiles.values[profiles.n_snippets > 0].var(axis=0) > _ROUNDING)


def _typical_sampling(profiles: Profiles) -> Floats:
    """Each column's median sampling variance. Where cells do not tell it, wells must."""
    between = profiles.values[profiles.n_snippets > 0].var(axis=0)
    known = profiles.sampling[np.isfinite(profiles.sampling).all(axis=1)]
    within = np.median(known, axis=0) if len(known) else between
    return np.where(within > _ROUNDING, within, between)


def _sampling_share(values: Floats, design: Design, sampling: Floats) -> float:
    """The share of a typical well's variance that more cells would remove."""
    if design.df == 0 or values.size == 0:
        return 1
    expected = np.sum(((1 - design.leverage) * sampling)[design.used]) / design.df
    observed = np.median(np.sum(design.fit(values).residuals ** 2, axis=0)) / design.df
    return float(1 / max(1 + observed - expected, 1))
