"""What the settings say about wells: which are controls, and which are left out."""

import difflib

import pandas as pd

from morphoscale.design.wells import parse_well
from morphoscale.errors import InputError
from morphoscale.screen.settings import ScreenSettings
from morphoscale.wording import some


def apply_settings(wells: pd.DataFrame, settings: ScreenSettings) -> tuple[pd.DataFrame, list[str]]:
    """The wells table with the settings' exclusions in it, and notes that name them.

    Raises `InputError` for a control or a well that the input does not have.
    """
    control, positive = control_name(wells, settings), positive_name(wells, settings)
    if positive is not None and positive == control:
        raise InputError(f'"{control}" cannot be both the control and the positive control.')
    excluded, notes = wells["excluded"], []
    for entry, reason in settings.exclude.items():
        reason = reason.strip() or "listed in screen.exclude"
        excluded = excluded.mask(_named(wells, entry) & (excluded == ""), reason)
        notes.append(f"{entry.strip()} ({reason})")
    if (excluded != "").all():
        raise InputError("Every well is excluded. Check screen.exclude and the plate map.")
    return wells.assign(excluded=excluded), [f"Excluded: {some(notes)}."] if notes else []


def control_name(wells: pd.DataFrame, settings: ScreenSettings) -> str | None:
    """The control, as the plate map spells it. None if there is none."""
    if settings.control is not None:
        return _require(wells, settings.control, "--control")
    return _find(wells, "control")


def positive_name(wells: pd.DataFrame, settings: ScreenSettings) -> str | None:
    """The positive control, as the plate map spells it. None if there is none."""
    name = settings.positive_control
    return None if name is None else _require(wells, name, "--positive-control")


def _find(wells: pd.DataFrame, name: str) -> str | None:
    """The condition of that name, or else the only one that differs from it in letter case."""
    conditions = _conditions(wells)
    alike = [found for found in conditions if found.casefold() == name.strip().casefold()]
    return name if name in conditions else alike[0] if len(alike) == 1 else None


def _require(wells: pd.DataFrame, name: str, option: str) -> str:
    if (found := _find(wells, name)) is not None:
        return found
    conditions = _conditions(wells)
    near = difflib.get_close_matches(name, conditions, n=1)
    hint = f'Did you mean "{near[0]}"?' if near else "Conditions come from --plate-map."
    raise InputError(
        f'{option} "{name}": no imaged well has that condition. There are: '
        f"{some(conditions)}. {hint}"
    )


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
