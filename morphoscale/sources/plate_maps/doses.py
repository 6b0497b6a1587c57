"""Doses in one unit, so that 10 uM and 0.01 mM are the same dose."""

import re
import unicodedata
from collections.abc import Callable

import pandas as pd

from morphoscale.errors import InputError
from morphoscale.sources.sheets import BLANKS, parse_numbers

_PREFIXES = {"f": 1e-15, "p": 1e-12, "n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1.0}
_UNITS = {
    **{
        f"{p}{molar}": ("µM", f * 1e6)
        for p, f in _PREFIXES.items()
        for molar in ("m", "mol/l", "molar")
    },
    **{
        f"{mass}g/{volume}l": ("µg/mL", 1e3 * _PREFIXES[mass] / _PREFIXES[volume])
        for mass in _PREFIXES
        for volume in ("u", "m", "")
    },
}
# Excel's "CSV (MS-DOS)" writes µ as the byte that everything else reads as æ.
_SPELLINGS = {
    "^(â?μ|æ|micro|mc(?=g))": "u",
    "μ": "u",
    "per": "/",
    "^nano": "n",
    "^milli": "m",
    "^pico": "p",
    "moles?": "mol",
    "lit(er|re)$": "l",
}
_GARBLED_UNIT = r"(\?|[^\x00-\x7f])+(M|g/.+)$"
DOSE = r"^([+-]?[\d.,][\d.,\s']*(?:[eE][+-]?\d+)?)(.*)$"


def is_unit(text: str) -> bool:
    return _unit_key(text) in _UNITS or text == "%"


def is_concentration(unit: str) -> bool:
    """Letter case is all that tells a concentration in µM from a length in µm."""
    return _unit_key(unit) in _UNITS and len(unit) > 1 and not unit.endswith("m")


def parse_doses(
    doses: pd.Series,
    units: pd.Series,
    conditions: pd.Series,
    parse: tuple[str | None, bool],
    where: Callable[[int], str],
) -> tuple[pd.Series, pd.Series]:
    """Amounts and their units. Molar doses become µM and masses µg/mL; other units are kept.

    `units` applies where a dose has none of its own. `parse` is the decimal mark, if known, and
    whether the file has semicolons.
    """
    parts = doses.str.extract(DOSE)
    amounts = parse_numbers(parts[0].fillna(doses).str.strip(), *parse, where)
    own = parts[1].fillna("").str.strip()
    written = own.mask(own == "", units.mask(units.str.lower().isin(BLANKS), ""))
    if (bad := (amounts < 0) | (amounts == float("inf")) | own.str.contains(r"\d")).any():
        raise InputError(
            f'{where(bad.idxmax())}: "{doses[bad.idxmax()]}" is not one dose, such as 10 uM.'
        )
    if (garbled := written.str.match(_GARBLED_UNIT) & ~written.map(is_unit)).any():
        raise InputError(
            f'{where(garbled.idxmax())}: "{written[garbled.idxmax()]}" is not a unit. '
            "If it is micro, write it with a u, as in uM."
        )
    known = [_UNITS.get(_unit_key(unit), (unit, 1.0)) for unit in written]
    # Rounding makes 0.01 mM exactly 10 µM.
    values = [float(f"{a * factor:.12g}") for a, (_, factor) in zip(amounts, known, strict=True)]
    names = pd.Series([name for name, _ in known], index=doses.index, dtype=str)
    dosed = amounts > 0
    shared = names[dosed].groupby(conditions[dosed]).first()
    expected = names.mask(conditions.isin(shared.index), conditions.map(shared).astype(str))
    if (odd := dosed & (names.str.lower() != expected.str.lower())).any():
        index = odd.idxmax()
        raise InputError(
            f'{where(index)}: the dose "{doses[index]}" of {conditions[index]} cannot be compared '
            f"with its other doses, which are in {expected[index] or 'no unit'}. Give all a unit "
            "of the same kind."
        )
    return pd.Series(values, index=doses.index, dtype=float), expected.mask(amounts.isna(), "")


def _unit_key(unit: str) -> str:
    key = unicodedata.normalize("NFKC", unit).casefold().replace(" ", "")
    for pattern, short in _SPELLINGS.items():
        key = re.sub(pattern, short, key)
    return key
