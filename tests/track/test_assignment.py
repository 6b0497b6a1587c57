import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import Bounds, LinearConstraint, linear_sum_assignment, milp

from morphoscale.track.assignment import best_events


@given(st.integers(0, 2**32))
def test_links_alone_match_the_hungarian_method(seed):
    gain = np.random.default_rng(seed).uniform(0.1, 15, (8, 6))
    rows, columns = np.indices(gain.shape).reshape(2, -1)
    members = np.column_stack([rows, 8 + columns, np.full(gain.size, -1)])
    best = gain[linear_sum_assignment(gain, maximize=True)].sum()
    assert gain.ravel()[best_events(members, gain.ravel())].sum() == pytest.approx(best, rel=0.005)


@given(st.integers(0, 2**32))
def test_with_divisions_no_cell_is_used_twice_and_little_is_lost(seed):
    random = np.random.default_rng(seed)
    cells = np.arange(60)
    links = [np.column_stack([cells, 61 + cells + k, np.full(60, -1)]) for k in (-1, 0, 1)]
    members = np.vstack([*links, np.column_stack([cells, 61 + cells, 62 + cells])])
    gain = np.append(random.uniform(0.1, 10, 180), random.uniform(0.1, 15, 60))
    uses = (members[:, :, None] == np.arange(122)).any(axis=1).T
    exact = milp(
        -gain, constraints=LinearConstraint(uses, ub=1), integrality=1, bounds=Bounds(0, 1)
    )
    chosen = best_events(members, gain)
    assert uses[:, chosen].sum(axis=1).max() == 1
    assert gain[chosen].sum() == pytest.approx(-exact.fun, rel=0.03)
