"""Real cells to show: snippets at the density peaks, and trajectories that change state."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from morphoscale.analysis.states.placed_cells import PlacedCells
from morphoscale.arrays import Ints
from morphoscale.dynamics.steps import lineage_roots
from morphoscale.embed.snippets import history_rows
from morphoscale.keys import KEY_COLUMNS

EXAMPLES = 6
"""Of each state."""
TRAJECTORIES = 3
"""Of each condition."""
LONGEST_TRAJECTORY = 40

_FAR = 1e6
_SUMMIT = ("peak", "state", "umap_1", "umap_2")
_PLACE = [*KEY_COLUMNS, "y", "x"]


def candidates(field: PlacedCells, summits: pd.DataFrame, length: int) -> pd.DataFrame:
    """A row for each frame of the snippets closest to their state's peaks, one to a lineage."""
    peaks, state_of_peak, *tops = (summits[name].to_numpy() for name in _SUMMIT)
    ends = np.flatnonzero(field.has_snippet & np.isin(field.states, state_of_peak))
    previous, states = field.cells.previous, field.states[ends]
    distances = cdist(field.positions[ends], np.column_stack(tops))
    distances[states[:, None] != state_of_peak] = np.inf
    # A snippet that spans a switch would show another state's cells.
    rows = history_rows(previous, ends, length)
    earlier = field.states[rows]
    mixed = np.any((earlier != states) & (earlier > 0), axis=0)
    peak, distance = peaks[distances.argmin(axis=1)], distances.min(axis=1) + _FAR * mixed
    lineage_at_peak = peak * len(previous) + lineage_roots(previous)[ends]
    best = _first_of_each(lineage_at_peak, distance.argsort(kind="stable"))
    best = best[_ranks(peak[best]) < EXAMPLES]
    about = {"state": states, "peak": peak, "distance": distance}
    about = {name: column[best].repeat(length) for name, column in about.items()}
    return pd.DataFrame(field.whereabouts(rows.T[best].ravel()) | about)


def closest(parts: list[pd.DataFrame], length: int) -> pd.DataFrame:
    """The best `EXAMPLES` of each peak's `candidates`, with their `rank` from 0."""
    # The sort is stable, so each snippet's frames stay together.
    snippets = pd.concat(parts, ignore_index=True).sort_values("distance", kind="stable")
    rank = _ranks(snippets["peak"].to_numpy()) // length
    return snippets.assign(rank=rank)[rank < EXAMPLES]


def choose(snippets: pd.DataFrame) -> pd.DataFrame:
    """Each state's examples from the `closest`: its peaks take turns, the largest first."""
    number = snippets.groupby(["state", "rank", "peak"]).ngroup()
    example = number - number.groupby(snippets["state"]).transform("min") + 1
    chosen = snippets.assign(example=example)[example <= EXAMPLES]
    columns = ["state", "peak", "example", "condition", "dose", *_PLACE]
    return chosen.sort_values(["state", "example", "frame"], ignore_index=True)[columns]


def trajectories(field: PlacedCells, length: int) -> pd.DataFrame:
    """The longest runs of snippets, one to a lineage; first those that end in another state."""
    ends, previous = np.flatnonzero(field.has_snippet), field.cells.previous
    states = field.states
    sizes = np.minimum(field.cells.histories()[ends] - length + 1, LONGEST_TRAJECTORY)
    rows = history_rows(previous, ends, LONGEST_TRAJECTORY).T
    starts = rows[np.arange(len(ends)), LONGEST_TRAJECTORY - sizes]
    changes = (states[starts] != states[ends]) & (sizes > length)
    order = np.lexsort((-sizes, ~changes))
    best = _first_of_each(lineage_roots(previous)[ends], order)[:TRAJECTORIES]
    shown = rows[best][np.arange(LONGEST_TRAJECTORY, 0, -1) <= sizes[best, None]]
    number = {"trajectory": np.repeat(np.arange(len(best)) + 1, sizes[best])}
    on_map = dict(zip(("umap_1", "umap_2"), field.positions[shown].T, strict=True))
    return pd.DataFrame(number | field.whereabouts(shown) | on_map | {"state": states[shown]})


def _first_of_each(groups: Ints, order: Ints) -> Ints:
    """Those in the `order` that are the first of their group."""
    return order[np.sort(np.unique(groups[order], return_index=True)[1])]


def _ranks(groups: Ints) -> Ints:
    """For each, how many of its group come before it."""
    order = groups.argsort(kind="stable")
    return np.asarray(order.argsort() - groups[order].searchsorted(groups))
