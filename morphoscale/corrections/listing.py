"""The table `corrections`: each one, and whether it had anything to apply to."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from morphoscale.corrections.correction import Correction, Problems
from morphoscale.corrections.field import CorrectedField
from morphoscale.corrections.names import Stores, state_names
from morphoscale.corrections.of_run import RunCorrections
from morphoscale.design.plate_design import well_keys
from morphoscale.keys import POOLED, UNMAPPED
from morphoscale.results import Results
from morphoscale.wording import counted

TABLE = "corrections"

_TYPES = {
    **{"id": str, "made": str, "kind": str, "plate": str, "well": str},
    **{"field": "Int64", "frame": "Int64", "y": float, "x": float},
    **{"condition": str, "applied": bool, "problem": str, "description": str},
}


def list_corrections(
    corrections: RunCorrections,
    stores: Stores,
    wells: pd.DataFrame,
    mapper: Callable[..., Iterable[Problems]] = map,
) -> Results:
    """States' names are left for `with_names`. `stores` lacks the fields that failed."""
    problems = {each.id: "The run has no states yet." for each in corrections.names}
    for key in corrections.by_field.keys() - stores.keys():
        problems |= {each.id: "The field has failed." for each in corrections.by_field[key]}
    fields = [corrections.of_field(stores[key]) for key in corrections.by_field if key in stores]
    for found in mapper(CorrectedField.problems, fields) if fields else []:
        problems |= found
    table = _table(corrections.every, problems | corrections.lapsed, wells)
    return _with_note(table, table["kind"] != "name_state", "correction")


def with_names(
    table: pd.DataFrame, stores: Stores, corrections: Sequence[Correction], taken: Mapping[int, str]
) -> tuple[list[tuple[int, str]], Results]:
    """The states that are named, and the table now that this is known."""
    names, problems = state_names(stores, corrections, taken)
    is_name = table["kind"] == "name_state"
    problem = table["problem"].mask(is_name, table["id"].map(lambda id: problems.get(id, "")))
    table = table.assign(applied=problem == "", problem=problem)
    return sorted(names.items()), _with_note(table, is_name, "state name")


def _with_note(table: pd.DataFrame, rows: "pd.Series[bool]", noun: str) -> Results:
    n_left = int((rows & ~table["applied"]).sum())
    note = f"{counted(n_left, noun)} could not be applied: results/corrections.csv says why."
    return Results({TABLE: table}, [note] if n_left else [])


def _table(
    corrections: Sequence[Correction], problems: Problems, wells: pd.DataFrame
) -> pd.DataFrame:
    conditions = dict(zip(well_keys(wells), wells["condition"], strict=True))

    def row(each: Correction) -> list[Any]:
        where = *(each.well or ("", "")), each.key and each.key.field, each.frame
        condition = conditions.get(each.well, UNMAPPED) if each.well else POOLED
        outcome = each.id not in problems, problems.get(each.id, ""), each.sentence
        made = each.made.isoformat(timespec="seconds")
        y, x = each.place or (None, None)
        return [each.id, made, each.kind, *where, y, x, condition, *outcome]

    return pd.DataFrame(map(row, corrections), columns=list(_TYPES)).astype(_TYPES)
