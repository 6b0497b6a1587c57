from itertools import product

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from scipy import stats

from benchmarks.nulls import SWITCHING
from morphoscale.dynamics.hmm import threads
from morphoscale.dynamics.hmm.chain import Chain
from morphoscale.dynamics.hmm.choice import Score, choose_states
from morphoscale.dynamics.hmm.emissions import TAILS, log_densities, squared_distances, whitening
from morphoscale.dynamics.hmm.lineages import Lineages
from morphoscale.dynamics.hmm.warp import Warp

CHAIN = Chain(np.array([0.5, 0.3, 0.2]), SWITCHING)


def test_a_plain_chain_has_hmmlearns_likelihood_and_posterior():
    theirs = CategoricalHMM(3, random_state=0)
    theirs.startprob_, theirs.transmat_ = CHAIN.start, CHAIN.transitions
    theirs.emissionprob_ = np.random.default_rng(0).dirichlet(np.ones(5), 3)
    seen, _ = theirs.sample(3000)
    parent = np.where(np.arange(3000) % 1000, np.arange(3000) - 1, -1)
    ours = CHAIN.smooth(theirs.emissionprob_[:, seen[:, 0]], parent, np.ones(3000, int))
    likelihood, posterior = theirs.score_samples(seen, [1000] * 3)
    assert ours.log_likelihood == pytest.approx(likelihood, rel=1e-12)
    np.testing.assert_allclose(ours.probabilities.T, posterior, atol=1e-9)


def test_a_lineage_with_a_division_and_a_gap_equals_the_sum_over_all_histories():
    parent, gap = np.array([-1, 0, 1, 1, 2, 3]), np.array([1, 1, 1, 1, 3, 1])
    emissions = np.random.default_rng(0).random((3, 6)) ** 4
    histories = np.array(list(product(range(3), repeat=6)))
    chances = CHAIN.start[histories[:, 0]] * emissions[histories, np.arange(6)].prod(axis=1)
    for row in range(1, 6):
        step = np.linalg.matrix_power(SWITCHING, gap[row])
        chances *= step[histories[:, parent[row]], histories[:, row]]
    members = np.eye(3)[histories]
    pairs = members[:, parent[[1, 2, 3, 5]]], members[:, [1, 2, 3, 5]]

    ours = CHAIN.smooth(emissions, parent, gap)
    assert ours.log_likelihood == pytest.approx(np.log(chances.sum()))
    chances /= chances.sum()
    np.testing.assert_allclose(ours.probabilities, np.einsum("h,hck->kc", chances, members))
    np.testing.assert_allclose(ours.steps, np.einsum("h,hci,hcj->ij", chances, *pairs))


def test_the_filter_reads_only_a_cells_ancestors():
    parent, gap = np.arange(5) - 1, np.array([1, 1, 2, 1, 1])
    emissions = np.random.default_rng(0).random((3, 5))
    until = CHAIN.smooth(emissions[:, :3], parent[:3], gap[:3]).probabilities
    np.testing.assert_allclose(CHAIN.filter(emissions, parent, gap)[:, 2], until[:, 2])


def test_emissions_are_scipys_t_but_for_a_constant():
    rng = np.random.default_rng(0)
    points, means, roots = (
        rng.normal(size=(3, 700)),
        *(rng.normal(size=s) for s in [(2, 3), (2, 3, 5)]),
    )
    whitenings = whitening(scatters := roots @ roots.swapaxes(1, 2))
    ours = log_densities(squared_distances(points, means, whitenings), whitenings)
    theirs = [
        stats.multivariate_t(*each, TAILS).logpdf(points.T)
        for each in zip(means, scatters, strict=True)
    ]
    assert np.ptp(ours - theirs) < 1e-9


def test_only_features_whose_noise_grows_with_them_are_warped():
    rng = np.random.default_rng(0)
    level = rng.normal(size=2000) + rng.normal(0, 0.1, (2, 2000))
    before, after = np.stack([level, np.exp(level), level > 2, 0 * level], axis=2)
    warp = Warp.evening_out(before, after)
    np.testing.assert_allclose(warp(after)[:, [0, 2, 3]], after[:, [0, 2, 3]], rtol=1e-6)

    def unevenness(changes):
        return changes[level[0] > 0, 1].std() / changes[level[0] < 0, 1].std()

    assert unevenness(warp(after) - warp(before)) < unevenness(after - before) / 2


def test_threads_change_no_fit(monkeypatch):
    rng, rows = np.random.default_rng(0), np.arange(1200)
    looks = rng.normal(size=(2, len(rows))) + 5 * (np.cumsum(rng.random(len(rows)) < 0.05) % 2)
    cells = Lineages(looks, rows >= 0, np.where(rows % 40, rows - 1, -1), np.ones_like(rows))
    in_turn = choose_states(cells, rows // 200, np.random.default_rng(1))
    monkeypatch.setattr(threads, "FEWEST_CELLS", 0)
    together = choose_states(cells, rows // 200, np.random.default_rng(1))
    assert len(together.model.means) == 2
    assert together.scores == in_turn.scores
    assert np.array_equal(together.model.means, in_turn.model.means)


def test_a_rare_state_in_between_does_not_let_a_wide_one_be_cut():
    def score(n_states, gain, separation):
        return Score(n_states, gain, gain / 2, 2 * gain, separation, 0.02, 0.6, 0.3)

    three, with_rare, cut = score(3, 0.36, 8.2), score(4, 0.46, 3.4), score(5, 0.68, 2.2)
    assert with_rare.improves_on([three])
    assert not cut.improves_on([three, with_rare])
    assert cut.improves_on([with_rare])


@pytest.mark.parametrize(
    ("share", "stay", "counts"), [(0.016, 0.45, False), (0.016, 0.8, True), (0.2, 0.45, True)]
)
def test_what_is_both_rare_and_brief_is_no_state(share, stay, counts):
    assert Score(4, 0.46, 0.3, 0.6, 3.4, share, stay, 0.3).switches == counts
