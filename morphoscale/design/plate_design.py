"""`PlateDesign`: the one place that says which wells are compared with which."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from morphoscale.arrays import Ints
from morphoscale.design.roles import find_condition, require_condition
from morphoscale.design.wells import parse_well
from morphoscale.errors import InputError
from morphoscale.keys import POOLED, TREATMENT, UNMAPPED, WELL, FieldKey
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
    Excluded wells take part in nothing, and wells with no condition in no comparison.
    """

    wells: pd.DataFrame
    """A row for each well: `well` and `condition`, and if wanted `plate`, `dose`, `dose_unit`, the
    reason why it is `excluded`, and any other columns. With no plate, a row holds on all."""
    control: str | None = None
    """Unless given, the condition named "control"; None if there is none."""
    positive_control: str | None = None
    """A condition known to have an effect, for Z'."""

    def __post_init__(self) -> None:
        wells = _complete(self.wells)
        control, positive = find_condition(wells, "control"), None
        if self.control is not None:
            control = require_condition(wells, self.control, "--control")
        if self.positive_control is not None:
            positive = require_condition(wells, self.positive_control, "--positive-control")
            if positive == control:
                raise InputError(
                    f'"{control}" cannot be both the control and the positive control.'
                )
        self.__dict__.update(wells=wells, control=control, positive_control=positive)

    @classmethod
    def read(
        cls,
        path: str | os.PathLike[str],
        *,
        control: str | None = None,
        positive_control: str | None = None,
        **input_settings: Any,
    ) -> Self:
        """Read a plate map in any format that a run takes. Keywords are `input.*` settings."""
        from morphoscale.sources.plate_maps.read import read_plate_map
        from morphoscale.sources.settings import InputSettings

        wells = read_plate_map(os.fspath(path), InputSettings.of(input_settings))
        return cls(wells, control, positive_control)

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
        """Each treatment against the control, with plates as blocks."""
        treatment = self._others.ngroup().add(1).reindex(self.compared_rows, fill_value=0)
        plate = pd.factorize(self.compared["plate"])[0]
        return WellModel(plate, treatment.to_numpy(), len(self.treatments), np.ones(len(plate)))

    def by_well(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of a table of wells, in the order of `compared`. Absent ones are NaN."""
        return self.compared[WELL].merge(table, how="left", on=WELL)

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
    """Each row's condition, with its dose if it has one: "taxol at 10 µM"."""
    doses = (table["dose"].map("{:g}".format) + " " + table["dose_unit"]).str.rstrip()
    return table["condition"] + (" at " + doses).where(table["dose"].notna(), "")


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
