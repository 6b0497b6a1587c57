"""The units of time and length in a table's headers."""

import re
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from morphoscale.sources.images.stored_image import minutes
from morphoscale.sources.plate_maps.vocabulary import role_of, split_unit, words_of

_MICROMETRES = {
    "um": 1.0,
    "micron": 1.0,
    "micrometer": 1.0,
    "micrometre": 1.0,
    "nm": 1e-3,
    "mm": 1e3,
}
_OF_TIME_AND_LENGTH = {"time", "t", "length", "position", "space", "spatial", "xy"}
_COUNTED = ("", "px", "pix", "pixel", "frame")


def name_and_unit(header: str) -> tuple[str, str]:
    """`X (µm)`, `x_um` and `x in µm` are all a name and a unit."""
    if header.casefold() in ("seconds", "minutes", "hours"):
        return "time", header
    match = re.fullmatch(r"(.+?)[\s_./,]+(?:[Ii][Nn][\s_])?([^\W\d_]+)", header)
    if match and (in_um(match[2]) or in_minutes(match[2]) or _key(match[2]) in _COUNTED[1:-1]):
        return match[1], match[2]
    return split_unit(header)


def unit_columns_of(names: Sequence[str], head: pd.DataFrame) -> dict[int, str]:
    """Columns such as `time unit`. Beside a dose, a bare `unit` of `um` is micromolar."""
    has_dose = "dose" in map(role_of, names)
    found = {}
    for at, name in enumerate(names):
        words = {word for word in words_of(name) if word != "unit"}
        is_ours = words <= _OF_TIME_AND_LENGTH and (words or not has_dose)
        if "unit" in words_of(name) and is_ours and len(head):
            found[at] = head[at].iloc[0]
    return {at: unit for at, unit in found.items() if in_um(unit) or in_minutes(unit)}


def with_units(names: Sequence[str], roles: Mapping[str, int], units: Iterable[str]) -> list[str]:
    """The headers, with these units after those of the time and the positions that have none."""
    names = list(names)
    for unit in units:
        for role in roles.keys() & ({"x", "y"} if in_um(unit) else {"time"}):
            if not name_and_unit(names[roles[role]])[1]:
                names[roles[role]] += f" ({unit})"
    return names


def in_um(unit: str) -> float | None:
    return _MICROMETRES.get(_key(unit))


def in_minutes(unit: str) -> float | None:
    return minutes(1, unit) or minutes(1, _key(unit))


def is_known(unit: str) -> bool:
    return bool(in_um(unit) or in_minutes(unit)) or _key(unit) in _COUNTED


def _key(unit: str) -> str:
    return re.sub("^(â?μ|æ)", "u", unit.casefold()).removesuffix("s")
