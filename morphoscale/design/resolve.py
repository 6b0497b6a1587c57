"""Checking a design's settings against its wells, and filling in what the plate map says."""

from typing import Any

import pandas as pd

from morphoscale.design.factors import (
    joined_columns,
    require_column,
    require_values,
    vehicles,
    without_joined,
)
from morphoscale.design.roles import find_condition, require_condition
from morphoscale.errors import InputError
from morphoscale.keys import UNMAPPED
from morphoscale.screen.settings import DesignSettings


def resolve(wells: pd.DataFrame, given: DesignSettings) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The wells, and the settings with conditions and columns spelled as the wells have them."""
    wells, strata = _strata(wells, given)
    replicate = given.replicate if (given.replicate or "").casefold() not in ("", "well") else None
    replicate = replicate and require_column(wells, replicate, "screen.replicate")
    for option, columns in (("strata", strata or ()), ("replicate", [replicate] * bool(replicate))):
        wells = wells.assign(**{str(name): wells[name].fillna("").astype(str) for name in columns})
        compared = wells[(wells["excluded"] == "") & ~wells["condition"].isin(["", UNMAPPED])]
        require_values(compared, map(str, columns), f"screen.{option}")

    def pair(names: tuple[str, str], option: str) -> tuple[str, str]:
        first, second = (require_condition(wells, name, option) for name in names)
        if first == second:
            raise InputError(f'{option}: "{first}" cannot be compared with itself.')
        return first, second

    controls = dict(pair(item, "screen.controls") for item in given.controls.items())
    controls = controls or vehicles(wells)
    contrasts = {name: pair(names, "screen.contrasts") for name, names in given.contrasts.items()}
    control = _control(wells, given, [*controls.values(), *(b for _, b in contrasts.values())])
    positive = given.positive_control
    positive = positive and require_condition(wells, positive, "--positive-control")
    if positive and positive == control:
        raise InputError(f'"{control}" cannot be both the control and the positive control.')
    controls.pop(control or "", None)
    found = {"control": control, "positive_control": positive, "controls": controls}
    found |= {"contrasts": contrasts, "strata": strata, "replicate": replicate}  # type: ignore[dict-item]
    return wells, dict(given) | found


def _control(wells: pd.DataFrame, given: DesignSettings, others: list[str]) -> str | None:
    """The one that is named, or "control", or else the commonest of the `others`."""
    if given.control is not None:
        return require_condition(wells, given.control, "--control")
    return find_condition(wells, "control") or max(others, key=others.count, default=None)


def _strata(
    wells: pd.DataFrame, given: DesignSettings
) -> tuple[pd.DataFrame, tuple[str, ...] | None]:
    """A map's "DMSO, WT" and "DMSO, KO" are strata of "DMSO", if that is the control asked for."""
    named = [require_column(wells, name, "screen.strata") for name in given.strata or ()]
    control = given.control or "control"
    if (named or not find_condition(wells, control)) and (joined := joined_columns(wells)):
        plain = without_joined(wells, joined)
        if {*named} & {*joined} or find_condition(plain, control):
            return plain, () if given.strata == () else tuple(dict.fromkeys(named + joined))
    return wells, None if given.strata is None else tuple(dict.fromkeys(named))
