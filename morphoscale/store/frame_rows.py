"""A block's file of a column group that is made frame by frame, from each frame's labels."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from morphoscale.keys import FieldKey
from morphoscale.store.field import FieldStore, Group, recorded
from morphoscale.store.location import Location
from morphoscale.store.parquet import read_parquet, read_record


class FrameColumns(NamedTuple):
    frame: int
    columns: Mapping[str, Any]
    """Arrays with an entry for each cell, `label` among them."""
    record: Mapping[str, Any] = {}


Measure = Callable[[list[int]], Iterable[FrameColumns]]
"""From the numbers of some frames of one block to their rows."""


@dataclass(frozen=True)
class FrameRows:
    field: FieldStore
    group: Group
    block: int
    digests: Mapping[int, str]
    """What each frame should be made from. Mending may change its labels without changing this."""

    def stale(self) -> list[int]:
        """The frames that have no rows, or rows of other labels than those now stored."""
        made = {row["frame"]: row for row in recorded(self._file).get("frames", [])}
        origins = self._origins().items()
        return [t for t, origin in origins if not origin.items() <= made.get(t, {}).items()]

    def is_done(self) -> bool:
        return not self.stale() and len(read_record(self._file)["frames"]) == len(self.digests)

    def update(self, measure: Measure) -> None:
        """Write the stale frames' rows, with those of the block's other frames as they were."""
        if self.is_done():
            return
        stale, origins = self.stale(), self._origins()
        records: dict[int, Mapping[str, Any]] = {}
        parts, tables = [], []
        for frame, columns, record in measure(stale) if stale else ():
            records[frame] = {"frame": frame, **origins[frame], **record}
            parts.append({"frame": np.full(len(columns["label"]), frame), **columns})
        if kept := self.digests.keys() - set(stale):
            before = read_record(self._file)["frames"]
            records |= {row["frame"]: row for row in before if row["frame"] in kept}
            old = read_parquet(self._file).drop(columns=list(FieldKey._fields))
            tables.append(old[old["frame"].isin(kept)])
        if parts:
            new = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
            tables.insert(0, pd.DataFrame(new))
        table = pd.concat(tables).sort_values("frame", kind="stable", ignore_index=True)
        self.field.write_group(self._file, table, {"frames": [records[t] for t in sorted(records)]})

    @property
    def _file(self) -> Location:
        return self.field.group_files(self.group)[self.block]

    def _origins(self) -> dict[int, dict[str, str]]:
        labels = {t: record.content for t, record in self.field.labels.finished(self.block).items()}
        return {t: {"digest": own, "labels": labels.get(t, "")} for t, own in self.digests.items()}
