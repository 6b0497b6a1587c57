"""The second pass: where each well's cells are among the states, and how they move between them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.dynamics.markov import count_transitions
from morphoscale.dynamics.profiles import Discriminant
from morphoscale.dynamics.rates import can_stand_in, count_switches
from morphoscale.dynamics.steps import steps_at_lag
from morphoscale.engine.engine import Engine
from morphoscale.pipeline.analyze import examples
from morphoscale.pipeline.analyze.layout import Design, Well, labelled, period_of
from morphoscale.pipeline.analyze.reading import Field, read_field
from morphoscale.pipeline.analyze.survey import STAGE, Sums

FRAME_LAGS = (1, 3)
"""At which switches between single frames are counted, in the order in which they are tried."""


@dataclass(frozen=True)
class FollowPlan:
    """States are counted from 0 here; `numbers` are what the user sees."""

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
class Followed:
    plan: FollowPlan
    wells: StateSums
    examples: pd.DataFrame
    trajectories: pd.DataFrame
    reading: int
    """Which of the `switches` to go by: 0 unless single frames tell a cell's state reliably."""

    def transitions(self, lag: int) -> Floats:
        """(wells, from, to)."""
        return self.wells.transitions[:, self.plan.lags.index(lag)]


def follow(engine: Engine, design: Design, plan: FollowPlan) -> Followed:
    condition_of_well = design.condition_of_well
    # Each condition's example trajectories come from its first well.
    firsts = {group.wells[0] for group in design.conditions}
    jobs = [(well, place in firsts) for place, well in enumerate(design.wells)]
    wells, candidates, trajectories = [], [], {}
    for place, (sums, closest, paths) in enumerate(
        engine.map(STAGE, _follow_well, jobs, plan, unit="wells")
    ):
        wells.append(sums)
        group = design.conditions[condition_of_well[place]]
        candidates.append(closest.assign(condition=group.condition, dose=group.dose))
        candidates = [examples.closest(candidates, plan.length)]
        if paths is not None:
            trajectories[condition_of_well[place]] = paths
    stacked = StateSums(
        np.stack([well.occupancy for well in wells]),
        np.stack([well.cells for well in wells]),
        np.stack([well.transitions for well in wells]),
        np.stack([well.switches for well in wells]),
    )
    paths = labelled(design.conditions, (trajectories[at] for at in range(len(trajectories))))
    return Followed(plan, stacked, examples.choose(candidates[0]), paths, _reading(design, stacked))


def _reading(design: Design, wells: StateSums) -> int:
    """One choice serves the whole run, so conditions stay comparable."""
    conditions = np.stack([wells.switches[group.wells].sum(axis=0) for group in design.conditions])
    for place, lag in enumerate(FRAME_LAGS, 1):
        if can_stand_in(conditions[:, place], lag, conditions[:, 0]):
            return place
    return 0


def _follow_well(
    job: tuple[Well, bool], plan: FollowPlan
) -> tuple[StateSums, pd.DataFrame, pd.DataFrame | None]:
    well, wants_trajectories = job
    sums, candidates, trajectories = [], [], None
    for store in well:
        field = read_field(store)
        states = np.where(field.has_snippet, plan.states[field.microstates], -1)
        numbers, peaks = plan.numbers[states], plan.peaks[field.microstates]
        sums.append(_state_sums(field, states, plan))
        candidates.append(examples.candidates(field, numbers, peaks, plan.summits, plan.length))
        if wants_trajectories and (trajectories is None or trajectories.empty):
            trajectories = examples.trajectories(field, numbers, plan.length)
    return sum(sums[1:], sums[0]), examples.closest(candidates, plan.length), trajectories


def _state_sums(field: Field, states: Ints, plan: FollowPlan) -> StateSums:
    ends, previous, n = field.has_snippet, field.cells.previous, len(plan.numbers)
    occupancy = np.zeros((len(plan.periods) - 1, n), dtype=np.int64)
    np.add.at(occupancy, (period_of(field.frames[ends], plan.periods), states[ends]), 1)
    transitions = [
        count_transitions(states, steps_at_lag(previous, lag, ends), n) for lag in plan.lags
    ]
    core = plan.core[field.microstates] & plan.lasting[states]
    of_snippets = count_switches(states, core, previous, plan.length, n)
    looks = np.where(field.cells.usable, plan.discriminant.classify(field.appearance), -1)
    of_frames = [count_switches(looks, plan.lasting[looks], previous, lag, n) for lag in FRAME_LAGS]
    cells = np.bincount(looks[looks >= 0], minlength=n)
    return StateSums(occupancy, cells, np.stack(transitions), np.stack([of_snippets, *of_frames]))
