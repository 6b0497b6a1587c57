"""The first pass: everything that can be summed before the states are known."""

import operator
from dataclasses import dataclass, fields
from functools import reduce
from typing import Self

import numpy as np
from scipy import sparse

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.density import Grid
from morphoscale.dynamics.flow import flow_sums, locality_sums
from morphoscale.dynamics.markov import count_transitions
from morphoscale.dynamics.memory import memory_sums
from morphoscale.dynamics.profiles import Profiles
from morphoscale.dynamics.steps import lineage_roots, steps_at_lag
from morphoscale.engine.engine import Engine
from morphoscale.pipeline.analyze.layout import Design, Well, period_of
from morphoscale.pipeline.analyze.reading import Field, read_field

STAGE = "analyze"


class Sums:
    """A dataclass that adds member by member."""

    def __add__(self, other: Self) -> Self:
        names = [member.name for member in fields(self)]  # type: ignore[arg-type]
        return type(self)(*(getattr(self, name) + getattr(other, name) for name in names))


@dataclass(frozen=True)
class SurveyPlan:
    length: int
    n_microstates: int
    grid: Grid
    """Fine enough for peaks and pictures."""
    overlap_grid: Grid
    windows: Ints
    """Edges, in frames."""
    memory_lags: Ints


@dataclass(frozen=True)
class RunSums(Sums):
    """Kept for the run as a whole."""

    transitions: Floats
    """Between microstates, one snippet length apart."""
    features: Profiles
    appearance: Profiles


@dataclass(frozen=True)
class ConditionSums(Sums):
    """Kept for each condition."""

    density: Ints
    """(windows, bins)."""
    steps: sparse.csr_array
    """Between microstates, one frame apart."""
    flow: Floats


@dataclass(frozen=True)
class WellSums(Sums):
    """Kept for each well, because intervals and baselines need the replicates."""

    coverage: Ints
    """Cells late enough in the movie to end a snippet, and those that do."""
    halves: Ints
    """(2, overlap bins): alternate fields, or in a well of one field, alternate lineages."""
    locality: Floats
    memory: Floats


@dataclass(frozen=True)
class Survey:
    plan: SurveyPlan
    run: RunSums
    groups: list[ConditionSums]
    """In the order of `Design.groups`."""
    wells: list[WellSums]


def survey(engine: Engine, design: Design, plan: SurveyPlan) -> Survey:
    """Merge the wells' sums as they arrive, in the wells' order whatever the workers do."""
    run: RunSums | None = None
    conditions: dict[int, ConditionSums] = {}
    wells: list[WellSums] = []
    condition_of_well = design.condition_of_well
    results = engine.map(STAGE, _survey_well, design.wells, plan, unit="wells")
    for well, (for_run, for_condition, for_well) in enumerate(results):
        at = condition_of_well[well]
        run = run + for_run if run else for_run
        conditions[at] = conditions[at] + for_condition if at in conditions else for_condition
        wells.append(for_well)
    assert run is not None
    each = [conditions[at] for at in range(len(conditions))]
    return Survey(plan, run, [reduce(operator.add, each), *each], wells)


def _survey_well(well: Well, plan: SurveyPlan) -> tuple[RunSums, ConditionSums, WellSums]:
    def sums(place: int) -> tuple[RunSums, ConditionSums, WellSums]:
        field = read_field(well[place])
        half = place % 2 if len(well) > 1 else None
        return _run_sums(field, plan), _condition_sums(field, plan), _well_sums(field, plan, half)

    return reduce(lambda a, b: (a[0] + b[0], a[1] + b[1], a[2] + b[2]), map(sums, range(len(well))))


def _run_sums(field: Field, plan: SurveyPlan) -> RunSums:
    ends, n = field.has_snippet, plan.n_microstates
    steps = steps_at_lag(field.cells.previous, plan.length, ends)
    centred = field.scaling.fences.tame(field.cells.values[ends]) - field.scaling.mean
    return RunSums(
        transitions=count_transitions(field.microstates, steps, n),
        features=Profiles.of(centred, field.microstates[ends], n),
        appearance=Profiles.of(field.appearance[ends], field.microstates[ends], n),
    )


def _condition_sums(field: Field, plan: SurveyPlan) -> ConditionSums:
    ends, n = field.has_snippet, plan.n_microstates
    steps = steps_at_lag(field.cells.previous, 1, ends)
    window = period_of(field.frames[ends], plan.windows)
    return ConditionSums(
        density=_histograms(plan.grid, field.positions[ends], window, len(plan.windows) - 1),
        steps=sparse.csr_array(count_transitions(field.microstates, steps, n)),
        flow=flow_sums(field.positions, field.microstates, steps, n),
    )


def _well_sums(field: Field, plan: SurveyPlan, half: int | None) -> WellSums:
    ends, previous = field.has_snippet, field.cells.previous
    lineages = np.unique(lineage_roots(previous)[ends], return_inverse=True)[1]
    halves = lineages % 2 if half is None else np.full_like(lineages, half)
    frames_read = int(field.scaling.lags.max())
    measured = field.cells.histories() > frames_read
    return WellSums(
        coverage=np.array([np.sum(field.frames >= plan.length - 1), ends.sum()]),
        halves=_histograms(plan.overlap_grid, field.positions[ends], halves, 2),
        locality=locality_sums(field.positions, steps_at_lag(previous, 1, ends)),
        memory=memory_sums(
            field.components, previous, field.frames, measured, plan.memory_lags, frames_read
        ),
    )


def _histograms(grid: Grid, positions: Floats, parts: Ints, n_parts: int) -> Ints:
    return np.stack([grid.histogram(positions[parts == part]) for part in range(n_parts)])
