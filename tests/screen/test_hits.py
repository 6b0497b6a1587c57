from dataclasses import astuple, replace

import numpy as np
import pytest

from benchmarks.hits import leukocytes
from morphoscale.embed.census import take_census
from morphoscale.embed.settings import SpaceSettings
from morphoscale.embed.snippets import Cells, in_memory
from morphoscale.embed.space import fit_space
from morphoscale.keys import FieldKey
from morphoscale.screen.dose import dose_response, fit_hill
from morphoscale.screen.profile import Profiler, ProfileSums
from morphoscale.screen.similarity import similarity
from morphoscale.screen.timing import Timing
from morphoscale.screen.well_profiles import Profiles
from morphoscale.screen.z_prime import z_prime

DOSES = np.array([0.03, 0.1, 0.3, 1, 3, 10])


def test_a_profile_is_the_mean_of_its_snippets_descriptions():
    # Two tracks of four frames, interleaved. Snippets of three end at rows 4 to 7.
    values = np.array([[0, 5, 1, 3, 4, 4, 2, 9]], np.float32).T
    cells = Cells(FieldKey("1", "A01", 1), values, np.r_[-1, -1, 0:6], np.ones(8, bool))
    each = in_memory([cells])
    scaling = fit_space(each, take_census(each, 3), {"a": 0}, SpaceSettings(length=3), 0).scaling
    windows = ((values[:, 0] - values.mean()) / values.std())[np.arange(4)[:, None] + [0, 2, 4]]
    level, net = windows.mean(axis=1), windows[:, -1] - windows[:, 0]
    steps = np.abs(np.diff(windows)).mean(axis=1)
    apart = np.sqrt(2) * (level - level.reshape(2, 2).mean(axis=1).repeat(2))
    high, low = (np.clip((sign * apart / 0.2 - 2) / 2, 0, 1) for sign in (1, -1))
    parts = level, np.abs(windows).mean(axis=1), steps, abs(net), net, high, low, apart**2, level
    described = np.column_stack(parts)
    of_tracks = described.reshape(2, 2, 9).mean(axis=0)

    profiler = Profiler(scaling, 3, Timing.of(np.arange(4.0), 3), np.array([0.2]))
    sums = profiler.sum(cells, np.arange(8) // 2)
    profiles = Profiles.of(ProfileSums(*(np.array([member]) for member in astuple(sums))))
    assert profiles.values[0] == pytest.approx(described.mean(axis=0), abs=1e-6)
    assert profiles.sampling[0] == pytest.approx(of_tracks.var(axis=0, ddof=1) / 2, abs=1e-6)
    assert (profiles.n_snippets[0], profiles.n_lineages[0]) == (4, 2)


def test_a_change_of_rates_alone_is_a_hit_that_snapshots_miss(bench):
    bench.add("control", 3).add("idle", 3).add("rates", 3, memory=0.7).add("looks", 3, shift=3)
    table = bench.call()[2]
    assert table["hit"].to_dict() == {"idle": False, "looks": True, "rates": True}
    assert table["snapshots_hit"].to_dict() == {"idle": False, "looks": True, "rates": False}


def test_a_pair_on_each_of_three_unlike_plates_is_enough(bench):
    for plate, level in zip("123", (0, 2, -1), strict=True):
        bench.add("control", plate=plate, shift=level)
        bench.add("drug", plate=plate, shift=level, speed=3)
    drug = bench.call()[2].loc["drug"]
    assert drug["hit"]
    assert (drug["n_compared"], drug["n_controls"]) == (3, 3)


def test_wells_with_few_cells_are_not_hits_by_noise(bench):
    bench.add("control", 24, cells=60)
    for k in range(12):
        bench.add(f"lone {k}", cells=1).add(f"few {k}", cells=4).add(f"dying {k}", death=0.2)
    table = bench.call()[2]
    assert table["p_value"].notna().sum() >= 34
    assert not table["hit"].any()


def test_one_wild_cell_does_not_make_a_hit(bench):
    bench.add("control", 24).add("debris")
    cells = bench.fields[max(bench.fields)]
    cells.loc[cells["label"] == 1, ["a", "b", "c", "y", "x"]] *= 200
    assert not bench.call()[2].loc["debris", "hit"]


def test_what_cannot_be_tested_keeps_its_row_and_says_why(bench):
    bench.add("control").add("lone").add("killed", frames=3).add("elsewhere", 3, plate="2")
    table = bench.call()[2]
    assert table["reason"].str.partition(":")[0].to_dict() == {
        "elsewhere": "confounded with plates",
        "killed": "no snippets",
        "lone": "too few wells",
    }
    assert table["p_value"].isna().all()
    assert not table["hit"].any()


def test_controls_without_snippets_are_named_as_the_reason(bench):
    table = bench.add("control", 3, frames=3).add("drug", 3).call()[2]
    assert table.loc["drug", "reason"].startswith("no control")


def test_fmlp_is_the_largest_effect_on_real_leukocytes(data):
    found = leukocytes(data)
    assert max(found, key=lambda name: found[name]["effect"]) == "fmlp"
    assert found["fmlp"]["q_value"] < 0.001


def test_a_planted_ec50_is_found_and_an_idle_series_has_no_fit(bench):
    bench.add("control", 6).add("short", dose=1).add("short", dose=2)
    for dose in DOSES:
        bench.add("drug", 2, dose=dose, shift=2 / (1 + 0.5 / dose)).add("idle", dose=dose)
    curves, points = dose_response(*bench.call()[:2])
    drug, idle, short = curves.itertuples()
    assert 0.25 < drug.ec50 < 1
    assert drug.low < drug.ec50 < drug.high
    assert (idle.status, idle.reason) == ("no fit", "no dose is a hit")
    assert short.reason.startswith("fewer than 4 doses")
    assert points["condition"].value_counts().to_dict() == {"drug": 18, "idle": 12, "short": 8}


def hill_fit(means, noise=0.05, seed=0):
    doses, responses = np.repeat(np.r_[0, DOSES], 3), np.repeat(np.r_[0, means], 3)
    return fit_hill(doses, np.random.default_rng(seed).normal(responses, noise), np.ones(21))


def test_the_ec50s_interval_holds_the_truth():
    curves = [hill_fit(1 / (1 + (0.5 / DOSES) ** 1.5), 0.08, seed) for seed in range(100)]
    assert 90 <= sum(curve.low <= 0.5 <= curve.high for curve in curves) < 100


@pytest.mark.parametrize(
    ("means", "reason"),
    [
        (DOSES / 10, "does not level off"),
        ([1] * 6, "below the doses"),
        ([0, 0, 1, 1, 0, 0], "sigmoid"),
    ],
)
def test_a_response_that_fixes_no_ec50_has_no_fit(means, reason):
    curve = hill_fit(means)
    assert curve.status == "no fit"
    assert reason in curve.reason
    assert np.isnan(curve.ec50)


def test_z_prime_finds_a_window_only_where_there_is_one(bench):
    bench.add("control", 6).add("strong", 6, shift=8).add("idle", 6).add("control", plate="2")
    design, calls, _ = bench.call()
    strong = z_prime(replace(design, positive_control="strong"), calls)
    assert strong["z_prime"][0] > 0.5
    assert strong["reason"].tolist() == ["", "needs two wells of each control"]
    assert z_prime(replace(design, positive_control="idle"), calls)["z_prime"][0] < -1
    assert z_prime(replace(design, positive_control=None), calls).empty


def test_hits_that_act_alike_are_nearest(bench):
    bench.add("control", 3).add("fast", 3, speed=3).add("faster", 3, speed=5)
    pairs = similarity(*bench.add("restless", 3, memory=0.3).call()[:2])
    of_fast = pairs[pairs["condition_a"] == "fast"]
    assert of_fast["condition_b"].tolist() == ["faster", "restless"]
    assert of_fast["similarity"].iloc[0] > 0.8 > 0.3 > of_fast["similarity"].iloc[1]
