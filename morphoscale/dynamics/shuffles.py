"""The two nulls. Each is an order of rows: `features[order]`, on the same links, is null data."""

import numpy as np

from morphoscale.arrays import Bools, Ints
from morphoscale.dynamics.steps import track_roots


def shuffle_within_groups(groups: Ints, rng: np.random.Generator) -> Ints:
    """Exchange rows at random within each group. With conditions as groups, the paper's null."""
    order = np.empty(len(groups), dtype=np.int64)
    order[np.argsort(groups, kind="stable")] = np.lexsort((rng.random(len(groups)), groups))
    return order


def shuffle_within_tracks(
    previous: Ints, rng: np.random.Generator, movable: Bools | None = None
) -> Ints:
    """Shuffle time within each track: every cell keeps its looks and loses their order.

    Rows that are not `movable`, such as cells cut by the image's edge, stay where they are.
    """
    tracks = track_roots(previous)
    if movable is not None:
        tracks = np.where(movable, tracks, -1 - np.arange(len(tracks)))
    return shuffle_within_groups(tracks, rng)
