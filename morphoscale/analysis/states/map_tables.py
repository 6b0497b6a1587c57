"""Tables about the map and its microstates, which owe nothing to the states."""

import numpy as np
import pandas as pd

from morphoscale.analysis.frame_times import FrameTimes
from morphoscale.analysis.labels import (
    flow_table,
)
from morphoscale.analysis.states.microstate_sums import (
    ConditionSums,
    MicrostateSums,
)
from morphoscale.analysis.tidy import by_group, labelled, tidy
from morphoscale.arrays import Floats, Ints
from morphoscale.design.plate_design import (
    Group,
    PlateDesign,
)
from morphoscale.dynamics.bootstrap import bootstrap_interval
from morphoscale.dynamics.density import Grid, overlap, pairwise_overlaps
from morphoscale.dynamics.flow import locality_of
from morphoscale.dynamics.memory import score_memory

MANY_CONDITIONS = 24
"""Beyond this, densities are written at half the resolution."""
MIN_FLOW_STEPS = 10


def map_tables(
    design: PlateDesign,
    times: FrameTimes,
    summed: MicrostateSums,
    centres: Floats,
    rng: np.random.Generator,
) -> dict[str, pd.DataFrame]:
    return {
        "coverage": _coverage(design, summed, rng),
        "memory": _memory(design, summed, rng),
        "locality": _locality(design, summed, rng),
        "overlap": _overlap(design, summed),
        **_densities(design, times, summed),
        "flow": labelled(design.groups, (_flow(sums, centres) for sums in summed.groups)),
        "microstate_transitions": labelled(design.groups, map(_transitions, summed.groups)),
    }


def _coverage(
    design: PlateDesign, summed: MicrostateSums, rng: np.random.Generator
) -> pd.DataFrame:
    wells = np.stack([well.coverage for well in summed.wells]).astype(float)

    def share(sums: Floats) -> Floats:
        return sums[:, 1] / np.where(sums[:, 0] > 0, sums[:, 0], np.nan)

    def rows(group: Group) -> pd.DataFrame:
        n_cells, n_snippets = wells[group.wells].sum(axis=0).astype(int)
        value, low, high = np.clip(bootstrap_interval(wells[group.wells], rng, share), 0, 1)
        counts = {"n_wells": [len(group.wells)], "n_cells": [n_cells], "n_snippets": [n_snippets]}
        return tidy(counts, share=value, low=low, high=high)

    return by_group(design, rows)


def _memory(design: PlateDesign, summed: MicrostateSums, rng: np.random.Generator) -> pd.DataFrame:
    wells = np.stack([well.memory for well in summed.wells])

    def rows(group: Group) -> pd.DataFrame:
        memory = score_memory(wells[group.wells], rng)
        return tidy(
            {"lag_frames": summed.axes.memory_lags},
            observed=memory.observed,
            shuffled=memory.shuffled,
            excess=memory.excess.value,
            low=memory.excess.low,
            high=memory.excess.high,
            null_deviations=memory.null_deviations,
            n_tracks=memory.n_tracks.astype(int),
            beats_null=memory.beats_null,
        )

    return by_group(design, rows)


def _locality(
    design: PlateDesign, summed: MicrostateSums, rng: np.random.Generator
) -> pd.DataFrame:
    wells = np.stack([well.locality for well in summed.wells])

    def rows(group: Group) -> pd.DataFrame:
        ratio, low, high = bootstrap_interval(wells[group.wells], rng, locality_of)
        return tidy({"ratio": [float(ratio)]}, low=np.maximum(low, 0), high=high)

    return by_group(design, rows)


def _overlap(design: PlateDesign, summed: MicrostateSums) -> pd.DataFrame:
    """Small samples overlap less, so the baseline is set beside an overlap of the same halves."""
    splits = [_halves(summed, group) for group in design.conditions]
    halves, units = np.stack([split[0] for split in splits]), np.array([s[1] for s in splits])
    across = np.stack([overlap(first, halves[:, 1]) for first in halves[:, 0]])
    own = np.diag(across)
    a, b = np.triu_indices(len(halves))
    names = np.array([group.condition for group in design.conditions])
    doses = np.array([group.dose for group in design.conditions])
    return pd.DataFrame(
        {
            "condition_a": names[a],
            "dose_a": doses[a],
            "condition_b": names[b],
            "dose_b": doses[b],
            "overlap": pairwise_overlaps(halves.sum(axis=1))[a, b],
            "overlap_halves": (across[a, b] + across[b, a]) / 2,
            "baseline": (own[a] + own[b]) / 2,
            "halves": np.array(["wells", "fields", "lineages"])[np.maximum(units[a], units[b])],
        }
    ).round({"overlap": 4, "overlap_halves": 4, "baseline": 4})


def _halves(summed: MicrostateSums, group: Group) -> tuple[Ints, int]:
    """A condition's histograms in two halves, split by wells (0), fields (1) or lineages (2)."""
    seen = [well for well in group.wells if summed.wells[well].halves.any()] or group.wells[:1]
    if len(seen) == 1:
        return summed.wells[seen[0]].halves, 1 if summed.n_fields[seen[0]] > 1 else 2
    wells = np.stack([summed.wells[well].halves.sum(axis=0) for well in seen])
    return np.stack([wells[0::2].sum(axis=0), wells[1::2].sum(axis=0)]), 0


def _densities(
    design: PlateDesign, times: FrameTimes, summed: MicrostateSums
) -> dict[str, pd.DataFrame]:
    fine, edges = summed.axes.grid, summed.axes.windows
    factor = 2 if len(design.conditions) > MANY_CONDITIONS else 1
    side = fine.shape[0] // factor
    grid = Grid(fine.low, fine.width * factor, (side, side))
    centres = grid.centres.round(3)

    def rows(sums: ConditionSums) -> pd.DataFrame:
        counts = sums.density.reshape(-1, side, factor, side, factor).sum(axis=(2, 4))
        window, place = np.nonzero(counts.reshape(-1, grid.size))
        umap_1, umap_2 = centres[place].T
        columns = {"umap_1": umap_1, "umap_2": umap_2, "count": counts[counts > 0]}
        return pd.DataFrame({"window": window + 1, **columns})

    windows = tidy(
        {"window": np.arange(1, len(edges))},
        first_frame=edges[:-1],
        last_frame=edges[1:] - 1,
        start_h=times.hours(edges[:-1]),
        end_h=times.hours(edges[1:] - 1),
        bin_1=grid.width[0],
        bin_2=grid.width[1],
    )
    density = labelled(design.groups, map(rows, summed.groups))
    return {"density": density, "density_windows": windows}


def _flow(sums: ConditionSums, centres: Floats) -> pd.DataFrame:
    places = tidy(
        {"microstate": np.arange(len(centres))}, umap_1=centres[:, 0], umap_2=centres[:, 1]
    )
    return flow_table(sums.flow, places, MIN_FLOW_STEPS)


def _transitions(sums: ConditionSums) -> pd.DataFrame:
    steps = sums.steps.tocoo()
    return pd.DataFrame(
        {
            "from_microstate": steps.row,
            "to_microstate": steps.col,
            "count": steps.data,
            "probability": (steps.data / sums.steps.sum(axis=1)[steps.row]).round(6),
        }
    )
