"""The stage itself: survey the wells, find the states, follow them, and write the tables."""

from functools import partial

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.density import Grid
from morphoscale.dynamics.peaks import find_basins, split_peaks
from morphoscale.dynamics.settings import StateSettings
from morphoscale.dynamics.states import States, find_states
from morphoscale.errors import InputError
from morphoscale.pipeline.analyze.follow import FollowPlan, follow
from morphoscale.pipeline.analyze.kinetic_tables import kinetic_tables
from morphoscale.pipeline.analyze.layout import Design
from morphoscale.pipeline.analyze.map_tables import map_tables
from morphoscale.pipeline.analyze.state_tables import state_tables
from morphoscale.pipeline.analyze.survey import Survey, SurveyPlan, survey
from morphoscale.pipeline.analyze.verdicts import (
    Verdict,
    judge_dynamics,
    judge_states,
    verdict_table,
)
from morphoscale.pipeline.context import Context
from morphoscale.pipeline.embedding_files import embedding_digest, read_atlas, read_card, read_space
from morphoscale.pipeline.reference import open_reference
from morphoscale.store.digest import digest
from morphoscale.store.results import Results

OWNER = "dynamics"
DENSITY_BINS = 60**2
DENSITY_WINDOWS, OCCUPANCY_PERIODS = 4, 24
MEMORY_LAGS = np.array([1, 2, 4, 8, 16])
"""Beyond the earlier frames that motion features read."""

Inherited = tuple[pd.DataFrame, pd.DataFrame]
"""A reference run's `microstates` and `states`."""


def analyze(context: Context) -> None:
    """Publish the tables of states and dynamics, unless those there are current."""
    if not context.fields or read_card(context.folder) is None:
        context.results(OWNER, "no snippets", _no_snippets)
        return
    design, inherited = Design.of(context), _inherited(context)
    conditions = [(group.condition, group.dose, group.wells) for group in design.conditions]
    inputs = embedding_digest(context), conditions, design.times_h, design.interval_h, inherited
    compute = partial(_analyze, context, design, inherited)
    context.results(OWNER, digest(*inputs, context.settings.states), compute)


def _analyze(context: Context, design: Design, inherited: Inherited | None) -> Results:
    space, atlas = read_space(context.folder), read_atlas(context.folder)
    centres, length = atlas.centres, space.length
    plan = SurveyPlan(
        length=length,
        n_microstates=len(centres),
        grid=Grid.around(atlas.positions, DENSITY_BINS),
        overlap_grid=Grid.around(atlas.positions),
        windows=design.periods(length, DENSITY_WINDOWS),
        memory_lags=MEMORY_LAGS + space.scaling.lags.max(),
    )
    surveyed = survey(context.engine, design, plan)
    populations = surveyed.run.features.counts
    if not populations.any():
        return _no_snippets()

    settings = context.settings.states
    basins, heights = find_basins(surveyed.groups[0].density.sum(axis=0), plan.grid, centres)
    if inherited:
        states, names = _reuse(*inherited)
    else:
        states = find_states(
            surveyed.run.transitions,
            populations,
            centres,
            basins,
            count=settings.count,
            n_frames=len(design.times_h),
            all_tracked=context.settings.track.links_all_cells,
        )
        names = {}
    notes = _count_notes(states, settings)
    states = _merge(states, settings)
    peaks, tops = split_peaks(basins, states.numbers, heights, populations)
    follow_plan = _follow_plan(design, surveyed, states, peaks, centres[tops])
    followed = follow(context.engine, design, follow_plan)

    rng = np.random.default_rng(context.settings.seed)
    tables = map_tables(design, surveyed, centres, rng)
    dynamics = judge_dynamics(tables)
    features, names = space.scaling.features, names | settings.names
    tables |= state_tables(design, surveyed, states, followed, centres, features, names, rng)
    tables |= kinetic_tables(design, followed, rng, has_dynamics=dynamics.passed is not False)
    verdicts = [dynamics, *judge_states(tables, states, dynamics, length)]
    notes += [verdict.sentence for verdict in verdicts if verdict.passed is False]
    return Results({"verdicts": verdict_table(verdicts), **tables}, notes)


def _no_snippets() -> Results:
    verdict = Verdict("states", None, "There are no snippets, and so no states or dynamics.")
    microstates = pd.DataFrame(columns=["microstate", "state"], dtype="int64")
    return Results({"verdicts": verdict_table([verdict]), "microstates": microstates})


def _inherited(context: Context) -> Inherited | None:
    """A reference's states come with its map, unless the user asks for a number of their own."""
    path = context.settings.embed.reference
    if not path or context.settings.states.count:
        return None
    results = open_reference(path).results
    if "states" not in results.names():
        return None
    return results.read("microstates"), results.read("states")


def _reuse(microstates: pd.DataFrame, table: pd.DataFrame) -> tuple[States, dict[int, str]]:
    numbers, core = microstates["state"].to_numpy(), microstates["core"].to_numpy()
    dead_end = next(iter(table.loc[table["tracks_end"], "state"]), None)
    names = dict(zip(table["state"], table["name"], strict=True))
    return States(numbers, core, "reference", np.empty(0), len(table), dead_end), names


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


def _follow_plan(
    design: Design, surveyed: Survey, states: States, peaks: Ints, summits: Floats
) -> FollowPlan:
    numbers, places = np.unique(states.numbers, return_inverse=True)
    return FollowPlan(
        length=surveyed.plan.length,
        numbers=numbers,
        states=places,
        core=states.core,
        lasting=numbers != states.dead_end,
        peaks=peaks,
        summits=summits,
        discriminant=surveyed.run.appearance.regrouped(places, len(numbers)).discriminant(),
        periods=design.periods(surveyed.plan.length, OCCUPANCY_PERIODS),
    )
