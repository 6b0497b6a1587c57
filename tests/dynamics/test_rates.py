import numpy as np
import pytest
from deeptime.markov.msm import MarkovStateModel
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.nulls import SWITCHING, markov_chain
from morphoscale.dynamics.pathways import main_pathways
from morphoscale.dynamics.rates import count_switches, measurable, rate_interval, switching_rates

LENGTH = 8
SWITCHES = ~np.eye(3, dtype=bool)


@pytest.fixture(scope="module")
def hidden():
    return markov_chain(SWITCHING, 80, 8000, np.random.default_rng(0))


def switches_of(states, lag, core=None):
    """From (frames, cells) states."""
    previous = np.maximum(np.arange(states.size) - states.shape[1], -1)
    core = np.ones(states.size, dtype=bool) if core is None else core.ravel()
    return count_switches(states.ravel(), core, previous, lag, 3)


def through_windows(hidden):
    """States on a line, so a window that spans a switch from 0 to 2 looks like 1."""
    noisy = hidden + np.random.default_rng(1).normal(0, 0.2, hidden.shape)
    windows = sliding_window_view(noisy, LENGTH, axis=0)
    states = windows.mean(axis=2).round().clip(0, 2).astype(int)
    return states, windows.std(axis=2) < 0.3


def test_rates_are_unbiased_although_windows_blur_switches(hidden):
    states, core = through_windows(hidden)
    rates, naive = (switching_rates(switches_of(states, lag, core)) for lag in (LENGTH, 0))
    np.testing.assert_allclose(rates[SWITCHES], SWITCHING[SWITCHES], rtol=0.15)
    assert naive[2, 0] < SWITCHING[2, 0] / 10


def test_a_switch_that_no_well_saw_is_not_ruled_out():
    wells = np.stack([switches_of(np.tile([0, 1, 2], (21, 10)), 0)] * 3)
    rate, _, high = rate_interval(wells, np.random.default_rng(0))
    assert (rate[SWITCHES] == 0).all()
    np.testing.assert_allclose(high[SWITCHES], 3 / 600)


def test_states_that_are_forgotten_or_hardly_seen_have_no_rates(hidden):
    forgotten = np.random.default_rng(0).integers(3, size=(80, 500))
    assert measurable(switches_of(hidden[:, :100], LENGTH)).all()
    assert not measurable(switches_of(forgotten, LENGTH)).any()
    assert not measurable(switches_of(hidden[:12, :10], LENGTH)).any()


def test_pathways_equal_deeptimes():
    rates = np.random.default_rng(0).uniform(0, 0.04, (5, 5))
    rates[0, 4] = 0.002
    matrix = rates + np.diag(1 - rates.sum(axis=1))
    flux = MarkovStateModel(matrix).reactive_flux([0], [4])
    paths, widths = flux.pathways()
    ours = main_pathways(rates, 0, 4)
    assert len(ours) > 1
    assert [list(p.states) for p in ours] == [list(path) for path in paths[: len(ours)]]
    expected = np.array(widths[: len(ours)]) / flux.total_flux
    np.testing.assert_allclose([p.share for p in ours], expected, rtol=1e-6)


def test_a_one_way_chain_has_one_pathway_and_none_back():
    rates = np.diag([0.01, 0.02], k=1)
    assert main_pathways(rates, 0, 2) == [((0, 1, 2), 1)]
    assert main_pathways(rates, 2, 0) == []
