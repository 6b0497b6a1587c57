"""Sum over the microstates, then over the states, and make the tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import CellTables
from morphoscale.analysis.embedding import SnippetModel
from morphoscale.analysis.frame_times import FrameTimes
from morphoscale.analysis.labels import PERIODS
from morphoscale.analysis.states.artefacts import check_table
from morphoscale.analysis.states.kinetic_tables import kinetic_tables
from morphoscale.analysis.states.map_tables import map_tables
from morphoscale.analysis.states.microstate_sums import DENSITY_BINS, MapAxes, sum_microstates
from morphoscale.analysis.states.own_labels import label_tables
from morphoscale.analysis.states.period_rates import STAGES
from morphoscale.analysis.states.state_counts import StateAxes, sum_states
from morphoscale.analysis.states.state_model import StateModel
from morphoscale.analysis.states.state_tables import (
    ending_states,
    place_tables,
    state_tables,
    unlike_table,
)
from morphoscale.analysis.states.verdicts import (
    NO_DWELL,
    Verdict,
    judge_dynamics,
    judge_states,
    verdict_table,
)
from morphoscale.design.plate_design import PlateDesign
from morphoscale.dynamics.density import Grid
from morphoscale.results import Results

DENSITY_WINDOWS = 4
MEMORY_LAGS = np.array([1, 2, 4, 8, 16])
"""Beyond the earlier frames that motion features read."""
EVIDENCE = ("state_counts", "state_axes")
"""The tables of the fit that the verdicts draw on."""


def describe_states(
    tables: CellTables,
    design: PlateDesign,
    model: SnippetModel | None,
    states: StateModel | None,
    times: FrameTimes,
    *,
    evidence: Mapping[str, pd.DataFrame],
    names: Mapping[int, str],
    seed: int,
    all_tracked: bool = True,
    frames: pd.DataFrame | None = None,
    labels: Sequence[str] = (),
) -> Results:
    """The tables of states and dynamics, from cell tables that hold states and snippets' places.

    `frames` is the table of that name. `labels` are columns to set the states beside.
    """
    if model is None or states is None:
        return _no_snippets()
    design, names = design.of_fields(tables.keys), states.named(names)
    summed = sum_microstates(tables, design, _map_axes(model, states, times))
    if not summed.states.any():
        return _no_snippets()
    rng = np.random.default_rng(seed)
    found = map_tables(design, times, summed, model.atlas.centres, rng)
    found |= place_tables(summed, states, model.atlas.centres)
    dynamics = judge_dynamics(found)

    counted = sum_states(tables, design, _state_axes(model, states, times, found["peaks"]), frames)
    ending = ending_states(counted, states, all_tracked=all_tracked)
    has_dynamics, no_dwell = dynamics.passed is not False, NO_DWELL.get(states.basis, "")
    found |= state_tables(design, times, summed, counted, names, ending, rng)
    found |= kinetic_tables(
        design, times, counted, ending, rng, has_dynamics=has_dynamics, no_dwell=no_dwell
    )
    found["states"]["metastable"] &= has_dynamics and not no_dwell
    found["state_checks"] = check_table(design, states.states, counted.cells, counted.causes)
    if states.inherited and states.hidden:
        found["state_novelty"] = unlike_table(design, counted)
    found |= label_tables(tables, labels)

    verdicts = [
        dynamics,
        *judge_states({**evidence, **found}, states, dynamics, model.space.length),
    ]
    notes = [verdict.sentence for verdict in verdicts if verdict.passed is False]
    return Results({"verdicts": verdict_table(verdicts), **found}, notes)


def _no_snippets() -> Results:
    verdict = Verdict("states", None, "There are no snippets, and so no states or dynamics.")
    microstates = pd.DataFrame(columns=["microstate", "state"], dtype="int64")
    return Results({"verdicts": verdict_table([verdict]), "microstates": microstates})


def _map_axes(model: SnippetModel, states: StateModel, times: FrameTimes) -> MapAxes:
    space, atlas = model.space, model.atlas
    return MapAxes(
        scaling=space.scaling,
        length=space.length,
        n_microstates=len(atlas.centres),
        numbers=states.states,
        grid=Grid.around(atlas.positions, DENSITY_BINS),
        overlap_grid=Grid.around(atlas.positions),
        windows=times.periods(space.length, DENSITY_WINDOWS),
        memory_lags=MEMORY_LAGS + space.scaling.lags.max(),
    )


def _state_axes(
    model: SnippetModel, states: StateModel, times: FrameTimes, peaks: pd.DataFrame
) -> StateAxes:
    lag = 1 if states.hidden else model.space.length
    lasting = np.array(states.numbers) != states.dead_end
    return StateAxes(
        length=model.space.length,
        numbers=states.states,
        core=None if states.hidden else np.array(states.core) & lasting,
        summits=peaks,
        periods=times.periods(lag, PERIODS),
        stages=times.periods(lag, STAGES),
    )
