"""What the clusters hold and do: their make-up, fractions, transitions, flow and speeds."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import CellTables
from morphoscale.analysis.clusters.code_tables import NONE, POSITION, Clusters, code_tables
from morphoscale.analysis.clusters.field_sums import FieldSums, sum_wells
from morphoscale.analysis.contrasts import by_treatment, contrast_tables
from morphoscale.analysis.frame_times import FrameTimes
from morphoscale.analysis.labels import (
    PERIODS,
    count_occupancy,
    count_steps,
    flow_table,
    mean_table,
    observed,
    occupancy_table,
    share_table,
    sums_over,
)
from morphoscale.analysis.tidy import by_group, tidy
from morphoscale.arrays import Floats, Ints
from morphoscale.design.plate_design import (
    Group,
    PlateDesign,
)
from morphoscale.dynamics.density import Grid, shares
from morphoscale.dynamics.flow import flow_sums
from morphoscale.dynamics.profiles import sum_by
from morphoscale.dynamics.steps import steps_at_lag
from morphoscale.embed.sample import draw
from morphoscale.keys import WELL, FieldKey
from morphoscale.latent.clusters import chi_square
from morphoscale.latent.meaning import eccentricity
from morphoscale.results import Results
from morphoscale.track.links import LINK_COLUMNS, previous_rows
from morphoscale.wording import counted

LEAST_FLOW_STEPS = 5
_FEW_LINKED = 0.5


@dataclass(frozen=True)
class _Axes:
    numbers: Ints
    periods: Ints
    grid: Grid
    seed: int
    last_frames: Mapping[FieldKey, int]


def describe_clusters(
    tables: CellTables,
    design: PlateDesign,
    fitted: Clusters,
    times: FrameTimes,
    last_frames: Mapping[FieldKey, int],
    *,
    types: str | None,
    seed: int,
    all_tracked: bool,
) -> Results:
    """`last_frames` has each field's last readable one. `types` names a column of the design."""
    design, numbers = design.of_fields(tables.keys), np.unique(fitted.numbers)
    axes = _Axes(numbers, times.periods(1, PERIODS), fitted.grid, seed, last_frames)
    columns = [*LINK_COLUMNS, *POSITION, "cluster", "step_px", "length_px", "width_px"]
    summed = sum_wells(tables, partial(_sum_field, axes), columns)
    sums, wells = summed.sums, design.included[WELL].assign(type=_types(design.included, types))
    populations, steps = sums["cells"].sum(axis=1), sums["transitions"]
    found = code_tables(fitted, populations.sum(axis=0), wells)
    found["cluster_make_up"] = _make_up(wells["type"], numbers, populations)
    found["cluster_fractions"] = observed(
        occupancy_table(design, times, axes.periods, {"cluster": numbers}, sums["cells"], seed)
    )
    if steps.any():
        moves = share_table(design, {"from_cluster": numbers, "to_cluster": numbers}, steps, seed)
        found["cluster_transitions"] = observed(moves).rename(columns={"share": "probability"})
        found["cluster_flow"] = by_group(design, partial(_flow, axes.grid, sums["flow"]))
        found["cluster_speeds"] = _speeds(design, axes, sums["speeds"])
        found["cluster_steps"] = summed.sample
    found |= contrast_tables(design, "cluster", numbers, sums["last"], steps)
    if "cluster_tests" in found:
        found["cluster_tests"] = found["cluster_tests"].assign(**chi_squares(design, sums["last"]))
    return Results(found, _notes(len(numbers), sums, all_tracked=all_tracked))


def chi_squares(design: PlateDesign, counts: Floats) -> dict[str, Floats]:
    """The paper's test, which takes cells for replicates, in the rows of `cluster_tests`."""
    pooled = by_treatment(design, counts)
    statistic, p_value = chi_square(pooled[1:], pooled[0])
    return {
        name: np.broadcast_to(values, pooled[1:].shape).ravel()
        for name, values in (("chi_square", statistic), ("chi_square_p", p_value))
    }


def _types(wells: pd.DataFrame, column: str | None) -> "pd.Series[str]":
    """The known types. With none, the first of condition, plate and well that varies."""
    varying = (name for name in ("condition", *WELL) if wells[name].nunique() > 1)
    return wells[column or next(varying, "condition")].fillna("").astype(str)


def _sum_field(axes: _Axes, quota: int, key: FieldKey, cells: pd.DataFrame) -> FieldSums:
    frame, cluster = cells["frame"].to_numpy(), cells["cluster"].to_numpy()
    place, k = (
        np.where(cluster == NONE, -1, np.searchsorted(axes.numbers, cluster)),
        len(axes.numbers),
    )
    previous = previous_rows(cells)
    steps = steps_at_lag(previous, 1, place >= 0)
    positions = cells[POSITION].fillna(0).to_numpy()
    shape = eccentricity(cells["length_px"].to_numpy(), cells["width_px"].to_numpy())[steps.start]
    step_px = cells["step_px"].to_numpy()[steps.end]
    last = (place >= 0) & (frame == axes.last_frames[key])
    sums = {
        "cells": count_occupancy(place, frame, axes.periods, k),
        "last": np.bincount(place[last], minlength=k).astype(float),
        "transitions": count_steps(place, previous, [1], k)[0],
        "flow": flow_sums(positions, axes.grid.bins(positions), steps, axes.grid.size),
        "speeds": sums_over((place[steps.start],), (k,), step_px, shape),
    }
    moves = {"cluster": cluster[steps.start], "step_px": step_px, "eccentricity": shape}
    drawn = draw(np.arange(len(steps)), quota, key, axes.seed)
    return FieldSums(sums, pd.DataFrame(moves).iloc[drawn])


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


def _flow(grid: Grid, flow: Floats, group: Group) -> pd.DataFrame:
    places = pd.DataFrame(grid.centres.round(4), columns=POSITION)
    return flow_table(flow[group.wells].sum(axis=0), places, LEAST_FLOW_STEPS)


def _speeds(design: PlateDesign, axes: _Axes, sums: Floats) -> pd.DataFrame:
    step_px, shape = (
        observed(mean_table(design, {"cluster": axes.numbers}, sums[:, 0], sums[:, i], axes.seed))
        for i in (1, 2)
    )
    return step_px.rename(columns={"mean": "step_px"}).assign(eccentricity=shape["mean"])


def _notes(n_clusters: int, sums: dict[str, Floats], *, all_tracked: bool) -> list[str]:
    notes = [
        f"By their learned shape and texture, the cells form {counted(n_clusters, 'cluster')}. "
        "Join those that look alike with louvain.merge, or lower louvain.resolution."
    ]
    could_link = sums["cells"].sum() - sums["last"].sum()
    linked = sums["transitions"].sum() / max(could_link, 1)
    if not all_tracked and could_link and linked < _FEW_LINKED:
        notes.append(
            f"UPSIDE's linkage keeps only isolated cells, here {linked:.1%}, and transitions and "
            "speeds describe those alone. To follow all cells, add --set track.tracker=lineage."
        )
    return notes
