import numpy as np
import pytest
from scipy import stats

from morphoscale.dynamics.bootstrap import bootstrap_interval
from morphoscale.dynamics.density import Grid, overlap, pairwise_overlaps
from morphoscale.dynamics.flow import flow_sums, locality_ratio
from morphoscale.dynamics.steps import steps_at_lag

STEPS = steps_at_lag(np.maximum(np.arange(40_000) - 20_000, -1))
"""From each of the first 20,000 rows to one of the rest."""


def test_overlap_of_two_normal_clouds():
    first, second = np.random.default_rng(0).normal(size=(2, 100_000, 2))
    second[:, 0] += 1
    grid = Grid.around(np.vstack([first, second]))
    overlaps = pairwise_overlaps(np.stack([grid.histogram(first), grid.histogram(second)]))
    assert grid.shape == (15, 15)
    assert overlaps[0, 1] == pytest.approx(2 * stats.norm.cdf(-0.5), abs=0.02)
    assert overlaps[0, 0] == pytest.approx(1)


def test_an_empty_histogram_has_no_overlap():
    assert np.isnan(overlap(np.zeros(4), np.ones(4)))


def test_points_beyond_the_grid_count_at_its_edge():
    grid = Grid.around(np.array([[0.0], [1.0]]), bins=4)
    assert grid.histogram(np.array([[-5.0], [0.3], [1.0], [9.0]])).tolist() == [1, 1, 0, 2]


@pytest.mark.parametrize("correlation", [0, 0.9])
def test_locality_of_a_known_process(correlation):
    start, noise = np.random.default_rng(0).normal(size=(2, 20_000, 2))
    positions = 50 + np.vstack([start, correlation * start + np.sqrt(1 - correlation**2) * noise])
    expected = np.sqrt(2 * (1 - correlation))
    assert locality_ratio(positions, STEPS) == pytest.approx(expected, rel=0.02)


def test_locality_needs_spread():
    assert np.isnan(locality_ratio(np.full((40_000, 2), 0.1), STEPS))


def test_flow_points_to_where_cells_go():
    start = np.repeat([[-2.0, 0], [2, 0]], 10_000, axis=0)
    positions = np.vstack([start, start / 2])
    sums = flow_sums(positions, np.sign(positions[:, 0] // 1.5 + 0.5).astype(int) + 1, STEPS, 3)
    assert sums.tolist() == [[10_000, 10_000, 0], [0, 0, 0], [10_000, -10_000, 0]]


@pytest.mark.parametrize("n", [2, 3, 12])
def test_intervals_cover_the_truth_95_times_in_100(n):
    rng = np.random.default_rng(0)
    interval = bootstrap_interval(rng.normal(size=(n, 4000)), rng)
    assert np.mean((interval.low < 0) & (interval.high > 0)) == pytest.approx(0.95, abs=0.015)


def test_one_replicate_has_no_interval():
    value, low, high = bootstrap_interval(np.array([3.0]), np.random.default_rng(0))
    assert value == 3
    assert np.isnan([low, high]).all()
