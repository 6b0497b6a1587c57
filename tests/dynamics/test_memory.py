from itertools import permutations

import numpy as np
import pytest

from benchmarks.nulls import WITHOUT_DYNAMICS, beats_null, tracks, well_sums
from morphoscale.dynamics.memory import memory_sums


def sums_of(values, lag=1, frames_read=0):
    """From (frames, cells, features) values."""
    frames, cells, _ = values.shape
    rows = np.arange(frames * cells)
    flat, previous = values.reshape(len(rows), -1), np.maximum(rows - cells, -1)
    return memory_sums(flat, previous, rows // cells, rows >= 0, np.array([lag]), frames_read)


@pytest.mark.parametrize("kind", WITHOUT_DYNAMICS)
def test_tracks_without_dynamics_do_not_beat_the_null(kind):
    wells = [well_sums(tracks(kind, np.random.default_rng(seed))) for seed in range(20)]
    assert not any(beats_null([well]) for well in wells)
    assert not beats_null(wells)


def test_switching_cells_beat_the_null():
    wells = [well_sums(tracks("switching", np.random.default_rng(s), cells=80)) for s in range(4)]
    assert all(beats_null([well]) for well in wells)
    assert beats_null(wells)


def test_one_lively_well_among_still_ones_is_not_enough():
    rng = np.random.default_rng(0)
    lively = well_sums(tracks("switching", rng, cells=400))
    still = [well_sums(tracks("fixed_position", rng)) for _ in range(3)]
    assert not beats_null([lively, *still])


def test_the_shuffled_sum_is_the_mean_over_every_order():
    values = np.random.default_rng(0).normal(size=(4, 3, 2))
    observed = [sums_of(values[list(order)])[0, 0] for order in permutations(range(4))]
    assert sums_of(values)[1, 0] == pytest.approx(np.mean(observed))


def test_frames_that_share_a_raw_frame_are_not_compared():
    raw = np.random.default_rng(0).normal(size=(31, 500, 1))
    speeds = np.abs(np.diff(raw, axis=0))
    assert beats_null([sums_of(speeds)])
    assert not beats_null([sums_of(speeds, lag=2, frames_read=1)])


def test_rounding_errors_are_not_dynamics():
    exact = np.linspace(0, 9, 30)[:, None, None] + np.linspace(0, 900, 200)[:, None]
    assert not beats_null([sums_of(exact.astype(np.float32))])
