"""The cell tables of many fields, wherever they are held, and work on one field at a time."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial, reduce
from itertools import groupby
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from morphoscale.arrays import Bools, Floats
from morphoscale.embed.snippets import Cells, EachField, Work, work_for
from morphoscale.keys import FieldKey
from morphoscale.track.links import LINK_COLUMNS, previous_rows

Result = TypeVar("Result")

FieldWork: TypeAlias = Callable[[FieldKey, pd.DataFrame], Result]
"""Picklable work on one field's cells, which are sorted by frame and label."""

USABILITY = ("on_edge", "dead")
"""The columns that `usable` reads."""


class Sums:
    """A dataclass that adds member by member."""

    def __add__(self, other: Self) -> Self:
        names = [member.name for member in fields(self)]  # type: ignore[arg-type]
        return type(self)(*(getattr(self, name) + getattr(other, name) for name in names))


@dataclass(frozen=True)
class CellTables:
    """In a run folder, a pandas table or a Dask one. No more than a field is read at a time."""

    keys: list[FieldKey]
    """Sorted."""
    run: Callable[[Mapping[FieldKey, FieldWork[Any]], Sequence[str]], Iterable[Any]]
    """Does each field's work on the key and those of these columns that it has, in order."""

    def map(
        self,
        work: FieldWork[Result] | Mapping[FieldKey, FieldWork[Result]],
        columns: Sequence[str],
    ) -> Iterator[Result]:
        """The results in the order of `keys`. The work is one function, or one for each field."""
        each = work if isinstance(work, Mapping) else dict.fromkeys(self.keys, work)
        return iter(self.run({key: each[key] for key in self.keys}, columns))

    def sum_by_well(
        self,
        work: FieldWork[Result] | Mapping[FieldKey, FieldWork[Result]],
        columns: Sequence[str],
    ) -> Iterator[Result]:
        """Each well's total, added up in the order of the keys whatever the workers do."""
        results = zip(self.keys, self.map(work, columns), strict=True)
        for _, of_well in groupby(results, lambda result: result[0][:2]):
            yield reduce(operator.add, (result for _, result in of_well))

    def each(self, features: Sequence[str] = ()) -> EachField:
        """For the fits of `morphoscale.embed`, with `features` as the cells' values."""

        def each(work: Work[Result] | Mapping[FieldKey, Work[Result]], /) -> Iterable[Result]:
            jobs = {key: partial(_on_cells, work_for(key, work), features) for key in self.keys}
            return self.map(jobs, cell_columns(features))

        return each

    def only(self, keep: Callable[[FieldKey], bool]) -> Self:
        return replace(self, keys=list(filter(keep, self.keys)))

    @property
    def wells(self) -> list[list[FieldKey]]:
        """The keys, well by well."""
        return [list(keys) for _, keys in groupby(self.keys, lambda key: key[:2])]


def cell_columns(features: Iterable[str] = ()) -> list[str]:
    """The columns that `as_cells` reads."""
    return [*LINK_COLUMNS, *USABILITY, *features]


def as_cells(key: FieldKey, table: pd.DataFrame, features: Sequence[str] = ()) -> Cells:
    return Cells(key, values_of(table, features), previous_rows(table), usable(table))


def values_of(table: pd.DataFrame, features: Sequence[str]) -> Floats:
    """(cells, features). Looking up a list of names costs pandas more than a small field's work."""
    places = [table.columns.get_loc(name) for name in features]
    return np.asarray(table.take(places, axis=1).to_numpy(np.float32))


def column_of(table: pd.DataFrame, name: str, absent: float = np.nan) -> Floats:
    """As floats, with `absent` for missing values, and throughout if there is no such column."""
    if name not in table:
        return np.full(len(table), absent, float)
    return np.asarray(table[name].to_numpy(float, na_value=absent))


def usable(table: pd.DataFrame) -> Bools:
    """Which cells are alive and wholly in view."""
    return np.asarray(np.all([column_of(table, name) != 1 for name in USABILITY], axis=0))


def _on_cells(
    work: Work[Result], features: Sequence[str], key: FieldKey, table: pd.DataFrame
) -> Result:
    return work(as_cells(key, table, features))
