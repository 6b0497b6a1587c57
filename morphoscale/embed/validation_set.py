"""A bounded subset of a run's cells, split into replicates that can be held out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.dynamics.steps import lineage_roots
from morphoscale.embed.linear import take_rows
from morphoscale.embed.sample import field_generator
from morphoscale.embed.snippets import Cells
from morphoscale.keys import FieldKey

Well: TypeAlias = tuple[str, str]
Unit: TypeAlias = Literal["wells", "fields", "lineages"]

FOLDS = 3
MOST_WELLS = 96
"""More would leave each with too few of the panel's cells."""


@dataclass(frozen=True)
class ValidationSet:
    """The cells of many fields in one table. The first four arrays have a row for each cell."""

    values: Floats
    previous: Ints
    usable: Bools
    replicate: Ints
    wells: Ints
    """For each replicate, a number for its well."""
    conditions: Ints
    """For each replicate, the number of its condition."""
    folds: Ints
    """For each replicate, the fold in which it is held out."""
    unit: str
    """What a replicate is: a `Unit`."""

    @property
    def cells(self) -> Cells:
        return Cells(FieldKey("panel", "", 1), self.values, self.previous, self.usable)


def choose_wells(conditions: Mapping[Well, int], seed: int) -> set[Well]:
    """All wells, or on large screens a few of each condition, the best replicated first."""
    if len(conditions) <= MOST_WELLS:
        return set(conditions)
    wells = sorted(conditions)
    members: dict[int, list[Well]] = {}
    for index in np.random.default_rng(seed).permutation(len(wells)):
        members.setdefault(conditions[wells[index]], []).append(wells[index])
    most = max(2 * FOLDS, MOST_WELLS // len(members))
    chosen: set[Well] = set()
    for group in sorted(members.values(), key=len, reverse=True):
        if len(chosen) + len(group[:most]) <= MOST_WELLS:
            chosen.update(group[:most])
    return chosen


def thin(share: float, seed: int, cells: Cells) -> Cells:
    """Keep each lineage, whole, with probability `share`."""
    luck = field_generator(cells.key, seed).random(len(cells.previous))
    kept = luck[lineage_roots(cells.previous)] < share
    previous = cells.previous[kept]
    renumbered = np.where(previous >= 0, (np.cumsum(kept) - 1)[previous], -1)
    values = take_rows(cells.values, np.flatnonzero(kept))
    return Cells(cells.key, values, renumbered, cells.usable[kept])


def assemble(fields: Sequence[Cells], conditions: Mapping[Well, int], frames: int) -> ValidationSet:
    """Join `fields`, and split them by the largest unit of which most conditions have two.

    Only a field or lineage that was followed for `frames` frames can be scored, and so counts.
    """
    fields = [cells for cells in fields if len(cells.ends(frames))]
    unit = _unit([cells.key for cells in fields], conditions)
    names: dict[tuple[Well, int], int] = {}
    replicates = []
    seen: Counter[Well] = Counter()
    for cells in fields:
        seen[cells.key[:2]] += 1
        in_well = _parts(cells, unit, frames, seen[cells.key[:2]])
        parts, part_of_row = np.unique(in_well, return_inverse=True)
        numbers = [names.setdefault((cells.key[:2], part), len(names)) for part in parts]
        replicates.append(np.array(numbers)[part_of_row])
    wells = {well: number for number, well in enumerate(sorted({well for well, _ in names}))}
    condition = np.array([conditions[well] for well, _ in names])
    starts = np.cumsum([0, *(len(cells.previous) for cells in fields)])[:-1]
    links = zip(fields, starts, strict=True)
    return ValidationSet(
        values=np.concatenate([cells.values for cells in fields]),
        previous=np.concatenate([np.where(c.previous >= 0, c.previous + s, -1) for c, s in links]),
        usable=np.concatenate([cells.usable for cells in fields]),
        replicate=np.concatenate(replicates),
        wells=np.array([wells[well] for well, _ in names]),
        conditions=condition,
        # Dealt in turn within each condition, so that every fold leaves some of it to train on.
        folds=np.array([np.sum(condition[:i] == c) for i, c in enumerate(condition)]) % FOLDS,
        unit=unit,
    )


def _unit(keys: list[FieldKey], conditions: Mapping[Well, int]) -> Unit:
    def replicated(wells: list[Well]) -> bool:
        counts = Counter(conditions[well] for well in wells)
        return 2 * sum(count > 1 for count in counts.values()) > len(counts)

    wells = [key[:2] for key in keys]
    return (
        "wells" if replicated(list(set(wells))) else "fields" if replicated(wells) else "lineages"
    )


def _parts(cells: Cells, unit: Unit, frames: int, nth_field: int) -> Ints:
    """For each cell, which part of its well it is in. A well has a part for each fold at most."""
    if unit != "lineages":
        return np.full(len(cells.previous), nth_field % FOLDS if unit == "fields" else 0)
    roots = lineage_roots(cells.previous)
    scored = np.unique(roots[cells.ends(frames)])
    return np.searchsorted(scored, roots) % len(scored) % FOLDS
