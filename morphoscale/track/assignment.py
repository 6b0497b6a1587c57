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
SOFT_COOLINGS = 3
"""To the temperature at which a lone link's share is the logistic function of its gain."""
SWEEPS = 30
MOST_GAIN = 200.0
NEGLIGIBLE = 1e-9


def best_events(members: Ints, gain: Floats) -> Ints:
    """The indices of disjoint events with nearly the greatest total gain.

    `members` is (events, 3): the cells in each, and -1 last for a link. Gains are positive.
    """
    cells = int(members.max(initial=0)) + 1
    chosen, share = _relax_and_round(members, gain, cells)
    # Only divisions make the relaxation inexact. With those settled, links in doubt are redone.
    chosen = chosen[(share > 0.9) | (members[chosen, 2] >= 0)]
    taken = np.zeros(cells + 1, bool)
    taken[members[chosen]], taken[-1] = True, False
    free = np.flatnonzero(~taken[members].any(axis=1) & (members[:, 2] < 0))
    if len(free):
        chosen = np.append(chosen, free[_relax_and_round(members[free], gain[free], cells)[0]])
    return chosen


def event_shares(members: Ints, gain: Floats) -> Floats:
    """Each event's share of its cells in the relaxation: about its probability, given log odds."""
    alive, share = _relax(members, gain, int(members.max(initial=0)) + 1, SOFT_COOLINGS)
    return np.bincount(alive, share, len(gain)).astype(float)


def best_of_each(group: Ints, value: Floats) -> Ints:
    """The index of the highest value in each group."""
    order = np.lexsort((-value, group))
    best: Ints = order[np.diff(group[order], prepend=-1) != 0]
    return best


def _relax(members: Ints, gain: Floats, cells: int, coolings: int) -> tuple[Ints, Floats]:
    """The events whose shares are not negligible, and those shares."""
    share, idle = np.exp(np.minimum(gain / START_TEMPERATURE, MOST_GAIN)), np.ones(cells)
    alive = np.arange(len(gain))
    for cooling in range(coolings):
        if cooling:
            alive, share, idle = alive[share > NEGLIGIBLE], share[share > NEGLIGIBLE] ** 2, idle**2
        _balance(members[alive], share, idle)
    return alive, share


def _relax_and_round(members: Ints, gain: Floats, cells: int) -> tuple[Ints, Floats]:
    """Disjoint events, taken in the order of their shares in the relaxation, and those shares."""
    alive, share = _relax(members, gain, cells, COOLINGS)
    order = np.argsort(-share, kind="stable")
    order = order[first_come(members[alive[order]], cells)]
    return alive[order], share[order]


@kernel
def _balance(members: Ints, share: Floats, idle: Floats) -> None:
    """Rescale, cell by cell, until each cell's shares in its events and in idleness sum to 1."""
    # Each cell's events lie in a row. Unsigned indices spare Numba its check for negative ones.
    first, events = np.zeros(len(idle) + 2, np.uint32), np.empty(members.size, np.uint32)
    for place in range(members.size):
        cell = members[place // 3, place % 3]
        first[cell + 2] += cell >= 0
    for cell in range(len(idle)):
        first[cell + 2] += first[cell + 1]
    for place in range(members.size):
        cell = members[place // 3, place % 3]
        if cell >= 0:
            events[first[cell + 1]] = place // 3
            first[cell + 1] += 1
    for _ in range(SWEEPS):
        for cell in range(len(idle)):
            total = idle[cell] + 1e-300
            for k in range(first[cell], first[cell + 1]):
                total += share[events[k]]
            scale = 1 / total
            idle[cell] *= scale
            for k in range(first[cell], first[cell + 1]):
                share[events[k]] *= scale


@kernel
def first_come(members: Ints, cells: int) -> Bools:
    """Which events find all their cells still free, when they are taken in order."""
    taken = np.zeros(cells + 1, np.bool_)
    chosen = np.zeros(len(members), np.bool_)
    for event in range(len(members)):
        a, b, c = members[event, 0], members[event, 1], members[event, 2]
        if not (taken[a] or taken[b] or taken[c]):
            chosen[event] = taken[a] = taken[b] = taken[c] = True
            taken[-1] = False
    return chosen
