"""Tables about what the states are, and who is in them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from morphoscale.analysis.contrasts import contrast_tables
from morphoscale.analysis.frame_times import FrameTimes
from morphoscale.analysis.labels import occupancy_table
from morphoscale.analysis.states.descriptions import descriptions, feature_table
from morphoscale.analysis.states.microstate_sums import MicrostateSums
from morphoscale.analysis.states.state_counts import StateCounts
from morphoscale.analysis.states.state_model import StateModel
from morphoscale.analysis.tidy import tidy
from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.design.plate_design import PlateDesign
from morphoscale.dynamics.density import ratio, shares
from morphoscale.dynamics.peaks import find_basins, split_peaks
from morphoscale.dynamics.rates import MIN_STEPS
from morphoscale.dynamics.states import CORE_MEMBERSHIP
from morphoscale.keys import TREATMENT, WELL

LEAST_PERSISTENCE = float(np.exp(-1))
"""Of a metastable state: its cells forget it no faster than the frames that it describes."""


def place_tables(
    summed: MicrostateSums, model: StateModel, centres: Floats
) -> dict[str, pd.DataFrame]:
    """`microstates` and `peaks`: where on the map each state's snippets lie."""
    populations = summed.states.sum(axis=1)
    if model.hidden:
        states = _commonest(summed.states, centres)
        core = summed.states[np.arange(len(states)), states] > CORE_MEMBERSHIP * populations
    else:
        states, core = np.array(model.numbers), np.array(model.core)
    basins, heights = find_basins(summed.groups[0].density.sum(axis=0), summed.axes.grid, centres)
    peaks, tops = split_peaks(basins, states, heights, populations)
    microstates = tidy(
        {"microstate": np.arange(len(centres))},
        state=states,
        peak=peaks + 1,
        core=core,
        umap_1=centres[:, 0],
        umap_2=centres[:, 1],
        n_snippets=populations.astype(int),
    )
    summits = microstates.loc[tops, ["peak", "state", "umap_1", "umap_2"]].reset_index(drop=True)
    summits["share"] = shares(np.bincount(peaks, populations))
    return {"microstates": microstates, "peaks": summits}


def _commonest(counts: Floats, centres: Floats) -> Ints:
    """Each microstate's commonest state. A state that is nowhere so gets its best place."""
    used = np.flatnonzero(counts.sum(axis=1))
    states = counts.argmax(axis=1)[used[KDTree(centres[used]).query(centres)[1]]]
    for state in np.setdiff1d(np.flatnonzero(counts.sum(axis=0)), states):
        spare = np.bincount(states)[states] > 1
        if (claims := np.nan_to_num(shares(counts))[:, state] * spare).any():
            states[claims.argmax()] = state
    return np.asarray(states)


def ending_states(counted: StateCounts, model: StateModel, *, all_tracked: bool) -> Bools:
    """Those that cells enter and are then lost from, as when they die."""
    if not model.hidden:
        return np.asarray(counted.axes.numbers == model.dead_end)
    lost, cells = counted.wells.lost.sum(axis=0), counted.cells.sum(axis=0)
    steps = counted.transitions(1).sum(axis=0)
    exits, entries = (steps.sum(axis=axis) - np.diag(steps) for axis in (1, 0))
    elsewhere = ratio(lost.sum() - lost, cells.sum() - cells)
    ends = (lost > 5 * elsewhere * cells) & (lost > 2 * exits) & (entries > lost / 2)
    return np.asarray(ends & (lost >= 10) & all_tracked)


def state_tables(
    design: PlateDesign,
    times: FrameTimes,
    summed: MicrostateSums,
    counted: StateCounts,
    names: Mapping[int, str],
    ending: Bools,
    rng: np.random.Generator,
) -> dict[str, pd.DataFrame]:
    about = counted.axes.numbers, summed.axes.scaling.features, summed.features.contrasts()
    return {
        "states": _states(counted, descriptions(*about), names, ending),
        "state_features": feature_table(*about),
        "examples": counted.examples,
        "trajectories": counted.trajectories,
        "occupancy": _occupancy(design, times, counted, rng),
        **_well_tables(design, counted),
    }


def _states(
    counted: StateCounts, described: list[str], names: Mapping[int, str], ending: Bools
) -> pd.DataFrame:
    axes = counted.axes

    def staying(lag: int) -> tuple[Floats, Floats]:
        counts = counted.transitions(lag).sum(axis=0)
        stay = np.where(counts.sum(axis=1) >= MIN_STEPS, np.diag(shares(counts)), np.nan)
        return stay, shares(counts.sum(axis=0))

    (stay, by_chance), (soon, soon_by_chance) = staying(axes.length), staying(axes.lag)
    largest = axes.summits.groupby("state").first().reindex(axes.numbers)
    return tidy(
        {"state": axes.numbers},
        name=list(names.values()),
        description=described,
        share=shares(counted.cells.sum(axis=0)),
        umap_1=largest["umap_1"],
        umap_2=largest["umap_2"],
        stay=stay,
        stay_by_chance=by_chance,
        metastable=soon - soon_by_chance > LEAST_PERSISTENCE * (1 - soon_by_chance),
        tracks_end=ending,
    )


def _occupancy(
    design: PlateDesign, times: FrameTimes, counted: StateCounts, rng: np.random.Generator
) -> pd.DataFrame:
    periods, states, wells = counted.axes.periods, {"state": counted.axes.numbers}, counted.wells
    table = occupancy_table(design, times, periods, states, wells.occupancy, rng)
    for name, counts in {"n_snippets": wells.snippets, "n_cells": wells.occupancy}.items():
        table[name] = np.ravel([counts[group.wells].sum(axis=0) for group in design.groups])
    columns = ["frame", "state", "time_h", "n_snippets", "share", "low", "high", "n_cells"]
    return table[[*TREATMENT, *columns]].astype({"n_snippets": int, "n_cells": int})


def _well_tables(design: PlateDesign, counted: StateCounts) -> dict[str, pd.DataFrame]:
    numbers, cells = counted.axes.numbers, counted.cells
    keys, steps = design.included[WELL], counted.transitions(counted.axes.lag)
    places = {"place": keys.index}
    tables = {
        "well_states": tidy(
            places | {"state": numbers},
            n_snippets=counted.wells.snippets.sum(axis=1).astype(int),
            share=shares(cells),
            cell_share=shares(cells),
            n_cells=cells.astype(int),
        ),
        "well_transitions": tidy(
            places | {"from_state": numbers, "to_state": numbers},
            count=steps,
        ),
    }
    return {
        name: keys.join(table.set_index("place")).reset_index(drop=True)
        for name, table in tables.items()
    } | contrast_tables(design, "state", numbers, cells, steps)


def unlike_table(design: PlateDesign, counted: StateCounts) -> pd.DataFrame:
    """How many cells of each well fit none of a reference's states."""
    cells, unlike = counted.cells.sum(axis=1), counted.wells.unlike.sum(axis=1)
    counts = {"n_cells": cells.astype(int), "n_unlike": unlike.astype(int)}
    return design.included[WELL].assign(**counts, share=ratio(unlike, cells))
