"""Finding the states: by a hidden Markov model on a sample of lineages, or as the paper does."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import CellTables, as_cells, cell_columns, column_of
from morphoscale.analysis.embedding import PLACE, SnippetModel
from morphoscale.analysis.states.descriptions import axis_table
from morphoscale.analysis.states.looks import (
    Looks,
    lineage_columns,
    read_lineages,
    state_features,
)
from morphoscale.analysis.states.microstate_sums import DENSITY_BINS
from morphoscale.analysis.states.state_model import HiddenStates, StateModel
from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.density import Grid
from morphoscale.dynamics.hmm.choice import Score, choose_states
from morphoscale.dynamics.hmm.lineages import Lineages
from morphoscale.dynamics.markov import count_transitions
from morphoscale.dynamics.peaks import find_basins
from morphoscale.dynamics.settings import StateSettings
from morphoscale.dynamics.states import find_states
from morphoscale.dynamics.steps import steps_at_lag
from morphoscale.embed.sample import field_generator
from morphoscale.embed.scaling import Scaling
from morphoscale.embed.settings import SpaceSettings
from morphoscale.keys import FieldKey
from morphoscale.results import Results

SAMPLE_CELLS, MOST_WELLS, MOST_FIELDS = 30_000, 192, 384
FEWEST_OF_A_FIELD = 100
EIGENVALUES_LISTED = 12

Fitted = tuple[StateModel | None, Results]
"""No model if there are no cells to go by."""


def fit_states(
    tables: CellTables,
    model: SnippetModel,
    settings: StateSettings,
    *,
    n_frames: int,
    seed: int,
    all_tracked: bool = True,
    inherited: StateModel | None = None,
) -> Fitted:
    """The model, and the evidence for its number of states.

    `all_tracked` says that the tracker tries to link every cell, so that a track's end means
    something. An `inherited` model is kept as it is, and tested on these cells.
    """
    states, found = inherited, Results()
    if inherited.hidden if inherited else settings.method == "hmm":
        states, found = _fit_hidden(tables, model.space.scaling, settings.count, seed, inherited)
    elif not inherited:
        states, found = _fit_peaks(tables, model, settings.count, n_frames, all_tracked)
    if states is None:
        return None, found
    if settings.count not in (None, count := len(states.states)):
        note = f"states.count is {settings.count}, but the cells are enough for only {count}."
        found = replace(found, notes=[note])
    states = states.merged(settings.merge)
    return states.model_copy(update={"inherited": inherited is not None}), found


def _fit_hidden(
    tables: CellTables, scaling: Scaling, count: int | None, seed: int, given: StateModel | None
) -> Fitted:
    hidden = given.hidden_states if given else None
    features = list(hidden.looks.features) if hidden else state_features(scaling)
    quotas = _quotas(tables)
    tables = tables.only(quotas.__contains__)
    work = {key: partial(_draw, scaling, features, quota, seed) for key, quota in quotas.items()}
    parts = list(tables.map(work, lineage_columns(scaling)))
    sample = Lineages.joined(parts)
    if not sample.seen.any():
        return None, Results()
    most = int(np.sum(scaling.lags == 0)) or SpaceSettings().components
    looks = hidden.looks if hidden else Looks.fit(sample, features, most)
    well_of_field = np.repeat(np.arange(len(tables.wells)), list(map(len, tables.wells)))
    cells, wells = looks.of(sample), well_of_field.repeat([len(part.seen) for part in parts])

    rng = np.random.default_rng(seed)
    choice = choose_states(cells, wells, rng, count, hidden.model if hidden else None)
    if given:
        states = given.model_copy(update={"basis": choice.finding})
    else:
        reach = np.quantile(choice.model.distances(cells.looks).min(axis=0)[cells.seen], 0.99)
        states = StateModel(
            numbers=list(range(1, len(choice.model.means) + 1)),
            hidden=HiddenStates(looks, choice.model, float(reach)).as_json(),
            basis=choice.finding,
        )
    scores = pd.DataFrame(choice.scores, columns=Score._fields, dtype=float)
    scores = scores.astype({"n_states": int}).assign(held_out=choice.held_out)
    scores["chosen"] = scores["n_states"] == len(choice.model.means)
    spectrum = np.sort(np.linalg.eigvals(choice.model.chain.transitions).real)[::-1]
    found = {
        "state_counts": scores,
        "state_axes": axis_table(cells, looks.values(sample), features),
    }
    return states, Results(found | {"spectrum": _spectrum(spectrum, len(spectrum))})


def _quotas(tables: CellTables) -> dict[FieldKey, int]:
    """Equal for each well. Of a large screen, wells at even steps, and their first fields."""
    wells = tables.wells
    wells = [wells[at] for at in np.linspace(0, len(wells) - 1, MOST_WELLS).astype(int)]
    kept = {well[0]: well[: MOST_FIELDS // min(len(tables.wells), MOST_WELLS)] for well in wells}
    return {
        key: max(SAMPLE_CELLS // (len(kept) * len(well)), FEWEST_OF_A_FIELD)
        for well in kept.values()
        for key in well
    }


def _draw(
    scaling: Scaling, features: list[str], quota: int, seed: int, key: FieldKey, table: pd.DataFrame
) -> Lineages:
    """Whole lineages, at random, until they fill the quota. A huge one loses its later frames."""
    cells = read_lineages(table, features, scaling)
    sizes = np.bincount(cells.family, cells.seen)
    order = field_generator(key, seed).permutation(np.flatnonzero(sizes))
    drawn = order[np.cumsum(sizes[order]) - sizes[order] < quota]
    return cells.take(np.flatnonzero(np.isin(cells.family, drawn))[: 4 * quota])


def _fit_peaks(
    tables: CellTables, model: SnippetModel, count: int | None, n_frames: int, all_tracked: bool
) -> Fitted:
    centres, grid = model.atlas.centres, Grid.around(model.atlas.positions, DENSITY_BINS)
    work = partial(_sum_snippets, grid, len(centres), model.space.length)
    populations, density, steps = np.zeros(len(centres)), np.zeros(grid.size, int), np.zeros(1)
    for snippets, bins, pairs in tables.map(work, cell_columns(PLACE)):
        populations, density, steps = populations + snippets, density + bins, steps + pairs
    if not populations.any():
        return None, Results()
    basins, _ = find_basins(density, grid, centres)
    found = find_states(
        steps, populations, centres, basins, count=count, n_frames=n_frames, all_tracked=all_tracked
    )
    states = StateModel(
        numbers=found.numbers.tolist(),
        basis=found.basis,
        core=found.core.tolist(),
        dead_end=found.dead_end,
    )
    return states, Results({"spectrum": _spectrum(found.spectrum, found.n_slow)})


def _sum_snippets(
    grid: Grid, n: int, length: int, key: FieldKey, table: pd.DataFrame
) -> tuple[Ints, Ints, Floats]:
    microstates = column_of(table, "microstate", -1).astype(int)
    ends = microstates >= 0
    steps = steps_at_lag(as_cells(key, table).previous, length, ends)
    density = grid.histogram(table.loc[ends, ["umap_1", "umap_2"]].to_numpy(float))
    populations = np.bincount(microstates[ends], minlength=n)
    return populations, density, count_transitions(microstates, steps, n)


def _spectrum(eigenvalues: Floats, kept: int) -> pd.DataFrame:
    listed = eigenvalues[:EIGENVALUES_LISTED]
    number = np.arange(len(listed)) + 1
    return pd.DataFrame({"number": number, "eigenvalue": listed, "kept": number <= kept})
