"""Choosing the best set of events in which no cell takes part twice.

A division holds three cells, so this is set packing, which no linear
assignment solver covers. Its linear relaxation is solved by Sinkhorn scaling at a falling
temperature, at a cost linear in the events, and then rounded.
"""

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints, kernel

START_TEMPERATURE = 2.0
COOLINGS = 7
"""Each halves the temperature."""
SWEEPS = 30
NEGLIGIBLE = 1e-9


def best_events(members: Ints, gain: Floats) -> Ints:
    """The indices of disjoint events with nearly the greatest total gain.

    `members` is (events, 3): the cells in each, with -1 for an empty place. Gains are positive.
    """
    cells = int(members.max(initial=0)) + 1
    share, idle = np.exp(gain / START_TEMPERATURE), np.ones(cells)
    alive = np.arange(len(gain))
    for _ in range(COOLINGS):
        _balance(members[alive], share, idle)
        alive, share = alive[share > NEGLIGIBLE], share[share > NEGLIGIBLE] ** 2
        idle **= 2
    # Whatever rounding leaves free goes to the best of the events that were dropped.
    order = np.concatenate([alive[np.argsort(-share, kind="stable")], np.argsort(-gain)])
    return order[_first_come(members[order], cells)]


@kernel
def _balance(members: Ints, share: Floats, idle: Floats) -> None:
    """Rescale, cell by cell, until each cell's shares in its events and in idleness sum to 1."""
    head = np.full(len(idle), -1)
    following = np.empty(members.size, np.int64)
    for place in range(members.size):
        cell = members[place // 3, place % 3]
        if cell >= 0:
            following[place], head[cell] = head[cell], place
    for _ in range(SWEEPS):
        for cell in range(len(idle)):
            total, place = idle[cell] + 1e-300, head[cell]
            while place >= 0:
                total += share[place // 3]
                place = following[place]
            idle[cell] /= total
            place = head[cell]
            while place >= 0:
                share[place // 3] /= total
                place = following[place]


@kernel
def _first_come(members: Ints, cells: int) -> Bools:
    taken = np.zeros(cells + 1, np.bool_)
    chosen = np.zeros(len(members), np.bool_)
    for event in range(len(members)):
        a, b, c = members[event, 0], members[event, 1], members[event, 2]
        if not (taken[a] or taken[b] or taken[c]):
            chosen[event] = taken[a] = taken[b] = taken[c] = True
            taken[-1] = False
    return chosen
