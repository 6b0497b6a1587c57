"""From a table of cells to its tracks and readouts, and from counts to GR values."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from morphoscale.analysis.readouts.gr import gr_tables
from morphoscale.analysis.readouts.readout_tables import describe_readouts
from morphoscale.api.tables import Table, by_field, cell_tables, select
from morphoscale.api.wells import frame_times, matched
from morphoscale.design.plate_design import PlateDesign
from morphoscale.design.wells import parse_well
from morphoscale.errors import InputError
from morphoscale.keys import WELL, FieldKey
from morphoscale.readouts.catalogue import MARKER
from morphoscale.readouts.lineages import COLUMNS
from morphoscale.readouts.tracks import averaged_columns, field_tracks
from morphoscale.readouts.units import Units
from morphoscale.results import Results
from morphoscale.sources.plate_maps.conditions import assign_conditions
from morphoscale.wording import quoted


def measure_tracks(
    cells: Table, *, interval_min: float | None = None, pixel_size_um: float | None = None
) -> Table:
    """A row for each track, as `Run.tracks` has. It is lazy if `cells` is.

    Args:
        cells: With the links and positions, in pixels. Any other numbers are averaged.
        interval_min: By default it comes from `time_h`. With neither, times are in frames.
        pixel_size_um: Without it, lengths are in pixels.
    """
    features = averaged_columns(cells.dtypes)
    work = partial(field_tracks, Units(pixel_size_um, interval_min), features)
    return by_field(select(cells, _read(cells, features)), work)


def measure_readouts(
    cells: Table,
    design: PlateDesign | None = None,
    *,
    interval_min: float | None = None,
    pixel_size_um: float | None = None,
    seed: int = 0,
) -> Results:
    """Speed, growth and the rest by condition: `.table("readouts")` and the others.

    Confluence needs the images, and so a run. The other arguments are `measure_tracks`'s.

    Args:
        design: By default all wells are replicates of one condition.
        seed: Seeds the choice of tracks to show.
    """
    units = Units(pixel_size_um, interval_min)
    levels = [name for name in cells.columns if str(name).startswith(MARKER)]
    tables, design = matched(cell_tables(cells, _read(cells, ["area_px", *levels])), design)
    times, markers = frame_times(tables, interval_min), [n.removeprefix(MARKER) for n in levels]
    return describe_readouts(tables, design, times, units.pixel_size_um, markers=markers, seed=seed)


def gr_values(
    counts: pd.DataFrame,
    design: PlateDesign,
    *,
    time: str = "time_h",
    count: str = "count",
    by: str | Sequence[str] = (),
) -> Results:
    """Growth rate inhibition: the tables "gr_values", "well_gr_values" and "gr_curves".

    Each well's growth from its first count to its last is set against that of the controls on its
    plate. To look at part of an experiment, give only those rows.

    Args:
        counts: `well`, and `plate` if there are several. Rows of one well and time are added.
        design: With a control.
        time: The column of times, in any unit.
        count: The column of cell counts, or of anything in proportion to them.
        by: Columns of the design, such as "cell_line", whose groups have their own controls and
            curves. By default they are its strata.
    """
    groups = [by] if isinstance(by, str) else list(by or design.strata or ())
    if design.control is None:
        raise InputError('The design has no condition named "control". Give it control=.')
    for table, what, names in (
        (counts, "counts", ["well", time, count]),
        (design.wells, "design", groups),
    ):
        if missing := [name for name in names if name not in table]:
            raise InputError(f'No column "{missing[0]}" in the {what}, among {quoted(table)}.')
    totals = _totals(counts, time, count)
    keys = [FieldKey(plate, well, 1) for plate, well in totals[WELL].drop_duplicates().to_numpy()]
    wells, notes = assign_conditions(keys, design.wells)
    return Results(gr_tables(totals, replace(design, wells=wells), groups), notes)


def _read(cells: Table, features: Sequence[str]) -> list[str]:
    if missing := [name for name in "yx" if name not in cells.columns]:
        raise InputError(f'The cells have no column "{missing[0]}": their positions are needed.')
    return [name for name in (*COLUMNS, "track_id", *features) if name in cells.columns]


def _totals(counts: pd.DataFrame, time: str, count: str) -> pd.DataFrame:
    numbers = {"time": counts[time], "count": counts[count]}
    for column in numbers.values():
        if not pd.api.types.is_numeric_dtype(column):
            raise InputError(f'The counts\' column "{column.name}" holds more than numbers.')
    if counts.empty or (counts[count] < 0).any():
        raise InputError(f'The counts\' column "{count}" is empty, or has a negative number.')
    wells = counts["well"].astype(str).map(lambda well: parse_well(well) or well)
    plates = counts["plate"].astype(str) if "plate" in counts else "1"
    table = pd.DataFrame({"plate": plates, "well": wells, **numbers})
    return table.groupby([*WELL, "time"], as_index=False)["count"].sum(min_count=1)
