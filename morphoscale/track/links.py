"""What follows from the parent links of one field, whose rows are sorted by (frame, label)."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from morphoscale.arrays import Bools, Ints, kernel

LINK_COLUMNS = ("frame", "label", "parent_frame", "parent_label")


def parent_rows(cells: Mapping[str, ArrayLike]) -> Ints:
    """The row of each cell's parent, or -1.

    `cells` is a table, or any mapping, with the `LINK_COLUMNS`.
    """
    frame, label, parent_frame, parent_label = (np.asarray(cells[name]) for name in LINK_COLUMNS)
    keys, wanted = _keys(frame, label), _keys(parent_frame, parent_label)
    rows = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[rows] == wanted, rows, -1)


def previous_rows(cells: Mapping[str, ArrayLike]) -> Ints:
    """The `parent_rows` that are in the frame just before; -1 for the others."""
    follows = np.asarray(cells["parent_frame"]) + 1 == np.asarray(cells["frame"])
    return np.where(follows, parent_rows(cells), -1)


def history_lengths(previous: Ints, usable: Bools | None = None) -> Ints:
    """The consecutive frames in which each cell was `usable`, up to and including its own."""
    usable = np.ones(len(previous), bool) if usable is None else usable
    return _history_lengths(np.array(previous, np.int64), np.array(usable, bool))


def track_ids(parent: Ints) -> Ints:
    """Number the tracks from 1, given each cell's parent row (-1: none).

    An only child continues its parent's track, also across a gap. Sisters start their own.
    """
    children = np.bincount(parent[parent >= 0], minlength=len(parent))
    return _number_tracks(np.where(children[parent] == 1, parent, -1).astype(np.int64))


def _keys(frame: Ints, label: Ints) -> Ints:
    keys: Ints = (np.asarray(frame, np.int64) << 32) + np.asarray(label, np.int64)
    return keys


@kernel
def _history_lengths(previous: Ints, usable: Bools) -> Ints:
    lengths = np.zeros(len(previous), np.int64)
    for row in range(len(previous)):
        if usable[row]:
            lengths[row] = 1 + (lengths[previous[row]] if previous[row] >= 0 else 0)
    return lengths


@kernel
def _number_tracks(continues: Ints) -> Ints:
    ids = np.empty(len(continues), np.int64)
    started = 0
    for row in range(len(continues)):
        if continues[row] >= 0:
            ids[row] = ids[continues[row]]
        else:
            started += 1
            ids[row] = started
    return ids
