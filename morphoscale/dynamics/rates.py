"""Switching rates per frame, free of the blur of sliding windows, and what follows from them.

One-frame counts between states are mostly flicker at their borders, and a snippet that spans a
switch may pass through a third state. Instead, take cells that are clearly in a state, and see
where they are one lag later (`before`) and one frame after that (`after`). Flicker and detours
distort both matrices alike, so they cancel in the per-frame matrix P = after @ inverse(before).
"""

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.dynamics.markov import count_transitions, transition_matrix
from morphoscale.dynamics.steps import Steps, steps_at_lag

MIN_STEPS = 50
MAX_FLICKER = 0.1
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


def can_stand_in(frames: Floats, lag: int, snippets: Floats) -> bool:
    """Whether switches between states read from single frames may replace those of snippets.

    Single frames need a far shorter `lag`, which about halves the noise. But their errors can
    last, and then pass for switches. So they must seldom flicker, and give the snippets' rates
    within the snippets' noise, one by one and in all. Both counts have a first axis of conditions.
    """
    known = measurable(snippets) & measurable(frames)
    seen = np.asarray(known.any(axis=0))
    pairs = np.outer(seen, seen) & (np.eye(len(seen)) == 0)
    if not pairs.any():
        return False
    # With these weights a sum of rates is a number of switches, and about as noisy as a count.
    weights = known * snippets[:, 0].sum(axis=-1) / (1.3 * _noise_gain(snippets[:, 0])) ** 2
    ours, theirs = (
        np.einsum("ci,cij->ij", weights, switching_rates(each))[pairs]
        for each in (frames, snippets)
    )
    ours, theirs = np.append(ours, ours.sum()), np.append(theirs, theirs.sum())
    noise = np.sqrt(np.maximum(ours, theirs).clip(min=1))
    agree = np.abs(ours - theirs) <= np.maximum(3 * noise, 0.1 * theirs)

    pooled = frames.sum(axis=0)
    flicker = 1 - np.diag(transition_matrix(pooled[0]) - lag * switching_rates(pooled))
    return bool(agree.all() and flicker[seen].max() <= MAX_FLICKER)


def _noise_gain(before: Floats) -> Floats:
    sizes = np.abs(_unmixing(before)).sum(axis=-1, keepdims=True)
    return np.asarray(transition_matrix(before) @ sizes)[..., 0]


def _unmixing(before: Floats) -> Floats:
    # The ridge makes a singular matrix come out as a huge gain, and changes nothing else.
    ridge = 1e-9 * np.eye(before.shape[-1])
    return np.asarray(np.linalg.inv(transition_matrix(before) + ridge))
