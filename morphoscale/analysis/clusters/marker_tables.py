"""Marker levels over time and, if the run has clusters, by cluster, by gate and on the map."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import USABILITY, CellTables, usable
from morphoscale.analysis.clusters.code_tables import POSITION, Clusters
from morphoscale.analysis.clusters.field_sums import FieldSums, sum_wells
from morphoscale.analysis.frame_times import FrameTimes, period_of
from morphoscale.analysis.labels import (
    PERIODS,
    mean_table,
    observed,
    share_table,
    sums_over,
)
from morphoscale.analysis.tidy import by_group, tidy
from morphoscale.arrays import Floats, Ints
from morphoscale.design.plate_design import (
    Group,
    PlateDesign,
)
from morphoscale.dynamics.density import Grid, ratio
from morphoscale.embed.sample import draw
from morphoscale.keys import KEY_COLUMNS, FieldKey
from morphoscale.latent.cluster_settings import Gate
from morphoscale.latent.markers import in_gate
from morphoscale.readouts.catalogue import MARKER
from morphoscale.results import Results

PREFIX = MARKER
WINDOWS = 4


@dataclass(frozen=True)
class _Map:
    numbers: Ints
    grid: Grid
    windows: Ints
    gates: dict[str, Gate]


@dataclass(frozen=True)
class _Axes:
    channels: list[str]
    periods: Ints
    seed: int
    map: _Map | None
    """None if the run has no clusters."""

    @property
    def columns(self) -> list[str]:
        levels = [PREFIX + channel for channel in self.channels]
        return [*levels, "cluster", *POSITION] if self.map else levels


def describe_markers(
    cells: CellTables,
    design: PlateDesign,
    fitted: Clusters | None,
    times: FrameTimes,
    channels: Sequence[str],
    *,
    gates: dict[str, Gate],
    seed: int,
) -> Results:
    design, on_map = design.of_fields(cells.keys), None
    if fitted:
        on_map = _Map(np.unique(fitted.numbers), fitted.grid, times.periods(1, WINDOWS), gates)
    axes = _Axes(list(channels), times.periods(1, PERIODS), seed, on_map)
    summed = sum_wells(cells, partial(_sum_field, axes), [*KEY_COLUMNS, *axes.columns, *USABILITY])
    sums = summed.sums
    over_time = _over_time(design, times, axes, sums["time"])
    tables = {"marker_cells": summed.sample, "marker_over_time": over_time}
    notes = [
        f'No whole, live cell has a level of "{channel}": its images are missing, blank or damaged.'
        for channel, count in zip(channels, sums["time"][:, :, 0].sum(axis=(0, 2)), strict=True)
        if not count
    ]
    if on_map:
        by_cluster = {"marker": channels, "cluster": on_map.numbers}
        counts, levels = np.moveaxis(sums["clusters"], 2, 0)
        tables["marker_levels"] = observed(mean_table(design, by_cluster, counts, levels, seed))
        tables["marker_maps"] = by_group(design, partial(_maps, axes.channels, on_map, sums["map"]))
    if on_map and gates:
        by_gate = {"gate": list(gates), "cluster": on_map.numbers}
        table = tables["marker_gates"] = observed(share_table(design, by_gate, sums["gates"], seed))
        notes += [f'No cell is in the gate "{g}".' for g in gates if not table["gate"].eq(g).any()]
    elif gates:
        notes.append("Gates are reported by cluster, and there are none. Set louvain.enabled.")
    return Results(tables, notes)


def _sum_field(axes: _Axes, quota: int, key: FieldKey, table: pd.DataFrame) -> FieldSums:
    columns = [PREFIX + channel for channel in axes.channels]
    cells = table.loc[usable(table), [*KEY_COLUMNS, *axes.columns]]
    cells = cells.dropna(subset=columns, how="all")
    parts = [_marker_sums(axes, cells.dropna(subset=column), column) for column in columns]
    sums = {name: np.stack([part[name] for part in parts]) for name in parts[0]}
    if axes.map and axes.map.gates:
        levels = {channel: cells[PREFIX + channel].to_numpy() for channel in axes.channels}
        members = cells["cluster"].to_numpy()[:, None] == axes.map.numbers
        gated = np.array([in_gate(levels, gate) for gate in axes.map.gates.values()], float)
        sums["gates"] = gated @ members
    return FieldSums(sums, cells.iloc[draw(np.arange(len(cells)), quota, key, axes.seed)])


def _marker_sums(axes: _Axes, cells: pd.DataFrame, column: str) -> dict[str, Floats]:
    frame, level = cells["frame"].to_numpy(), cells[column].to_numpy()
    period = period_of(frame, axes.periods)
    sums = {"time": sums_over((period,), (len(axes.periods) - 1,), level, frame)}
    if on_map := axes.map:
        place = np.searchsorted(on_map.numbers, cells["cluster"])
        sums["clusters"] = sums_over((place,), (len(on_map.numbers),), level)
        where = period_of(frame, on_map.windows), on_map.grid.bins(cells[POSITION].to_numpy())
        sums["map"] = sums_over(where, (len(on_map.windows) - 1, on_map.grid.size), level)
    return sums


def _over_time(design: PlateDesign, times: FrameTimes, axes: _Axes, sums: Floats) -> pd.DataFrame:
    """A period's time is that of the images in it, which may be few."""
    counts, levels, frames = np.moveaxis(sums, 2, 0)
    names = {"marker": axes.channels, "frame": np.arange(len(axes.periods) - 1)}
    table, when = (
        observed(mean_table(design, names, counts, totals, axes.seed))
        for totals in (levels, frames)
    )
    table["frame"] = when["mean"].round(3)
    table.insert(4, "time_h", times.hours(table["frame"].to_numpy()))
    return table


def _maps(channels: list[str], on_map: _Map, sums: Floats, group: Group) -> pd.DataFrame:
    counts, totals = np.moveaxis(sums[group.wells].sum(axis=0), 1, 0)
    edges, grid = on_map.windows, on_map.grid
    table = tidy(
        {"marker": channels, "first_frame": edges[:-1], POSITION[0]: grid.centres[:, 0].round(4)},
        **{POSITION[1]: grid.centres[:, 1].round(4)},
        last_frame=edges[1:, None] - 1,
        n=counts.astype(int),
        mean=ratio(totals, counts),
    )
    return table[table["n"] > 0]
