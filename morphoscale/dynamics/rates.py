"""Switching rates per frame, free of the blur of sliding windows, and what follows from them.

One-frame counts between states are mostly flicker at their borders, and a snippet that spans a
switch may pass through a third state. Neither depends on where the cell was a whole window earlier.
So each one-frame step is filed under that earlier state, and the per-frame matrix P solves
`before @ P = after`. In the terms of regression, the earlier state is an instrument.
"""

from typing import NamedTuple

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.dynamics.markov import count_transitions, transition_matrix
from morphoscale.dynamics.steps import Steps, steps_at_lag

MIN_STEPS = 50
MAX_NOISE_GAIN = 12.0
"""Where undoing the mixing over one lag magnifies counting noise more, no rate is given."""


class Pathway(NamedTuple):
    states: tuple[int, ...]
    share: float
    """Of the cells that get from the first state to the last."""


def count_switches(states: Ints, previous: Ints, lag: int, n_states: int) -> Floats:
    """The (2, earlier state, state) counts before and after a step. They can be added.

    `states` is -1 for rows without one. Snippets `lag` frames apart must share no raw frame.
    """
    steps = steps_at_lag(previous, lag + 1, states >= 0)
    steps = steps.where(states[previous[steps.end]] >= 0)
    before = Steps(steps.start, previous[steps.end], steps.weight)
    return np.stack([count_transitions(states, pairs, n_states) for pairs in (before, steps)])


def switching_rates(switches: Floats) -> Floats:
    """(from, to) chances of a switch per frame, from `count_switches` or a stack of them.

    The diagonal is minus the chance of leaving. Noise can take a rare switch's estimate below 0.
    Only rows that are `measurable` mean anything.
    """
    before, after = switches[..., 0, :, :], switches[..., 1, :, :]
    return _unmixing(before) @ (transition_matrix(after) - transition_matrix(before))


def measurable(switches: Floats) -> Bools:
    """Which states were seen enough, and are remembered long enough, to have rates."""
    before = switches[0]
    gain = np.abs(_unmixing(before)).sum(axis=1)
    return np.asarray((before.sum(axis=1) >= MIN_STEPS) & (gain <= MAX_NOISE_GAIN))


def _unmixing(before: Floats) -> Floats:
    # The ridge makes a singular matrix come out as a huge gain, and changes nothing else.
    ridge = 1e-9 * np.eye(before.shape[-1])
    return np.asarray(np.linalg.inv(transition_matrix(before) + ridge))


def main_pathways(rates: Floats, source: int, target: int, min_share: float = 0.1) -> list[Pathway]:
    """The routes by which cells get from `source` to `target`, busiest first.

    The net flux of those that arrive without coming back (transition path theory) is taken apart
    path by path. Nothing is assumed to be stationary or reversible.
    """
    flux = _reactive_flux(rates, source, target)
    total = flux[source].sum()
    pathways = []
    while total > 1e-9:
        path, width = _widest_path(flux, source, target)
        if width < min_share * total:
            break
        flux[path[:-1], path[1:]] -= width
        pathways.append(Pathway(tuple(path), width / total))
    return pathways


def _reactive_flux(rates: Floats, source: int, target: int) -> Floats:
    identity = np.eye(len(rates))
    jumps = transition_matrix(np.maximum(rates, 0) * (1 - identity))
    jumps[:, source] = jumps[target] = 0
    # The small leak lets cells that are trapped elsewhere for good drop out.
    visits = np.linalg.inv(identity - (1 - 1e-9) * jumps)
    flux = visits[source, :, None] * jumps * visits[:, target]
    return np.asarray(np.maximum(flux - flux.T, 0))


def _widest_path(flux: Floats, source: int, target: int) -> tuple[list[int], float]:
    """The path whose narrowest edge is widest, and that width: Dijkstra's search."""
    edges = flux.tolist()
    best = {state: (edges[source][state], [source, state]) for state in range(len(edges))}
    while True:
        state = max(best, key=lambda candidate: best[candidate][0])
        width, path = best.pop(state)
        if state == target:
            return path, width
        for other, (known, _) in best.items():
            if (through := min(width, edges[state][other])) > known:
                best[other] = (through, [*path, other])
