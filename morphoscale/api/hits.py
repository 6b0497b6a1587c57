"""From a table of cells, or of wells, to a hit list; and from a pilot to the size of a screen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from morphoscale.analysis.hits.comparisons import Comparisons
from morphoscale.analysis.hits.sums import sum_profiles
from morphoscale.api.embedding import Embedding
from morphoscale.api.run_folder import Run
from morphoscale.api.tables import Table, cell_tables
from morphoscale.api.wells import frame_times, matched
from morphoscale.design.plate_design import PlateDesign, well_names
from morphoscale.design.wells import parse_well
from morphoscale.errors import InputError
from morphoscale.keys import WELL, FieldKey
from morphoscale.screen import hits, power
from morphoscale.screen.columns import Columns
from morphoscale.screen.well_model import WellModel
from morphoscale.screen.well_profiles import Profiles
from morphoscale.sources.plate_maps.conditions import assign_conditions


def call_hits(cells: Table, model: Embedding, design: PlateDesign) -> pd.DataFrame:
    """Each condition and dose against its control, with wells as replicates: a run's `hits`.

    Args:
        cells: As for `fit_embedding`. A design's dosing time and window need `time_h`.
            Focus and light are allowed for by `frame_focus` and `frame_brightness`, which the
            cells of a run and of `measure_cells` have.
        model: From `fit_embedding`.
        design: Which wells are compared with which.
    """
    _require_control(design)
    tables, design = matched(cell_tables(cells, model.features), design)
    span = design.dosing_time_h, design.window_h
    sums = sum_profiles(tables, model.space, frame_times(tables, None), *span)
    return Comparisons.of(design, sums.call).hits()


def call_well_hits(
    wells: pd.DataFrame, design: PlateDesign, *, features: Sequence[str] | None = None
) -> pd.DataFrame:
    """The table `hits` for measurements from any tool.

    Args:
        wells: A row for each well, with `well`, and `plate` if there are several. A well that
            lacks a value is left out.
        design: Which wells are compared with which.
        features: The columns to test. By default, all of numbers that the design does not have.
    """
    _require_control(design)
    if design.dosing_time_h is not None or design.window_h:
        raise InputError("A table of wells has no times, so it takes no dosing time or window.")
    table = _keyed(wells)
    numeric = [n for n in table.select_dtypes("number") if table[n].notna().any()]
    own = [name for name in numeric if name not in (*design.wells, "row", "column")]
    names = [features] if isinstance(features, str) else list(features or own)
    if not names or (unusable := [name for name in names if name not in numeric]):
        which = f' "{unusable[0]}"' if names else ""
        raise InputError(f"The table of wells has no column{which} of numbers to test.")
    keys = [FieldKey(plate, well, 1) for plate, well in table[WELL].itertuples(index=False)]
    design = replace(design, wells=assign_conditions(keys, design.wells)[0])

    def call(part: PlateDesign, model: WellModel) -> hits.Calls:
        values = part.by_well(table)[names].to_numpy(float, na_value=np.nan)
        return hits.call_hits(model, Profiles.plain(values), Columns.plain(len(names)))

    return Comparisons.of(design, call).hits()


def wells_needed(
    pilot: Run,
    effect: float,
    *,
    feature: str | None = None,
    cells: Sequence[int] = (),
    conditions: int = 1,
    chance: float = 0.8,
) -> pd.DataFrame:
    """For several numbers of `cells` in a well: the `wells` and `control_wells`, and their `power`.

    Args:
        pilot: A run with at least two wells that were treated alike.
        effect: The change to find in one feature, in standard deviations of all cells.
        feature: That feature. By default, one of median noise.
        cells: Lineages in a well. By default, from half to eight times the pilot's.
        conditions: How many the screen will test.
        chance: Of finding the effect. No more than 96 wells are tried.
    """
    noise = pilot.table("well_noise")
    return power.wells_needed(
        noise, effect, feature=feature, cells=cells, conditions=conditions, power=chance
    )


def _require_control(design: PlateDesign) -> None:
    if design.control is None:
        raise InputError('The design has no condition named "control". Give it control=.')


def _keyed(wells: pd.DataFrame) -> pd.DataFrame:
    """With `plate` and `well` as a design spells them. Cell Painting's prefix is dropped."""
    table = wells.rename(columns={"Metadata_Plate": "plate", "Metadata_Well": "well"})
    if "well" not in table:
        raise InputError('A table of wells needs the column "well".')
    names = table["well"].astype(str).map(lambda well: parse_well(well) or well)
    table = table.assign(plate=table.get("plate", "1"), well=names).astype({"plate": str})
    if len(twice := table[table.duplicated(WELL)]):
        raise InputError(f"The table lists well {well_names(twice, table).iloc[0]} twice.")
    return table
