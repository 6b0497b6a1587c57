"""Keeping a field's later columns, such as states, in step with cells that have been corrected.

Only a run can make those anew. Until it does, a cell that is as it was keeps its values, and any
other has none.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pandas as pd

from morphoscale.analysis.clusters.code_tables import NONE
from morphoscale.corrections.field import CorrectedField
from morphoscale.corrections.places import PLACE
from morphoscale.store.field import Group
from morphoscale.store.folder import RunFolder
from morphoscale.store.parquet import read_parquet, read_record

_CARRIED = {"carried": True}
"""A record without a digest, so that the next run makes the file anew."""


@contextmanager
def carrying(folder: RunFolder, field: CorrectedField, groups: Sequence[Group]) -> Iterator[None]:
    """Around a change of the field's features."""
    store = field.store.showing((Group("features", by_block=field.has_masks),))
    places, files = store.read_group("features", PLACE)[PLACE], []
    for group in groups:
        for block, file in enumerate(store.group_files(group)):
            # Values are always carried from the run's own, so that undoing brings them all back.
            copy = folder.scratch(f"{store.stem}.{group.name}-{block}.parquet")
            if (record := read_record(file)) != _CARRIED:
                store.write_group(copy, read_parquet(file).merge(places, on=PLACE[:2]), record)
            files.append((group, block, file, copy))
    yield
    places = store.read_group("features", PLACE)[PLACE]
    for group, block, file, copy in files:
        in_block = places["frame"].isin(store.layout.frames_of(block))
        cells, before = places[in_block] if group.by_block else places, read_parquet(copy)
        same = before.merge(cells, on=PLACE)
        table = _for_every_cell(same, cells) if group.every_cell else same
        record = read_record(copy) if len(before) == len(same) == len(table) else _CARRIED
        store.write_group(file, table.drop(columns=PLACE[2:]), record)


def _for_every_cell(known: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    whole = {name: kind for name, kind in known.dtypes.items() if kind.kind in "biu"}
    blanks = {name: NONE if name in ("cluster", "community") else 0 for name in whole}
    return cells.merge(known, how="left", on=PLACE).fillna(blanks).astype(whole)
