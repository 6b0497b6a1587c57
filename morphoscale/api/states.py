"""From a table of cells to their states."""

from typing import Any

from morphoscale.analysis.states.find import describe_states
from morphoscale.api.embedding import Embedding
from morphoscale.api.tables import Table, cell_tables
from morphoscale.api.wells import frame_times, matched
from morphoscale.design.plate_design import PlateDesign
from morphoscale.dynamics.settings import StateSettings
from morphoscale.results import Results


def find_states(
    cells: Table,
    model: Embedding,
    design: PlateDesign | None = None,
    *,
    interval_min: float | None = None,
    seed: int = 0,
    **state_settings: Any,
) -> Results:
    """The tables of states and their dynamics, by condition: `.table("states")` and the others.

    Args:
        cells: As for `fit_embedding`.
        model: From `fit_embedding`.
        design: By default all wells are replicates of one condition.
        interval_min: By default it comes from `time_h`. With neither, times are in frames.
        seed: Seeds the intervals.
        state_settings: `states.*` settings, such as `count=3`.
    """
    settings = StateSettings.of(state_settings)
    tables, design = matched(cell_tables(cells, model.features, model.with_places), design)
    times = frame_times(tables, interval_min)
    return describe_states(tables, design, model, times, settings, seed=seed)
