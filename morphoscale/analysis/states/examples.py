"""Real cells to show: snippets at the density peaks, and trajectories that change state."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from morphoscale.analysis.states.placed_cells import PlacedCells
from morphoscale.dynamics.steps import lineage_roots
from morphoscale.embed.snippets import history_rows
from morphoscale.keys import KEY_COLUMNS

EXAMPLES = 6
"""Of each state."""
TRAJECTORIES = 3
"""Of each condition."""
LONGEST_TRAJECTORY = 40

_FAR = 1e6
_PLACE = [*KEY_COLUMNS, "y", "x"]


def candidates(field: PlacedCells, summits: pd.DataFrame, length: int) -> pd.DataFrame:
    """A row for each frame of the snippets closest to their state's peaks, one to a lineage."""
    ends = np.flatnonzero(field.has_snippet & np.isin(field.states, summits["state"]))
    previous, states = field.cells.previous, field.states[ends]
    distances = cdist(field.positions[ends], summits[["umap_1", "umap_2"]])
    distances[states[:, None] != summits["state"].to_numpy()] = np.inf
    # A snippet that spans a switch would show another state's cells.
    earlier = field.states[history_rows(previous, ends, length)]
    mixed = np.any((earlier != states) & (earlier > 0), axis=0)
    snippets = pd.DataFrame(
        {
            "end": ends,
            "state": states,
            "peak": summits["peak"].to_numpy()[distances.argmin(axis=1)],
            "distance": distances.min(axis=1) + _FAR * mixed,
            "lineage": lineage_roots(previous)[ends],
        }
    )
    best = snippets.sort_values("distance", kind="stable").drop_duplicates(["peak", "lineage"])
    best = best.groupby("peak").head(EXAMPLES)
    rows = history_rows(previous, best["end"].to_numpy(), length).T
    about = best.loc[best.index.repeat(length), ["state", "peak", "distance"]]
    return field.places.iloc[rows.ravel()].assign(**{c: about[c].to_numpy() for c in about})


def closest(parts: list[pd.DataFrame], length: int) -> pd.DataFrame:
    """The best `EXAMPLES` of each peak's `candidates`, with their `rank` from 0."""
    # The sort is stable, so each snippet's frames stay together.
    snippets = pd.concat(parts, ignore_index=True).sort_values("distance", kind="stable")
    rank = snippets.groupby("peak").cumcount() // length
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
    firsts = np.unique(lineage_roots(previous)[ends[order]], return_index=True)[1]
    best = order[np.sort(firsts)[:TRAJECTORIES]]
    shown = rows[best][np.arange(LONGEST_TRAJECTORY, 0, -1) <= sizes[best, None]]
    table = field.places.iloc[shown].assign(
        trajectory=np.repeat(np.arange(len(best)) + 1, sizes[best]),
        umap_1=field.positions[shown, 0],
        umap_2=field.positions[shown, 1],
        state=states[shown],
    )
    return table[["trajectory", *_PLACE, "umap_1", "umap_2", "state"]]
