"""The profiles of many wells, made comparable where their movies cover different times."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from morphoscale.arrays import Floats
from morphoscale.dynamics.density import ratio
from morphoscale.screen.profile import ProfileSums
from morphoscale.screen.well_model import WellModel

_ROUNDS = 20


@dataclass(frozen=True)
class Profiles:
    """A row for each well. Wells without snippets hold NaN."""

    values: Floats
    sampling: Floats
    """The variance that each value owes to the draw of cells; NaN with a single lineage."""
    n_lineages: Floats
    """The effective number: lower where a few lineages hold most of the snippets."""
    period_counts: Floats
    """(wells, periods): the snippets that end in each."""
    period_sums: Floats
    """(wells, periods, columns)."""
    span: Floats | float = 1.0
    """The share of its controls' time that each well covers."""

    @classmethod
    def of(cls, wells: ProfileSums) -> Self:
        """From sums with a first axis of wells."""
        counts, sums, mm, mt, tt = wells.m, wells.t, wells.mm[:, None], wells.mt, wells.tt
        m = counts.sum(axis=1, keepdims=True)
        mean = ratio(sums.sum(axis=1), m)
        scatter = (tt - 2 * mean * mt + mean**2 * mm).clip(min=0)
        return cls(mean, ratio(scatter, m**2 - mm), ratio(m**2, mm)[:, 0], counts, sums)

    @classmethod
    def plain(cls, values: Floats) -> Self:
        """Of wells whose cells are not known. One with a NaN is left out."""
        counts = np.asarray(np.isfinite(values).all(axis=1, keepdims=True), float)
        values = np.where(counts > 0, values, np.nan)
        lineages, sums = np.full(len(values), np.inf), np.nan_to_num(values)[:, None]
        return cls(values, np.zeros_like(values), lineages, counts, sums)

    @property
    def n_snippets(self) -> Floats:
        return np.asarray(self.period_counts.sum(axis=1))

    def over_same_time(self, model: WellModel) -> Self:
        """Without the times that a plate's controls lack, or what a well owes to those it lacks.

        A well whose movie stopped early is thereby compared with the controls' early frames.
        """
        is_control = np.isin(model.treatment, model.reference) & (model.weight > 0)
        usual = np.zeros((model.plate.max() + 1, self.period_counts.shape[1]))
        np.add.at(usual, model.plate[is_control], self.period_counts[is_control])
        usual = np.where(usual.any(axis=1, keepdims=True), usual, 1)[model.plate]
        counts, sums = self.period_counts * (usual > 0), self.period_sums * (usual > 0)[..., None]
        course = _time_course(counts[is_control], sums[is_control])
        # A well's own span may start or end within a period, where it then has few snippets.
        own = np.where(np.any((counts == 0) & (usual > 0), axis=1, keepdims=True), counts, usual)
        offset = np.nan_to_num(_shares(own) - _shares(usual)) @ course
        values = ratio(sums.sum(axis=1), counts.sum(axis=1, keepdims=True)) - offset
        span = np.sum(_shares(usual) * (counts > 0), axis=1)
        return replace(self, values=values, period_counts=counts, period_sums=sums, span=span)


def _shares(counts: Floats) -> Floats:
    return ratio(counts, counts.sum(axis=1, keepdims=True))


def _time_course(counts: Floats, sums: Floats) -> Floats:
    """(periods, columns): the periods' part in a fit of well + period."""
    course = np.zeros(sums.shape[1:])
    for _ in range(_ROUNDS):
        levels = (sums.sum(axis=1) - counts @ course) / counts.sum(axis=1).clip(1)[:, None]
        course = (sums.sum(axis=0) - counts.T @ levels) / counts.sum(axis=0).clip(1)[:, None]
    return course
