"""The tables of readouts, from the cells of the wells in a design."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import CellTables
from morphoscale.analysis.frame_times import FrameTimes, middles, period_of
from morphoscale.analysis.readouts.collected import Collected
from morphoscale.analysis.readouts.comparisons import against_control, dose_curves
from morphoscale.analysis.readouts.gr import gr_tables
from morphoscale.analysis.readouts.well_sums import Plan, sum_wells
from morphoscale.analysis.readouts.wording import describe_changes
from morphoscale.arrays import Floats
from morphoscale.design.plate_design import PlateDesign, with_stratum
from morphoscale.dynamics.density import ratio
from morphoscale.keys import TREATMENT, WELL
from morphoscale.readouts.estimates import Recorded
from morphoscale.readouts.survival import bin_width
from morphoscale.readouts.units import Units
from morphoscale.results import Results
from morphoscale.screen.timing import Timing

PERIODS = 12
"""The most into which a movie is cut for a time course."""

_FIRST = [*TREATMENT, "readout", "unit", "value", "low", "high", "n_wells"]
_TESTS = ["control", "p_value", "q_value"]


def describe_readouts(
    cells: CellTables,
    design: PlateDesign,
    times: FrameTimes,
    pixel_size_um: float | None,
    *,
    frames: pd.DataFrame | None = None,
    markers: Sequence[str] = (),
    finds_divisions: bool = True,
    seed: int = 0,
) -> Results:
    """`frames` is a run's table of that name. Without it, a frame with no cells was not imaged."""
    design, edges = design.of_fields(cells.keys), times.periods(1, PERIODS)
    units = Units(pixel_size_um, 60 * times.interval_h if times.interval_h > 0 else None)
    when = {"frame": middles(edges), "time_h": times.hours(middles(edges))}
    found = Collected(design, Recorded(units, bin_width(int(edges[-1])), markers), when)
    timing = Timing.of(times.times_h, 1, design.dosing_time_h, design.window_h)
    tested = range(timing.start, timing.edges[-1])
    plan = Plan(period_of(np.arange(edges[-1]), edges), tested, units, markers, seed)
    for well in sum_wells(cells, design, frames, plan):
        found.add_well(well)
    for group in design.conditions:
        if len(group.wells) > 1:
            found.add_condition(group, found.together(group.wells))
    unknown = found.unknown(finds_divisions=finds_divisions)
    tables = found.tables(unknown)
    tables |= _compared(found, tables) | _by_stratum(found, unknown)
    if design.control is not None and len(design.treatments) > 1:
        counts = _counts(found).loc[lambda table: table["time"].between(tested[0], tested[-1])]
        tables |= gr_tables(counts, design, list(design.strata or ()))
    return Results(tables, _notes(units) + _span_notes(plan, times))


def _by_stratum(found: Collected, unknown: Mapping[str, str]) -> dict[str, pd.DataFrame]:
    """`stratum_readouts` and `stratum_readout_curves`, each against its own controls."""
    parts = defaultdict(list)
    for stratum, design in found.design.by_stratum() if found.design.strata else ():
        own = found.within(design)
        for name, table in _compared(own, own.tables(unknown)).items():
            parts[f"stratum_{name}"].append(with_stratum(table, stratum))
    parts.pop("stratum_well_readouts", None)
    return {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}


def _compared(found: Collected, tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    design, readouts, wells = found.design, tables["readouts"], tables["well_readouts"]
    more = {"well_readouts": wells.drop(columns=["scaled", "error"])}
    if design.control is not None and len(design.treatments) > 1:
        tests = against_control(design, wells)
        more["readout_curves"] = dose_curves(design, wells, tests)
        tests = tests.merge(_control_levels(found))
        tests = tests.join(design.treatments[TREATMENT], on="treatment").drop(columns="treatment")
        readouts = readouts.merge(tests, how="left", on=[*TREATMENT, "readout"])
    readouts = readouts.reindex(columns=[*_FIRST, "interval_over", *_TESTS, "reason"])
    is_known = readouts.groupby("readout")["value"].transform("count") > 0
    readouts["control"] = readouts["control"].where(is_known)
    return more | {"readouts": readouts.assign(change=describe_changes)}


def _control_levels(found: Collected) -> pd.DataFrame:
    """For each treatment, the readouts of its control's wells on its plates."""
    design, names = found.design, list(found.recorded.readouts)
    treatment, plate = design.model.treatment, pd.factorize(design.compared["plate"])[0]

    @cache
    def level(*wells: int) -> Floats:
        if not wells:
            return np.full(len(names), np.nan)
        return found.together(wells, by_period=False).numbers[0, :, 0]

    levels = [
        level(*design.compared_rows[(treatment == own) & np.isin(plate, plate[treatment == each])])
        for each, own in enumerate(design.model.reference)
    ]
    table = pd.DataFrame(levels, columns=names).reset_index(names="treatment")
    return table.melt("treatment", var_name="readout", value_name="control")


def _counts(found: Collected) -> pd.DataFrame:
    counts = [ratio(well["count"][0, 1:], well["frames"][0, 1:]) for well in found.totals]
    table = pd.DataFrame(counts, columns=found.when["frame"]).join(found.design.included[WELL])
    return table.melt(WELL, var_name="time", value_name="count").astype({"time": float})


def _span_notes(plan: Plan, times: FrameTimes) -> list[str]:
    first, last = times.hours(np.array(plan.tested)[[0, -1]])
    note = f"Readouts are of {first:.3g} to {last:.3g} h. Their time courses cover the whole movie."
    return [note] * plan.is_cut


def _notes(units: Units) -> list[str]:
    lacking = {
        "Lengths are in pixels, since the pixel size is not known. Give it with --pixel-size.": (
            units.pixel_size_um
        ),
        "Times are in frames, since the interval is not known. Give it with --interval.": (
            units.interval_min
        ),
    }
    return [note for note, known in lacking.items() if not known]
