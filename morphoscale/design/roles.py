"""What the settings say about wells: which are controls, and which are left out."""

import difflib
import unicodedata
from collections.abc import Mapping

import pandas as pd

from morphoscale.design.wells import parse_well
from morphoscale.errors import InputError
from morphoscale.wording import some


def exclude_wells(
    wells: pd.DataFrame, exclude: Mapping[str, str]
) -> tuple[pd.DataFrame, list[str]]:
    """The wells table with `screen.exclude` in it, and a note that names those wells."""
    excluded, notes = wells["excluded"], []
    for entry, reason in exclude.items():
        reason = reason.strip() or "listed in screen.exclude"
        excluded = excluded.mask(_named(wells, entry) & (excluded == ""), reason)
        notes.append(f"{entry.strip()} ({reason})")
    if (excluded != "").all():
        raise InputError("Every well is excluded. Check screen.exclude and the plate map.")
    return wells.assign(excluded=excluded), [f"Excluded: {some(notes)}."] if notes else []


def find_condition(wells: pd.DataFrame, name: str) -> str | None:
    """The condition of that name, or else the only one that differs from it in case or spacing."""
    conditions = _conditions(wells)
    alike = [found for found in conditions if _folded(found) == _folded(name)]
    return name if name in conditions else alike[0] if len(alike) == 1 else None


def require_condition(wells: pd.DataFrame, name: str, option: str) -> str:
    if (found := find_condition(wells, name)) is not None:
        return found
    conditions = _conditions(wells)
    near = difflib.get_close_matches(name, conditions, n=1)
    hint = f'Did you mean "{near[0]}"?' if near else "Conditions come from --plate-map."
    raise InputError(
        f'{option} "{name}": no well has that condition. There are: {some(conditions)}. {hint}'
    )


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()


def _conditions(wells: pd.DataFrame) -> list[str]:
    return sorted(set(wells["condition"]))


def _named(wells: pd.DataFrame, entry: str) -> "pd.Series[bool]":
    plate, _, name = (part.strip() for part in entry.rpartition(":"))
    if (well := parse_well(name)) is None:
        raise InputError(f'screen.exclude: "{entry}" is not a well. Write B02, or PLATE:B02.')
    on_plate = wells["plate"] == plate if plate else True
    if plate and not wells["plate"].eq(plate).any():
        plates = some(sorted(set(wells["plate"])))
        raise InputError(f'screen.exclude: there is no plate "{plate}". There are: {plates}.')
    named = on_plate & (wells["well"] == well)
    if not named.any():
        raise InputError(f'screen.exclude: the input has no well "{entry}".')
    return named
