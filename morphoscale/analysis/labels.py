"""Shares, transitions and flow of any labelling of cells: states, clusters or gates.

Labels count from 0, and a cell with none has -1. Sums have a first axis of wells.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from morphoscale.analysis.frame_times import FrameTimes, middles, period_of
from morphoscale.analysis.tidy import by_group, tidy
from morphoscale.arrays import Floats, Ints
from morphoscale.design.plate_design import Group, PlateDesign
from morphoscale.dynamics.bootstrap import bootstrap_interval
from morphoscale.dynamics.density import ratio
from morphoscale.dynamics.markov import count_transitions
from morphoscale.dynamics.steps import steps_at_lag

PERIODS = 24
"""The most into which a movie is cut for a time course."""

Seed: TypeAlias = int | np.random.Generator

_Z = 1.96


def count_occupancy(labels: Ints, frames: Ints, periods: Ints, n_labels: int) -> Floats:
    """(periods, labels): one field's cells."""
    known = labels >= 0
    when = period_of(frames[known], periods), labels[known]
    return np.asarray(sums_over(when, (len(periods) - 1, n_labels))[0])


def count_steps(labels: Ints, previous: Ints, lags: Sequence[int], n_labels: int) -> Floats:
    """(lags, from, to): one field's pairs of labelled cells, one a descendant of the other."""
    steps = (steps_at_lag(previous, lag, labels >= 0) for lag in lags)
    return np.stack([count_transitions(labels, each, n_labels) for each in steps])


def sums_over(places: tuple[Ints, ...], shape: tuple[int, ...], *values: Floats | Ints) -> Floats:
    """(1 + values, *shape): the number of rows at each place, then the sum of each of `values`."""
    flat = np.asarray(np.ravel_multi_index(places, shape))
    sums = [np.bincount(flat, each, math.prod(shape)) for each in (None, *values)]
    return np.array(sums, float).reshape(-1, *shape)


def mean_table(
    design: PlateDesign, axes: Mapping[str, Any], counts: Floats, totals: Floats, seed: Seed
) -> pd.DataFrame:
    """n, mean, low and high, for each group of wells and each combination of the `axes`.

    An interval needs two wells that have something to count.
    """
    both = np.stack(np.broadcast_arrays(counts, totals), axis=1)

    def rows(group: Group) -> pd.DataFrame:
        wells, rng = both[group.wells], np.random.default_rng(seed)
        mean, *bounds = bootstrap_interval(wells, rng, lambda s: ratio(s[:, 1], s[:, 0]))
        low, high = np.where((wells[:, 0] > 0).sum(axis=0) > 1, bounds, np.nan)
        return tidy(axes, n=wells[:, 0].sum(axis=0), mean=mean, low=low.clip(0), high=high)

    return by_group(design, rows)


def share_table(
    design: PlateDesign, axes: Mapping[str, Any], counts: Floats, seed: Seed
) -> pd.DataFrame:
    """count, n, share, low and high, over the last axis.

    Wells that agree by luck, as when none saw a rare event, must not give a narrow interval.
    So it is never narrower than Wilson's for the counts alone.
    """
    table = mean_table(design, axes, counts.sum(axis=-1, keepdims=True), counts, seed)
    n, share = table["n"], table["mean"]
    middle = (n * share + _Z**2 / 2) / (n + _Z**2)
    reach = _Z * np.sqrt(n * share * (1 - share) + _Z**2 / 4) / (n + _Z**2)
    table.insert(table.columns.get_loc("n"), "count", (n * share).round(3).fillna(0))
    return table.rename(columns={"mean": "share"}).assign(
        low=np.minimum(table["low"], middle - reach).clip(0),
        high=np.maximum(table["high"], middle + reach).clip(upper=1),
    )


def occupancy_table(
    design: PlateDesign,
    times: FrameTimes,
    periods: Ints,
    labels: Mapping[str, Ints],
    counts: Floats,
    seed: Seed,
) -> pd.DataFrame:
    """The `share_table` of each period. `labels` has the column's name and the labels' numbers."""
    table = share_table(design, {"frame": middles(periods), **labels}, counts, seed)
    table.insert(3, "time_h", times.hours(table["frame"].to_numpy()))
    return table


def observed(table: pd.DataFrame) -> pd.DataFrame:
    """The rows in which there was something to count."""
    return table[table["n"] > 0].reset_index(drop=True)


def flow_table(sums: Floats, places: pd.DataFrame, least_steps: int) -> pd.DataFrame:
    """The mean next step from each of the `places` that has enough, given their `flow_sums`."""
    seen = sums[:, 0] >= least_steps
    move_1, move_2 = (sums[seen, 1:] / sums[seen, :1]).round(4).T
    return places[seen].assign(move_1=move_1, move_2=move_2, n_steps=sums[seen, 0].astype(int))
