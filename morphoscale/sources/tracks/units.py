"""The units of time and length in a table's headers."""

import re

from morphoscale.sources.images.stored_image import minutes
from morphoscale.sources.plate_maps.vocabulary import split_unit

_MICROMETRES = {
    "um": 1.0,
    "micron": 1.0,
    "micrometer": 1.0,
    "micrometre": 1.0,
    "nm": 1e-3,
    "mm": 1e3,
}
_COUNTED = ("", "px", "pix", "pixel", "frame")


def name_and_unit(header: str) -> tuple[str, str]:
    """`X (µm)`, `x_um` and `x in µm` are all a name and a unit."""
    match = re.fullmatch(r"(.+?)[\s_./,]+(?:[Ii][Nn][\s_])?([^\W\d_]+)", header)
    if match and (in_um(match[2]) or in_minutes(match[2]) or _key(match[2]) in _COUNTED[1:-1]):
        return match[1], match[2]
    return split_unit(header)


def in_um(unit: str) -> float | None:
    return _MICROMETRES.get(_key(unit))


def in_minutes(unit: str) -> float | None:
    return minutes(1, unit) or minutes(1, _key(unit))


def is_known(unit: str) -> bool:
    return bool(in_um(unit) or in_minutes(unit)) or _key(unit) in _COUNTED


def _key(unit: str) -> str:
    return re.sub("^(â?μ|æ)", "u", unit.casefold()).removesuffix("s")
