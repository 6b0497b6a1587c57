"""One pass over the cells: each well's sums, and a few of its tracks to show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import CellTables
from morphoscale.analysis.readouts.examples import draw_examples
from morphoscale.analysis.readouts.groups import Columns, total
from morphoscale.arrays import Floats, Ints
from morphoscale.design.plate_design import PlateDesign
from morphoscale.keys import FIELD, FieldKey
from morphoscale.readouts.catalogue import MARKER
from morphoscale.readouts.lineages import COLUMNS, Lineages
from morphoscale.readouts.sums import Frames, sum_field
from morphoscale.readouts.units import Units


@dataclass(frozen=True)
class WellSums:
    sums: dict[str, Floats]
    """With the axes (blocks of lineages, periods). The first period is the whole span tested."""
    marks_dead: bool
    tracks: list[Columns]
    paths: list[Columns]

    def __add__(self, other: "WellSums") -> "WellSums":
        sums: dict[str, Floats] = {name: own + other.sums[name] for name, own in self.sums.items()}
        examples = self.tracks + other.tracks, self.paths + other.paths
        return WellSums(sums, self.marks_dead or other.marks_dead, *examples)


@dataclass(frozen=True)
class Plan:
    period: Ints
    """Of each frame."""
    tested: range
    """The frames after any dosing, and within any window."""
    units: Units
    markers: Sequence[str]
    seed: int

    @property
    def is_cut(self) -> bool:
        return len(self.tested) < len(self.period)

    @property
    def means(self) -> list[str]:
        return ["area_px", *(MARKER + channel for channel in self.markers)]


def sum_wells(
    cells: CellTables, design: PlateDesign, frames: pd.DataFrame | None, plan: Plan
) -> Iterator[WellSums]:
    """In the order of `design.included`. `frames` is a run's table of that name."""
    known = {} if frames is None else _frames_by_field(frames)
    n_fields = np.bincount(design.condition_of_well, list(map(len, cells.wells)))
    work = {
        key: partial(_sum_field, plan, known.get(key), 1 / n_fields[condition])
        for keys, condition in zip(cells.wells, design.condition_of_well, strict=True)
        for key in keys
    }
    return cells.sum_by_well(work, [*COLUMNS, "track_id", *plan.means])


def _frames_by_field(frames: pd.DataFrame) -> Mapping[FieldKey, Frames]:
    blank, confluence = frames.reindex(columns=["blank", "confluence"]).to_numpy(float).T
    seen = frames["status"].eq("ok").to_numpy() & (blank != 1)
    fields = frames.groupby(FIELD).indices
    return {FieldKey(*key): Frames(seen[rows], confluence[rows]) for key, rows in fields.items()}


def _sum_field(
    plan: Plan, frames: Frames | None, share: float, key: FieldKey, table: pd.DataFrame
) -> WellSums:
    if frames is None:
        seen = np.bincount(table["frame"]) > 0
        frames = Frames(seen, np.full(len(seen), np.nan))
    cells = Lineages.of(table, len(frames.seen))
    sums = sum_field(table, cells, frames, plan.period, plan.means, key.field)
    whole = total(_in_span(plan, frames, key, table) if plan.is_cut else sums, axis=1)
    sums = {name: np.concatenate([whole[name], own], axis=1) for name, own in sums.items()}
    tracks, paths = draw_examples(key, table, cells, plan.units, share, plan.seed)
    return WellSums(sums, "dead" in table, [tracks], [paths])


def _in_span(plan: Plan, frames: Frames, key: FieldKey, table: pd.DataFrame) -> dict[str, Floats]:
    """The sums of a movie that had only the tested frames, so that no step reaches outside them."""
    table = table[table["frame"].isin(plan.tested)]
    frames = replace(frames, seen=frames.seen & np.isin(np.arange(len(frames.seen)), plan.tested))
    cells = Lineages.of(table, len(frames.seen))
    return sum_field(table, cells, frames, plan.period, plan.means, key.field)
