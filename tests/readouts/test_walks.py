import numpy as np
import pytest

from benchmarks.walkers import walks
from morphoscale.readouts.noise import localisation_noise, step_sums
from morphoscale.readouts.walks import Walk, mean_speed


def fitted(cells):
    sums = step_sums(cells)
    walk = Walk.fit(sums)
    return walk, mean_speed(sums, walk.noise)


@pytest.mark.parametrize("noise", [0, 0.5, 1])
@pytest.mark.parametrize("kind", ["gaussian", "steady", "varied"])
def test_speed_and_persistence_hold_with_noise_as_large_as_the_step(kind, noise):
    walk, speed = fitted(walks(np.random.default_rng(0), 400, 100, 5, noise, kind))
    assert speed == pytest.approx(1, rel=0.1)
    assert walk.persistence == pytest.approx(5, rel=0.1)


def test_noise_does_not_make_resting_cells_move_beside_fast_ones():
    _, speed = fitted(walks(np.random.default_rng(0), 400, 100, 5, 0.6, "resting"))
    assert speed == pytest.approx(1, rel=0.1)


def test_a_flow_is_neither_persistence_nor_diffusion():
    walk, _ = fitted(walks(np.random.default_rng(0), 400, 100, 3, 0.5, flow=0.8j))
    decay = np.exp(-1 / 3)
    assert walk.flow == pytest.approx(0.8**2, rel=0.1)
    assert walk.persistence == pytest.approx(3, rel=0.1)
    assert walk.diffusion == pytest.approx((1 + decay) / (1 - decay) / np.pi, rel=0.1)


def test_losing_the_fast_cells_early_does_not_shorten_persistence():
    rng = np.random.default_rng(0)
    cells = walks(rng, 600, 100, 5)
    is_fast = cells["label"] % 2 == 0
    cells.loc[is_fast, ["y", "x"]] *= 3
    cells.loc[is_fast & (rng.random(len(cells)) < 0.15), "parent_label"] = 0
    assert fitted(cells)[0].persistence == pytest.approx(5, rel=0.1)


@pytest.mark.parametrize("persistence", [0, 5])
def test_the_noise_is_found_from_sums_over_fields(persistence):
    rng = np.random.default_rng(0)
    fields = [step_sums(walks(rng, 50, 50, persistence, noise=0.7)) for _ in range(4)]
    total = {name: sum(field[name] for field in fields) for name in fields[0]}
    assert localisation_noise(total) == pytest.approx(0.7, rel=0.05)


def test_tracks_of_two_steps_say_nothing_of_the_noise():
    assert np.isnan(localisation_noise(step_sums(walks(np.random.default_rng(0), frames=3))))
