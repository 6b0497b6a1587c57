from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest

from morphoscale.embed import held_out
from morphoscale.embed.curves import curve_table, merge_folds, pair_table, recommend
from morphoscale.embed.held_out import Data, FoldFit, Scores, fit_fold
from morphoscale.embed.settings import EmbedSettings
from morphoscale.embed.validation_set import ValidationSet, assemble

FEATURES = {"a": 0, "b": 0}
SETTINGS = EmbedSettings(microstates=12, n_neighbors=10)


@pytest.fixture(scope="module")
def panel(tracks):
    """Three wells each of two conditions. Cells flip between two looks, seldom or often."""
    rng, fields = np.random.default_rng(0), []
    for well, rate in enumerate([0.04] * 3 + [0.25] * 3):
        state = np.cumsum(rng.random((200, 20, 1)) < rate, axis=0) + np.arange(20)[:, None]
        fields.append(tracks(8 * (state % 2) + rng.normal(size=(200, 20, 2)), f"A0{well}"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(held_out, "SAMPLE_SIZE", 400)
        yield assemble(fields, {c.key[:2]: i // 3 for i, c in enumerate(fields)}, frames=5)


@pytest.fixture(scope="module")
def results(panel):
    trials = [FoldFit(n, 2, data, f) for n in (1, 4) for data in get_args(Data) for f in range(3)]
    return merge_folds({t: fit_fold(t, panel, FEATURES, SETTINGS, 4, seed=0) for t in trials})


def test_rates_hide_in_snapshots_and_show_in_snippets_beyond_both_nulls(panel, results):
    pairs = pair_table(results, panel, seed=0).set_index(["length", "data"])
    assert abs(pairs.loc[(1, "observed"), "value"]) < 0.05
    assert pairs.loc[(4, "observed"), "low"] > 0.2
    assert pairs.loc[(4, "paper_null"), "excess_low"] > 0.1
    assert pairs.loc[(4, "track_shuffle"), "excess_low"] > 0.1
    assert recommend(curve_table(results, panel, seed=0), dimensions=2)[0] == 4


def test_shuffled_snapshots_are_independent_draws(panel, results):
    curves = curve_table(results, panel, seed=0).set_index(["length", "data", "measure"])["value"]
    assert curves[1, "paper_null", "locality"] == pytest.approx(np.sqrt(2), abs=0.02)
    assert -np.log(12) - 0.02 < curves[1, "paper_null", "log_likelihood"] < -np.log(12) + 0.15


def test_a_held_out_well_changes_nothing_for_the_others_of_its_fold(panel):
    values = panel.values.copy()
    values[panel.replicate == 0] *= -3
    before, after = (
        fit_fold(FoldFit(2, 2, "observed", 0), p, FEATURES, SETTINGS, 2, seed=0)
        for p in (panel, replace(panel, values=values))
    )
    assert np.array_equal(before.likelihoods[3], after.likelihoods[3])
    assert not np.array_equal(before.likelihoods[0], after.likelihoods[0])


def test_intervals_of_separation_cover_zero_for_equal_conditions():
    rng, wells = np.random.default_rng(0), np.arange(6)
    panel = ValidationSet(None, None, None, None, wells, wells // 3, wells % 3, "wells")
    covered = []
    for _ in range(100):
        histograms = rng.dirichlet(20 * np.ones(4), size=6)
        overlaps = np.minimum(histograms[:, None], histograms).sum(axis=2)
        overlaps[panel.folds[:, None] == panel.folds] = np.nan
        arms = dict.fromkeys(get_args(Data), Scores(overlaps, None, None))
        row = pair_table({(1, 2): arms}, panel, seed=0).iloc[0]
        covered.append(row["low"] < 0 < row["high"])
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize(
    ("separation", "gain", "length", "reason"),
    [
        ([0.2, 0.47, 0.5], [0, 1, 2], 4, "separation"),
        ([0.0, 0.05, 0.0], [0, 1, 2], 8, "likelihood"),
        ([np.nan] * 3, [0, 0.05, 0], 1, "shortest tried"),
    ],
)
def test_the_shortest_length_that_does_nearly_best_is_recommended(separation, gain, length, reason):
    base = pd.DataFrame({"length": [1, 4, 8], "dimensions": 2, "value": separation, "excess": gain})
    base = base.assign(low=base["value"] - 0.1, excess_low=base["excess"] - 0.1)
    curves = pd.concat(
        [
            base.assign(measure="separation", data="observed"),
            base.assign(measure="log_likelihood", data="track_shuffle"),
        ]
    )
    best, why = recommend(curves, dimensions=2)
    assert best == length
    assert reason in why
