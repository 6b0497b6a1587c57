"""Tables about what the states are, and who is in them."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from morphoscale.analysis.contrasts import contrast_tables
from morphoscale.analysis.frame_times import FrameTimes
from morphoscale.analysis.labels import (
    occupancy_table,
)
from morphoscale.analysis.states.microstate_sums import (
    MicrostateSums,
)
from morphoscale.analysis.states.state_counts import StateCounts
from morphoscale.analysis.tidy import tidy
from morphoscale.arrays import Floats
from morphoscale.design.plate_design import (
    PlateDesign,
)
from morphoscale.dynamics.density import shares
from morphoscale.dynamics.rates import MIN_STEPS
from morphoscale.dynamics.states import States
from morphoscale.features import names as appearance
from morphoscale.keys import TREATMENT, WELL
from morphoscale.track import names as motion

FEATURES_LISTED, FEATURES_DESCRIBED = 8, 3
LEAST_DIFFERENCE_SD = 0.3
"""For a feature to enter a state's description."""
EIGENVALUES_LISTED = 12
LEAST_PERSISTENCE = float(np.exp(-1))
"""Of a metastable state: its cells forget it no faster than a snippet lasts."""

_HARD_TO_SEE = re.compile(r"zernike_|haralick_(?!contrast)|boundary_|contact_(?!0$)|\w+_code_")


def state_tables(
    design: PlateDesign,
    times: FrameTimes,
    summed: MicrostateSums,
    states: States,
    counted: StateCounts,
    centres: Floats,
    features: Sequence[str],
    names: Mapping[int, str],
    rng: np.random.Generator,
) -> dict[str, pd.DataFrame]:
    axes, populations = counted.axes, summed.run.features.counts
    contrasts = summed.run.features.regrouped(axes.states, len(axes.numbers)).contrasts()
    described = _state_features(tidy({"state": axes.numbers, "feature": features}, d=contrasts))
    microstates = tidy(
        {"microstate": np.arange(len(centres))},
        state=states.numbers,
        peak=axes.peaks + 1,
        core=states.core,
        umap_1=centres[:, 0],
        umap_2=centres[:, 1],
        n_snippets=populations.astype(int),
    )
    peaks = tidy(
        {"peak": np.arange(len(axes.summits)) + 1},
        state=microstates.groupby("peak")["state"].first(),
        umap_1=axes.summits[:, 0],
        umap_2=axes.summits[:, 1],
        share=shares(np.bincount(axes.peaks, populations)),
    )
    spectrum = states.spectrum[:EIGENVALUES_LISTED]
    number = np.arange(len(spectrum)) + 1
    return {
        "microstates": microstates,
        "peaks": peaks,
        "spectrum": tidy({"number": number}, eigenvalue=spectrum, kept=number <= states.n_slow),
        "states": _states(counted, peaks, described, names),
        "state_features": described,
        "examples": counted.examples,
        "trajectories": counted.trajectories,
        "occupancy": _occupancy(design, times, counted, rng),
        **_well_tables(design, counted),
    }


def _state_features(contrasts: pd.DataFrame) -> pd.DataFrame:
    """The features that set each state apart. Those that the eye can check count double."""
    table = contrasts.dropna().rename(columns={"d": "difference_sd"})
    features = table["feature"].tolist()
    words = [(motion if name in motion.MOTION else appearance).describe(name) for name in features]
    table.insert(2, "description", pd.Series(words, table.index, dtype="str"))
    weights = [0.5 if _HARD_TO_SEE.match(name) else 1 for name in features]
    order = np.lexsort((-table["difference_sd"].abs() * weights, table["state"]))
    return table.iloc[order].groupby("state").head(FEATURES_LISTED).reset_index(drop=True)


def _states(
    counted: StateCounts, peaks: pd.DataFrame, features: pd.DataFrame, names: Mapping[int, str]
) -> pd.DataFrame:
    axes = counted.axes
    counts = counted.transitions(axes.length).sum(axis=0)
    stay = np.where(counts.sum(axis=1) >= MIN_STEPS, np.diag(shares(counts)), np.nan)
    by_chance = shares(counts.sum(axis=0))
    largest = peaks.groupby("state").first()
    return tidy(
        {"state": axes.numbers},
        name=[names.get(number, f"state {number}") for number in axes.numbers],
        description=[_describe(features[features["state"] == n]) for n in axes.numbers],
        share=shares(counted.wells.occupancy.sum(axis=(0, 1))),
        umap_1=largest["umap_1"],
        umap_2=largest["umap_2"],
        stay=stay,
        stay_by_chance=by_chance,
        metastable=stay - by_chance > LEAST_PERSISTENCE * (1 - by_chance),
        tracks_end=~axes.lasting,
    )


def _describe(features: pd.DataFrame) -> str:
    clear = features[features["difference_sd"].abs() >= LEAST_DIFFERENCE_SD]
    phrases = [
        f"{'high' if row.difference_sd > 0 else 'low'} {row.description}"
        for row in clear.head(FEATURES_DESCRIBED).itertuples()
    ]
    return "; ".join(phrases) or "no feature stands out"


def _occupancy(
    design: PlateDesign, times: FrameTimes, counted: StateCounts, rng: np.random.Generator
) -> pd.DataFrame:
    periods, states = counted.axes.periods, {"state": counted.axes.numbers}
    table = occupancy_table(design, times, periods, states, counted.wells.occupancy * 1.0, rng)
    columns = [*TREATMENT, "frame", "state", "time_h", "n_snippets", "share", "low", "high"]
    return table.assign(n_snippets=table["count"].astype(int))[columns]


def _well_tables(design: PlateDesign, counted: StateCounts) -> dict[str, pd.DataFrame]:
    numbers, occupancy = counted.axes.numbers, counted.wells.occupancy.sum(axis=1)
    keys, steps = design.included[WELL], counted.transitions(counted.axes.length)
    places = {"place": keys.index}
    # Snippets that span a switch gather in one state, so fast switching would pass for a shift.
    cells = counted.wells.cells if counted.reading else occupancy
    tables = {
        "well_states": tidy(
            places | {"state": numbers},
            n_snippets=occupancy,
            share=shares(occupancy),
            cell_share=shares(cells),
        ),
        "well_transitions": tidy(
            places | {"from_state": numbers, "to_state": numbers},
            count=steps,
        ),
    }
    return {
        name: keys.join(table.set_index("place")).reset_index(drop=True)
        for name, table in tables.items()
    } | contrast_tables(design, "state", numbers, cells * 1.0, steps)
