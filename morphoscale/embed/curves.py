"""From held-out trials to curves with intervals over wells, and a recommended length."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any, get_args

import numpy as np
import pandas as pd

from morphoscale.arrays import Bools, Floats
from morphoscale.dynamics.bootstrap import bootstrap_interval
from morphoscale.dynamics.markov import Likelihood
from morphoscale.embed.held_out import Data, FoldFit, Scores
from morphoscale.embed.validation_set import ValidationSet

NEARLY_BEST = 0.9
"""The recommended length is the shortest with this share of the best score."""

Setting = tuple[int, int]
"""Snippet length and map dimension."""


def merge_folds(results: Mapping[FoldFit, Scores]) -> dict[Setting, dict[Data, Scores]]:
    """Each replicate's scores, from the fold that held it out."""
    merged: dict[Setting, dict[Data, Scores]] = {}
    for trial, scores in results.items():
        arms = merged.setdefault((trial.length, trial.dimensions), {})
        earlier = arms.get(trial.data, scores)
        arms[trial.data] = Scores(*map(np.fmax, vars(earlier).values(), vars(scores).values()))
    return merged


def likelihood_table(scores: Scores, panel: ValidationSet, length: int, seed: int) -> pd.DataFrame:
    """A row for each condition and lag. Condition -1 is all of them."""
    rows = []
    for condition in [-1, *np.unique(panel.conditions)]:
        members = (panel.conditions == condition) | (condition == -1)
        for lag, index in {length: 1, 1: 0}.items():
            columns = np.where(members, scores.likelihoods[:, index].T, np.nan)
            values = Likelihood(*columns)._asdict()
            mean, low, high = _over_wells(values["log_likelihood"], panel, seed)
            row = {"log_likelihood": mean, "low": low, "high": high}
            row |= {name: float(_mean(values[name])) for name in ("memoryless", "unseen")}
            n_steps = np.nansum(values["n_steps"])
            rows.append({"condition": condition, "lag_frames": lag, **row, "n_steps": n_steps})
    return pd.DataFrame(rows).sort_values(["condition", "lag_frames"]).assign(held_out=panel.unit)


def curve_table(
    results: Mapping[Setting, Mapping[Data, Scores]], panel: ValidationSet, seed: int
) -> pd.DataFrame:
    """Every measure over all conditions, for the data and for each null."""
    differ = panel.conditions[:, None] != panel.conditions
    rows: list[dict[str, Any]] = []
    for setting, arms in results.items():
        measures = {
            data: _overlap_measures(scores.overlaps, differ)
            | {"locality": scores.locality, "log_likelihood": scores.likelihoods[:, 0, 0]}
            for data, scores in arms.items()
        }
        rows += _rows(setting, measures, panel, seed)
    return pd.DataFrame(rows)


def pair_table(
    results: Mapping[Setting, Mapping[Data, Scores]], panel: ValidationSet, seed: int
) -> pd.DataFrame:
    """The separation of each pair of conditions, for the data and for each null."""
    differ = panel.conditions[:, None] != panel.conditions
    rows = []
    for a, b in combinations(np.unique(panel.conditions), 2):
        members = np.isin(panel.conditions, [a, b])
        within = np.where(members[:, None] & members, 1, np.nan)
        for setting, arms in results.items():
            measures = {
                data: {"separation": _overlap_measures(s.overlaps * within, differ)["separation"]}
                for data, s in arms.items()
            }
            pair = {"condition_a": a, "condition_b": b}
            rows += [pair | row for row in _rows(setting, measures, panel, seed)]
    return pd.DataFrame(rows)


def recommend(curves: pd.DataFrame, dimensions: int) -> tuple[int, str]:
    """A length, and the reason for it. Longer snippets cost cells and time resolution."""
    curves = curves[curves["dimensions"] == dimensions].set_index("length").sort_index()

    def select(measure: str, data: Data) -> pd.DataFrame:
        return curves[(curves["measure"] == measure) & (curves["data"] == data)]

    apart, ordered = select("separation", "observed"), select("log_likelihood", "track_shuffle")
    criteria = {
        "separation between conditions": (apart["value"], apart["low"]),
        "gain in likelihood over shuffled tracks": (ordered["excess"], ordered["excess_low"]),
    }
    for name, (score, low) in criteria.items():
        # With one well there is no interval, and the score is all there is to go by.
        if (low.fillna(score) > 0).any():
            length = score.index[score >= NEARLY_BEST * score.max()][0]
            return int(length), f"the shortest with {NEARLY_BEST:.0%} of the best {name}"
    reason = "the shortest tried, as none separates conditions or beats shuffled tracks"
    return int(curves.index[0]), reason


def _overlap_measures(overlaps: Floats, differ: Bools) -> dict[str, Floats]:
    """For each replicate: its overlap with other conditions, with its own, and the gap."""
    between = _mean(np.where(differ, overlaps, np.nan))
    baseline = _mean(np.where(differ, np.nan, overlaps))
    measures = {"overlap": between, "baseline": baseline, "separation": baseline - between}
    # A replicate also enters its partners' values, so it moves the mean twice as far as its own
    # value shows. Doubling the deviations keeps the mean, and gives the interval its due width.
    return {name: 2 * values - _mean(values) for name, values in measures.items()}


def _rows(
    setting: Setting, measures: Mapping[Data, Mapping[str, Floats]], panel: ValidationSet, seed: int
) -> Iterator[dict[str, Any]]:
    """`excess` is the observed value less the null's, well by well."""
    for data in get_args(Data):
        for measure, values in measures[data].items():
            excess = np.full(3, np.nan)
            if data != "observed":
                excess = _over_wells(measures["observed"][measure] - values, panel, seed)
            numbers = (*setting, measure, data, *_over_wells(values, panel, seed), *excess)
            yield dict(zip(_COLUMNS, numbers, strict=True))


_COLUMNS = (
    *("length", "dimensions", "measure", "data"),
    *("value", "low", "high", "excess", "excess_low", "excess_high"),
)


def _over_wells(values: Floats, panel: ValidationSet, seed: int) -> Floats:
    """The mean over wells of the replicates' `values`, and its 95% bounds."""
    known = np.isfinite(values)
    if not known.any():
        return np.full(3, np.nan)
    _, wells = np.unique(panel.wells[known], return_inverse=True)
    means = np.bincount(wells, values[known]) / np.bincount(wells)
    return np.array(bootstrap_interval(means, np.random.default_rng(seed)))


def _mean(values: Floats) -> Floats:
    """Along the last axis, of the values that exist; NaN where none does."""
    count = np.isfinite(values).sum(axis=-1)
    return np.asarray(np.nansum(values, axis=-1) / np.where(count > 0, count, np.nan))
