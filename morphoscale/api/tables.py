"""The user's pandas or Dask table of cells, taken a field at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.base import compute
from dask.delayed import delayed

from morphoscale.analysis.cell_tables import CellTables, FieldWork
from morphoscale.api.cells import PIXEL_WORK
from morphoscale.design.wells import parse_well
from morphoscale.errors import InputError
from morphoscale.keys import FIELD, IMAGING_COLUMNS, KEY_COLUMNS, FieldKey
from morphoscale.track.links import LINK_COLUMNS, previous_rows
from morphoscale.track.motion import motion_features
from morphoscale.track.names import MOTION

Table: TypeAlias = pd.DataFrame | dd.DataFrame
Extend: TypeAlias = Callable[[FieldKey, pd.DataFrame], pd.DataFrame]

_ONE_MOVIE = FieldKey("1", "A01", 1)
"""Stands in for the parts of the key that a table lacks."""
_FIELDS_AT_ONCE = 256


def select(cells: Table, features: Sequence[str]) -> Table:
    """The columns that an analysis of these features may read."""
    if missing := [name for name in LINK_COLUMNS if name not in cells.columns]:
        raise InputError(
            f'The cells have no column "{missing[0]}". Merge those of measure_cells and '
            'track_cells on ["frame", "label"].'
        )
    if missing := [name for name in features if name not in {*cells.columns, *MOTION}]:
        raise InputError(f'The model needs the feature "{missing[0]}", which these cells lack.')
    wanted = {*KEY_COLUMNS, *LINK_COLUMNS, "time_h", "y", "x", "on_edge", "dead", *features}
    wanted |= {"drift_y", "drift_x", "area_px", "link_probability", *IMAGING_COLUMNS}
    return cells[[name for name in cells.columns if name in wanted]]


def cell_tables(cells: Table, features: Sequence[str], extend: Extend | None = None) -> CellTables:
    """`extend` adds columns to each field's table, when any are asked for that it lacks."""
    cells = select(cells, features)
    if isinstance(cells, pd.DataFrame):
        parts, places = [cells], [_rows_by_field(cells)]
    else:
        # An analysis reads its cells several times, which must not mean segmenting them again.
        if any(str(key).startswith(PIXEL_WORK) for key in cells.dask):
            cells = cells.persist()
        parts = cells.to_delayed()
        places = list(compute(*map(delayed(_fields_in), parts)))
    holders = defaultdict(list)
    for at, keys in enumerate(places):
        for key in keys:
            holders[key].append(at)
    if not holders:
        raise InputError("The table has no cells.")

    def in_memory(work: Mapping[FieldKey, FieldWork[Any]], columns: Sequence[str]) -> Iterator[Any]:
        for key, job in work.items():
            yield _work(job, key, [cells.iloc[places[0][key]]], columns, extend)

    def on_dask(work: Mapping[FieldKey, FieldWork[Any]], columns: Sequence[str]) -> Iterator[Any]:
        keys, shared = list(work), delayed(extend, traverse=False) if extend else None
        for start in range(0, len(keys), _FIELDS_AT_ONCE):
            tasks = [
                delayed(_work)(
                    delayed(work[key], traverse=False),
                    delayed(key, traverse=False),
                    [delayed(_rows_of)(parts[at], *key) for at in holders[key]],
                    list(columns),
                    shared,
                )
                for key in keys[start : start + _FIELDS_AT_ONCE]
            ]
            yield from compute(*tasks)

    return CellTables(sorted(holders), in_memory if isinstance(cells, pd.DataFrame) else on_dask)


def by_field(cells: Table, work: Extend) -> Table:
    """One table from those that `work` makes of each field, lazy if `cells` is."""
    if isinstance(cells, pd.DataFrame):
        return _each_field(cells, work)
    if cells.npartitions > 1:
        on = [name for name in FIELD if name in cells.columns]
        # Copies have their columns in a few blocks; pandas warns when a shuffle adds to many.
        cells = cells.map_partitions(pd.DataFrame.copy, meta=cells._meta.copy())
        cells = cells.shuffle(on) if on else cells.repartition(npartitions=1)
    meta = _each_field(cells._meta, work)
    return cells.map_partitions(_each_field, delayed(work, traverse=False), meta=meta)


def _each_field(cells: pd.DataFrame, work: Extend) -> pd.DataFrame:
    fields = _rows_by_field(cells) or {_ONE_MOVIE: np.zeros(0, int)}
    made = [work(key, _complete(key, cells.iloc[fields[key]])) for key in sorted(fields)]
    return pd.concat(made, ignore_index=True)


def _work(
    job: FieldWork[Any],
    key: FieldKey,
    parts: Sequence[pd.DataFrame],
    columns: Sequence[str],
    extend: Extend | None,
) -> Any:
    table = _complete(key, pd.concat(parts))
    if extend and not {*columns} - {"dead", "on_edge", "time_h"} <= {*table.columns}:
        table = extend(key, table)
    return job(key, table)


def _complete(key: FieldKey, cells: pd.DataFrame) -> pd.DataFrame:
    """With the whole key, in order, and with the motion if it has none."""
    table = cells.sort_values(["frame", "label"], ignore_index=True)
    if table.duplicated(["frame", "label"]).any():
        raise InputError(
            f"A frame of {key} has a label twice. Tell movies apart by the columns well and field."
        )
    table = table.assign(**key._asdict()).astype({"plate": "str", "well": "str", "field": np.int32})
    table = table.fillna({"parent_frame": -1, "parent_label": 0})
    if not MOTION.keys() & {*table.columns}:
        positions = table.reindex(columns=["y", "x"]).to_numpy(float)
        table = table.assign(
            **motion_features(positions, previous_rows(table), table["frame"].to_numpy())
        )
    return table


def _rows_by_field(cells: pd.DataFrame) -> dict[FieldKey, Any]:
    keys = cells[[name for name in FIELD if name in cells]]
    keys = keys.assign(**{k: v for k, v in _ONE_MOVIE._asdict().items() if k not in keys})
    groups = keys.groupby(FIELD, observed=True).indices
    return {
        FieldKey(str(plate), parse_well(str(well)) or str(well), int(field)): rows
        for (plate, well, field), rows in groups.items()
    }


def _fields_in(cells: pd.DataFrame) -> list[FieldKey]:
    return list(_rows_by_field(cells))


def _rows_of(cells: pd.DataFrame, *key: Any) -> pd.DataFrame:
    return cells.iloc[_rows_by_field(cells)[FieldKey(*key)]]
