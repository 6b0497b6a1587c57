"""Marker levels over time and, if the run has clusters, by cluster, by gate and on the map."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.density import Grid, ratio
from morphoscale.embed.sample import draw
from morphoscale.keys import KEY_COLUMNS
from morphoscale.latent.cluster_settings import Gate
from morphoscale.latent.markers import in_gate
from morphoscale.pipeline.analyze.layout import Design, Group, period_of, tidy
from morphoscale.pipeline.clusters.assign import (
    POSITION,
    cluster_numbers,
    clusters_digest,
    read_clustering,
)
from morphoscale.pipeline.clusters.markers import GROUP, PREFIX
from morphoscale.pipeline.clusters.tally import (
    MAP_BINS,
    PERIODS,
    Ratios,
    Tally,
    design_key,
    sums_over,
    tally_wells,
)
from morphoscale.pipeline.context import Context
from morphoscale.pipeline.encode.cutting import usable_rows
from morphoscale.store.digest import digest
from morphoscale.store.field import FieldStore
from morphoscale.store.results import Results

OWNER = "markers"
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


def describe_markers(context: Context) -> None:
    """Publish the tables about the markers, if the run has any."""
    fields = context.fields
    if not (fields and (channels := fields[0].group_record(GROUP).get("channels"))):
        return
    design, clusters = Design.of(context), clusters_digest(context)
    cells = [(field.group_record(GROUP), context.cell_digests[field.key]) for field in fields]
    settings = context.settings.markers, context.settings.seed
    inputs = digest(cells, clusters, design_key(design), settings)
    context.results(OWNER, inputs, partial(_describe, context, design, channels, bool(clusters)))


def _describe(context: Context, design: Design, channels: list[str], clustered: bool) -> Results:
    gates, seed, on_map = context.settings.markers.gates, context.settings.seed, None
    if clustered:
        grid = Grid.around(read_clustering(context.folder).atlas.positions, MAP_BINS)
        on_map = _Map(np.unique(cluster_numbers(context)), grid, design.periods(1, WINDOWS), gates)
    axes, ratios = _Axes(channels, design.periods(1, PERIODS), seed, on_map), Ratios(design, seed)
    sums, sample = tally_wells(context, design, partial(_tally, axes))
    tables = {"marker_cells": sample, "marker_over_time": _over_time(ratios, axes, sums["time"])}
    notes = [
        f'No whole, live cell has a level of "{channel}": its images are missing, blank or damaged.'
        for channel, count in zip(channels, sums["time"][:, :, 0].sum(axis=(0, 2)), strict=True)
        if not count
    ]
    if on_map:
        by_cluster = {"marker": channels, "cluster": on_map.numbers}
        tables["marker_levels"] = ratios.means(by_cluster, *np.moveaxis(sums["clusters"], 2, 0))
        tables["marker_maps"] = design.table(partial(_maps, channels, on_map, sums["map"]))
    if on_map and gates:
        by_gate = {"gate": list(gates), "cluster": on_map.numbers}
        table = tables["marker_gates"] = ratios.shares(by_gate, sums["gates"])
        notes += [f'No cell is in the gate "{g}".' for g in gates if not table["gate"].eq(g).any()]
    elif gates:
        notes.append("Gates are reported by cluster, and there are none. Set louvain.enabled.")
    return Results(tables, notes)


def _tally(axes: _Axes, field: FieldStore, quota: int) -> Tally:
    columns = [PREFIX + channel for channel in axes.channels]
    wanted = [*columns, "cluster", *POSITION] if axes.map else columns
    cells = field.cells(wanted)[[*KEY_COLUMNS, *wanted]].iloc[usable_rows(field)]
    cells = cells.dropna(subset=columns, how="all")
    parts = [_marker_sums(axes, cells.dropna(subset=column), column) for column in columns]
    sums = {name: np.stack([part[name] for part in parts]) for name in parts[0]}
    if axes.map and axes.map.gates:
        levels = {channel: cells[PREFIX + channel].to_numpy() for channel in axes.channels}
        members = cells["cluster"].to_numpy()[:, None] == axes.map.numbers
        gated = np.array([in_gate(levels, gate) for gate in axes.map.gates.values()], float)
        sums["gates"] = gated @ members
    return Tally(sums, cells.iloc[draw(np.arange(len(cells)), quota, field.key, axes.seed)])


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


def _over_time(ratios: Ratios, axes: _Axes, sums: Floats) -> pd.DataFrame:
    """A period's time is that of the images in it, which may be few."""
    counts, levels, frames = np.moveaxis(sums, 2, 0)
    names = {"marker": axes.channels, "frame": np.arange(len(axes.periods) - 1)}
    table = ratios.means(names, counts, levels)
    table["frame"] = ratios.means(names, counts, frames)["mean"].round(3)
    table.insert(4, "time_h", ratios.design.hours(table["frame"].to_numpy()))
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
