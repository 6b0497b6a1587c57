"""Tables about moves between states, for each condition and for the whole run."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd

from morphoscale.analysis.frame_times import FrameTimes
from morphoscale.analysis.states.state_counts import StateCounts
from morphoscale.analysis.tidy import by_group, labelled, tidy
from morphoscale.arrays import Bools, Floats
from morphoscale.design.plate_design import (
    Group,
    PlateDesign,
)
from morphoscale.dynamics.bootstrap import Interval, bootstrap_interval
from morphoscale.dynamics.density import shares
from morphoscale.dynamics.markov import chapman_kolmogorov, implied_timescales, transition_matrix
from morphoscale.dynamics.pathways import main_pathways
from morphoscale.dynamics.rates import MIN_STEPS, measurable, switching_rates

NETWORK_EDGE = 0.03
MIN_EXITS = 5
MARKOV_TOLERANCE = 0.1
"""The error in a predicted chance of staying that the Chapman-Kolmogorov test allows."""
MOST_PATHWAY_PAIRS = 10_000
"""Over all conditions. Beyond it, only the commoner states are ends of pathways."""


@dataclass(frozen=True)
class _Rates:
    """One group's rates per frame, NaN in the rows that have none."""

    interval: Interval
    exposure: Floats
    """Steps seen from each state."""
    known: Bools


def kinetic_tables(
    design: PlateDesign,
    times: FrameTimes,
    counted: StateCounts,
    rng: np.random.Generator,
    *,
    has_dynamics: bool,
) -> dict[str, pd.DataFrame]:
    """Without dynamics beyond the null, there are no rates, dwell times or pathways."""
    switches = counted.wells.switches[:, counted.reading]
    source = "frames" if counted.reading else "snippets"
    groups = design.groups
    rates = [_rates(switches[group.wells], rng, has_dynamics) for group in groups]
    moves = (_transitions(times, counted, *pair) for pair in zip(groups, rates, strict=True))
    transitions = labelled(groups, moves).assign(rates_from=source)
    is_edge = transitions["from_state"] != transitions["to_state"]
    is_edge &= transitions["probability"] >= NETWORK_EDGE
    ends = _pathway_ends(counted, len(groups))
    dwell = (_dwell_times(times, counted, each, has_dynamics) for each in rates)
    return {
        "transitions": transitions,
        "network": transitions[is_edge].reset_index(drop=True),
        "dwell_times": labelled(groups, dwell),
        "pathways": labelled(groups, (_pathways(counted, each, ends) for each in rates)),
        "timescales": by_group(design, lambda group: _timescales(counted, group)),
        "chapman_kolmogorov": by_group(design, lambda group: _markov_test(counted, group, rng)),
    }


def _rates(wells: Floats, rng: np.random.Generator, has_dynamics: bool) -> _Rates:
    total = wells.sum(axis=0)
    known = measurable(total) & has_dynamics
    interval = bootstrap_interval(wells, rng, switching_rates)
    masked = Interval(*np.where(known[:, None], interval, np.nan))
    return _Rates(masked, total[0].sum(axis=1), known)


def _transitions(
    times: FrameTimes, counted: StateCounts, group: Group, rates: _Rates
) -> pd.DataFrame:
    numbers, lag = counted.axes.numbers, counted.axes.length
    counts = counted.transitions(lag)[group.wells].sum(axis=0)
    rate, low, high = np.where(np.eye(len(numbers)), np.nan, np.clip(rates.interval, 0, 1))
    return tidy(
        {"from_state": numbers, "to_state": numbers},
        lag_frames=lag,
        count=counts,
        probability=shares(counts),
        rate_per_frame=rate,
        low=low,
        high=high,
        rate_per_h=rate / times.interval_h,
    )


def _dwell_times(
    times: FrameTimes, counted: StateCounts, rates: _Rates, has_dynamics: bool
) -> pd.DataFrame:
    """Time watched over exits seen, so a track that ends adds its time and no exit."""
    axes = counted.axes
    leaving, fastest, slowest = (-np.diag(bound) for bound in rates.interval)
    reasons = {
        "no dynamics": np.full(len(leaving), not has_dynamics),
        "tracks end here": ~axes.lasting,
        "too few steps": rates.exposure < MIN_STEPS,
        "unresolved": ~rates.known | (leaving > 1 / (2 * axes.length)),
        "too few exits": leaving * rates.exposure < MIN_EXITS,
    }
    status = np.select(list(reasons.values()), list(reasons), "resolved")
    chances = np.where(status == "resolved", [leaving, fastest, slowest], np.nan)
    with np.errstate(divide="ignore"):
        dwell, low, high = 1 / np.maximum(chances, 0)
    hours = dwell * times.interval_h
    return tidy(
        {"state": axes.numbers},
        dwell_frames=dwell,
        low=low,
        high=high,
        dwell_h=hours,
        status=status,
    )


def _pathway_ends(counted: StateCounts, n_groups: int) -> list[int]:
    commonest = np.argsort(-counted.wells.occupancy.sum(axis=(0, 1)), kind="stable")
    return sorted(commonest[: max(int(np.sqrt(MOST_PATHWAY_PAIRS / n_groups)), 2)].tolist())


def _pathways(counted: StateCounts, rates: _Rates, ends: list[int]) -> pd.DataFrame:
    numbers, known = counted.axes.numbers, np.nan_to_num(rates.interval.value)
    rows = [
        (numbers[source], numbers[target], " > ".join(map(str, numbers[list(states)])), share)
        for source, target in permutations(ends, 2)
        for states, share in main_pathways(known, source, target)
    ]
    types = {"from_state": "int64", "to_state": "int64", "path": "str", "share": "float64"}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def _timescales(counted: StateCounts, group: Group) -> pd.DataFrame:
    rows = []
    for lag in counted.axes.lags:
        counts = counted.transitions(lag)[group.wells].sum(axis=0)
        seen = counted.axes.lasting & (counts.sum(axis=1) >= MIN_STEPS)
        timescales = implied_timescales(transition_matrix(counts[np.ix_(seen, seen)]), lag)
        rows += [(lag, process, frames) for process, frames in enumerate(timescales, 1)]
    types = {"lag_frames": "int64", "process": "int64", "timescale_frames": "float64"}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def _markov_test(counted: StateCounts, group: Group, rng: np.random.Generator) -> pd.DataFrame:
    """Among cells that are still tracked, so without the state in which tracks end."""
    axes, lasting = counted.axes, counted.axes.lasting
    wells = np.stack([counted.transitions(lag)[group.wells] for lag in axes.disjoint_lags], axis=1)
    wells = wells[..., lasting, :][..., lasting]
    predicted, observed = chapman_kolmogorov(wells.sum(axis=0))
    error = bootstrap_interval(wells, rng, lambda counts: np.subtract(*chapman_kolmogorov(counts)))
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
