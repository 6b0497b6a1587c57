"""One field's part of the run folder: its images, labels, column groups and records."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from morphoscale.arrays import Image, Labels
from morphoscale.keys import KEY_COLUMNS, FieldKey
from morphoscale.sources.images.planes import PlaneReader
from morphoscale.store import ome
from morphoscale.store.digest import digest
from morphoscale.store.frame_array import FrameArray, FrameRecord
from morphoscale.store.layout import Layout
from morphoscale.store.location import Location
from morphoscale.store.parquet import read_parquet, read_record, write_parquet

CELL_GROUPS = ("features", "links")
"""The column groups of the cell table. All have the same rows, sorted by frame and label."""
ENCODED_GROUPS = ("flags", "codes", "clusters", "markers")
"""Further groups, which the `encode` stage leaves if it is asked to."""

_LAYOUT = TypeAdapter(Layout)


def plate_folder(plate: str) -> str:
    """A folder name for a plate. The plate's name is the user's text, so it is never a path."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", plate)[:60]
    return f"plate-{safe}" if safe == plate else f"plate-{safe}-{digest(plate)[:8]}"


@dataclass(frozen=True)
class FieldStore:
    """Small and picklable: tasks receive one, and read and write through it."""

    root: Location
    key: FieldKey

    # Tables

    def cells(
        self, columns: Collection[str] | None = None, groups: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """The cell table: the key, `time_h`, and `columns` from `groups` (by default all)."""
        table = self.join(groups or self._cell_groups, columns)
        table.insert(len(KEY_COLUMNS), "time_h", self._times_h[table["frame"].to_numpy()])
        return table

    def join(self, groups: Sequence[str], columns: Collection[str] | None = None) -> pd.DataFrame:
        """Column groups that have the same rows, side by side."""
        first, *others = (self.read_group(group, columns) for group in groups)
        rest = [table.drop(columns=list(KEY_COLUMNS)) for table in others]
        # A group that was not asked for may be out of date, and then has other rows.
        return pd.concat([first, *(table for table in rest if len(table.columns))], axis=1)

    def read_group(self, group: str, columns: Collection[str] | None = None) -> pd.DataFrame:
        """The key and `columns` (by default all) of one column group."""
        wanted = None if columns is None else {*KEY_COLUMNS, *columns}
        parts = [read_parquet(file, wanted) for file in self.group_files(group)]
        return pd.concat(parts, ignore_index=True)

    def read_block(self, group: str, block: int) -> pd.DataFrame:
        return read_parquet(self.group_file(group, block))

    def write_group(
        self, group: str, table: pd.DataFrame, digest: str, block: int | None = None, **more: Any
    ) -> None:
        """Write a table that has `frame` and `label`, with its digest and `more` as its record."""
        key = pd.DataFrame(
            {
                "plate": pd.Series(self.key.plate, table.index, dtype="str"),
                "well": pd.Series(self.key.well, table.index, dtype="str"),
                "field": np.int32(self.key.field),
                "frame": table["frame"].astype(np.int32),
                "label": table["label"].astype(np.int64),
            }
        )
        keyed = pd.concat([key, table.drop(columns=list(KEY_COLUMNS), errors="ignore")], axis=1)
        write_parquet(self.group_file(group, block), keyed, {"digest": digest, **more})

    def group_record(self, group: str, block: int | None = None) -> dict[str, Any]:
        """What `write_group` recorded; empty if it has not run."""
        return read_record(self.group_file(group, block))

    def group_is_current(self, group: str, digest: str, block: int | None = None) -> bool:
        return self.group_record(group, block).get("digest") == digest

    def group_file(self, group: str, block: int | None = None) -> Location:
        part = "" if block is None else f"-{block:03}"
        return self.root / "tables" / group / f"{self._stem}{part}.parquet"

    def group_files(self, group: str) -> list[Location]:
        """Features are measured, and so stored, by block. Every other group is one file."""
        blocks = self.layout.blocks if group == "features" else [None]
        return [self.group_file(group, block) for block in blocks]

    def record(self, name: str) -> Location:
        """A place for this field's own small file, such as "sums.npz"."""
        return self.root / "records" / f"{self._stem}.{name}"

    # Pixels

    @contextmanager
    def image_reader(self, channel: str | None = None) -> Iterator[Callable[[int], Image]]:
        """A function from frame number to (y, x) image; by default of the label-free channel."""
        name = channel or self.layout.channel
        if source := self.layout.source:
            with PlaneReader() as reader:
                yield lambda frame: reader.image(source.planes[name][frame])
        else:
            read = self.images.reader(self.layout.channels.index(name))
            yield lambda frame: np.asarray(read(frame), self.layout.dtype_of(name))

    def label_reader(self) -> Callable[[int], Labels]:
        """A function from frame number to (y, x) label image."""
        return self.labels.reader()

    def frame_records(self) -> list[FrameRecord]:
        """What became of each frame, once the field is segmented."""
        blocks = (self.labels.read_record(block) for block in self.layout.blocks)
        records = {frame: record for block in blocks for frame, record in block.items()}
        return [records[frame] for frame in range(self.layout.n_frames)]

    @property
    def images(self) -> FrameArray:
        return self._array("0", "image", len(self.layout.channels), self.layout.stored_dtype)

    @property
    def labels(self) -> FrameArray:
        """With images read in place there is none to attach labels to: they are the image."""
        if self.layout.source:
            return self._array("0", "image", 1, "uint32")
        return self._array(f"labels/{ome.LABELS}/0", "labels", 1, "uint32")

    @property
    def image_group(self) -> Location:
        row, column = ome.split_well(self.key.well)
        return plate_location(self.root, self.key.plate) / row / column / str(self.key.field)

    # Layout

    @cached_property
    def layout(self) -> Layout:
        return _LAYOUT.validate_json(self.record("layout.json").read_bytes())

    def lay_out(self, layout: Layout) -> None:
        """Create the field's arrays or bring their metadata up to date, before tasks fill them."""
        self.__dict__["layout"] = layout
        content = _LAYOUT.dump_python(layout, mode="json")
        if self.record("layout.json").read_json() == content:
            return
        self.record("layout.json").remove()
        if layout.source:
            self.labels.write_metadata()
            ome.write_image(self.image_group, layout, {ome.LABELS: "bool"})
        elif layout.channels:
            self.images.write_metadata()
            self.labels.write_metadata()
            ome.write_image(
                self.image_group, layout, dict(zip(layout.channels, layout.dtypes, strict=True))
            )
            ome.write_labels(self.image_group, layout)
        self.record("layout.json").write_json(content)

    def __getstate__(self) -> Mapping[str, Any]:
        # The cached layout stays behind: it would be most of every task's size.
        return {"root": self.root, "key": self.key}

    @property
    def _cell_groups(self) -> list[str]:
        return [*CELL_GROUPS, *(name for name in ENCODED_GROUPS if self.group_file(name).exists())]

    @property
    def _times_h(self) -> Any:
        return np.array(self.layout.times_h, dtype=float)

    @property
    def _stem(self) -> str:
        return f"{plate_folder(self.key.plate)}/{self.key.well}_{self.key.field}"

    def _array(self, path: str, record: str, channels: int, dtype: str) -> FrameArray:
        shape = (self.layout.n_frames, channels, *self.layout.shape)
        where = self.image_group / path
        return FrameArray(where, self.record(record), shape, dtype, self.layout.block_frames)


def plate_location(root: Location, plate: str) -> Location:
    return root / "plates" / f"{plate_folder(plate)}.ome.zarr"
