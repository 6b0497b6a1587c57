"""From a table of cells to their states."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import pandas as pd

from morphoscale.analysis.clusters.marker_tables import PREFIX
from morphoscale.analysis.states.find import describe_states
from morphoscale.analysis.states.fitting import fit_states
from morphoscale.analysis.states.state_model import StateModel, no_states
from morphoscale.api.embedding import Cells, Embedding
from morphoscale.api.tables import Table, by_field, cell_tables, select
from morphoscale.api.wells import frame_times, matched
from morphoscale.design.plate_design import PlateDesign
from morphoscale.dynamics.settings import StateSettings
from morphoscale.errors import InputError
from morphoscale.keys import FIELD, FieldKey
from morphoscale.results import Results


@dataclass(frozen=True, repr=False)
class States(Results):
    """The tables of states and their dynamics, and the model that gives each cell its state."""

    _: KW_ONLY
    embedding: Embedding
    model: StateModel | None

    def transform(self, cells: Cells) -> Cells:
        """A row for each cell: its key, and `state` and the other columns of `Run.cells`.

        From a Dask table it is lazy, and its fields come in no particular order.
        """
        work = partial(_keyed, self.embedding, self.model)
        states: Cells = by_field(select(cells, self.embedding.features), work)
        return states


def find_states(
    cells: Table,
    model: Embedding,
    design: PlateDesign | None = None,
    *,
    interval_min: float | None = None,
    labels: Sequence[str] = (),
    frames: pd.DataFrame | None = None,
    seed: int = 0,
    **state_settings: Any,
) -> States:
    """States and their dynamics, by condition: `.table("states")`, and `.transform(cells)`.

    Args:
        cells: As for `fit_embedding`.
        model: From `fit_embedding`.
        design: By default all wells are replicates of one condition.
        interval_min: By default it comes from `time_h`. With neither, times are in frames.
        labels: Columns to set the states beside, such as a known phase. Markers always are.
        frames: A run's table of that name. With it, states are checked against focus and light.
        seed: Seeds the sample and the intervals.
        state_settings: `states.*` settings, such as `count=3`.
    """
    settings = StateSettings.of(state_settings)
    labels = [labels] if isinstance(labels, str) else list(labels)
    if missing := [name for name in labels if name not in cells.columns]:
        raise InputError(f'labels: the cells have no column "{missing[0]}".')
    labels += [name for name in cells.columns if name.startswith(PREFIX) and name not in labels]
    places = model.with_places if settings.method == "peaks" else None
    tables, design = matched(cell_tables(cells, [*model.features, *labels], places), design)
    times = frame_times(tables, interval_min)
    states, fit = fit_states(tables, model, settings, n_frames=len(times.times_h), seed=seed)
    labelled = cell_tables(cells, [*model.features, *labels], partial(_with_states, model, states))
    found = describe_states(
        labelled.only(set(tables.keys).__contains__),
        design,
        model,
        states,
        times,
        evidence=fit.tables,
        names=settings.names,
        seed=seed,
        frames=frames,
        labels=labels,
    )
    notes = [*fit.notes, *found.notes]
    return States({**found.tables, **fit.tables}, notes, embedding=model, model=states)


def _with_states(
    model: Embedding, states: StateModel | None, key: FieldKey, cells: pd.DataFrame
) -> pd.DataFrame:
    cells = model.with_places(key, cells)
    return cells.join(_label(model, states, cells).drop(columns=["frame", "label"]))


def _keyed(
    model: Embedding, states: StateModel | None, key: FieldKey, cells: pd.DataFrame
) -> pd.DataFrame:
    placed = model.with_places(key, cells) if states and not states.hidden else cells
    return cells[FIELD].join(_label(model, states, placed))


def _label(model: Embedding, states: StateModel | None, cells: pd.DataFrame) -> pd.DataFrame:
    return states.label(cells, model.space.scaling) if states else no_states(cells)
