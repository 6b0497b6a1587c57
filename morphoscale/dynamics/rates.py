"""Switching rates per frame, free of the blur of sliding windows.

One-frame counts between snippets are mostly flicker at their borders, and a snippet that spans a
switch may pass through a third state. Instead, take cells that are clearly in a state, and see
where they are one lag later (`before`) and one frame after that (`after`). Flicker and detours
distort both matrices alike, so they cancel in the per-frame matrix P = after @ inverse(before).
States of single frames need no lag, and P is then the share of cells that switch in a frame.
"""

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.dynamics.bootstrap import bootstrap_interval
from morphoscale.dynamics.markov import count_transitions, transition_matrix
from morphoscale.dynamics.steps import Steps, steps_at_lag

MIN_STEPS = 50
MAX_NOISE_GAIN = 12.0
"""Where undoing the mixing over one lag magnifies counting noise more, no rate is given."""


def count_switches(states: Ints, core: Bools, previous: Ints, lag: int, n_states: int) -> Floats:
    """The (2, earlier state, state) counts before and after a step. They can be added.

    `states` is -1 for rows without one, and `core` marks those whose state is beyond doubt.
    Snippets `lag` frames apart must share no raw frame.
    """
    steps = steps_at_lag(previous, lag + 1, states >= 0)
    steps = steps.where(core[steps.start] & (states[previous[steps.end]] >= 0))
    before = Steps(steps.start, previous[steps.end], steps.weight)
    return np.stack([count_transitions(states, pairs, n_states) for pairs in (before, steps)])


def switching_rates(switches: Floats) -> Floats:
    """(from, to) chances of a switch per frame, from `count_switches` or a stack of them.

    The diagonal is minus the chance of leaving. Noise can take a rare switch's estimate below 0.
    Only rows that are `measurable` mean anything.
    """
    before, after = switches[..., 0, :, :], switches[..., 1, :, :]
    return (transition_matrix(after) - transition_matrix(before)) @ _unmixing(before)


def measurable(switches: Floats) -> Bools:
    """Which states were seen enough, and are remembered long enough, to have rates."""
    before = switches[..., 0, :, :]
    return np.asarray((before.sum(axis=-1) >= MIN_STEPS) & (_noise_gain(before) <= MAX_NOISE_GAIN))


def rate_interval(wells: Floats, rng: np.random.Generator) -> Floats:
    """(3, ..., from, to): the rates of the wells' `count_switches`, and their 95% bounds.

    Rows that are not `measurable` are NaN.
    """
    total = wells.sum(axis=0)
    rate, low, high = bootstrap_interval(wells, rng, switching_rates)
    # Wells agree on a switch that none of them saw, but three were as likely as one in twenty.
    unseen = 3 / total[..., 0, :, :].sum(axis=-1, keepdims=True).clip(1)
    high = np.where(np.eye(rate.shape[-1]), high, np.maximum(high, unseen))
    return np.where(measurable(total)[..., None], [rate, low, high], np.nan)


def _noise_gain(before: Floats) -> Floats:
    sizes = np.abs(_unmixing(before)).sum(axis=-1, keepdims=True)
    return np.asarray(transition_matrix(before) @ sizes)[..., 0]


def _unmixing(before: Floats) -> Floats:
    # The ridge makes a singular matrix come out as a huge gain, and changes nothing else.
    ridge = 1e-9 * np.eye(before.shape[-1])
    return np.asarray(np.linalg.inv(transition_matrix(before) + ridge))
