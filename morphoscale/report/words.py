"""Numbers and names as the report writes them."""

import math
from decimal import Decimal

NONE = "\N{EN DASH}"
_LONGEST_LABEL = 24


def number(value: float, digits: int = 3) -> str:
    """Rounded to significant digits, with no exponent."""
    if math.isnan(value):
        return NONE
    if math.isinf(value):
        return str(value).replace("inf", "\N{INFINITY}")
    return f"{Decimal(f'{value:.{digits}g}'):,f}"


def percent(share: float) -> str:
    if math.isnan(share):
        return NONE
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def p_value(p: float) -> str:
    return f"{p:.0e}".replace("e-0", "e-") if 0 < p < 0.001 else number(p, 2)


def interval(low: float, high: float) -> str:
    return "" if math.isnan(low) else f"{number(low, 2)} to {number(high, 2)}"


def effect_interval(low: float, high: float) -> str:
    """To one decimal, as effects are written."""
    return "" if math.isnan(low) else f"{low:.1f} to {high:.1f}"


def upper(text: str) -> str:
    """With a capital first letter, and the rest as it is."""
    return text[:1].upper() + text[1:]


def label(name: str) -> str:
    """A user's name, fit for a chart: on one line, valid in XML, and cut in the middle if long."""
    text = "".join(letter if letter.isprintable() else " " for letter in name)
    if len(text) <= _LONGEST_LABEL:
        return text
    # The end stays, since doses and serial numbers are there.
    half = _LONGEST_LABEL // 2
    return f"{text[: half - 1]}\N{HORIZONTAL ELLIPSIS}{text[-half:]}"
