"""What the clusters hold and do: their make-up, fractions, transitions, flow and speeds."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.density import Grid, ratio, shares
from morphoscale.dynamics.flow import flow_sums
from morphoscale.dynamics.markov import count_transitions
from morphoscale.dynamics.profiles import sum_by
from morphoscale.dynamics.steps import steps_at_lag
from morphoscale.embed.sample import draw
from morphoscale.keys import WELL
from morphoscale.latent.meaning import eccentricity
from morphoscale.pipeline.analyze.layout import Design, Group, period_of, tidy
from morphoscale.pipeline.clusters.assign import (
    NONE,
    POSITION,
    cluster_numbers,
    clusters_digest,
    read_clustering,
)
from morphoscale.pipeline.clusters.code_tables import code_tables
from morphoscale.pipeline.clusters.contrasts import fraction_tests, transition_differences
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
from morphoscale.pipeline.screen.roles import control_name
from morphoscale.screen.plan import Plan
from morphoscale.store.digest import digest
from morphoscale.store.field import FieldStore
from morphoscale.store.results import Results
from morphoscale.track.links import LINK_COLUMNS, previous_rows
from morphoscale.wording import counted

OWNER = "clusters"
LEAST_FLOW_STEPS = 5
_FEW_LINKED = 0.5


@dataclass(frozen=True)
class _Axes:
    numbers: Ints
    periods: Ints
    grid: Grid
    seed: int


def describe_clusters(context: Context) -> None:
    """Publish the tables about the clusters, if the run has any."""
    if not (clusters := clusters_digest(context)):
        return
    design, settings = Design.of(context), context.settings
    keys = [well[0].key[:2] for well in design.wells]
    wells = context.wells.set_index(WELL).loc[keys].reset_index()
    wells["type"] = _types(wells, settings.latent.types)
    control = control_name(context.wells, settings.screen)
    inputs = digest(clusters, design_key(design), wells, control)
    context.results(OWNER, inputs, partial(_describe, context, design, wells, control))


def _types(wells: pd.DataFrame, column: str | None) -> "pd.Series[str]":
    """The known types. With none, the first of condition, plate and well that varies."""
    varying = (name for name in ("condition", *WELL) if wells[name].nunique() > 1)
    return wells[column or next(varying, "condition")].fillna("").astype(str)


def _describe(
    context: Context, design: Design, wells: pd.DataFrame, control: str | None
) -> Results:
    of_communities, seed = cluster_numbers(context), context.settings.seed
    grid = Grid.around(read_clustering(context.folder).atlas.positions, MAP_BINS)
    axes = _Axes(np.unique(of_communities), design.periods(1, PERIODS), grid, seed)
    sums, steps = tally_wells(context, design, partial(_tally, axes))
    ratios, numbers, populations = Ratios(design, seed), axes.numbers, sums["cells"].sum(axis=1)
    types = wells[[*WELL, "type"]]
    tables = code_tables(context.folder, of_communities, populations.sum(axis=0), types)
    tables["cluster_make_up"] = _make_up(wells["type"], numbers, populations)
    tables["cluster_fractions"] = _fractions(ratios, axes, sums["cells"])
    has_steps = sums["transitions"].any()
    if has_steps:
        tables["cluster_transitions"] = ratios.shares(
            {"from_cluster": numbers, "to_cluster": numbers}, sums["transitions"]
        ).rename(columns={"share": "probability"})
        tables["cluster_flow"] = design.table(partial(_flow, grid, sums["flow"]))
        tables["cluster_speeds"] = _speeds(ratios, numbers, sums["speeds"])
        tables["cluster_steps"] = steps
    if control and len((plan := Plan.of(wells, control)).treatments) > 1:
        tables["cluster_tests"] = fraction_tests(plan, numbers, sums["last"])
        if has_steps:
            tables["cluster_differences"] = transition_differences(
                plan, numbers, sums["transitions"]
            )
    return Results(tables, _notes(context, len(numbers), sums))


def _tally(axes: _Axes, field: FieldStore, quota: int) -> Tally:
    cells = field.cells([*LINK_COLUMNS, *POSITION, "cluster", "step_px", "length_px", "width_px"])
    frame, cluster = cells["frame"].to_numpy(), cells["cluster"].to_numpy()
    usable, place, k = cluster != NONE, np.searchsorted(axes.numbers, cluster), len(axes.numbers)
    steps = steps_at_lag(previous_rows(cells), 1, usable)
    positions = cells[POSITION].fillna(0).to_numpy()
    shape = eccentricity(cells["length_px"].to_numpy(), cells["width_px"].to_numpy())[steps.start]
    step_px = cells["step_px"].to_numpy()[steps.end]
    scanned = [record.status == "ok" for record in field.frame_records()]
    last = frame == np.flatnonzero(scanned).max(initial=0)
    when = period_of(frame[usable], axes.periods), place[usable]
    sums = {
        "cells": sums_over(when, (len(axes.periods) - 1, k))[0],
        "last": np.bincount(place[usable & last], minlength=k).astype(float),
        "transitions": count_transitions(place, steps, k),
        "flow": flow_sums(positions, axes.grid.bins(positions), steps, axes.grid.size),
        "speeds": sums_over((place[steps.start],), (k,), step_px, shape),
    }
    moves = {"cluster": cluster[steps.start], "step_px": step_px, "eccentricity": shape}
    drawn = draw(np.arange(len(steps)), quota, field.key, axes.seed)
    return Tally(sums, pd.DataFrame(moves).iloc[drawn])


def _make_up(types: "pd.Series[str]", numbers: Ints, populations: Floats) -> pd.DataFrame:
    """`share_of_cluster` is as if every type had equally many cells."""
    known = (types != "").to_numpy() & populations.any(axis=1)
    places, names = pd.factorize(types[known], sort=True)
    counts = sum_by(places, populations[known], len(names))
    return tidy(
        {"type": np.array(names, str), "cluster": numbers},
        n_cells=counts.astype(int),
        share_of_type=shares(counts),
        share_of_cluster=shares(shares(counts).T).T,
    )


def _fractions(ratios: Ratios, axes: _Axes, counts: Floats) -> pd.DataFrame:
    middles = (axes.periods[:-1] + axes.periods[1:] - 1) / 2
    table = ratios.shares({"frame": middles, "cluster": axes.numbers}, counts)
    table.insert(3, "time_h", ratios.design.hours(table["frame"].to_numpy()))
    return table


def _flow(grid: Grid, flow: Floats, group: Group) -> pd.DataFrame:
    sums = flow[group.wells].sum(axis=0)
    seen = sums[:, 0] >= LEAST_FLOW_STEPS
    values = np.hstack([grid.centres[seen], ratio(sums[seen, 1:], sums[seen, :1])]).round(4)
    table = pd.DataFrame(values, columns=[*POSITION, "move_1", "move_2"])
    return table.assign(n_steps=sums[seen, 0].astype(int))


def _speeds(ratios: Ratios, numbers: Ints, sums: Floats) -> pd.DataFrame:
    step_px, shape = (ratios.means({"cluster": numbers}, sums[:, 0], sums[:, i]) for i in (1, 2))
    return step_px.rename(columns={"mean": "step_px"}).assign(eccentricity=shape["mean"])


def _notes(context: Context, n_clusters: int, sums: dict[str, Floats]) -> list[str]:
    notes = [
        f"By their learned shape and texture, the cells form {counted(n_clusters, 'cluster')}. "
        "Join those that look alike with louvain.merge, or lower louvain.resolution."
    ]
    could_link = sums["cells"].sum() - sums["last"].sum()
    linked = sums["transitions"].sum() / max(could_link, 1)
    if not context.settings.track.links_all_cells and could_link and linked < _FEW_LINKED:
        notes.append(
            f"UPSIDE's linkage keeps only isolated cells, here {linked:.1%}, and transitions and "
            "speeds describe those alone. To follow all cells, add --set track.tracker=lineage."
        )
    return notes
