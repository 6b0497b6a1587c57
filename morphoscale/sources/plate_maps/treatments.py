"""From what is said about each well to its condition and dose."""

from collections.abc import Sequence

import pandas as pd

from morphoscale.design.wells import plate_order
from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.sources.plate_maps.columns import Columns, choose_columns, remedy
from morphoscale.sources.plate_maps.doses import parse_doses
from morphoscale.sources.plate_maps.layouts import Record
from morphoscale.sources.plate_maps.vocabulary import Role, split_unit, substance_of
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.sheets import BLANKS, header_key
from morphoscale.wording import some

COLUMNS = ("plate", "well", "condition", "dose", "dose_unit", "excluded")

_NO, _YES = {"no", "n", "false", "0", "0.0", *BLANKS}, {"yes", "y", "true", "1", "1.0", "x"}
_GARBLED = "\ufffd|[ÃÂÎ][\u00a1-\u00bf]|â€"


def tabulate(
    path: str, records: Sequence[Record], settings: InputSettings, semicolons: bool
) -> pd.DataFrame:
    """The records as the table that `read_plate_map` describes."""
    given = pd.DataFrame([record.values for record in records], dtype=str).fillna("")
    blank = pd.Series("", index=given.index, dtype=str)
    columns = choose_columns(path, given, settings)

    def doses(name: str, groups: pd.Series) -> tuple[pd.Series, pd.Series]:
        units = given.get(columns.units.get(name), blank).replace("", split_unit(name)[1])
        marks = settings.decimal, semicolons
        return parse_doses(given.get(name, blank), units, groups, marks, lambda i: records[i].where)

    for name in columns.further_doses:
        amounts, units = doses(name, pd.Series(given.index, dtype=str))
        given[name] = (amounts.map("{:g} ".format) + units).str.strip().where(amounts > 0, "")
    excluded = given.get(columns.exclude, blank).map(_reason).astype(str)
    named = _joined(blank, given[columns.condition])
    compared = (excluded == "") & ((named != "") | (given.get(columns.dose, blank) != ""))
    factors, notes = _factors(given[compared], named[compared], columns, settings)
    dose, unit = doses(columns.dose, _joined(named, given[factors]))
    if not columns.condition:
        named = named.mask(dose > 0, substance_of(columns.dose) or "treated")
    table = pd.DataFrame({"plate": [r.plate for r in records], "well": [r.well for r in records]})
    treatment = named.mask((named == "") & (dose == 0), "untreated")
    table["condition"] = _joined(treatment, given[factors]).where(treatment != "", "")
    _check_spelling(table["condition"], records)
    table["dose"], table["dose_unit"], table["excluded"] = dose, unit, excluded
    parts = [*columns.condition, *factors]
    kept = given[[n for n in columns.others if [n] != parts and given[n].ne("").any()]]
    table = pd.concat([table, kept.rename(columns=_kept_name)], axis=1)
    table = _without_repeats(table, records)
    if idle := [name for name in kept if name not in parts]:
        notes.append(f"Kept in the table of wells, and not otherwise used: {some(idle, 40)}.")
    table.attrs["notes"] = notes
    return table


def _factors(
    given: pd.DataFrame, treatment: pd.Series, columns: Columns, settings: InputSettings
) -> tuple[list[str], list[str]]:
    """The further columns that part one treatment's wells into conditions, and notes on them."""
    factors: list[str] = []
    pooled = []
    # Whoever heads a column "condition" has said what a condition is.
    stated = list(map(header_key, columns.condition)) == ["condition"]
    for name in columns.others:
        if name in columns.condition or columns.roles[name] in ("replicate", "remark", "unit"):
            continue
        groups = given[name].groupby([treatment, *(given[f] for f in factors)])
        if not (groups.nunique() > 1).any():
            continue
        role = columns.roles[name]
        parts = role == "dose" or (not stated and _parts(role, given[name], treatment))
        if parts and not settings.condition_columns:
            factors.append(name)
        else:
            pooled.append(name)
    notes = []
    if factors:
        notes.append(
            f"Wells of one treatment differ in {some(factors)}, so that is part of the condition."
            + (f" To pool them: {remedy(columns.condition)}." if columns.condition else "")
        )
    if pooled:
        notes.append(
            f"Wells that differ in {some(pooled)} count as replicates, unless their controls "
            "clearly differ or screen.strata says so. To make them conditions: "
            f"{remedy([*columns.condition, *factors, *pooled])}."
        )
    return factors, notes


def _parts(role: Role | None, values: pd.Series, treatment: pd.Series) -> bool:
    """A gene's several guides are its replicates. A genotype that recurs under each drug is not."""
    if role == "factor":
        return bool(treatment.nunique() == 1 or treatment.groupby(values).nunique().max() > 1)
    return role == "treatment"


def _joined(first: pd.Series, rest: pd.DataFrame) -> pd.Series:
    rows = zip(first, *(column for _, column in rest.items()), strict=True)
    return pd.Series([", ".join(filter(None, row)) for row in rows], first.index, dtype=str)


def _kept_name(name: str) -> str:
    return f"source_{name}" if header_key(name) in map(header_key, COLUMNS) else name


def _check_spelling(conditions: pd.Series, records: Sequence[Record]) -> None:
    """DMSO and dmso are surely one condition, but Aa and aa are not, so neither is assumed."""
    if (garbled := conditions.str.contains(_GARBLED)).any():
        raise InputError(
            f'{records[garbled.idxmax()].where}: the condition "{conditions[garbled.idxmax()]}" '
            "is garbled. Type it again, and save the file as UTF-8."
        )
    first = conditions.groupby(
        conditions.str.casefold().str.replace(r"\.(?=,|$)", "", regex=True)
    ).transform("first")
    if (odd := conditions != first).any():
        index = odd.idxmax()
        raise InputError(
            f'{records[index].where}: the condition "{conditions[index]}" differs from '
            f'"{first[index]}" only in case or a period. Spell them alike, or name them apart.'
        )


def _reason(text: str) -> str:
    word = text.lower().removesuffix(".")
    return "" if word in _NO else "excluded in the plate map" if word in _YES else text


def _without_repeats(table: pd.DataFrame, records: Sequence[Record]) -> pd.DataFrame:
    table = table[~table.duplicated(list(COLUMNS))]
    if (again := table.duplicated(["plate", "well"])).any():
        second = again.idxmax()
        first = next(i for i in table.index if records[i][1:3] == records[second][1:3])
        said = (some(filter(None, records[i].values.values())) for i in (second, first))
        raise InputError(
            f"{records[second].where}: well {records[second].well} is listed again, as "
            f'"{next(said)}", but {records[first].where} has "{next(said)}". Correct one, or add '
            "a plate column if they are on different plates."
        )
    order = sorted(
        table.index, key=lambda i: plate_order(FieldKey(records[i].plate, records[i].well, 1))
    )
    return table.loc[order].reset_index(drop=True)
