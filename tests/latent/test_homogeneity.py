import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from morphoscale.latent.homogeneity import OMEGAS, hold_out_fields, homogeneity, sweep_omega

FIELDS = np.repeat(np.arange(12), 50)
TYPES = FIELDS % 2


def noise(seed):
    return np.random.default_rng(seed).normal(size=(len(FIELDS), 4))


def test_with_a_field_for_each_cell_it_is_the_papers_score():
    types = (FIELDS > 8).astype(int)
    points = noise(0) + types[:, None]
    nearest = NearestNeighbors(n_neighbors=10).fit(points).kneighbors(return_distance=False)
    shares = (types[nearest] == types[:, None]).mean(axis=1)
    expected = (shares[types == 0].mean() + shares[types == 1].mean()) / 2
    assert homogeneity(points, types, np.arange(len(types))) == pytest.approx(expected)


def test_a_code_that_only_knows_its_field_scores_no_better_than_chance():
    points = np.hstack([20 * np.eye(12)[FIELDS], 5 * noise(0)])
    assert homogeneity(points, TYPES, np.arange(len(TYPES))) > 0.95
    assert homogeneity(points, TYPES, FIELDS) == pytest.approx(5 / 11, abs=0.03)


def test_fewer_than_ten_neighbours_are_all_counted():
    assert homogeneity(np.eye(4), np.array([0, 0, 1, 1]), np.arange(4)) == pytest.approx(1 / 3)


def test_omega_favours_the_code_that_knows_the_type():
    held_out = hold_out_fields(TYPES, FIELDS, seed=0)
    assert np.bincount(TYPES[held_out]).tolist() == [100, 100]
    telling, idle = noise(0) + TYPES[:, None], 4 * noise(1)
    assert OMEGAS[sweep_omega(telling, idle, TYPES, FIELDS, held_out).best] >= 0.8
    assert OMEGAS[sweep_omega(idle, telling, TYPES, FIELDS, held_out).best] <= 0.2


def test_held_out_fields_have_no_say_in_omega():
    held_out = hold_out_fields(TYPES, FIELDS, seed=0)
    codes = noise(0) + TYPES[:, None], noise(1)
    honest = sweep_omega(*codes, TYPES, FIELDS, held_out)
    swapped = sweep_omega(*codes, TYPES ^ held_out, FIELDS, held_out)
    np.testing.assert_array_equal(swapped.tuning, honest.tuning)
    assert swapped.held_out[honest.best] < 0.5 < honest.held_out[honest.best]
