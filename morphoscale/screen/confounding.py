"""What a layout can show of its plate: which wells should be alike, and what it leaves open."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.screen.places import COLUMNS, EDGE, PATTERNS, ROWS, Places

LEAST_WELLS = 16
"""On a plate, for it to have patterns."""
LEAST_POOLED = 6
"""With so many treatments on a plate, most are taken to be idle, and to show its patterns."""

_OUTLYING = 2.6
"""Times the upper quartile of the treatments' deviations: three standard deviations."""


@dataclass(frozen=True)
class Wells:
    """The wells of a comparison, as far as position is concerned."""

    places: Places
    replicate: Ints
    """Wells with the same number differ only by noise and position."""
    is_control: Bools
    stratum: Ints
    weight: Floats

    def __getitem__(self, wells: Ints) -> Self:
        members = self.places, self.replicate, self.is_control, self.stratum, self.weight
        return type(self)(*(member[wells] for member in members))  # type: ignore[arg-type]

    def plates(self) -> Iterator[tuple[Ints, Self]]:
        for wells in self.places.plates:
            if len(seen := wells[self.weight[wells] > 0]) >= LEAST_WELLS:
                yield seen, self[seen]

    def groups(self, values: Floats | None = None) -> Ints:
        """On one plate: replicates, with treatments pooled unless they stand out in `values`."""
        pooled = ~self.is_control
        if len(np.unique(self.replicate[pooled])) < LEAST_POOLED:
            pooled = np.zeros_like(pooled)
        kinds = np.where(pooled, -1 - self.places.dose_rank, self.replicate)
        if values is not None and pooled.any():
            pooled[pooled] = ~_outlying(
                values[pooled], self.replicate[pooled], self.stratum[pooled]
            )
        kinds = np.where(pooled, kinds, self.replicate)
        return _numbered(kinds * (self.stratum.max() + 1) + self.stratum)

    def exposures(self) -> list[float]:
        """On one plate: what each pattern adds to the differences, over what it would at random."""
        groups = _numbered(self.replicate)
        sizes, is_control = np.bincount(groups), np.bincount(groups, self.is_control) > 0
        if is_control.all() or not is_control.any():
            return [1.0] * len(PATTERNS)
        at_random = 1 / sizes[~is_control] + 1 / self.is_control.sum()
        found = []
        for terms in map(self.places.pattern, PATTERNS):
            means = _means(terms, groups, np.ones(len(groups)))[~is_control]
            apart = np.sum((means - terms[self.is_control].mean(axis=0)) ** 2, axis=1)
            found.append(float(np.mean(apart / at_random)))
        return found

    def within(self, values: Floats, groups: Ints) -> Floats:
        """Weighted residuals about the groups' means."""
        residuals = values - _means(values, groups, self.weight)[groups]
        return np.asarray(residuals * np.sqrt(self.weight)[:, None])


def undecided(wells: Wells) -> dict[str, Bools]:
    """For rows, columns and the edge: the wells whose treatment the layout cannot tell from it.

    A treatment is told from rows if it shares one with another. It is told from the edge if it
    is on the controls' side of it, or if wells that should be alike lie on both sides.
    """
    hidden = {name: np.zeros(len(wells.weight), bool) for name in (ROWS, COLUMNS, EDGE)}
    for rows, on in wells.plates():
        for name, line in ((ROWS, on.places.row), (COLUMNS, on.places.column)):
            hidden[name][rows] = _is_uniform(on.replicate, line)
        edge = on.places.on_edge
        if _is_uniform(edge, on.groups()).all():
            hidden[EDGE][rows] = ~np.isin(edge, edge[on.is_control])
    told = {name: wells.replicate[(wells.weight > 0) & ~hidden[name]] for name in hidden}
    return {name: hidden[name] & ~np.isin(wells.replicate, told[name]) for name in hidden}


def _outlying(values: Floats, replicate: Ints, stratum: Ints) -> Bools:
    """The wells of the treatments, a quarter at most, that lie far from the rest."""
    centres = {level: np.median(values[stratum == level], axis=0) for level in np.unique(stratum)}
    groups = _numbered(replicate)
    apart = np.abs(_means(values - [centres[s] for s in stratum], groups, np.ones(len(groups))))
    score = np.max(apart / np.quantile(apart, 0.75, axis=0, method="lower").clip(1e-9), axis=1)
    return np.asarray(score > max(_OUTLYING, np.quantile(score, 0.75, method="lower")))[groups]


def _means(values: Floats, groups: Ints, weight: Floats) -> Floats:
    sums = np.zeros((groups.max() + 1, values.shape[1]))
    np.add.at(sums, groups, values * weight[:, None])
    return np.asarray(sums / np.bincount(groups, weight)[:, None])


def _is_uniform(values: Ints | Bools, groups: Ints) -> Bools:
    """For each well, whether all of its group have the same value."""
    some = np.zeros(groups.max() + 1, values.dtype)
    some[groups] = values
    return np.asarray(np.bincount(groups, values != some[groups]) == 0)[groups]


def _numbered(labels: Ints) -> Ints:
    return np.unique(labels, return_inverse=True)[1]
