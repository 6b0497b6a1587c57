"""The rows of the wells and of the conditions, gathered as the wells come in."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from morphoscale.analysis.readouts.groups import (
    Columns,
    Replicates,
    over_lineages,
    over_wells,
    total,
)
from morphoscale.analysis.readouts.well_sums import WellSums
from morphoscale.design.plate_design import Group, PlateDesign, well_keys
from morphoscale.keys import TREATMENT, WELL
from morphoscale.readouts.estimates import Recorded
from morphoscale.readouts.sums import Sums

_NUMBERS = ("value", "low", "high", "scaled")


@dataclass
class Collected:
    """Only a well's totals are kept, not its lineages' sums."""

    design: PlateDesign
    recorded: Recorded
    when: Columns
    totals: list[Sums] = field(default_factory=list)
    rows: dict[str, list[Columns]] = field(default_factory=lambda: defaultdict(list))
    marks_dead: bool = False

    def add_well(self, well: WellSums) -> None:
        row = len(self.totals)
        group = self.design.conditions[self.design.condition_of_well[row]]
        self.totals.append(total(well.sums))
        is_alone = len(group.wells) == 1
        sums = well.sums if is_alone else {name: own[:, :1] for name, own in well.sums.items()}
        own = over_lineages(sums, self.recorded)
        names = self.design.included.loc[row, [*WELL, *TREATMENT]].to_dict()
        self.rows["well_readouts"].append(names | own.overall() | own.for_tests())
        self.rows["example_tracks"] += [names | part for part in well.tracks]
        self.rows["example_paths"] += [names | part for part in well.paths]
        self.marks_dead |= well.marks_dead
        if is_alone:
            self.add_condition(group, own)

    def add_condition(self, group: Group, of: Replicates) -> None:
        names = {"condition": group.condition, "dose": group.dose}
        self.rows["readouts"].append(names | of.overall() | {"n_wells": len(group.wells)})
        self.rows["readouts_over_time"].append(names | of.course(self.when))
        self.rows["msd"].append(names | of.msd())
        self.rows["survival"] += [names | of.survival(event) for event in ("division", "death")]

    def together(self, wells: Sequence[int], *, by_period: bool = True) -> Replicates:
        periods = slice(None if by_period else 1)
        sums = [{name: v[:, periods] for name, v in self.totals[well].items()} for well in wells]
        if not (unit := self.design.replicate):
            return over_wells(sums, self.recorded)
        units = self.design.included.loc[list(wells)].groupby(unit).indices.values()
        if len(units) == 1:
            return over_wells(sums, self.recorded, f"wells of one {unit}")
        parts = (over_wells([sums[well] for well in own], self.recorded).sums for own in units)
        return over_wells(list(map(total, parts)), self.recorded, unit)

    def within(self, stratum: PlateDesign) -> Self:
        """The readouts of its wells and conditions alone, without curves or examples."""
        places = {key: row for row, key in enumerate(well_keys(self.design.included))}
        kept = [places[key] for key in well_keys(stratum.included)]
        wells = [self.rows["well_readouts"][row] for row in kept]
        rows: dict[str, list[Columns]] = {"well_readouts": wells, "readouts": []}
        part = replace(self, design=stratum, totals=[self.totals[row] for row in kept], rows=rows)
        for group in stratum.conditions:
            own = wells[group.wells[0]]
            if len(group.wells) > 1:
                own = own | part.together(group.wells, by_period=False).overall()
            rows["readouts"].append(own | {"n_wells": len(group.wells)})
        return part

    def unknown(self, *, finds_divisions: bool) -> dict[str, str]:
        """The readouts that the whole input cannot support, and why."""
        divides = finds_divisions and any(well["divisions"].any() for well in self.totals)
        why = "no well has a division" if finds_divisions else "this tracker tells no divisions"
        unknown = {} if divides else dict.fromkeys(("division_rate", "cycle_time"), why)
        return unknown | ({} if self.marks_dead else {"death_rate": "dead cells are not marked"})

    def tables(self, unknown: Mapping[str, str]) -> dict[str, pd.DataFrame]:
        tables = {name: _table(parts) for name, parts in self.rows.items()}
        for name in ("readouts", "well_readouts"):
            tables[name] = _without(tables[name], unknown)
        if "msd" not in tables:
            return tables
        course, curves = tables["readouts_over_time"], tables["survival"]
        has_value = tables["readouts"].dropna(subset="value")["readout"]
        events = ["division"] * ("division_rate" not in unknown) + ["death"] * self.marks_dead
        kept = {
            "readouts_over_time": course[course["readout"].isin(has_value)].dropna(subset="value"),
            "survival": curves[curves["event"].isin(events)].dropna(subset="survival"),
            "msd": tables["msd"].dropna(subset="msd"),
        }
        return tables | {name: table.reset_index(drop=True) for name, table in kept.items()}


def _table(parts: Sequence[Columns]) -> pd.DataFrame:
    """In the order of the conditions. A part's single values hold for all its rows."""
    full = [np.broadcast_arrays(*part.values()) for part in parts]
    table = pd.DataFrame(
        dict(zip(parts[0], map(np.concatenate, zip(*full, strict=True)), strict=True))
    )
    return table.sort_values(TREATMENT, kind="stable", ignore_index=True)


def _without(table: pd.DataFrame, reasons: Mapping[str, str]) -> pd.DataFrame:
    why = table["readout"].map(reasons)
    numbers = {name: table[name].where(why.isna()) for name in _NUMBERS if name in table}
    over = table["interval_over"].where(why.isna(), "")
    return table.assign(
        **numbers, interval_over=over, reason=table["reason"].mask(why.notna(), why)
    )
