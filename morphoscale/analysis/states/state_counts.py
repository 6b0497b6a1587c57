"""The second pass: where each well's cells are among the states, and how they move between them."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import CellTables, Sums
from morphoscale.analysis.frame_times import period_of
from morphoscale.analysis.labels import count_occupancy, count_steps
from morphoscale.analysis.states import examples
from morphoscale.analysis.states.artefacts import CauseSums, imaging_by_field
from morphoscale.analysis.states.placed_cells import PlacedCells
from morphoscale.analysis.tidy import labelled
from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.design.plate_design import PlateDesign
from morphoscale.dynamics.rates import count_switches
from morphoscale.keys import FieldKey


@dataclass(frozen=True)
class StateAxes:
    """States are counted from 0 here; `numbers` are what the user sees."""

    length: int
    numbers: Ints
    core: Bools | None
    """If the states are those of snippets: the microstates from which switches are counted."""
    summits: pd.DataFrame
    """The table `peaks`."""
    periods: Ints
    """Of occupancy; `stages` are the fewer of rates."""
    stages: Ints

    @property
    def lag(self) -> int:
        """The frames that one state describes, and so the shortest lag with none shared."""
        return 1 if self.core is None else self.length

    @property
    def lags(self) -> list[int]:
        return sorted({1, max(self.length // 2, 1), *self.disjoint_lags})

    @property
    def disjoint_lags(self) -> list[int]:
        return sorted({self.lag, *(self.length * multiple for multiple in (1, 2, 3))})


@dataclass(frozen=True)
class StateSums(Sums):
    """Of one field; or, with a first axis for wells, of the run."""

    occupancy: Floats
    """(periods, states): cells; and `snippets` has those that end one."""
    snippets: Floats
    transitions: Floats
    """(lags, from, to)."""
    switches: Floats
    """A `count_switches` for each of the stages."""
    lost: Floats
    """Of each state: cells whose tracks end before the movie does."""
    unlike: Floats
    """Of each state: cells that fit none of a reference's."""


@dataclass(frozen=True)
class StateCounts:
    axes: StateAxes
    wells: StateSums
    causes: list[CauseSums]
    n_frames: Ints
    """Of each well, from its first cell with a state to its last."""
    examples: pd.DataFrame
    trajectories: pd.DataFrame

    def transitions(self, lag: int) -> Floats:
        """(wells, from, to)."""
        return self.wells.transitions[:, self.axes.lags.index(lag)]

    @property
    def cells(self) -> Floats:
        """(wells, states)."""
        return np.asarray(self.wells.occupancy.sum(axis=1))


@dataclass(frozen=True)
class _Found:
    """In one field, or one well."""

    sums: StateSums
    causes: CauseSums
    n_frames: int
    candidates: list[pd.DataFrame]
    trajectories: pd.DataFrame

    def __add__(self, other: "_Found") -> "_Found":
        return _Found(
            self.sums + other.sums,
            self.causes + other.causes,
            max(self.n_frames, other.n_frames),
            self.candidates + other.candidates,
            other.trajectories if self.trajectories.empty else self.trajectories,
        )


def sum_states(
    tables: CellTables, design: PlateDesign, axes: StateAxes, frames: pd.DataFrame | None
) -> StateCounts:
    """`frames` is the table of that name, with each frame's focus and brightness."""
    imaging = {} if frames is None else imaging_by_field(frames)
    # Each condition's example trajectories come from its first well.
    firsts = {group.wells[0] for group in design.conditions}
    work = {
        key: partial(_sum_field, axes, place in firsts, imaging.get(key, pd.DataFrame()))
        for place, well in enumerate(tables.wells)
        for key in well
    }
    wells, causes, spans = [], [], []
    candidates, trajectories = [], dict[int, pd.DataFrame]()
    by_well = tables.sum_by_well(work, PlacedCells.columns())
    for at, found in zip(design.condition_of_well.tolist(), by_well, strict=True):
        wells.append(vars(found.sums).values())
        causes.append(found.causes)
        spans.append(found.n_frames)
        group = design.conditions[at]
        own = pd.concat(found.candidates)
        candidates.append(own.assign(condition=group.condition, dose=group.dose))
        candidates = [examples.closest(candidates, axes.length)]
        trajectories.setdefault(at, found.trajectories)
    return StateCounts(
        axes,
        StateSums(*map(np.stack, zip(*wells, strict=True))),
        causes,
        np.array(spans),
        examples.choose(candidates[0]),
        labelled(design.conditions, (trajectories[at] for at in range(len(trajectories)))),
    )


def _sum_field(
    axes: StateAxes,
    wants_trajectories: bool,
    imaging: pd.DataFrame,
    key: FieldKey,
    table: pd.DataFrame,
) -> _Found:
    field, n = PlacedCells.of(key, table), len(axes.numbers)
    known, states = field.states > 0, field.states_among(axes.numbers)
    return _Found(
        _state_sums(field, states, axes),
        CauseSums.of(field, states, n, imaging),
        int(np.ptp(field.frames[known])) + 1 if known.any() else 0,
        [examples.candidates(field, axes.summits, axes.length)],
        examples.trajectories(field, axes.length) if wants_trajectories else pd.DataFrame(),
    )


def _state_sums(field: PlacedCells, states: Ints, axes: StateAxes) -> StateSums:
    previous, frames, n = field.trusted, field.frames, len(axes.numbers)
    core, lag = (True, 0) if axes.core is None else (axes.core[field.microstates], axes.length)
    stage = period_of(frames, axes.stages)
    starts = (core & (stage == at) for at in range(len(axes.stages) - 1))
    lost = (states >= 0) & (frames < frames.max(initial=0))
    lost[field.cells.previous[field.cells.previous >= 0]] = False
    return StateSums(
        occupancy=count_occupancy(states, frames, axes.periods, n),
        snippets=count_occupancy(np.where(field.has_snippet, states, -1), frames, axes.periods, n),
        transitions=count_steps(states, previous, axes.lags, n),
        switches=np.stack([count_switches(states, rows, previous, lag, n) for rows in starts]),
        lost=np.bincount(states[lost], minlength=n) * 1.0,
        unlike=np.bincount(states[field.unlike], minlength=n) * 1.0,
    )
