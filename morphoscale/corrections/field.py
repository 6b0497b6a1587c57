"""One field as its corrections make it, whether or not a run has applied them yet."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from morphoscale.arrays import Labels
from morphoscale.corrections import fingerprints, uncorrected
from morphoscale.corrections.correction import Correction, Problems, by_frame, of_kinds
from morphoscale.corrections.edits import LINK_KINDS, MASK_KINDS, OF_LABELS
from morphoscale.corrections.fingerprints import Fingerprints, input_problem
from morphoscale.corrections.links import correct_links, with_new_masks, without_frames
from morphoscale.corrections.masks import correct_masks
from morphoscale.corrections.places import PLACE, places_in
from morphoscale.errors import DamagedFileError, InputError
from morphoscale.keys import FieldKey
from morphoscale.store.field import FieldStore, Group
from morphoscale.store.frame_array import FrameRecord
from morphoscale.store.location import Location

_UNLINKED = {"parent_frame": -1, "parent_label": 0, "link_probability": np.nan, "dead": False}


@dataclass(frozen=True)
class CorrectedField:
    """It reads this field's files alone, and writes nothing."""

    store: FieldStore
    corrections: Sequence[Correction]
    """The field's own, oldest first."""

    @property
    def has_masks(self) -> bool:
        return bool(self.store.layout.channels)

    def labels(self, frame: int) -> Labels:
        record, stored = self.stored_labels(frame)
        if record.corrections == self.digest(frame):
            return stored
        return self.replay(frame, uncorrected.labels(self.store, frame, record, stored))[0]

    def stored_labels(self, frame: int) -> tuple[FrameRecord, Labels]:
        if not self.has_masks:
            raise InputError(f"{self.store.root} was made from a table of tracks: it has no masks.")
        self.require_frame(frame)
        return self.store.labels.read_frame(frame)

    def replay(self, frame: int, computed: Labels) -> tuple[Labels, Problems]:
        """A frame's corrected labels, from those that were computed, which it may overwrite."""
        if not (own := self.on_this_input(MASK_KINDS, frame)):
            return computed, {}
        return correct_masks(computed, own)

    def cells(self) -> tuple[pd.DataFrame, Problems]:
        """The `PLACE` columns, the links, `link_probability`, `dead` and `MARKED_DEAD`."""
        places, _ = self._measured
        links, _ = uncorrected.table(self.store, "links", ["frame", "label", *_UNLINKED])
        # By key, since the two are out of step while the field is being brought up to date.
        cells = places.merge(links, how="left", on=["frame", "label"])
        for name, blank in _UNLINKED.items():
            cells[name] = cells.get(name, pd.Series(blank, cells.index)).fillna(blank)
        cells = cells.astype({name: type(blank) for name, blank in _UNLINKED.items()})
        if new := {t: places_in(self.labels(t), t) for t in self.pending - self.excluded}:
            cells = with_new_masks(cells, new)
        return correct_links(without_frames(cells, self.excluded), self.on_this_input(LINK_KINDS))

    @cached_property
    def pending(self) -> set[int]:
        """The frames whose cells were measured with other corrections than the present ones."""
        held = {row["frame"]: row.get(uncorrected.APPLIED, "") for row in self._measured[1]}
        return {frame for frame in held if self.has_masks and held[frame] != self.digest(frame)}

    @cached_property
    def excluded(self) -> set[int]:
        frames = {each.frame for each in self.on_this_input(["exclude"])}
        every = range(self.store.layout.n_frames)
        return {frame for frame in every if frame in frames or None in frames}

    def problems(self) -> Problems:
        problems = {each.id: input_problem(each, self.fingerprints) for each in self.corrections}
        for frame in {each.frame or 0 for each in self.on_this_input(MASK_KINDS)}:
            computed = uncorrected.labels(self.store, frame, *self.stored_labels(frame))
            problems |= self.replay(frame, computed)[1]
        if self.on_this_input(LINK_KINDS):
            problems |= self.cells()[1]
        return {id: problem for id, problem in problems.items() if problem}

    def digest(self, frame: int) -> str:
        """Of the corrections that a frame's labels should hold."""
        return uncorrected.digest_of(self._at(frame), OF_LABELS)

    def fingerprints(self, frame: int) -> Fingerprints:
        if not self.has_masks:
            return fingerprints.of_table(self._measured[0], frame)
        if frame >= self.store.layout.n_frames:
            return ()
        block = frame // self.store.layout.block_frames
        if not (record := self._records_of(block).get(frame)):
            raise DamagedFileError(self.store.labels.record(block).url, "incomplete")
        if record.status in ("missing", "unreadable"):
            return None if record.status == "unreadable" else ()
        return _of_stored_image(self.store.root, self.store.key, frame, record.digest)

    def require_frame(self, frame: int) -> None:
        if not 0 <= frame < (n_frames := self.store.layout.n_frames):
            raise InputError(f"There is no frame {frame}. They go from 0 to {n_frames - 1}.")

    def on_this_input(self, kinds: Collection[str], frame: int | None = None) -> list[Correction]:
        """The corrections of these kinds, perhaps of one frame, that were made on these images."""
        chosen = of_kinds(self.corrections if frame is None else self._at(frame), kinds)
        return [each for each in chosen if not input_problem(each, self.fingerprints)]

    @cached_property
    def _at(self) -> Callable[[int], list[Correction]]:
        return by_frame(self.corrections)

    @cached_property
    def _records_of(self) -> Callable[[int], dict[int, FrameRecord]]:
        return cache(self.store.labels.read_record)

    @cached_property
    def _measured(self) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
        """The cells that the features are of, and the record of each frame."""
        if not self.has_masks:
            cells, record = uncorrected.table(self.store, "features", PLACE)
            return cells[PLACE], record["frames"]
        store = self.store.showing((Group("features", by_block=True),))
        # The records come first: rows that are newer than they say are only worked out again.
        frames = [row for record in store.group_records("features") for row in record["frames"]]
        return store.read_group("features", PLACE)[PLACE], frames


@lru_cache(maxsize=16384)
def _of_stored_image(root: Location, key: FieldKey, frame: int, _digest: str) -> Fingerprints:
    """The digest of the frame's labels changes with its image."""
    with FieldStore(root, key).image_reader() as read:
        return fingerprints.of_image(read(frame))
