"""Tables about moves between states, for each condition and for the whole run."""

from functools import partial
from itertools import permutations

import numpy as np
import pandas as pd

from morphoscale.analysis.frame_times import FrameTimes
from morphoscale.analysis.states.period_rates import period_rates
from morphoscale.analysis.states.state_counts import StateCounts
from morphoscale.analysis.tidy import by_group, labelled, tidy
from morphoscale.arrays import Bools, Floats
from morphoscale.design.plate_design import (
    Group,
    PlateDesign,
)
from morphoscale.dynamics.bootstrap import bootstrap_interval
from morphoscale.dynamics.density import shares
from morphoscale.dynamics.markov import chapman_kolmogorov, implied_timescales, transition_matrix
from morphoscale.dynamics.pathways import main_pathways
from morphoscale.dynamics.rates import MIN_STEPS, rate_interval

NETWORK_EDGE = 0.03
"""The share of a state's cells that make a switch in a snippet's length."""
MIN_EXITS = 5
MARKOV_TOLERANCE = 0.1
"""The error in a predicted chance of staying that the Chapman-Kolmogorov test allows."""
MOST_PATHWAY_PAIRS = 10_000
"""Over all conditions. Beyond it, only the commoner states are ends of pathways."""


def kinetic_tables(
    design: PlateDesign,
    times: FrameTimes,
    counted: StateCounts,
    ending: Bools,
    rng: np.random.Generator,
    *,
    has_dynamics: bool,
    no_dwell: str,
) -> dict[str, pd.DataFrame]:
    """Without dynamics beyond the null, there are no rates, dwell times or pathways.

    `ending` marks the states in which tracks end. `no_dwell` is why no state has a time, if so.
    """
    groups, axes, switches = design.groups, counted.axes, counted.wells.switches.sum(axis=1)
    known = (~ending & has_dynamics)[:, None]
    rates = [np.where(known, rate_interval(switches[g.wells], rng), np.nan) for g in groups]
    pairs = list(zip(groups, rates, strict=True))
    transitions = labelled(groups, (_transitions(times, counted, *pair) for pair in pairs))
    is_edge = transitions["from_state"] != transitions["to_state"]
    is_edge &= transitions["probability"] * axes.length / axes.lag >= NETWORK_EDGE
    ends, reason = _pathway_ends(counted, len(groups)), no_dwell if has_dynamics else "no dynamics"
    dwell = (_dwell_times(times, counted, *pair, ending, reason) for pair in pairs)
    by_period = period_rates(design, times, counted, rng)
    return {
        "transitions": transitions,
        "network": transitions[is_edge].reset_index(drop=True),
        "period_rates": by_period if has_dynamics else by_period.iloc[:0],
        "dwell_times": labelled(groups, dwell),
        "pathways": labelled(groups, (_pathways(counted, each[0], ends) for each in rates)),
        "timescales": by_group(design, lambda group: _timescales(counted, group, ~ending)),
        "chapman_kolmogorov": by_group(design, lambda g: _markov_test(counted, g, ~ending, rng)),
    }


def _transitions(
    times: FrameTimes, counted: StateCounts, group: Group, rates: Floats
) -> pd.DataFrame:
    numbers, lag = counted.axes.numbers, counted.axes.lag
    counts = counted.transitions(lag)[group.wells].sum(axis=0)
    rate, low, high = np.where(np.eye(len(numbers)), np.nan, rates.clip(0, 1))
    return tidy(
        {"from_state": numbers, "to_state": numbers},
        lag_frames=lag,
        count=counts,
        probability=shares(counts),
        rate_per_frame=rate,
        low=low,
        high=high,
        rate_per_h=rate / times.interval_h,
        rates_from="frames" if counted.axes.core is None else "snippets",
    )


def _dwell_times(
    times: FrameTimes, counted: StateCounts, group: Group, rates: Floats, ending: Bools, why: str
) -> pd.DataFrame:
    """Time watched over exits seen, so a track that ends adds its time and no exit."""
    leaving, fastest, slowest = (-np.diag(bound) for bound in rates)
    exposure = counted.wells.switches[group.wells, :, 0].sum(axis=(0, 1, 3))
    reasons = {
        why: np.full(len(leaving), bool(why)),
        "tracks end here": ending,
        "too few steps": exposure < MIN_STEPS,
        "unresolved": ~(leaving <= 1 / (2 * counted.axes.lag)),
        "too few exits": leaving * exposure < MIN_EXITS,
        "longer than the movie": leaving * counted.n_frames[group.wells].max() < 1,
    }
    status = np.select(list(reasons.values()), list(reasons), "resolved")
    chances = np.where(status == "resolved", [leaving, fastest, slowest], np.nan)
    with np.errstate(divide="ignore"):
        dwell, low, high = 1 / np.maximum(chances, 0)
    hours = dwell * times.interval_h
    return tidy(
        {"state": counted.axes.numbers},
        dwell_frames=dwell,
        low=low,
        high=high,
        dwell_h=hours,
        status=status,
    )


def _pathway_ends(counted: StateCounts, n_groups: int) -> list[int]:
    commonest = np.argsort(-counted.cells.sum(axis=0), kind="stable")
    return sorted(commonest[: max(int(np.sqrt(MOST_PATHWAY_PAIRS / n_groups)), 2)].tolist())


def _pathways(counted: StateCounts, rates: Floats, ends: list[int]) -> pd.DataFrame:
    numbers, known = counted.axes.numbers, np.nan_to_num(rates)
    rows = [
        (numbers[source], numbers[target], " > ".join(map(str, numbers[list(states)])), share)
        for source, target in permutations(ends, 2)
        for states, share in main_pathways(known, source, target)
    ]
    types = {"from_state": "int64", "to_state": "int64", "path": "str", "share": "float64"}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def _timescales(counted: StateCounts, group: Group, lasting: Bools) -> pd.DataFrame:
    rows = []
    for lag in counted.axes.lags:
        counts = counted.transitions(lag)[group.wells].sum(axis=0)
        seen = lasting & (counts.sum(axis=1) >= MIN_STEPS)
        timescales = implied_timescales(transition_matrix(counts[np.ix_(seen, seen)]), lag)
        timescales[timescales > counted.n_frames[group.wells].max()] = np.nan
        rows += [(lag, process, frames) for process, frames in enumerate(timescales, 1)]
    types = {"lag_frames": "int64", "process": "int64", "timescale_frames": "float64"}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def _markov_test(
    counted: StateCounts, group: Group, lasting: Bools, rng: np.random.Generator
) -> pd.DataFrame:
    """Among cells that are still tracked, so without the state in which tracks end."""
    axes = counted.axes
    test = partial(chapman_kolmogorov, multiples=[lag // axes.lag for lag in axes.disjoint_lags])
    wells = np.stack([counted.transitions(lag)[group.wells] for lag in axes.disjoint_lags], axis=1)
    wells = wells[..., lasting, :][..., lasting]
    predicted, observed = test(wells.sum(axis=0))
    error = bootstrap_interval(wells, rng, lambda counts: np.subtract(*test(counts)))
    n_steps = wells.sum(axis=(0, 3))
    # Steps overlap, so a cell gives about one independent step for each lag that it is followed.
    counting_noise = np.sqrt(np.array(axes.disjoint_lags)[:, None] / np.maximum(n_steps, 1))
    within_noise = (np.abs(error.value) <= counting_noise) | ((error.low <= 0) & (error.high >= 0))
    table = tidy(
        {"lag_frames": axes.disjoint_lags, "state": axes.numbers[lasting]},
        predicted=predicted,
        observed=observed,
        low=np.clip(predicted - error.high, 0, 1),
        high=np.clip(predicted - error.low, 0, 1),
        agrees=(np.abs(error.value) <= MARKOV_TOLERANCE) | within_noise,
    )
    return table[n_steps.ravel() >= MIN_STEPS]
