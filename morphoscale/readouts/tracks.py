"""A row for each track of one field."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats
from morphoscale.dynamics.density import ratio
from morphoscale.keys import OTHER_COLUMNS, FieldKey
from morphoscale.readouts.lineages import Lineages, usual_interval_h
from morphoscale.readouts.units import Units
from morphoscale.readouts.walks import LEAST_PAIRS, Walk, mean_speed, sum_steps

FATES = ("death", "division", "end of movie", "edge", "lost")
"""Why a track ends. The first that applies is given."""


def averaged_columns(dtypes: pd.Series) -> list[str]:
    """The columns of a cell table that describe the cells in numbers."""
    numbers = [str(name) for name, dtype in dtypes.items() if pd.api.types.is_numeric_dtype(dtype)]
    return [name for name in numbers if name not in OTHER_COLUMNS or name == "area_px"]


def field_tracks(
    units: Units, features: Sequence[str], key: FieldKey, table: pd.DataFrame
) -> pd.DataFrame:
    """The tracks of a field's cells. With no interval in `units`, it is that of `time_h`."""
    if not units.interval_min and "time_h" in table:
        hours = usual_interval_h(table["frame"].to_numpy(), table["time_h"].to_numpy(float))
        units = replace(units, interval_min=60 * hours if hours else None)
    columns = key._asdict() | track_columns(table, Lineages.of(table), units, features)
    text = dict.fromkeys(("plate", "well", "fate", "length_unit", "time_unit"), "str")
    return pd.DataFrame(columns).astype({**text, "field": np.int32})


def track_columns(
    table: pd.DataFrame, cells: Lineages, units: Units, features: Sequence[str]
) -> dict[str, Any]:
    """`table` is the field's cell table, and `cells` its `Lineages`."""
    first, last, n = cells.first, cells.last, len(cells.first)
    length, hours = units.factor(length=1), units.factor(time=1)
    ids = table["track_id"].to_numpy(np.int64)[first] if "track_id" in table else np.arange(n) + 1
    founder, generation = cells.ancestry
    path, duration = _path_lengths(cells), cells.time[last] - cells.time[first]
    displacement = np.linalg.norm(cells.position[last] - cells.position[first], axis=1)
    ends = ~cells.alive, cells.divides, cells.frame == cells.frame.max(initial=0), cells.on_edge
    return {
        "track_id": ids,
        "mother": np.where(cells.mother >= 0, ids[cells.mother], 0),
        "lineage": ids[founder],
        "generation": generation,
        "fate": np.select([holds[last] for holds in ends], FATES[:-1], FATES[-1]),
        "start_frame": cells.frame[first],
        "end_frame": cells.frame[last],
        "start": cells.time[first] * hours,
        "end": cells.time[last] * hours,
        "duration": duration * hours,
        "path_length": path * length,
        "displacement": displacement * length,
        "straightness": ratio(displacement, path),
        "speed": _speeds(cells) * units.factor(1, -1),
        "raw_speed": ratio(path, duration) * units.factor(1, -1),
        "length_unit": units.name(length=1),
        "time_unit": units.name(time=1),
        **{f"mean_{name}": _means(cells, table[name].to_numpy(float)) for name in features},
    }


def _path_lengths(cells: Lineages) -> Floats:
    """As measured, and straight across any gap."""
    steps = np.linalg.norm(cells.position - cells.position[cells.parent], axis=1)
    steps[cells.first] = steps[~cells.alive[cells.parent]] = 0
    return np.bincount(cells.track, steps, len(cells.first)).astype(float)


def _speeds(cells: Lineages) -> Floats:
    """Each track's mean step less the noise, scaled so that they average to the field's speed."""
    rows, n = np.flatnonzero(cells.previous >= 0), len(cells.first)
    steps = np.linalg.norm(cells.position[rows] - cells.position[cells.previous[rows]], axis=1)
    count, total, squares = (np.bincount(cells.track[rows], steps**p, n) for p in range(3))
    sums = sum_steps(cells, np.zeros_like(cells.track), 1)
    if sums["pairs"][0, 2] >= LEAST_PAIRS and (noise := Walk.fit(sums).noise) > 0:
        total = total * np.sqrt(np.nan_to_num(1 - noise * ratio(count, squares)).clip(min=0))
        total *= np.nan_to_num(ratio(mean_speed(sums, noise).clip(min=0) * len(rows), total.sum()))
    return ratio(total, count)


def _means(cells: Lineages, values: Floats) -> Floats:
    """Over the frames in which the cell is whole and alive."""
    known, n = cells.usable & np.isfinite(values), len(cells.first)
    track = cells.track[known]
    return ratio(np.bincount(track, values[known], n), np.bincount(track, minlength=n))
