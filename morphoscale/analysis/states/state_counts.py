"""The second pass: where each well's cells are among the states, and how they move between them."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import CellTables, Sums
from morphoscale.analysis.labels import (
    count_occupancy,
    count_steps,
)
from morphoscale.analysis.states import examples
from morphoscale.analysis.states.placed_cells import PlacedCells
from morphoscale.analysis.tidy import labelled
from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.design.plate_design import (
    PlateDesign,
)
from morphoscale.dynamics.profiles import Discriminant
from morphoscale.dynamics.rates import can_stand_in, count_switches
from morphoscale.embed.scaling import Scaling
from morphoscale.keys import FieldKey

FRAME_LAGS = (1, 3)
"""At which switches between single frames are counted, in the order in which they are tried."""


@dataclass(frozen=True)
class StateAxes:
    """States are counted from 0 here; `numbers` are what the user sees."""

    scaling: Scaling
    length: int
    numbers: Ints
    states: Ints
    """Of each microstate."""
    core: Bools
    """Of each microstate."""
    lasting: Bools
    """Of each state: all but the one in which tracks end."""
    peaks: Ints
    """Of each microstate."""
    summits: Floats
    """The place of each peak."""
    discriminant: Discriminant
    periods: Ints

    @property
    def lags(self) -> list[int]:
        return sorted({1, max(self.length // 2, 1), *self.disjoint_lags})

    @property
    def disjoint_lags(self) -> list[int]:
        return [self.length * multiple for multiple in (1, 2, 3)]


@dataclass(frozen=True)
class StateSums(Sums):
    """Of one field; or, with a first axis for wells, of the run."""

    occupancy: Ints
    """(periods, states)."""
    cells: Ints
    """In each state, as read from single frames."""
    transitions: Floats
    """(lags, from, to)."""
    switches: Floats
    """A `count_switches` for snippets, then one for single frames at each of `FRAME_LAGS`."""


@dataclass(frozen=True)
class StateCounts:
    axes: StateAxes
    wells: StateSums
    examples: pd.DataFrame
    trajectories: pd.DataFrame
    reading: int
    """Which of the `switches` to go by: 0 unless single frames tell a cell's state reliably."""

    def transitions(self, lag: int) -> Floats:
        """(wells, from, to)."""
        return self.wells.transitions[:, self.axes.lags.index(lag)]


@dataclass(frozen=True)
class _Found:
    """In one field, or one well."""

    sums: StateSums
    candidates: pd.DataFrame
    trajectories: pd.DataFrame
    length: int

    def __add__(self, other: "_Found") -> "_Found":
        closest = examples.closest([self.candidates, other.candidates], self.length)
        trajectories = other.trajectories if self.trajectories.empty else self.trajectories
        return _Found(self.sums + other.sums, closest, trajectories, self.length)


def sum_states(tables: CellTables, design: PlateDesign, axes: StateAxes) -> StateCounts:
    # Each condition's example trajectories come from its first well.
    firsts = {group.wells[0] for group in design.conditions}
    work = {
        key: partial(_sum_field, axes, place in firsts)
        for place, well in enumerate(tables.wells)
        for key in well
    }
    wells, candidates, trajectories = [], [], dict[int, pd.DataFrame]()
    by_well = tables.sum_by_well(work, PlacedCells.columns(axes.scaling))
    for at, found in zip(design.condition_of_well.tolist(), by_well, strict=True):
        wells.append(found.sums)
        group = design.conditions[at]
        candidates.append(found.candidates.assign(condition=group.condition, dose=group.dose))
        candidates = [examples.closest(candidates, axes.length)]
        trajectories.setdefault(at, found.trajectories)
    stacked = StateSums(
        np.stack([well.occupancy for well in wells]),
        np.stack([well.cells for well in wells]),
        np.stack([well.transitions for well in wells]),
        np.stack([well.switches for well in wells]),
    )
    paths = labelled(design.conditions, (trajectories[at] for at in range(len(trajectories))))
    return StateCounts(
        axes, stacked, examples.choose(candidates[0]), paths, _reading(design, stacked)
    )


def _reading(design: PlateDesign, wells: StateSums) -> int:
    """One choice serves the whole run, so conditions stay comparable."""
    conditions = np.stack([wells.switches[group.wells].sum(axis=0) for group in design.conditions])
    for place, lag in enumerate(FRAME_LAGS, 1):
        if can_stand_in(conditions[:, place], lag, conditions[:, 0]):
            return place
    return 0


def _sum_field(
    axes: StateAxes, wants_trajectories: bool, key: FieldKey, table: pd.DataFrame
) -> _Found:
    field = PlacedCells.of(key, table, axes.scaling)
    states = np.where(field.has_snippet, axes.states[field.microstates], -1)
    numbers, peaks = axes.numbers[states], axes.peaks[field.microstates]
    return _Found(
        _state_sums(field, states, axes),
        examples.candidates(field, numbers, peaks, axes.summits, axes.length),
        examples.trajectories(field, numbers, axes.length)
        if wants_trajectories
        else pd.DataFrame(),
        axes.length,
    )


def _state_sums(field: PlacedCells, states: Ints, axes: StateAxes) -> StateSums:
    previous, n = field.cells.previous, len(axes.numbers)
    occupancy = count_occupancy(states, field.frames, axes.periods, n).astype(np.int64)
    transitions = count_steps(states, previous, axes.lags, n)
    core = axes.core[field.microstates] & axes.lasting[states]
    of_snippets = count_switches(states, core, previous, axes.length, n)
    looks = np.where(field.cells.usable, axes.discriminant.classify(field.appearance), -1)
    of_frames = [count_switches(looks, axes.lasting[looks], previous, lag, n) for lag in FRAME_LAGS]
    cells = np.bincount(looks[looks >= 0], minlength=n)
    return StateSums(occupancy, cells, transitions, np.stack([of_snippets, *of_frames]))
