"""One field's part of the run folder: its images, labels, column groups and records."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import TypeAdapter

from morphoscale.arrays import Image, Ints, Labels
from morphoscale.errors import DamagedFileError
from morphoscale.keys import KEY_COLUMNS, MARKED_DEAD, FieldKey
from morphoscale.sources.images.retries import RetryingReader
from morphoscale.store import ome
from morphoscale.store.digest import digest
from morphoscale.store.frame_array import FrameArray, FrameReader, FrameRecord
from morphoscale.store.layout import Layout
from morphoscale.store.location import Location
from morphoscale.store.parquet import as_arrow, parquet_bytes, read_arrow, read_record
from morphoscale.store.shard import WHOLE

_LAYOUT = TypeAdapter(Layout)


class Group(NamedTuple):
    """Columns that one step leaves for each field, in rows sorted by frame and label."""

    name: str
    by_block: bool = False
    """Whether it has a file for each block of frames, or one for the field."""
    every_cell: bool = True
    """Whether it has a row for each cell, and so is part of the cell table."""


def plate_folder(plate: str) -> str:
    """A folder name for a plate. The plate's name is the user's text, so it is never a path."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", plate)[:60]
    return f"plate-{safe}" if safe == plate else f"plate-{safe}-{digest(plate)[:8]}"


@dataclass(frozen=True)
class FieldStore:
    """Small and picklable: tasks receive one, and read and write through it."""

    ARRAYS: ClassVar = ("images", "outlines", "labels")

    root: Location
    key: FieldKey
    groups: tuple[Group, ...] = ()
    """Those that may be read. Any other in the folder may be out of date."""

    # Tables

    def cells(self, columns: Collection[str] | None = None) -> pd.DataFrame:
        """The cell table: the key, `time_h`, and those of `columns` that its groups have."""
        return self.columns(None if columns is None else [*KEY_COLUMNS, "time_h", *columns])

    def columns(self, names: Collection[str] | None) -> pd.DataFrame:
        """`frame`, `label`, and those of the cell table's `names` (or all) that there are.

        A group with rows for only some cells leaves NaN for the others. Of two groups with the same
        column, the later one counts.
        """
        first, *others = self.groups
        wanted = None if names is None else {"frame", "label", *names}
        if wanted and "dead" in wanted:
            wanted.add(MARKED_DEAD)
        found = self._read(first, wanted)
        ours = _cell_numbers(found)
        joined = {name: found[name] for name in KEY_COLUMNS if not wanted or name in wanted}
        if not wanted or "time_h" in wanted:
            joined["time_h"] = np.array(self.layout.times_h, float)[ours >> 32]
        joined |= zip(found.column_names, found.columns, strict=True)
        for group in others:
            # The tracker's `dead` gives way to a classifier's.
            if wanted and wanted <= joined.keys() - {"dead"}:
                break
            more = self._read(group, wanted and wanted - set(FieldKey._fields))
            own = [name for name in more.column_names if name not in KEY_COLUMNS]
            theirs = _cell_numbers(more)
            if group.every_cell and not np.array_equal(ours, theirs):
                raise DamagedFileError(self.group_files(group)[0].url, "of other cells")
            if own and not group.every_cell:
                more = more.take(pc.index_in(ours, pa.array(theirs)))
            for name in own:
                joined.pop(name, None)
                joined[name] = more[name]
        table = pa.table(joined).to_pandas(use_threads=False)
        if MARKED_DEAD in joined:  # And both give way to the user's.
            marked = table.pop(MARKED_DEAD)
            table["dead"] = np.where(marked.isna(), table["dead"], marked == 1)
        return table

    def read_group(self, name: str, columns: Collection[str] | None = None) -> pd.DataFrame:
        """The key and `columns` (by default all) of one column group."""
        wanted = None if columns is None else {*KEY_COLUMNS, *columns}
        return self._read(self._group(name), wanted).to_pandas(use_threads=False)

    def _read(self, group: Group, columns: Collection[str] | None) -> pa.Table:
        parts = [read_arrow(file, columns) for file in self.group_files(group)]
        return pa.concat_tables(parts, promote_options="permissive")

    def group_records(self, name: str) -> list[dict[str, Any]]:
        """What was recorded with each of a group's files."""
        return [read_record(file) for file in self.group_files(self._group(name))]

    def write_group(self, file: Location, table: pd.DataFrame, record: Mapping[str, Any]) -> None:
        """Write one of the `group_files`, from a table that has `frame` and `label`."""
        given, (plate, well, field) = as_arrow(table), self.key
        constant = [pa.scalar(text, pa.large_string()) for text in (plate, well)]
        key = [pa.repeat(each, len(table)) for each in (*constant, pa.scalar(field, pa.int32()))]
        key += [given["frame"].cast(pa.int32()), given["label"].cast(pa.int64())]
        own = {name: given[name] for name in given.column_names if name not in KEY_COLUMNS}
        keyed = pa.table(dict(zip(KEY_COLUMNS, key, strict=True)) | own)
        file.write_bytes(parquet_bytes(keyed, record))

    def group_files(self, group: Group) -> list[Location]:
        parts = [f"-{block:03}" for block in self.layout.blocks] if group.by_block else [""]
        return [self.root / "tables" / group.name / f"{self.stem}{part}.parquet" for part in parts]

    # Pixels

    @contextmanager
    def image_reader(self, channel: str | None = None) -> Iterator[FrameReader]:
        """A function from frame number to (y, x) image; by default of the label-free channel."""
        name = channel or self.layout.channel
        if source := self.layout.source:
            with RetryingReader() as reader:
                yield lambda frame, window=WHOLE: reader.image(source.planes[name][frame])[window]
        else:
            read = self.images.reader(self.layout.channels.index(name))
            dtype = self.layout.dtype_of(name)
            yield lambda frame, window=WHOLE: np.asarray(read(frame, window), dtype)

    def label_reader(self) -> FrameReader:
        """A function from frame number to (y, x) label image."""
        return self.labels.reader()

    def frames(self, frames: Sequence[int]) -> Iterator[tuple[int, FrameRecord, Image, Labels]]:
        """Some frames of one block: each with its record, its image and its labels.

        One that was not seen has a single pixel, which gives a table its columns and no rows.
        """
        records = self.labels.read_record(frames[0] // self.layout.block_frames)
        read_labels, nothing = self.label_reader(), np.zeros((1, 1), np.uint32)
        with self.image_reader() as read_image:
            for frame in frames:
                if records[frame].status == "ok":
                    yield frame, records[frame], read_image(frame), read_labels(frame)
                else:
                    yield frame, records[frame], nothing.astype(np.uint8), nothing

    def frame_records(self, masks: str = "labels") -> list[FrameRecord]:
        """What became of each frame, once the field is segmented."""
        blocks = (self.arrays[masks].read_record(block) for block in self.layout.blocks)
        records = {frame: record for block in blocks for frame, record in block.items()}
        return [records[frame] for frame in range(self.layout.n_frames)]

    @property
    def arrays(self) -> dict[str, FrameArray]:
        """The arrays that the run folder holds of this field, by the step that fills each."""
        copy = {"images": self.images} if self.layout.has_copy else {}
        masks = {"outlines": self.outlines, "labels": self.labels}
        return copy | masks if self.layout.channels else {}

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
    def outlines(self) -> FrameArray:
        """A network's labels before they were mended, kept so that no frame is segmented twice."""
        where = self.root / "outlines" / self.stem
        return replace(self.labels, location=where, records=self._record("outlines"))

    def memo_file(self, of: str) -> Location:
        """What has been found in each frame's "outlines" or "labels", or of its "snippets"."""
        return self._record(f"{of}-memo.parquet")

    @property
    def image_group(self) -> Location:
        row, column = ome.split_well(self.key.well)
        return plate_location(self.root, self.key.plate) / row / column / str(self.key.field)

    # Layout

    @cached_property
    def layout(self) -> Layout:
        with self.layout_file.vouched(ValueError):
            return _LAYOUT.validate_json(self.layout_file.read_bytes())

    @property
    def layout_file(self) -> Location:
        return self._record("layout.json")

    def lay_out(self, layout: Layout) -> None:
        """Create the field's arrays or bring their metadata up to date, before tasks fill them."""
        self.__dict__["layout"] = layout
        for name in self.arrays.keys() - {"outlines"}:
            self.arrays[name].write_metadata()
        if layout.source:
            ome.write_image(self.image_group, layout, {ome.LABELS: "bool"})
        elif layout.channels:
            dtypes = dict(zip(layout.channels, layout.dtypes, strict=True))
            ome.write_image(self.image_group, layout, dtypes)
            ome.write_labels(self.image_group, layout)
        self.layout_file.write_json(_LAYOUT.dump_python(layout, mode="json"), sync=False)

    def showing(self, groups: tuple[Group, ...]) -> "FieldStore":
        """The same field with other readable groups."""
        store = FieldStore(self.root, self.key, groups)
        if "layout" in self.__dict__:
            store.__dict__["layout"] = self.layout
        return store

    @property
    def stem(self) -> str:
        """The start of the names of this field's tables and records."""
        return f"{plate_folder(self.key.plate)}/{self.key.well}_{self.key.field}"

    def __getstate__(self) -> Mapping[str, Any]:
        # The cached layout stays behind: it would be most of every task's size.
        return {"root": self.root, "key": self.key, "groups": self.groups}

    def _group(self, name: str) -> Group:
        return {group.name: group for group in self.groups}[name]

    def _record(self, name: str) -> Location:
        return self.root / "records" / f"{self.stem}.{name}"

    def _array(self, path: str, record: str, channels: int, dtype: str) -> FrameArray:
        shape = (self.layout.n_frames, channels, *self.layout.shape)
        where = self.image_group / path
        return FrameArray(where, self._record(record), shape, dtype, self.layout.block_frames)


def recorded(file: Location) -> dict[str, Any]:
    """The record of one of a group's files; empty if that is missing or damaged."""
    with suppress(DamagedFileError):
        return read_record(file)
    return {}


def _cell_numbers(group: pa.Table) -> Ints:
    """One number for each cell of a field. Labels fit in 32 bits."""
    frame, label = (group[name].to_numpy().astype(np.int64) for name in ("frame", "label"))
    numbers: Ints = frame << 32 | label
    return numbers


def plate_location(root: Location, plate: str) -> Location:
    return root / "plates" / f"{plate_folder(plate)}.ome.zarr"
