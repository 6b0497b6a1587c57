"""OUT/corrections/: one JSON file for each correction. No run writes or deletes any of them.

A file is never rewritten, so people and runs can share the folder without a lock. Its name is the
time, the kind and a checksum of its content.
"""

import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from typing import Any

from pydantic import ValidationError

from morphoscale.corrections.correction import Correction
from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.store.digest import digest
from morphoscale.store.field import plate_folder
from morphoscale.store.location import Location

CORRECTIONS = "corrections"

_KEPT, _UNDONE = ".json", ".undone"
_TICK = timedelta(microseconds=1)
_READING_THREADS = 16


@dataclass(frozen=True)
class CorrectionFiles:
    root: Location
    """Of the run."""

    def ids(self, key: FieldKey | None = None) -> list[str]:
        """Oldest first, without reading any file. With `key`, that field's and its well's."""
        return list(map(_id, self._listed(key)))

    def read(self, key: FieldKey | None = None, *, undone: bool = False) -> list[Correction]:
        """The corrections of those `ids`, or else the ones that have been undone."""
        return self._read_all(self._listed(key, _UNDONE if undone else _KEPT))

    def add(self, corrections: Iterable[Correction]) -> list[Correction]:
        """Write them, and return them with their ids."""
        earlier: dict[Location, list[Correction]] = {}
        kept = []
        for correction in corrections:
            if (folder := self._folder_of(correction)) not in earlier:
                earlier[folder] = self._read_all(_files([folder], _KEPT))
            # Their order is that of their times, and another machine's clock may be ahead.
            made = max([correction.made, *(last.made + _TICK for last in earlier[folder][-1:])])
            earlier[folder].append(correction := correction.model_copy(update={"made": made}))
            content = correction.model_dump(mode="json", exclude={"id"}, exclude_none=True)
            name = _name(correction, content)
            (folder / f"{name}{_KEPT}").write_json(content)
            kept.append(correction.model_copy(update={"id": name}))
        return kept

    def undo(self, id: str) -> Correction:
        """Rename its file, so that even an undoing loses nothing."""
        for file, modified in self._listed(None).items():
            if _id(file) == id and (correction := self._read(file, modified)):
                Location(file.url.removesuffix(_KEPT) + _UNDONE).write_bytes(file.read_bytes())
                file.remove()
                return correction
        raise InputError(f'{self.root} has no correction "{id}". It may have been undone already.')

    def _listed(self, key: FieldKey | None, suffix: str = _KEPT) -> dict[Location, Any]:
        folders = [self._folder(*key), self._folder(*key[:2])] if key else [self.root / CORRECTIONS]
        return _files(folders, suffix)

    def _read_all(self, files: dict[Location, Any]) -> list[Correction]:
        with ThreadPoolExecutor(1 if self.root.is_local else _READING_THREADS) as pool:
            return list(filter(None, pool.map(self._read, files, files.values())))

    def _read(self, file: Location, modified: Any) -> Correction | None:
        try:
            correction = _parse(file, modified)
        except FileNotFoundError:
            return None  # It was undone just now.
        folder = self._folder_of(correction)
        if file.url.split("/")[-3:-1] != folder.url.split("/")[-2:]:
            raise InputError(f"{file} is in the wrong folder. Move it to {folder}, or delete it.")
        return correction

    def _folder_of(self, correction: Correction) -> Location:
        if correction.well is None:
            return self.root / CORRECTIONS / "states"
        return self._folder(*(correction.key or correction.well))

    def _folder(self, plate: str, well: str, field: int | None = None) -> Location:
        name = f"{well}_{field}" if field else well
        return self.root / CORRECTIONS / plate_folder(plate) / name


def _files(folders: list[Location], suffix: str) -> dict[Location, Any]:
    """In order, with the time at which each was last written."""
    found = {file: when for folder in folders for file, when in folder.modified().items()}
    ours = (file for file in found if file.url.endswith(suffix) and not _id(file).startswith("."))
    return {file: found[file] for file in sorted(ours, key=_id)}


def _id(file: Location) -> str:
    return file.url.rpartition("/")[2].rpartition(".")[0]


def _name(correction: Correction, content: object) -> str:
    return f"{correction.made:%Y%m%dT%H%M%S%f}-{correction.kind}-{digest(content)[:8]}"


@lru_cache(maxsize=16384)
def _parse(file: Location, _modified: Any) -> Correction:
    advice = "Restore the file, or delete it and make the correction again."
    try:
        content = json.loads(file.read_bytes())
        correction = Correction.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        raise InputError(f"{file} is not a correction ({cause}). {advice}") from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{file} is damaged: it is not JSON ({error}). {advice}") from None
    if _name(correction, content) != _id(file):
        raise InputError(f"{file} has been edited or renamed since it was made. {advice}")
    return correction.model_copy(update={"id": _id(file)})
