"""Tables about what the states are, and who is in them."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats
from morphoscale.dynamics.bootstrap import bootstrap_interval
from morphoscale.dynamics.density import shares
from morphoscale.dynamics.rates import MIN_STEPS
from morphoscale.dynamics.states import States
from morphoscale.features import names as appearance
from morphoscale.pipeline.analyze.follow import Followed
from morphoscale.pipeline.analyze.layout import Design, Group, tidy
from morphoscale.pipeline.analyze.survey import Survey
from morphoscale.track import names as motion

FEATURES_LISTED, FEATURES_DESCRIBED = 8, 3
LEAST_DIFFERENCE_SD = 0.3
"""For a feature to enter a state's description."""
EIGENVALUES_LISTED = 12
LEAST_PERSISTENCE = float(np.exp(-1))
"""Of a metastable state: its cells forget it no faster than a snippet lasts."""

_HARD_TO_SEE = re.compile(r"zernike_|haralick_(?!contrast)|boundary_|contact_(?!0$)|\w+_code_")


def state_tables(
    design: Design,
    survey: Survey,
    states: States,
    followed: Followed,
    centres: Floats,
    features: Sequence[str],
    names: Mapping[int, str],
    rng: np.random.Generator,
) -> dict[str, pd.DataFrame]:
    plan, populations = followed.plan, survey.run.features.counts
    contrasts = survey.run.features.regrouped(plan.states, len(plan.numbers)).contrasts()
    described = _state_features(tidy({"state": plan.numbers, "feature": features}, d=contrasts))
    microstates = tidy(
        {"microstate": np.arange(len(centres))},
        state=states.numbers,
        peak=plan.peaks + 1,
        core=states.core,
        umap_1=centres[:, 0],
        umap_2=centres[:, 1],
        n_snippets=populations.astype(int),
    )
    peaks = tidy(
        {"peak": np.arange(len(plan.summits)) + 1},
        state=microstates.groupby("peak")["state"].first(),
        umap_1=plan.summits[:, 0],
        umap_2=plan.summits[:, 1],
        share=shares(np.bincount(plan.peaks, populations)),
    )
    spectrum = states.spectrum[:EIGENVALUES_LISTED]
    number = np.arange(len(spectrum)) + 1
    return {
        "microstates": microstates,
        "peaks": peaks,
        "spectrum": tidy({"number": number}, eigenvalue=spectrum, kept=number <= states.n_slow),
        "states": _states(followed, peaks, described, names),
        "state_features": described,
        "examples": followed.examples,
        "trajectories": followed.trajectories,
        "occupancy": design.table(lambda group: _occupancy(design, followed, group, rng)),
        **_well_tables(design, followed),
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
    followed: Followed, peaks: pd.DataFrame, features: pd.DataFrame, names: Mapping[int, str]
) -> pd.DataFrame:
    plan = followed.plan
    counts = followed.transitions(plan.length).sum(axis=0)
    stay = np.where(counts.sum(axis=1) >= MIN_STEPS, np.diag(shares(counts)), np.nan)
    by_chance = shares(counts.sum(axis=0))
    largest = peaks.groupby("state").first()
    return tidy(
        {"state": plan.numbers},
        name=[names.get(number, f"state {number}") for number in plan.numbers],
        description=[_describe(features[features["state"] == n]) for n in plan.numbers],
        share=shares(followed.wells.occupancy.sum(axis=(0, 1))),
        umap_1=largest["umap_1"],
        umap_2=largest["umap_2"],
        stay=stay,
        stay_by_chance=by_chance,
        metastable=stay - by_chance > LEAST_PERSISTENCE * (1 - by_chance),
        tracks_end=~plan.lasting,
    )


def _describe(features: pd.DataFrame) -> str:
    clear = features[features["difference_sd"].abs() >= LEAST_DIFFERENCE_SD]
    phrases = [
        f"{'high' if row.difference_sd > 0 else 'low'} {row.description}"
        for row in clear.head(FEATURES_DESCRIBED).itertuples()
    ]
    return "; ".join(phrases) or "no feature stands out"


def _occupancy(
    design: Design, followed: Followed, group: Group, rng: np.random.Generator
) -> pd.DataFrame:
    edges, wells = followed.plan.periods, followed.wells.occupancy[group.wells]
    middles = (edges[:-1] + edges[1:] - 1) / 2
    share, low, high = np.clip(bootstrap_interval(wells.astype(float), rng, shares), 0, 1)
    replicated = wells.any(axis=2).sum(axis=0)[:, None] > 1
    return tidy(
        {"frame": middles, "state": followed.plan.numbers},
        time_h=design.hours(middles)[:, None],
        n_snippets=wells.sum(axis=0),
        share=share,
        low=np.where(replicated, low, np.nan),
        high=np.where(replicated, high, np.nan),
    )


def _well_tables(design: Design, followed: Followed) -> dict[str, pd.DataFrame]:
    numbers, occupancy = followed.plan.numbers, followed.wells.occupancy.sum(axis=1)
    keys = pd.DataFrame([well[0].key[:2] for well in design.wells], columns=["plate", "well"])
    places = {"place": keys.index}
    # Snippets that span a switch gather in one state, so fast switching would pass for a shift.
    cells = followed.wells.cells if followed.reading else occupancy
    tables = {
        "well_states": tidy(
            places | {"state": numbers},
            n_snippets=occupancy,
            share=shares(occupancy),
            cell_share=shares(cells),
        ),
        "well_transitions": tidy(
            places | {"from_state": numbers, "to_state": numbers},
            count=followed.transitions(followed.plan.length),
        ),
    }
    return {
        name: keys.join(table.set_index("place")).reset_index(drop=True)
        for name, table in tables.items()
    }
