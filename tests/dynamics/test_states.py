import numpy as np
import pytest
from deeptime.markov import pcca
from pydantic import ValidationError
from scipy.linalg import block_diag
from sklearn.metrics import adjusted_rand_score

from morphoscale.dynamics.density import Grid
from morphoscale.dynamics.gpcca import memberships, schur_vectors
from morphoscale.dynamics.markov import transition_matrix
from morphoscale.dynamics.peaks import find_basins, split_peaks
from morphoscale.dynamics.profiles import Profiles
from morphoscale.dynamics.settings import StateSettings
from morphoscale.dynamics.states import count_slow_processes, find_states

BLOCKS = np.repeat([0, 1, 2], [6, 4, 2])
CYCLE = np.array([[0.8, 0.2, 0], [0, 0.8, 0.2], [0.2, 0, 0.8]])


def block_counts(between):
    """About 1,000 steps from each of twelve microstates, in three blocks."""
    expected = 1000 * between[BLOCKS][:, BLOCKS] / np.bincount(BLOCKS)[BLOCKS]
    return np.random.default_rng(0).poisson(expected).astype(float)


def states_of(counts, basins=None, populations=None, **options):
    n = len(counts)
    centres = np.column_stack([np.arange(n), np.zeros(n)])
    populations = np.full(n, 1200.0) if populations is None else populations
    basins = np.arange(n) // 2 if basins is None else basins
    return find_states(counts, populations, centres, basins, **options)


def test_gpcca_equals_deeptimes_pcca_on_a_reversible_chain():
    counts = block_counts(CYCLE) + block_counts(CYCLE).T
    ours = memberships(transition_matrix(counts), counts.sum(axis=1), 3)
    theirs = pcca(transition_matrix(counts), 3).memberships
    np.testing.assert_allclose(ours[:, ours.argmax(axis=1)], theirs[:, theirs.argmax(1)], atol=0.02)


def test_schur_vectors_span_the_slow_processes_of_a_one_way_cycle():
    matrix, weights = transition_matrix(block_counts(CYCLE)), np.arange(1, 13) / 78
    vectors = schur_vectors(matrix, weights, 3)
    projected = vectors.T * weights @ matrix @ vectors
    np.testing.assert_allclose(vectors.T * weights @ vectors, np.eye(3), atol=1e-10)
    np.testing.assert_allclose(matrix @ vectors, vectors @ projected, atol=1e-10)
    slow = (np.sort_complex(np.linalg.eigvals(m)) for m in (projected, CYCLE))
    np.testing.assert_allclose(*slow, atol=0.02)


@pytest.mark.parametrize("between", [CYCLE, np.eye(3)], ids=["one-way cycle", "islands"])
def test_blocks_are_found_and_numbered_commonest_first(between):
    states = states_of(block_counts(between))
    assert states.numbers.tolist() == (BLOCKS + 1).tolist()
    assert states.basis == "peaks"


@pytest.mark.parametrize(
    ("spectrum", "expected"),
    [
        ([1], 1),
        ([1, 0.1, 0.05], 1),
        ([1, 0.76, 0.74, 0.42, 0.33], 3),
        ([1, 0.99, 0.55, 0.52, 0.1], 4),
        ([1, 0.25, 0.21, 0.02], 3),
        ([1] * 20, 8),
    ],
)
def test_the_number_of_states_follows_the_spectrum(spectrum, expected):
    assert count_slow_processes(np.array(spectrum, dtype=float)) == expected


@pytest.mark.parametrize("count", [1, 2, 5, 8])
def test_a_given_number_of_states_is_kept(count):
    assert len(set(states_of(block_counts(CYCLE), count=count).numbers)) == count


def test_cells_that_mix_at_once_form_one_state():
    assert set(states_of(block_counts(np.ones((3, 3)) / 3)).numbers) == {1}


def test_a_single_peak_is_cut_where_cells_are_slow_to_cross():
    states = states_of(block_counts(CYCLE), basins=np.zeros(12, dtype=int))
    assert adjusted_rand_score(states.numbers, BLOCKS) == 1
    assert states.basis == "microstates"


def test_a_peak_of_cells_from_every_state_is_no_state_and_no_core():
    counts = np.pad(block_counts(CYCLE), (0, 1), constant_values=50)
    states = states_of(counts)
    assert states.numbers.max() == 3
    assert states.core.tolist() == [True] * 12 + [False]


def test_a_few_odd_cells_are_no_state():
    counts, populations = block_diag(block_counts(CYCLE), [[180]]), np.append(np.full(12, 1e3), 200)
    assert states_of(counts, populations=populations, n_frames=30).numbers.max() == 4
    assert states_of(counts, populations=populations, n_frames=100).numbers.max() == 3


def test_peaks_where_tracks_end_make_one_state_unless_fewer_are_asked_for():
    counts = np.pad(block_counts(CYCLE), (0, 2))
    counts[:12, 12:] = 10
    basins = np.append(np.arange(12) // 2, [6, 7])
    states = states_of(counts, basins)
    assert states.numbers[12] == states.numbers[13] == states.dead_end
    assert states.numbers.max() == 4
    assert states_of(counts, basins, all_tracked=False).dead_end is None
    assert adjusted_rand_score(states_of(counts, basins, count=3).numbers[:12], BLOCKS) == 1


def test_without_transitions_the_peaks_are_the_states():
    states = states_of(np.zeros((12, 12)), basins=BLOCKS)
    assert (states.basis, states.numbers.tolist()) == ("density", (BLOCKS + 1).tolist())
    assert states_of(np.zeros((12, 12)), count=2).numbers.max() == 2


def test_clouds_with_a_dip_between_them_are_peaks_of_their_own():
    centres = np.array([[0.0, 0], [1.5, 0], [9, 0], [9, 9]])
    points = np.random.default_rng(0).normal(size=(4, 5000, 2)) + centres[:, None]
    grid = Grid.around(points.reshape(-1, 2), 3600)
    basins, _ = find_basins(grid.histogram(points.reshape(-1, 2)), grid, centres)
    assert adjusted_rand_score(basins, [0, 0, 1, 2]) == 1


def test_every_state_has_a_peak():
    heights, populations = np.array([1.0, 3, 2]), np.array([5.0, 5, 20])
    peaks, tops = split_peaks(np.zeros(3, dtype=int), np.array([1, 1, 2]), heights, populations)
    assert (peaks.tolist(), tops.tolist()) == ([1, 1, 0], [2, 1])


def test_profiles_of_parts_add_up_to_the_contrasts_of_the_whole():
    rng = np.random.default_rng(0)
    fine = np.arange(600) % 6
    values = rng.normal(size=(600, 3)) @ rng.normal(size=(3, 3)) + np.eye(3)[fine // 2]
    profiles = Profiles.of(values[:200], fine[:200] // 2, 3)
    profiles += Profiles.of(values[200:], fine[200:] // 2, 3)
    contrast = (values[fine < 2].mean(axis=0) - values[fine >= 2].mean(axis=0)) / values.std(axis=0)
    np.testing.assert_allclose(profiles.contrasts()[0], contrast)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"merge": [[1, 2], [2, 3]]}, "2 is listed twice"),
        ({"names": {"1": "round", "2": "round"}}, "two states one name"),
    ],
)
def test_contradictory_settings_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        StateSettings(**settings)
