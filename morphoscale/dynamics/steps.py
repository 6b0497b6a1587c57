"""Pairs of rows that show one cell at two times, and the families that links make.

`previous[i]` is the row of cell i's parent in the frame just before, or -1. Rows are sorted by
frame, so a parent's row comes before its children's.
"""

from dataclasses import dataclass

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Steps:
    """Row `end[k]` is the cell of row `start[k]`, or its descendant, a fixed lag later."""

    start: Ints
    end: Ints
    weight: Floats
    """Split among the daughters at each division, so that shared history counts once."""

    def __len__(self) -> int:
        return len(self.start)

    def where(self, keep: Bools | Ints) -> "Steps":
        return Steps(self.start[keep], self.end[keep], self.weight[keep])


def steps_at_lag(previous: Ints, lag: int = 1, usable: Bools | None = None) -> Steps:
    """Every step of `lag` frames whose two ends are `usable`, such as rows that end a snippet."""
    # A last row stands for "none". Hops double in length, and those that make up the lag are taken.
    hop = np.append(previous, -1)
    share = 1 / np.append(_count_children(previous), 1).clip(1)[hop]
    end: Ints = np.arange(len(previous)) if usable is None else np.flatnonzero(usable)
    start, weight = end, np.ones(len(end))
    while lag:
        if lag % 2:
            start, weight = hop[start], weight * share[start]
        if lag := lag // 2:
            hop, share = hop[hop], share * share[hop]
    is_step = start >= 0 if usable is None else (start >= 0) & usable[start]
    return Steps(start, end, weight).where(is_step)


def lineage_roots(previous: Ints) -> Ints:
    """For each row, the first row of its lineage. Sisters have the same."""
    root = np.where(previous >= 0, previous, np.arange(len(previous)))
    while not np.array_equal(root, further := root[root]):
        root = further
    return root


def track_roots(previous: Ints) -> Ints:
    """For each row, the first row of its track: a run of links with no division inside."""
    only_child = (previous >= 0) & (_count_children(previous)[previous] == 1)
    return lineage_roots(np.where(only_child, previous, -1))


def _count_children(previous: Ints) -> Ints:
    return np.bincount(previous[previous >= 0], minlength=len(previous))
