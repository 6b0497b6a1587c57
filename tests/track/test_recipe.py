import numpy as np

from morphoscale.track.costs import load_costs, save_costs
from training.tracker.fitting import fit
from training.tracker.movies import make_movie
from training.tracker.rounds import FIRST_GUESS, link_problem, movie_problem, track


def test_the_shipped_costs_read_every_cue_that_the_tracker_offers():
    costs = load_costs()
    tracked = track(make_movie("few", 0, None), costs)
    problems = tracked.frames[0] | movie_problem(tracked) | link_problem(tracked, costs)
    offered = {kind: examples.names for kind, examples in problems.items()}
    assert offered == {kind: network.names for kind, network in costs.items()}


def test_costs_fitted_on_a_few_movies_link_another(tmp_path):
    problems = [p for k in range(3) for p in track(make_movie("few", k, None), FIRST_GUESS).frames]
    save_costs(fit(problems, 100, 8), tmp_path / "costs.safetensors")
    unseen = make_movie("few", 3, None)
    cells = track(unseen, load_costs(tmp_path / "costs.safetensors")).cells
    linked = np.flatnonzero(cells.parent >= 0)
    assert len(linked) > 0.8 * np.sum(cells.frame > 0)
    assert np.mean(unseen.truth.kinship(cells.parent[linked], linked) > 0.5) > 0.95
