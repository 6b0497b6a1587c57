"""Tables about the map and its microstates, which owe nothing to the states."""

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.bootstrap import bootstrap_interval
from morphoscale.dynamics.density import Grid, overlap, pairwise_overlaps
from morphoscale.dynamics.flow import locality_of
from morphoscale.dynamics.memory import score_memory
from morphoscale.pipeline.analyze.layout import Design, Group, labelled, tidy
from morphoscale.pipeline.analyze.survey import ConditionSums, Survey

MANY_CONDITIONS = 24
"""Beyond this, densities are written at half the resolution."""
MIN_FLOW_STEPS = 10


def map_tables(
    design: Design, survey: Survey, centres: Floats, rng: np.random.Generator
) -> dict[str, pd.DataFrame]:
    return {
        "coverage": _coverage(design, survey, rng),
        "memory": _memory(design, survey, rng),
        "locality": _locality(design, survey, rng),
        "overlap": _overlap(design, survey),
        **_densities(design, survey),
        "flow": labelled(design.groups, (_flow(sums, centres) for sums in survey.groups)),
        "microstate_transitions": labelled(design.groups, map(_transitions, survey.groups)),
    }


def _coverage(design: Design, survey: Survey, rng: np.random.Generator) -> pd.DataFrame:
    wells = np.stack([well.coverage for well in survey.wells]).astype(float)

    def share(sums: Floats) -> Floats:
        return sums[:, 1] / np.where(sums[:, 0] > 0, sums[:, 0], np.nan)

    def rows(group: Group) -> pd.DataFrame:
        n_cells, n_snippets = wells[group.wells].sum(axis=0).astype(int)
        value, low, high = np.clip(bootstrap_interval(wells[group.wells], rng, share), 0, 1)
        counts = {"n_wells": [len(group.wells)], "n_cells": [n_cells], "n_snippets": [n_snippets]}
        return tidy(counts, share=value, low=low, high=high)

    return design.table(rows)


def _memory(design: Design, survey: Survey, rng: np.random.Generator) -> pd.DataFrame:
    wells = np.stack([well.memory for well in survey.wells])

    def rows(group: Group) -> pd.DataFrame:
        memory = score_memory(wells[group.wells], rng)
        return tidy(
            {"lag_frames": survey.plan.memory_lags},
            observed=memory.observed,
            shuffled=memory.shuffled,
            excess=memory.excess.value,
            low=memory.excess.low,
            high=memory.excess.high,
            null_deviations=memory.null_deviations,
            n_tracks=memory.n_tracks.astype(int),
            beats_null=memory.beats_null,
        )

    return design.table(rows)


def _locality(design: Design, survey: Survey, rng: np.random.Generator) -> pd.DataFrame:
    wells = np.stack([well.locality for well in survey.wells])

    def rows(group: Group) -> pd.DataFrame:
        ratio, low, high = bootstrap_interval(wells[group.wells], rng, locality_of)
        return tidy({"ratio": [float(ratio)]}, low=np.maximum(low, 0), high=high)

    return design.table(rows)


def _overlap(design: Design, survey: Survey) -> pd.DataFrame:
    """Small samples overlap less, so the baseline is set beside an overlap of the same halves."""
    splits = [_halves(design, survey, group) for group in design.conditions]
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


def _halves(design: Design, survey: Survey, group: Group) -> tuple[Ints, int]:
    """A condition's histograms in two halves, split by wells (0), fields (1) or lineages (2)."""
    seen = [well for well in group.wells if survey.wells[well].halves.any()] or group.wells[:1]
    if len(seen) == 1:
        return survey.wells[seen[0]].halves, 1 if len(design.wells[seen[0]]) > 1 else 2
    wells = np.stack([survey.wells[well].halves.sum(axis=0) for well in seen])
    return np.stack([wells[0::2].sum(axis=0), wells[1::2].sum(axis=0)]), 0


def _densities(design: Design, survey: Survey) -> dict[str, pd.DataFrame]:
    fine, edges = survey.plan.grid, survey.plan.windows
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
        start_h=design.hours(edges[:-1]),
        end_h=design.hours(edges[1:] - 1),
        bin_1=grid.width[0],
        bin_2=grid.width[1],
    )
    density = labelled(design.groups, map(rows, survey.groups))
    return {"density": density, "density_windows": windows}


def _flow(sums: ConditionSums, centres: Floats) -> pd.DataFrame:
    seen = np.flatnonzero(sums.flow[:, 0] >= MIN_FLOW_STEPS)
    n_steps, along_1, along_2 = sums.flow[seen].T
    return tidy(
        {"microstate": seen},
        umap_1=centres[seen, 0],
        umap_2=centres[seen, 1],
        move_1=(along_1 / n_steps).round(4),
        move_2=(along_2 / n_steps).round(4),
        n_steps=n_steps.astype(int),
    )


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
