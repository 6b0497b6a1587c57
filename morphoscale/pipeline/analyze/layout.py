"""How a run is cut up for analysis: into wells, conditions and periods, and back into tables."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from morphoscale.arrays import Floats, Ints
from morphoscale.keys import POOLED
from morphoscale.pipeline.context import Context
from morphoscale.store.field import FieldStore

Well = tuple[FieldStore, ...]


@dataclass(frozen=True)
class Group:
    """One condition at one dose, or the whole run."""

    condition: str
    dose: float
    wells: list[int]
    """Places in the list of wells."""

    def __str__(self) -> str:
        return self.condition if np.isnan(self.dose) else f"{self.condition} at {self.dose:g}"


@dataclass(frozen=True)
class Design:
    """The wells that take part, and what each was treated with."""

    wells: list[Well]
    conditions: list[Group]
    times_h: Floats
    """Of the plate with the most frames; NaN with no interval."""
    interval_h: float

    @classmethod
    def of(cls, context: Context) -> "Design":
        wells = {key: tuple(fields) for key, fields in groupby(context.fields, lambda f: f.key[:2])}
        treated = context.wells.set_index(["plate", "well"]).loc[list(wells)].reset_index()
        conditions = [
            Group(condition, dose, rows.index.tolist())
            for (condition, dose), rows in treated.groupby(["condition", "dose"], dropna=False)
        ]
        plates = {plate: fields[0] for (plate, _), fields in wells.items()}
        times_h = max((field.layout.times_h for field in plates.values()), key=len)
        interval_h = (context.manifest.interval_min or np.nan) / 60
        return cls(list(wells.values()), conditions, np.array(times_h, dtype=float), interval_h)

    @property
    def groups(self) -> list[Group]:
        """The whole run, then each condition."""
        return [Group(POOLED, np.nan, list(range(len(self.wells)))), *self.conditions]

    @property
    def condition_of_well(self) -> dict[int, int]:
        return {well: at for at, group in enumerate(self.conditions) for well in group.wells}

    def periods(self, length: int, most: int) -> Ints:
        """Edges that cut the frames at which a snippet can end into up to `most` equal periods."""
        end = max(len(self.times_h), length)
        return np.unique(np.linspace(length - 1, end, most + 1).round().astype(np.int64))

    def hours(self, frames: Floats | Ints) -> Floats:
        return np.asarray(np.interp(frames, np.arange(len(self.times_h)), self.times_h))

    def table(self, rows_of: Callable[[Group], pd.DataFrame]) -> pd.DataFrame:
        """Every group's rows, under its condition and dose."""
        return labelled(self.groups, map(rows_of, self.groups))


def labelled(groups: Sequence[Group], parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """The `parts`, one for each group, as one table that starts with condition and dose."""
    tables = list(parts)
    names = pd.DataFrame([(g.condition, g.dose) for g in groups], columns=["condition", "dose"])
    repeated = names.loc[names.index.repeat([len(table) for table in tables])]
    return pd.concat(
        [repeated.reset_index(drop=True), pd.concat(tables, ignore_index=True)], axis=1
    )


def tidy(axes: Mapping[str, ArrayLike], **values: Any) -> pd.DataFrame:
    """A row for each combination of the `axes`, over which the `values` broadcast."""
    grids = np.meshgrid(*axes.values(), indexing="ij")
    columns = dict(zip(axes, grids, strict=True)) | values
    return pd.DataFrame({k: np.broadcast_to(v, grids[0].shape).ravel() for k, v in columns.items()})


def period_of(frames: Ints, edges: Ints) -> Ints:
    return np.searchsorted(edges[1:-1], frames, side="right")
