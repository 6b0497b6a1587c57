import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from morphoscale.screen.compare import compare
from morphoscale.screen.effects import Effects
from morphoscale.screen.noise import WellValues
from morphoscale.screen.pvalues import q_values, simes
from morphoscale.screen.rotation import rotation_p, sphere_tail
from morphoscale.screen.well_model import WellModel

ASPECTS = [np.arange(8), np.arange(8, 20)]


def design_of(treatment, plate=None):
    treatment = np.asarray(treatment)
    plate = np.zeros_like(treatment) if plate is None else np.asarray(plate)
    return WellModel(plate, treatment, treatment.max() + 1, np.ones(len(treatment)))


def singles(controls, treated):
    return design_of([0] * controls + list(range(1, treated + 1)))


def correlated(rng, wells):
    """Twenty columns, most of whose variance lies along two axes."""
    axes = np.random.default_rng(0).normal(size=(2, 20))
    return rng.normal(size=(wells, 20)) + 2 * rng.normal(size=(wells, 2)) @ axes


def p_of(design, values):
    return compare(WellValues.plain(values), ASPECTS, design).p[1:]


@given(st.integers(0, 10_000))
def test_blocks_agree_with_a_dense_weighted_regression(seed):
    rng = np.random.default_rng(seed)
    plate = np.r_[0:3, rng.integers(0, 3, 12)]
    treatment = np.r_[0, 0, 0, 1:4, rng.integers(0, 4, 9)]
    weight, y = rng.uniform(0.2, 3, 15), rng.normal(size=15)
    x = np.column_stack([np.eye(3)[plate], np.eye(4)[treatment, 1:]])
    inverse = np.linalg.inv(x.T * weight @ x)
    coefficients = inverse @ (x.T * weight) @ y

    design = WellModel(plate, treatment, 4, weight)
    fit = design.fit(y[:, None])
    assert design.df == 9
    assert fit.effects[1:, 0] == pytest.approx(coefficients[3:])
    assert fit.residuals[:, 0] == pytest.approx((y - x @ coefficients) * weight**0.5)
    assert design.variance[1:] == pytest.approx(np.diag(inverse)[3:])
    assert design.leverage == pytest.approx(np.diag(x @ inverse @ x.T) * weight)


def test_a_pair_on_each_plate_is_a_paired_t_test_and_a_plate_without_controls_is_left_out():
    y = np.array([1.0, 2.1, 5.0, 6.4, -3.0, -2.2, 99.0])
    design = design_of([0, 1, 0, 1, 0, 1, 1], [0, 0, 1, 1, 2, 2, 3])
    expected = stats.ttest_rel(y[1:6:2], y[0:6:2]).pvalue
    assert design.fit(y[:, None]).p_values()[1, 0] == pytest.approx(expected)
    assert compare(WellValues.plain(y[:, None]), [np.array([0])], design).p[1] == pytest.approx(
        expected
    )


@pytest.mark.parametrize(("dimensions", "ones"), [(3, 1), (3, 2), (32, 10), (400, 1), (5000, 100)])
def test_the_tail_is_a_beta_distributions_when_shares_are_equal(dimensions, ones):
    p = np.array([0.9, 0.5, 0.05, 1e-4, 1e-12 if dimensions > 3 else 1e-5])
    level = stats.beta.isf(p, ones / 2, (dimensions - ones) / 2)
    assert sphere_tail(np.ones((5, ones)), dimensions, level) == pytest.approx(p, rel=0.01)


def test_the_tail_agrees_with_drawn_rotations():
    shares, levels = np.array([0.9, 0.6, 0.5, 0.1]), np.array([0.1, 0.4, 0.7])
    u = stats.uniform_direction(6, seed=0).rvs(100_000)
    drawn = np.mean(u[:, :4] ** 2 @ shares >= levels[:, None], axis=1)
    assert sphere_tail(np.tile(shares, (3, 1)), 6, levels) == pytest.approx(drawn, abs=0.005)


def test_p_is_uniform_with_three_rows_of_twenty_correlated_columns():
    rng = np.random.default_rng(1)
    rows = [correlated(rng, 3) for _ in range(600)]
    p = [rotation_p(three[:1], three[1:], 2)[0] for three in rows]
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_identical_wells_differ_in_nothing():
    assert p_of(design_of([0, 0, 1, 1]), np.full((4, 20), 0.1)) == pytest.approx([1])


def test_q_values_are_scipys():
    p = np.random.default_rng(0).random(200).round(2) ** 3
    assert q_values(p) == pytest.approx(stats.false_discovery_control(p))


def test_simes_and_q_values_skip_what_was_not_tested():
    nan = np.nan
    p = np.array([[0.01, 0.012, nan], [0.01, 0.9, 0.5], [nan, nan, nan]])
    assert simes(p) == pytest.approx([0.012, 0.03, nan], nan_ok=True)
    assert q_values(np.array([0.01, nan, 0.04])) == pytest.approx([0.02, nan, 0.04], nan_ok=True)


@pytest.mark.parametrize("controls", [1, 4, 32])
def test_single_wells_are_calibrated_and_a_strong_one_is_found(controls):
    rng, design, null_p = np.random.default_rng(2), singles(controls, 352), []
    for _ in range(5):
        values = correlated(rng, controls + 352)
        values[controls, :8] += 9 * np.resize([1, -1], 8)
        p = p_of(design, values)
        assert q_values(p)[0] <= 0.05
        null_p.append(p[1:])
    assert 0.01 < np.mean(np.array(null_p) < 0.05) < 0.09


def test_a_library_of_many_actives_does_not_hide_them():
    rng = np.random.default_rng(3)
    values = rng.normal(size=(4 + 92, 20))
    values[4:44, :8] += 4
    hit = q_values(p_of(singles(4, 92), values)) <= 0.05
    assert hit[:40].all()
    assert hit[40:].sum() <= 5


def test_heavy_tailed_wells_seldom_give_a_hit():
    rng, design = np.random.default_rng(4), singles(32, 150)
    noise = [correlated(rng, 182) * np.sqrt(4 / rng.chisquare(4, (182, 1))) for _ in range(30)]
    assert sum(np.any(q_values(p_of(design, values)) <= 0.05) for values in noise) <= 4


def test_strong_and_erratic_hits_do_not_hide_a_weak_one():
    values = np.random.default_rng(5).normal(size=(15, 20))
    values[3:6, 8:] += 2.5
    values[6:] = 10 * values[6:] + 60
    assert np.all(q_values(p_of(design_of(np.arange(15) // 3), values)) <= 0.05)


@pytest.mark.parametrize("true_size", [0, 1, 4])
def test_the_effect_is_in_control_deviations_and_its_interval_holds_it(true_size):
    rng, design, found = np.random.default_rng(6), design_of(np.arange(12) // 3), []
    for _ in range(80):
        values = 5 * rng.normal(size=(12, 20))
        values[3:6] += 5 * true_size
        effects = Effects.of(compare(WellValues.plain(values), ASPECTS, design), ASPECTS)
        found.append((effects.size[1], effects.low[1], effects.high[1]))
    size, low, high = np.transpose(found)
    assert size.mean() == pytest.approx(true_size, rel=0.15, abs=0.5)
    assert np.mean((low <= true_size) & (true_size <= high)) >= 0.9
    assert np.median(low) >= true_size / 2 - 0.5
