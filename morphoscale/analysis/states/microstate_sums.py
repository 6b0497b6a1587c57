"""The first pass: the sums over the map and its microstates."""

import operator
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
import pandas as pd
from scipy import sparse

from morphoscale.analysis.cell_tables import CellTables, Sums
from morphoscale.analysis.frame_times import period_of
from morphoscale.analysis.labels import sums_over
from morphoscale.analysis.states.placed_cells import PlacedCells
from morphoscale.arrays import Floats, Ints
from morphoscale.design.plate_design import (
    PlateDesign,
)
from morphoscale.dynamics.density import Grid
from morphoscale.dynamics.flow import flow_sums, locality_sums
from morphoscale.dynamics.markov import count_transitions
from morphoscale.dynamics.memory import memory_sums
from morphoscale.dynamics.profiles import Profiles
from morphoscale.dynamics.steps import lineage_roots, steps_at_lag
from morphoscale.embed.linear import take_rows
from morphoscale.embed.scaling import Scaling
from morphoscale.keys import FieldKey
from morphoscale.track.links import history_lengths

DENSITY_BINS = 60**2


@dataclass(frozen=True)
class MapAxes:
    """What the sums run over."""

    scaling: Scaling
    length: int
    n_microstates: int
    numbers: Ints
    """Of the states."""
    grid: Grid
    """Fine enough for peaks and pictures."""
    overlap_grid: Grid
    windows: Ints
    """Edges, in frames."""
    memory_lags: Ints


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
class MicrostateSums:
    axes: MapAxes
    states: Floats
    """(microstates, state's number): snippets."""
    features: Profiles
    """Of the states' cells."""
    groups: list[ConditionSums]
    """In the order of `PlateDesign.groups`."""
    wells: list[WellSums]
    n_fields: list[int]
    """Of each well."""


@dataclass(frozen=True)
class _RunSums(Sums):
    states: Floats
    features: Profiles


@dataclass(frozen=True)
class _AllSums(Sums):
    run: _RunSums
    condition: ConditionSums
    well: WellSums


def sum_microstates(tables: CellTables, design: PlateDesign, axes: MapAxes) -> MicrostateSums:
    """The wells' sums are merged as they arrive, so that only the small ones are kept for each."""
    work = {
        key: partial(_sum_field, axes, place % 2 if len(well) > 1 else None)
        for well in tables.wells
        for place, key in enumerate(well)
    }
    overall: list[_RunSums] = []
    conditions: dict[int, ConditionSums] = {}
    wells: list[WellSums] = []
    by_well = tables.sum_by_well(work, PlacedCells.columns(axes.scaling.features))
    for at, sums in zip(design.condition_of_well.tolist(), by_well, strict=True):
        overall = [reduce(operator.add, overall, sums.run)]
        conditions[at] = conditions[at] + sums.condition if at in conditions else sums.condition
        wells.append(sums.well)
    each = [conditions[at] for at in range(len(conditions))]
    groups = [reduce(operator.add, each), *each]
    (run,), n_fields = overall, list(map(len, tables.wells))
    return MicrostateSums(axes, run.states, run.features, groups, wells, n_fields)


def _sum_field(axes: MapAxes, half: int | None, key: FieldKey, table: pd.DataFrame) -> _AllSums:
    field = PlacedCells.of(key, table, axes.scaling.features)
    return _AllSums(
        _run_sums(field, axes), _condition_sums(field, axes), _well_sums(field, axes, half)
    )


def _run_sums(field: PlacedCells, axes: MapAxes) -> _RunSums:
    pairs = field.microstates[field.has_snippet], field.states[field.has_snippet]
    (states,) = sums_over(pairs, (axes.n_microstates, axes.numbers[-1] + 1))
    known = np.flatnonzero(field.states > 0)
    centred = axes.scaling.fences.tame(take_rows(field.cells.values, known)) - axes.scaling.mean
    features = Profiles.of(centred, field.states_among(axes.numbers)[known], len(axes.numbers))
    return _RunSums(states, features)


def _condition_sums(field: PlacedCells, axes: MapAxes) -> ConditionSums:
    ends, n = field.has_snippet, axes.n_microstates
    steps = steps_at_lag(field.cells.previous, 1, ends)
    window = period_of(field.frames[ends], axes.windows)
    return ConditionSums(
        density=_histograms(axes.grid, field.positions[ends], window, len(axes.windows) - 1),
        steps=sparse.csr_array(count_transitions(field.microstates, steps, n)),
        flow=flow_sums(field.positions, field.microstates, steps, n),
    )


def _well_sums(field: PlacedCells, axes: MapAxes, half: int | None) -> WellSums:
    ends, previous = field.has_snippet, field.cells.previous
    lineages = np.unique(lineage_roots(previous)[ends], return_inverse=True)[1]
    halves = lineages % 2 if half is None else np.full_like(lineages, half)
    frames_read = int(axes.scaling.lags.max())
    measured = history_lengths(field.trusted, field.cells.usable) > frames_read
    components = axes.scaling.components(field.cells.values)
    return WellSums(
        coverage=np.array([np.sum(field.frames >= axes.length - 1), ends.sum()]),
        halves=_histograms(axes.overlap_grid, field.positions[ends], halves, 2),
        locality=locality_sums(field.positions, steps_at_lag(previous, 1, ends)),
        memory=memory_sums(
            components, field.trusted, field.frames, measured, axes.memory_lags, frames_read
        ),
    )


def _histograms(grid: Grid, positions: Floats, parts: Ints, n_parts: int) -> Ints:
    return np.stack([grid.histogram(positions[parts == part]) for part in range(n_parts)])
