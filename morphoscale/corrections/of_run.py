"""The corrections as an input of a run: which fields they bear on, and what they do to digests."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Self

import pandas as pd

from morphoscale.corrections import fingerprints
from morphoscale.corrections.applying import correction_task
from morphoscale.corrections.correction import Correction, Problems, by_frame, of_kinds
from morphoscale.corrections.edits import Exclude
from morphoscale.corrections.field import CorrectedField
from morphoscale.corrections.fingerprints import Fingerprints, input_problem
from morphoscale.corrections.uncorrected import digest_of
from morphoscale.design.plate_design import well_keys
from morphoscale.errors import UnreadableImageError
from morphoscale.keys import FieldKey
from morphoscale.sources.images.inventory import Inventory
from morphoscale.sources.images.retries import RetryingReader
from morphoscale.sources.tracks.read import TrackTable
from morphoscale.store.corrections import CorrectionFiles
from morphoscale.store.digest import combine
from morphoscale.store.field import FieldStore
from morphoscale.store.location import Location


@dataclass(frozen=True)
class RunCorrections:
    every: Sequence[Correction]
    """Oldest first."""
    lapsed: Problems
    """Those whose field or well is not in the input, or is not the one that they excluded."""
    fields: Collection[FieldKey] = field(compare=False)

    @classmethod
    def of(
        cls,
        corrections: Sequence[Correction],
        fields: Collection[FieldKey],
        present: Callable[[FieldKey, int], Fingerprints],
    ) -> Self:
        """Whether a field or a well is excluded must be known before any of its frames is done."""
        fields, lapsed = frozenset(fields), {}
        for each in corrections:
            key = each.key or (each.well and FieldKey(*each.well, each.seen_in or 1))
            if key and key not in fields:
                lapsed[each.id] = f"The input has no {key}."
            elif key and each.frame is None:
                lapsed[each.id] = input_problem(each, partial(present, key))
        return cls(corrections, {id: why for id, why in lapsed.items() if why}, fields)

    @classmethod
    def read(
        cls, root: Location, source: Inventory | TrackTable, fields: Collection[FieldKey]
    ) -> Self:
        return cls.of(CorrectionFiles(root).read(), fields, partial(_in_input, source))

    @cached_property
    def by_field(self) -> dict[FieldKey, list[Correction]]:
        found = defaultdict(list)
        for each in self.every:
            if each.key and each.id not in self.lapsed:
                found[each.key].append(each)
        return dict(found)

    @property
    def names(self) -> list[Correction]:
        return of_kinds(self.every, ["name_state"])

    def of_field(self, store: FieldStore) -> CorrectedField:
        return CorrectedField(store, self.by_field.get(store.key, []))

    def task(
        self, store: FieldStore, step: str, kinds: Collection[str], own_work: Collection[object]
    ) -> Callable[[], None] | None:
        """What must follow a step's `own_work` on a field, if anything."""
        return correction_task(self.of_field(store), step, kinds, redone=bool(own_work))

    @property
    def ids(self) -> list[str]:
        return [each.id for each in self.every]

    def exclude_wells(self, wells: pd.DataFrame) -> pd.DataFrame:
        """The table `wells` with these exclusions. A well also goes when all its fields have."""
        reasons = {
            each.key or each.well: each.edit.reason.strip() or "excluded by a correction"
            for each in self.every
            if isinstance(each.edit, Exclude) and each.frame is None and each.id not in self.lapsed
        }
        left = {key[:2] for key in self.fields if key not in reasons}
        reasons |= {k[:2]: reasons[k] for k in sorted(self.fields) if k[:2] not in left}
        given = pd.Series([reasons.get(well, "") for well in well_keys(wells)], wells.index)
        return wells.assign(excluded=wells["excluded"].mask(wells["excluded"] == "", given))

    def digests(
        self,
        kinds: Collection[str],
        fields: Mapping[FieldKey, str],
        frames: Mapping[FieldKey, Sequence[str]],
    ) -> tuple[dict[FieldKey, str], dict[FieldKey, Sequence[str]]]:
        """A step's digests once these kinds are applied. Those that none touches stay the same."""
        fields, frames = dict(fields), dict(frames)
        for key in fields.keys() & self.by_field.keys():
            own = self.by_field[key]
            fields[key] = _with(fields[key], own, kinds)
            if key in frames:
                at = by_frame(own)
                frames[key] = [_with(each, at(t), kinds) for t, each in enumerate(frames[key])]
        return fields, frames


def _with(digest: str, corrections: Iterable[Correction], kinds: Collection[str]) -> str:
    applied = digest_of(corrections, kinds)
    return combine([digest, applied]) if applied else digest


def _in_input(source: Inventory | TrackTable, key: FieldKey, frame: int) -> Fingerprints:
    if isinstance(source, TrackTable):
        return fingerprints.of_table(source.fields[key], frame)
    if not (plane := source.movies[key].planes[source.channel].get(frame)):
        return ()
    with RetryingReader() as reader, suppress(UnreadableImageError):
        return fingerprints.of_image(reader.image(plane))
    return None
