"""One field's pixels and cells, as far as they are finished."""

import threading
from contextlib import suppress
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd

from morphoscale.api.corrections import Corrections, patiently
from morphoscale.arrays import Floats, Image, Labels
from morphoscale.errors import InputError, UnreadableImageError
from morphoscale.readouts.lineages import Lineages
from morphoscale.readouts.tracks import field_tracks
from morphoscale.readouts.units import Units
from morphoscale.report.data import ReportData
from morphoscale.store.corrections import CorrectionFiles
from morphoscale.store.field import FieldStore, Group
from morphoscale.store.folder import RunFolder
from morphoscale.store.frame_array import FrameRecord
from morphoscale.store.location import Location
from morphoscale.store.manifest import Manifest
from morphoscale.store.parquet import read_types
from morphoscale.store.shard import WHOLE, Window
from morphoscale.track.links import parent_rows

_FEATURES, _LINKS = Group("features", by_block=True), Group("links")
_UNTIL_KNOWN = {
    **{"frame": 0, "label": 0, "y": np.nan, "x": np.nan, "area_px": np.nan, "on_edge": False},
    **{"parent_frame": -1, "parent_label": 0, "track_id": 0, "link_probability": np.nan},
    **{"dead": False, "state": 0},
}
"""The columns of `cells`, and what each holds until the run has come to it."""
_COLUMNS_KEPT = 8


class OpenField:
    """Requests share one, from several threads."""

    def __init__(self, store: FieldStore, data: ReportData) -> None:
        self.key, self.layout, self._data = store.key, store.layout, data
        self.store = store.showing(_finished_groups(store, data.manifest))
        self.units = Units(data.manifest.pixel_size_um, data.manifest.interval_min)
        # No cache refers to the field itself, so its cells are freed as soon as it is dropped.
        self._reader = cache(lambda array, channel: store.arrays[array].reader(channel))
        self._records = cache(partial(_read_records, store, data.manifest))
        self._columns: dict[str, Floats] = {}
        self._lock, self._cells = threading.Lock(), None
        self._corrections = Corrections(RunFolder(store.root))

    # Pixels

    def image(self, frame: int, channel: str | None = None, window: Window = WHOLE) -> Image | None:
        """None if the frame has an `absence`."""
        channel = channel or self.layout.channel
        if channel not in self.layout.channels:
            raise InputError(f'{self.key} has no channel "{channel}".')
        if self.absence(frame):
            return None
        if not self.layout.source:
            return self._reader("images", self.layout.channels.index(channel))(frame, window)
        if frame in self.layout.source.planes.get(channel, {}):
            with self.store.image_reader(channel) as read, suppress(UnreadableImageError):
                return read(frame, window)
        return None

    def labels(self, frame: int, window: Window = WHOLE) -> Labels | None:
        """None until the frame is segmented."""
        if not self.layout.channels or not self._record("labels", frame):
            return None
        if frame in self._corrected_frames:
            return self._corrections.labels(self.key, frame)[window]
        if self._corrected_frames:  # Its shard may be replaced at any moment.
            return patiently(lambda: self.store.label_reader()(frame, window))
        return self._reader("labels", 0)(frame, window)

    def absence(self, frame: int) -> str:
        """Why a frame has no image; empty if it has one."""
        if source := self.layout.source:
            record = self._record("labels", frame)
            status = "ok" if frame in source.planes[self.layout.channel] else "missing"
        else:
            record, status = self._record("images", frame), "waiting"
        return {
            "ok": "",
            "waiting": "The run has not reached this frame.",
            "missing": "This scan was missed.",
        }.get(record.status if record else status, "This frame's file could not be read.")

    def _record(self, array: str, frame: int) -> FrameRecord | None:
        return self._records(array, frame // self.layout.block_frames).get(frame)

    @cached_property
    def _corrected_frames(self) -> set[int | None]:
        """Those in which the field's files may lag behind a correction, or behind its undoing."""
        files = CorrectionFiles(self.store.root)
        return {each.frame for each in (*files.read(self.key), *files.read(self.key, undone=True))}

    # Cells

    @property
    def cells(self) -> pd.DataFrame:
        """Sorted by frame and label. `parent` is the row of each cell's parent, or -1."""
        with self._lock:  # so that requests that come together read it once
            if self._cells is None:
                cells = self._linked()
                self._cells = cells.assign(parent=parent_rows(cells))
            return self._cells

    def rows(self, frame: int) -> slice:
        return slice(*self.cells["frame"].searchsorted([frame, frame + 1]))

    def row(self, frame: int, label: int) -> int:
        rows = self.rows(frame)
        if not len(found := np.flatnonzero(self.cells["label"].to_numpy()[rows] == label)):
            raise InputError(f"Frame {frame} of {self.key} has no measured cell {label}.")
        return int(rows.start + found[0])

    def column(self, name: str) -> Floats:
        """A stored column for the rows of `cells`, with NaN where there is no value."""
        if (values := self._columns.get(name)) is None:
            values = self._read_column(name)
            self._columns = dict([*self._columns.items(), (name, values)][-_COLUMNS_KEPT:])
        return values

    @cached_property
    def types(self) -> pd.Series:
        """Of every stored column."""
        groups = self.store.groups
        return pd.Series(
            {k: t for g in groups for k, t in read_types(self.store.group_files(g)[0]).items()}
        )

    @cached_property
    def drift(self) -> Floats:
        """(frames, 2): what to add to a position to take out the stage's drift."""
        if _LINKS not in self.store.groups:
            return np.zeros((self.layout.n_frames, 2))
        frames = self.store.group_records("links")[0]["frames"]
        return np.asarray(np.nan_to_num(np.array([frames["drift_y"], frames["drift_x"]], float).T))

    @cached_property
    def tracks(self) -> pd.DataFrame:
        """This field's rows of `Run.tracks`, without the features' means."""
        frame = self.cells["frame"].to_numpy()
        drift_y, drift_x = self.drift[frame].T
        time_h = np.array(self.layout.times_h, float)[frame]
        cells = self.cells.assign(drift_y=drift_y, drift_x=drift_x, time_h=time_h)
        if _LINKS not in self.store.groups:
            cells = cells.assign(track_id=Lineages.of(cells).track + 1)
        return field_tracks(self.units, [], self.key, cells)

    def _linked(self) -> pd.DataFrame:
        cells = self._stored(list(_UNTIL_KNOWN))
        if _LINKS in self.store.groups and self._corrected_frames:
            cells = self._with_corrections(cells)
        if "state" not in cells and "state" in (microstates := self._data.table("microstates")):
            # In format 1, a state belongs to a microstate.
            microstate = self._stored(["microstate"]).get("microstate", cells["frame"] * np.nan)
            states = microstate.map(microstates.set_index("microstate")["state"])
            cells["state"] = states.fillna(0).astype(int)
        absent = {name: value for name, value in _UNTIL_KNOWN.items() if name not in cells}
        return cells.assign(**absent)[list(_UNTIL_KNOWN)]

    def _with_corrections(self, stored: pd.DataFrame) -> pd.DataFrame:
        cells = self._corrections.cells(self.key)
        if any(group.name == "flags" for group in self.store.groups):
            cells = cells.drop(columns="dead")  # The classifier's, and not the tracker's.
        others = {name: _UNTIL_KNOWN[name] for name in stored.columns.intersection(_UNTIL_KNOWN)}
        others = {name: blank for name, blank in others.items() if name not in cells}
        cells = cells.merge(stored[["frame", "label", *others]], how="left").fillna(others)
        return cells.astype({name: type(blank) for name, blank in others.items()})

    def _read_column(self, name: str) -> Floats:
        if name not in self.cells:
            stored = self._stored([name]).reindex(columns=["frame", "label", name])
            cells = self.cells[["frame", "label"]].merge(stored, how="left")
        else:
            cells = self.cells
        return np.asarray(cells[name].to_numpy(np.float32, na_value=np.nan))

    def _stored(self, columns: list[str]) -> pd.DataFrame:
        if not self.store.groups:
            return pd.DataFrame(columns=["frame", "label"], dtype=int)
        return patiently(lambda: self.store.cells(columns))


def _read_records(
    store: FieldStore, manifest: Manifest, array: str, block: int
) -> dict[int, FrameRecord]:
    """Once a stage is complete, a file that is not there has been lost, and that raises."""
    stored, stage = store.arrays[array], "ingest" if array == "images" else "segment"
    return stored.read_record(block) if stage in manifest.completed else stored.finished(block)


def _finished_groups(store: FieldStore, manifest: Manifest) -> tuple[Group, ...]:
    """The manifest names a group once every field has it, which may be hours after this one.

    Until then a field's own files count, if they were written after what they were made from.
    """
    if _LINKS in manifest.groups or not store.layout.channels:
        return tuple(manifest.groups)
    masks = np.array([_written(store.labels.shard(block)) for block in store.layout.blocks])
    features, links = (
        np.array([*map(_written, store.group_files(g))]) for g in (_FEATURES, _LINKS)
    )
    if _FEATURES not in manifest.groups and not np.all(features >= masks):
        return ()
    return (_FEATURES, _LINKS) if np.all(links >= masks) else (_FEATURES,)


def _written(file: Location) -> float:
    """Seconds, on the storage's clock. NaN if there is no such file."""
    return float(file.fs.modified(file.url).timestamp()) if file.exists() else np.nan
