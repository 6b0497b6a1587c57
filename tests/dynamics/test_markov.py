import numpy as np
import pytest
from deeptime.markov import TransitionCountEstimator
from deeptime.markov.msm import MaximumLikelihoodMSM

from benchmarks.nulls import SWITCHING, markov_chain
from morphoscale.dynamics.markov import (
    chapman_kolmogorov,
    count_transitions,
    held_out_likelihood,
    implied_timescales,
    transition_matrix,
)
from morphoscale.dynamics.steps import steps_at_lag


def counts_of(states, lag):
    """From (frames, cells) states."""
    previous = np.maximum(np.arange(states.size) - states.shape[1], -1)
    return count_transitions(states.ravel(), steps_at_lag(previous, lag), states.max() + 1)


@pytest.mark.filterwarnings("ignore:Using eigenvalues with non-zero imaginary part")
@pytest.mark.parametrize("lag", [1, 8])
def test_matrices_and_timescales_equal_deeptimes(lag):
    rng = np.random.default_rng(0)
    states = markov_chain(0.8 * np.eye(6) + 0.2 * rng.dirichlet(np.ones(6), 6), 60, 50, rng)
    counted = TransitionCountEstimator(lag, "sliding").fit_fetch(list(states.T.copy()))
    theirs = MaximumLikelihoodMSM(reversible=False).fit_fetch(counted)

    ours = transition_matrix(counts_of(states, lag))
    np.testing.assert_array_equal(counts_of(states, lag), counted.count_matrix)
    np.testing.assert_allclose(ours, theirs.transition_matrix, rtol=1e-12)
    np.testing.assert_allclose(implied_timescales(ours, lag), theirs.timescales(), rtol=1e-9)


def test_a_state_never_seen_to_leave_stays_for_ever():
    matrix = transition_matrix(np.array([[4.0, 0], [0, 0]]))
    assert matrix.tolist() == [[1, 0], [0, 1]]
    assert implied_timescales(matrix, 1).tolist() == [np.inf]


def test_chapman_kolmogorov_tells_a_chain_from_a_mixture_of_two():
    rng = np.random.default_rng(0)
    chain = markov_chain(SWITCHING, 60, 2000, rng)
    mixture = np.hstack([markov_chain(m, 60, 1000, rng) for m in (np.eye(3), np.ones((3, 3)) / 3)])

    def error(states):
        counts = np.stack([counts_of(states, lag) for lag in (8, 16, 24)])
        return np.abs(np.subtract(*chapman_kolmogorov(counts, (1, 2, 3)))).max()

    assert error(chain) < 0.02 < 0.2 < error(mixture)


def test_the_likelihood_nears_the_chains_entropy():
    rng = np.random.default_rng(0)
    training, held_out = (counts_of(markov_chain(SWITCHING, 60, 2000, rng), 1) for _ in range(2))
    score = held_out_likelihood(training, held_out)
    entropy = -np.mean(np.sum(SWITCHING * np.log(SWITCHING), axis=1))
    assert score.log_likelihood == pytest.approx(-entropy, abs=0.01)
    assert score.memoryless == pytest.approx(-np.log(3), abs=0.02)


def test_unseen_steps_are_scored_and_sparse_counts_earn_nothing():
    rng = np.random.default_rng(0)
    training, held_out = rng.poisson(0.2, (2, 100, 100)).astype(float)
    score = held_out_likelihood(training, held_out)
    assert score.unseen == pytest.approx(np.exp(-0.2), abs=0.03)
    assert score.log_likelihood == pytest.approx(score.memoryless, abs=0.02)
