"""`run.corrections`: making, listing and undoing corrections."""

import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, TypeVar

import pandas as pd

from morphoscale import __version__
from morphoscale.arrays import Labels
from morphoscale.config import Settings
from morphoscale.corrections import names
from morphoscale.corrections.anchoring import anchor
from morphoscale.corrections.correction import Correction, Problems
from morphoscale.corrections.edits import Edit, Exclude, NameState
from morphoscale.corrections.field import CorrectedField
from morphoscale.corrections.fingerprints import Fingerprints
from morphoscale.corrections.importing import differences
from morphoscale.corrections.listing import TABLE, list_corrections, with_names
from morphoscale.corrections.of_run import RunCorrections
from morphoscale.corrections.training import TrainingFrame, training_frames
from morphoscale.corrections.update import update_field
from morphoscale.design.plate_design import well_keys
from morphoscale.errors import DamagedFileError, InputError, MorphoscaleError
from morphoscale.keys import MARKED_DEAD, FieldKey
from morphoscale.store.corrections import CorrectionFiles
from morphoscale.store.digest import combine
from morphoscale.store.folder import RunFolder
from morphoscale.store.manifest import Manifest
from morphoscale.store.published import show_notices

Result = TypeVar("Result")

_EDITING, _UPDATING = threading.Lock(), threading.Lock()
"""An edit is checked against all before it, and two updates would find the folder in use."""
_PAUSES_S = (0.05, 0.2, 0.5)


class Corrections:
    """A run's corrections. Every call reads the folder afresh, and is safe while a run is going."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder, self._files = folder, CorrectionFiles(folder.root)

    @cached_property
    def marks_deaths(self) -> bool:
        """Whether any field's table may hold a death that was marked. It is looked up once."""
        return any("-death-" in id for id in self._files.ids())

    def add(self, edit: Edit, *, update: bool = True) -> Correction:
        """Check an edit and keep it. With `update`, its field's cell table follows at once.

        Raises:
            InputError: It names a cell that is not there, or cannot be made.
        """
        with _EDITING:
            kept = self._files.add([patiently(lambda: self._anchor(edit))])
        self._follow(kept, update)
        return kept[0]

    def add_differences(self, key: FieldKey, labels: Any, frame: int | None) -> list[Correction]:
        """See `Run.import_labels`."""
        with _EDITING:
            kept = self._files.add(differences(self._field(key), labels, frame))
        self._follow(kept, bool(kept))
        return kept

    def undo(self, correction: Correction | str, *, update: bool = True) -> Correction:
        """Take back a correction, given itself or its id."""
        with _EDITING:
            undone = self._files.undo(correction if isinstance(correction, str) else correction.id)
        self._follow([undone], update)
        return undone

    def list(self, key: FieldKey | None = None) -> list[Correction]:
        """Oldest first. With `key`, those of that field and of its well."""
        return self._files.read(key)

    def version(self, key: FieldKey | None = None) -> str:
        """A text that changes whenever the `list` does."""
        return combine(self._files.ids(key))

    def table(self, key: FieldKey | None = None) -> pd.DataFrame:
        """The `list` as the results table "corrections", judged against the present masks."""
        manifest, every = self._folder.manifest(), self.list(key)
        self._folder.require(manifest, "track")
        stores, wells = self._with_states(manifest), self._wells(manifest)
        corrections = self._of_run(every, manifest.fields)
        table = patiently(lambda: list_corrections(corrections, stores, wells)).table(TABLE)
        if manifest.steps.get("states"):
            return with_names(table, stores, every, _taken(manifest))[1].table(TABLE)
        return table

    def labels(self, key: FieldKey, frame: int) -> Labels:
        """A frame's label image with every correction, whether or not it has been applied."""
        return patiently(lambda: self._field(key).labels(frame))

    def cells(self, key: FieldKey) -> pd.DataFrame:
        """Likewise a field's places, links and deaths. A mask that is pending may have no links."""
        return patiently(lambda: self._field(key).cells()[0].drop(columns=MARKED_DEAD))

    def state_names(self) -> dict[int, str]:
        """Likewise the names that corrections give, by the states' present numbers."""
        manifest = self._folder.manifest()
        return self._names(manifest, self.list())[0] if manifest.steps.get("states") else {}

    def training_frames(self) -> Iterator[TrainingFrame]:
        """Each frame whose masks were corrected or approved."""
        manifest = self._folder.manifest()
        corrections = self._of_run(self.list(), manifest.good_fields)
        for key in sorted(corrections.by_field) if manifest.channel is not None else []:
            yield from training_frames(corrections.of_field(self._folder.field(key)))

    def update(self, key: FieldKey | None = None) -> None:
        """Write the corrections into a field's labels and cell table; by default every field's.

        No other field is read. The results say that they are out of date until the next run.

        Raises:
            InUseError: A run is going in the folder.
        """
        known = [] if key else [*self.list(), *self._files.read(undone=True)]
        self._update([key] if key else [each.key for each in known if each.key])

    def _follow(self, changed: Sequence[Correction], update: bool) -> None:
        self.__dict__.pop("marks_deaths", None)
        try:
            if update:
                self._update([each.key for each in changed if each.key])
        except MorphoscaleError as error:
            warnings.warn(f"The change is kept, and the next run applies it. {error}", stacklevel=3)

    def _update(self, keys: Sequence[FieldKey]) -> None:
        with _UPDATING, self._folder.claim() as (manifest, _):
            show_notices(self._folder, manifest)
            for key in sorted(set(keys) & set(manifest.good_fields)):
                self._folder.require(manifest, "track")
                if manifest.versions.get("morphoscale") != __version__:
                    raise InputError(f"Another release made {self._folder.root}. Resume it first.")
                update_field(self._folder, manifest, self._field(key))

    def _anchor(self, edit: Edit) -> Correction:
        manifest = self._folder.manifest()
        if isinstance(edit, NameState):
            if not manifest.steps.get("states"):
                raise InputError(f"{self._folder.root} has no states to name. Run it further.")
            named = names.anchor_name(self._with_states(manifest), edit)
            if problem := self._names(manifest, [*self.list(), named])[1].get(named.id):
                raise InputError(problem)
            return named
        key = self._folder.find_field(manifest.fields, edit.plate, edit.well, edit.field)
        edit = edit.model_copy(update={"plate": key.plate, "well": key.well})
        correction = anchor(self._field(key), edit)
        if isinstance(edit, Exclude) and edit.frame is None:
            after = self._of_run([*self.list(), correction], manifest.fields)
            if (after.exclude_wells(self._wells(manifest))["excluded"] != "").all():
                raise InputError("That would exclude every well.")
        return correction

    def _field(self, key: FieldKey) -> CorrectedField:
        own = [each for each in self.list(key) if each.key]
        return self._of_run(own, [key]).of_field(self._folder.field(key))

    def _of_run(self, every: Sequence[Correction], fields: Sequence[FieldKey]) -> RunCorrections:
        field = cache(lambda key: CorrectedField(self._folder.field(key), []))

        def present(key: FieldKey, frame: int) -> Fingerprints:
            with suppress(DamagedFileError):
                return field(key).fingerprints(frame)
            return None

        return RunCorrections.of(every, fields, present)

    def _wells(self, manifest: Manifest) -> pd.DataFrame:
        """Without the exclusions that have been undone since the last run."""
        if "wells" not in manifest.tables:
            raise InputError(f"{self._folder.root} has no wells yet. Run it further.")
        wells = self._folder.steps.read_table(manifest.tables["wells"].file)
        undone = {each.well for each in self._files.read(undone=True) if each.frame is None}
        is_back = pd.Series([well in undone for well in well_keys(wells)], wells.index)
        return wells.assign(excluded=wells["excluded"].mask(is_back, ""))

    def _with_states(self, manifest: Manifest) -> names.Stores:
        groups = [group for group in manifest.groups if group.name in ("features", "states")]
        return {key: self._folder.field(key, groups) for key in manifest.good_fields}

    def _names(
        self, manifest: Manifest, every: Sequence[Correction]
    ) -> tuple[dict[int, str], Problems]:
        stores = self._with_states(manifest)
        return patiently(lambda: names.state_names(stores, every, _taken(manifest)))


def _taken(manifest: Manifest) -> dict[int, str]:
    return Settings.model_validate(manifest.settings).states.names


def patiently(read: Callable[[], Result]) -> Result:
    """A file and its record are out of step for a moment while they are being replaced."""
    for pause_s in _PAUSES_S:
        with suppress(DamagedFileError):
            return read()
        time.sleep(pause_s)
    return read()
