import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from morphoscale.latent.training import PATIENCE_ROUNDS, Checkpoints, Schedule, fit, hold_out
from morphoscale.latent.vae import Vae


@given(st.lists(st.integers(0, 12), min_size=2, max_size=200).filter(lambda g: len(set(g)) > 1))
def test_whole_groups_are_held_out_and_most_examples_stay(groups):
    groups = np.array(groups)
    held_out = hold_out(groups, seed=1)
    assert 0 < held_out.mean() <= 0.5
    assert not set(groups[held_out]) & set(groups[~held_out])


def test_training_stops_early_and_keeps_the_weights_that_validated_best():
    line = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(line.weight)
    # On its way to the training examples' 10, the weight passes the validation example's 1.
    targets = torch.tensor([10.0, 10.0, 1.0])

    def loss(rows, _):
        return ((line.weight - targets[rows]) ** 2).mean()

    rounds = fit(line, loss, np.array([False, False, True]), Schedule(200, 0.03))
    losses = [each.validation_loss for each in rounds]
    assert rounds[-1].step < 200
    assert np.argmin(losses) == len(rounds) - 1 - PATIENCE_ROUNDS
    assert line.weight.item() == pytest.approx(1, abs=0.2)


def test_training_resumes_from_a_checkpoint_as_if_it_had_never_stopped(crops, every_fifth):
    schedule, states, later = Schedule(6, 2e-3, batch=8), [], []
    whole, resumed = Vae("texture", "small"), Vae("texture", "small")
    rounds = whole.learn(crops.texture, every_fifth, schedule, Checkpoints(save=states.append))
    again = resumed.learn(
        crops.texture, every_fifth, schedule, Checkpoints(states[3], later.append)
    )
    assert len(later) == 2
    assert again == rounds
    np.testing.assert_array_equal(resumed.encode(crops.texture), whole.encode(crops.texture))
