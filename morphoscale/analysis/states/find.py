"""Sum over the microstates, find the states, sum over those, and make the tables."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from morphoscale.analysis.cell_tables import CellTables
from morphoscale.analysis.embedding import SnippetModel
from morphoscale.analysis.frame_times import FrameTimes
from morphoscale.analysis.labels import (
    PERIODS,
)
from morphoscale.analysis.states.kinetic_tables import kinetic_tables
from morphoscale.analysis.states.map_tables import map_tables
from morphoscale.analysis.states.microstate_sums import (
    MapAxes,
    MicrostateSums,
    sum_microstates,
)
from morphoscale.analysis.states.state_counts import StateAxes, sum_states
from morphoscale.analysis.states.state_tables import state_tables
from morphoscale.analysis.states.verdicts import (
    Verdict,
    judge_dynamics,
    judge_states,
    verdict_table,
)
from morphoscale.arrays import Floats, Ints
from morphoscale.design.plate_design import (
    PlateDesign,
)
from morphoscale.dynamics.density import Grid
from morphoscale.dynamics.peaks import find_basins, split_peaks
from morphoscale.dynamics.settings import StateSettings
from morphoscale.dynamics.states import States, find_states
from morphoscale.errors import InputError
from morphoscale.results import Results

DENSITY_BINS = 60**2
DENSITY_WINDOWS = 4
MEMORY_LAGS = np.array([1, 2, 4, 8, 16])
"""Beyond the earlier frames that motion features read."""


class InheritedStates(BaseModel):
    """A reference run's states, which come with its map."""

    numbers: list[int]
    """Of each microstate; as is `core`."""
    core: list[bool]
    dead_end: int | None
    names: dict[int, str]

    @classmethod
    def of(cls, microstates: pd.DataFrame, states: pd.DataFrame) -> Self:
        return cls(
            numbers=microstates["state"].tolist(),
            core=microstates["core"].tolist(),
            dead_end=next(iter(states.loc[states["tracks_end"], "state"]), None),
            names=dict(zip(states["state"], states["name"], strict=True)),
        )

    @property
    def states(self) -> States:
        numbers, core = np.array(self.numbers), np.array(self.core)
        return States(numbers, core, "reference", np.empty(0), len(self.names), self.dead_end)


def describe_states(
    tables: CellTables,
    design: PlateDesign,
    model: SnippetModel | None,
    times: FrameTimes,
    settings: StateSettings,
    *,
    seed: int,
    all_tracked: bool = True,
    inherited: InheritedStates | None = None,
) -> Results:
    """The tables of states and dynamics, from cell tables that hold their snippets' places.

    `all_tracked` says that the tracker tries to link every cell, so that a track's end means
    something.
    """
    if model is None or not tables.keys:
        return _no_snippets()
    design, space, atlas = design.of_fields(tables.keys), model.space, model.atlas
    centres, length = atlas.centres, space.length
    axes = MapAxes(
        scaling=space.scaling,
        length=length,
        n_microstates=len(centres),
        grid=Grid.around(atlas.positions, DENSITY_BINS),
        overlap_grid=Grid.around(atlas.positions),
        windows=times.periods(length, DENSITY_WINDOWS),
        memory_lags=MEMORY_LAGS + space.scaling.lags.max(),
    )
    summed = sum_microstates(tables, design, axes)
    populations = summed.run.features.counts
    if not populations.any():
        return _no_snippets()

    basins, heights = find_basins(summed.groups[0].density.sum(axis=0), axes.grid, centres)
    if inherited:
        states, names = inherited.states, inherited.names
    else:
        states = find_states(
            summed.run.transitions,
            populations,
            centres,
            basins,
            count=settings.count,
            n_frames=len(times.times_h),
            all_tracked=all_tracked,
        )
        names = {}
    notes = _count_notes(states, settings)
    states = _merge(states, settings)
    peaks, tops = split_peaks(basins, states.numbers, heights, populations)
    counted = sum_states(tables, design, _state_axes(times, summed, states, peaks, centres[tops]))

    rng = np.random.default_rng(seed)
    found = map_tables(design, times, summed, centres, rng)
    dynamics = judge_dynamics(found)
    features, names = space.scaling.features, names | settings.names
    found |= state_tables(design, times, summed, states, counted, centres, features, names, rng)
    found |= kinetic_tables(design, times, counted, rng, has_dynamics=dynamics.passed is not False)
    verdicts = [dynamics, *judge_states(found, states, dynamics, length)]
    notes += [verdict.sentence for verdict in verdicts if verdict.passed is False]
    return Results({"verdicts": verdict_table(verdicts), **found}, notes)


def _no_snippets() -> Results:
    verdict = Verdict("states", None, "There are no snippets, and so no states or dynamics.")
    microstates = pd.DataFrame(columns=["microstate", "state"], dtype="int64")
    return Results({"verdicts": verdict_table([verdict]), "microstates": microstates})


def _count_notes(states: States, settings: StateSettings) -> list[str]:
    found = len(np.unique(states.numbers))
    if settings.count in (None, found):
        return []
    return [f"states.count is {settings.count}, but the snippets are enough for only {found}."]


def _merge(states: States, settings: StateSettings) -> States:
    """Apply `states.merge`, once it and `states.names` are known to mean states that exist."""

    def require(key: str, wanted: set[int], within: States) -> None:
        found = np.unique(within.numbers).tolist()
        if missing := wanted.difference(found):
            raise InputError(
                f"states.{key} names state {min(missing)}, but the states are numbered "
                f"{', '.join(map(str, found))}. Correct it, or set states.count."
            )

    require("merge", {state for group in settings.merge for state in group}, states)
    merged = states.merged(settings.merge)
    require("names", set(settings.names), merged)
    return merged


def _state_axes(
    times: FrameTimes, summed: MicrostateSums, states: States, peaks: Ints, summits: Floats
) -> StateAxes:
    numbers, places = np.unique(states.numbers, return_inverse=True)
    return StateAxes(
        scaling=summed.axes.scaling,
        length=summed.axes.length,
        numbers=numbers,
        states=places,
        core=states.core,
        lasting=numbers != states.dead_end,
        peaks=peaks,
        summits=summits,
        discriminant=summed.run.appearance.regrouped(places, len(numbers)).discriminant(),
        periods=times.periods(summed.axes.length, PERIODS),
    )
