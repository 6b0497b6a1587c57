"""`PlateDesign`: the one place that says which wells are compared with which."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from morphoscale.arrays import Ints
from morphoscale.design.factors import places_of
from morphoscale.design.resolve import resolve
from morphoscale.design.wells import parse_well
from morphoscale.errors import InputError
from morphoscale.keys import POOLED, TREATMENT, UNMAPPED, WELL, FieldKey
from morphoscale.screen.settings import DesignSettings
from morphoscale.screen.well_model import WellModel

_OPTIONAL = {"plate": "", "dose": np.nan, "dose_unit": "", "excluded": ""}


class Group(NamedTuple):
    """The replicates of one condition at one dose, or all wells."""

    condition: str
    dose: float
    wells: list[int]
    """Rows of `PlateDesign.included`."""

    def __str__(self) -> str:
        return self.condition if np.isnan(self.dose) else f"{self.condition} at {self.dose:g}"


@dataclass(frozen=True, eq=False)
class PlateDesign:
    """Each well's treatment, and the control that the others are compared with.

    Wells of one condition and dose are replicates. The control's wells are, whatever their dose.
    Excluded wells take part in nothing, and wells with no condition in no comparison. The keywords
    are the `screen.*` settings of their names.
    """

    wells: pd.DataFrame
    """A row for each well: `well` and `condition`, and if wanted `plate`, `dose`, `dose_unit`, the
    reason why it is `excluded`, and any other columns. With no plate, a row holds on all."""
    control: str | None = None
    """Unless given, the condition named "control"; None if there is none."""
    positive_control: str | None = None
    """A condition known to have an effect, for Z'."""
    _: KW_ONLY
    controls: Mapping[str, str] = field(default_factory=dict)
    """Conditions with a control of their own."""
    contrasts: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """Further comparisons by name: a condition, and what it is compared with."""
    strata: Sequence[str] | None = None
    """Columns. If None, hits look for any in which the controls clearly differ."""
    replicate: str | None = None
    """The column that names the independent unit, if that is not the well."""
    position: bool = True
    dosing_time_h: float | None = None
    window_h: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        given = DesignSettings.of(
            {name: getattr(self, name) for name in DesignSettings.model_fields}
        )
        wells, settings = resolve(_complete(self.wells), given)
        self.__dict__.update(settings, wells=wells)

    @classmethod
    def read(cls, path: str | os.PathLike[str], **settings: Any) -> Self:
        """Read a plate map in any format that a run takes.

        Keywords are those of the class, such as `control`, and `input.*` settings.
        """
        from morphoscale.sources.plate_maps.read import read_plate_map
        from morphoscale.sources.settings import InputSettings

        own = {name: settings.pop(name) for name in DesignSettings.model_fields if name in settings}
        return cls(read_plate_map(os.fspath(path), InputSettings.of(settings)), **own)

    def of_fields(self, keys: Iterable[FieldKey]) -> Self:
        """The design in which only these fields' wells take part, in the order of their keys."""
        order = {well: place for place, well in enumerate(sorted({key[:2] for key in keys}))}
        places = pd.Series(map(order.get, well_keys(self.wells)), dtype=float)
        excluded = self.wells["excluded"].mask(places.isna(), "no cells")
        wells = self.wells.assign(excluded=excluded).loc[places.sort_values(kind="stable").index]
        return replace(self, wells=wells)

    # Who is a replicate of whom

    @cached_property
    def treated(self) -> pd.DataFrame:
        """`wells`, with no dose for a control that was given at several."""
        wells, is_control = self.wells, self.wells["condition"] == self.control
        pooled = is_control & (wells.loc[is_control, "dose"].nunique(dropna=False) > 1)
        return wells.assign(
            dose=wells["dose"].mask(pooled), dose_unit=wells["dose_unit"].mask(pooled, "")
        )

    @cached_property
    def included(self) -> pd.DataFrame:
        """The rows of `treated` that are not excluded."""
        return self.treated[self.treated["excluded"] == ""].reset_index(drop=True)

    @cached_property
    def conditions(self) -> list[Group]:
        """Sorted by name and dose."""
        groups = self.included.groupby(TREATMENT, dropna=False)
        return [Group(condition, dose, rows.index.tolist()) for (condition, dose), rows in groups]

    @property
    def groups(self) -> list[Group]:
        """All wells, then each condition."""
        return [Group(POOLED, np.nan, list(range(len(self.included)))), *self.conditions]

    @cached_property
    def condition_of_well(self) -> Ints:
        """For each row of `included`, its place among the `conditions`."""
        return np.asarray(self.included.groupby(TREATMENT, dropna=False).ngroup())

    # Who is compared with whom

    @cached_property
    def compared_rows(self) -> Ints:
        """The rows of `included` that have a part in comparisons with the control."""
        conditions = self.included["condition"]
        return np.flatnonzero((conditions != UNMAPPED) | (conditions == self.control))

    @cached_property
    def compared(self) -> pd.DataFrame:
        """plate, well, condition and dose of those rows, which are the `model`'s wells."""
        return self.included.loc[self.compared_rows, WELL + TREATMENT].reset_index(drop=True)

    @cached_property
    def treatments(self) -> pd.DataFrame:
        """condition, dose and dose_unit of the `model`'s treatments: the control first."""
        first = pd.DataFrame({"condition": [self.control], "dose": np.nan, "dose_unit": ""})
        others = self._others["dose_unit"].first().reset_index()
        return pd.concat([first, others], ignore_index=True)

    @cached_property
    def model(self) -> WellModel:
        """Each treatment against its control, in blocks of plates and strata, given position."""
        treatment = (
            self._others.ngroup().add(1).reindex(self.compared_rows, fill_value=0).to_numpy()
        )
        reference = self._references()
        rows = self.treated.index[self.treated["excluded"] == ""][self.compared_rows]
        return WellModel(
            self.numbered(["plate", *(self.strata or ())]),
            treatment,
            len(self.treatments),
            1.0 * (reference[treatment] >= 0),
            reference.clip(min=0),
            self.numbered([self.replicate, *(self.strata or ())]) if self.replicate else None,
            places_of(self.treated, rows) if self.position else None,
        )

    def numbered(self, columns: Sequence[str]) -> Ints:
        """For each of the `model`'s wells, a number for its values in these columns."""
        wells = self.included.loc[self.compared_rows]
        return np.asarray(wells.groupby(list(dict.fromkeys(columns)), sort=False).ngroup())

    def by_stratum(self) -> list[tuple[dict[str, str], Self]]:
        """Each stratum's values, and the design in which only its wells take part."""
        if not (columns := list(self.strata or ())):
            return [({}, self)]
        found = self.included.loc[self.compared_rows, columns].drop_duplicates()
        parts = []
        for values in found.sort_values(columns).to_dict("records"):
            inside = self.wells[columns].eq(pd.Series(values)).all(axis=1)
            excluded = self.wells["excluded"].where(inside, "in another stratum")
            parts.append((values, replace(self, wells=self.wells.assign(excluded=excluded))))
        return parts

    def by_well(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of a table of wells, in the order of `compared`. Absent ones are NaN."""
        return self.compared[WELL].merge(table, how="left", on=WELL)

    def _references(self) -> Ints:
        """For each treatment, its control: at its own dose, or else the highest. -1 if absent."""
        table, references = self.treatments, np.zeros(len(self.treatments), int)
        doses_of = table.groupby("condition")["dose"]
        for row in np.flatnonzero(table["condition"].isin(self.controls)):
            own = self.controls[table["condition"][row]]
            doses = doses_of.get_group(own) if own in doses_of.groups else pd.Series({-1: np.nan})
            references[row] = doses.fillna(-1).mask(doses == table["dose"][row], np.inf).idxmax()
        return references

    @cached_property
    def _others(self) -> Any:
        wells = self.included.loc[self.compared_rows]
        return wells[wells["condition"] != self.control].groupby(TREATMENT, dropna=False)


def well_keys(wells: pd.DataFrame) -> list[tuple[str, str]]:
    return list(zip(wells["plate"], wells["well"], strict=True))


def well_names(wells: pd.DataFrame, among: pd.DataFrame | None = None) -> "pd.Series[str]":
    """As `screen.exclude` takes them: with the plate, if they are `among` wells of several."""
    several = (wells if among is None else among)["plate"].nunique() > 1
    return wells["plate"] + ":" + wells["well"] if several else wells["well"]


def treatment_names(table: pd.DataFrame) -> "pd.Series[str]":
    """Each row's condition, with any dose and `comparison`: "taxol at 10 µM (HeLa)"."""
    doses = (table["dose"].map("{:g}".format) + " " + table["dose_unit"]).str.rstrip()
    return qualified(table["condition"] + (" at " + doses).where(table["dose"].notna(), ""), table)


def with_stratum(
    table: pd.DataFrame, stratum: Mapping[str, str], contrast: str = ""
) -> pd.DataFrame:
    """With the stratum's columns, which take the place of none of ours, and a `comparison`."""
    columns = {f"source_{n}" if n in table and n != "plate" else n: v for n, v in stratum.items()}
    name = ", ".join(filter(None, [*stratum.values(), contrast]))
    return table.assign(**columns | {"comparison": name})


def qualified(names: "pd.Series[str]", table: pd.DataFrame) -> "pd.Series[str]":
    """With the stratum and contrast of each row, in tables that have them."""
    if "comparison" not in table:
        return names
    return names + (" (" + table["comparison"] + ")").where(table["comparison"] != "", "")


def _complete(wells: pd.DataFrame) -> pd.DataFrame:
    if missing := [name for name in ("well", "condition") if name not in wells]:
        raise InputError(f'A plate design needs the column "{missing[0]}".')
    absent = {name: blank for name, blank in _OPTIONAL.items() if name not in wells}
    table = wells.assign(**absent).reset_index(drop=True).astype({"dose": float})
    for name in ("plate", "well", "condition", "dose_unit", "excluded"):
        table[name] = table[name].astype(object).where(table[name].notna(), "").astype(str)
    table["well"] = table["well"].map(lambda well: parse_well(well) or well)
    if len(twice := table[table.duplicated(WELL)]):
        raise InputError(f"The plate design lists well {well_names(twice, table).iloc[0]} twice.")
    return table
