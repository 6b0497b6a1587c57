"""Parts of a figure's alternative text, which gives the numbers that the eye would take from it."""

from collections.abc import Callable, Iterable

import pandas as pd

from morphoscale.report import words
from morphoscale.wording import some

Write = Callable[[float], str]
_MOST = 12
_NOTHING = "no values"


def listed(names: Iterable[object], values: Iterable[float], write: Write = words.number) -> str:
    """`control 31, drug 12`."""
    pairs = zip(names, values, strict=True)
    return some((f"{n} {write(value)}" for n, value in pairs if pd.notna(value)), _MOST) or _NOTHING


def extremes(names: Iterable[object], values: Iterable[float], write: Write = words.number) -> str:
    """`from 1.2 (control) to 3.1 (drug)`."""
    known = pd.Series(list(values), list(names), float).dropna().sort_values(kind="stable")
    ends = [f"{write(value)} ({name})" for name, value in known.items()]
    return f"from {ends[0]} to {ends[-1]}" if len(ends) > 1 else "".join(ends) or _NOTHING


def courses(names: Iterable[object], values: Iterable[float], write: Write = words.number) -> str:
    """`control from 40 to 90, drug from 40 to 12`: the first and last value under each name."""
    lines = pd.Series(list(values), list(names), float).dropna().groupby(level=0, sort=False)
    ends = zip(lines.first().items(), lines.last(), strict=True)
    return some((f"{n} from {write(a)} to {write(b)}" for (n, a), b in ends), _MOST) or _NOTHING


def largest(
    groups: Iterable[object], names: Iterable[object], values: Iterable[float], write: Write
) -> str:
    """`control: state 1 (62%), drug: state 3 (48%)`: the name with each group's largest value."""
    table = pd.DataFrame(zip(groups, names, values, strict=True), columns=["of", "name", "value"])
    best = table.loc[table.dropna(subset="value").groupby("of", sort=False)["value"].idxmax()]
    said = (f"{of}: {name} ({write(value)})" for of, name, value in best.itertuples(index=False))
    return some(said, _MOST) or _NOTHING


def joined(*columns: Iterable[object], by: str = ", ") -> list[str]:
    """A name for each row, from several columns."""
    return [by.join(map(str, parts)) for parts in zip(*columns, strict=True)]
