"""Single tracks, paths and families, drawn at random for the report."""

import math

import numpy as np
import pandas as pd

from morphoscale.analysis.readouts.groups import Columns
from morphoscale.arrays import Ints
from morphoscale.embed.sample import field_generator
from morphoscale.keys import FieldKey
from morphoscale.readouts.lineages import Lineages
from morphoscale.readouts.tracks import track_columns
from morphoscale.readouts.units import Units

TRACKS, PATHS, FAMILIES = 150, 20, 4
"""For each condition."""
PATH_FRAMES = 25
LARGEST_FAMILY = 63

_COLUMNS = ["track_id", "mother", "lineage", "fate", "start", "end", "speed"]


def draw_examples(
    key: FieldKey, table: pd.DataFrame, cells: Lineages, units: Units, share: float, seed: int
) -> tuple[Columns, Columns]:
    """This field's `share` of its condition's tracks, and of its paths.

    The tracks are a `sample`, and whole families for the `tree`s.
    """
    rng = field_generator(key, seed)

    def some(among: Ints, wanted: int) -> Ints:
        return rng.permutation(among)[: math.ceil(wanted * share)]

    tracks = track_columns(table, cells, units, [name for name in ["area_px"] if name in table])
    founder, every = cells.ancestry[0], np.arange(len(cells.first))
    sizes, n_frames = np.bincount(founder), tracks["end_frame"] - tracks["start_frame"] + 1
    families = some(np.flatnonzero((sizes > 2) & (sizes <= LARGEST_FAMILY)), FAMILIES)
    longest = min(PATH_FRAMES, n_frames.max(initial=0))
    shown = {name: tracks[name] for name in _COLUMNS} | {
        "area": tracks.get("mean_area_px", every * np.nan) * units.factor(length=2),
        "sample": np.isin(every, some(every[n_frames >= min(5, longest)], TRACKS)),
        "tree": np.isin(founder, families),
    }
    kept, start = shown["sample"] | shown["tree"], cells.first[cells.track]
    rows = np.isin(cells.track, some(every[n_frames >= max(longest, 2)], PATHS))
    rows &= cells.frame - cells.frame[start] < PATH_FRAMES
    y, x = ((cells.position - cells.position[start])[rows] * units.factor(length=1)).round(2).T
    return (
        {"field": key.field} | {name: column[kept] for name, column in shown.items()},
        {"field": key.field, "track_id": tracks["track_id"][cells.track[rows]], "y": y, "x": x},
    )
