"""The run folder as a whole."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from pydantic import ValidationError

from morphoscale.design.wells import parse_well
from morphoscale.errors import DamagedFileError, InputError
from morphoscale.keys import FieldKey
from morphoscale.store.corrections import CORRECTIONS
from morphoscale.store.field import FieldStore, Group
from morphoscale.store.location import PARTIAL, Location
from morphoscale.store.lock import LOCK, lock
from morphoscale.store.manifest import FORMAT, FORMAT_VERSION, Manifest, Stage
from morphoscale.store.migration import from_format_1
from morphoscale.store.step_records import StepRecords

MANIFEST, REPORT, PREVIEW = "run.json", "report.html", "preview.png"
SPARE_MANIFEST = "records/run.json"
"""How the run was made is the one thing that cannot be worked out again, so it is kept twice."""
SHARE_LOCK = f"{LOCK}-share-"

_NOT_CONTENT = (CORRECTIONS, PREVIEW, ".DS_Store", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class RunFolder:
    """Small and picklable: tasks receive one, and read and write through it."""

    root: Location

    def field(self, key: FieldKey, groups: Iterable[Group] = ()) -> FieldStore:
        return FieldStore(self.root, key, tuple(groups))

    def find_field(
        self, fields: Sequence[FieldKey], plate: str | None, well: str, field: int | None
    ) -> FieldKey:
        """The one that a user means. With no `field`, the well's first."""
        plates = sorted({key.plate for key in fields})
        if plate is None and len(plates) > 1:
            raise InputError(f"{self.root} has plates {', '.join(plates)}. Choose one with plate=.")
        plate, well = "".join(plates) if plate is None else str(plate), parse_well(well) or well
        found = (key for key in fields if key[:2] == (plate, well) and field in (None, key.field))
        if not (key := next(found, None)):
            what = f"plate {plate}, well {well}" + ("" if field is None else f", field {field}")
            raise InputError(f"{self.root} has no {what}. `fields` lists those it has.")
        return key

    def require(self, manifest: Manifest, stage: Stage) -> None:
        if stage not in manifest.completed:
            raise InputError(f'{self.root} has not completed the "{stage}" stage. Run it further.')

    @property
    def steps(self) -> StepRecords:
        return StepRecords(self.root)

    @property
    def progress(self) -> Location:
        return self.root / "records" / "progress.json"

    @property
    def findings(self) -> Location:
        """The memo of what the input's files were found to hold."""
        return self.root / "records" / "input-memo.parquet"

    def scratch(self, name: str) -> Location:
        """A place for a file that is of no use once a run has ended well."""
        return self.root / "records" / "scratch" / name

    def manifest(self) -> Manifest:
        if manifest := self.read_manifest():
            return manifest
        if self._has_records():
            raise InputError(
                f"{self.root / MANIFEST} is missing or damaged, and so is its spare copy. Repeat "
                "the `morphoscale run` command that made the folder: finished work is kept."
            )
        raise InputError(f"{self.root} is not a run folder: it has no run.json from morphoscale.")

    def read_manifest(self) -> Manifest | None:
        """None if the folder has none that morphoscale wrote."""
        for name in (MANIFEST, SPARE_MANIFEST):
            with suppress(DamagedFileError):
                return self.parse_manifest(self.root / name)
        return None

    def parse_manifest(self, file: Location) -> Manifest:
        content = file.read_json() if file.is_file() else None
        if not isinstance(content, dict) or content.get("format") != FORMAT:
            raise DamagedFileError(file.url, "damaged" if file.exists() else "missing")
        version = content.pop("format_version", None)
        if version not in (1, FORMAT_VERSION):
            raise InputError(
                f"{file} has format version {version}, and this release reads up to version "
                f"{FORMAT_VERSION}. Upgrade morphoscale."
            )
        with file.vouched(KeyError, ValidationError):
            return Manifest.model_validate(
                from_format_1(content, self.root) if version == 1 else content
            )

    def save(self, manifest: Manifest) -> None:
        for name in (MANIFEST, SPARE_MANIFEST):
            (self.root / name).write_json(manifest.model_dump(mode="json"))

    def check_writable(self) -> None:
        """Refuse a folder that holds anything but a run."""
        if self.root.is_file():
            raise InputError(f"{self.root} is a file. The output must be a folder.")
        # Listed first, since another share of a job array may be writing run.json just now.
        names = [name for name in self.root.names() if _is_content(name)]
        if names and not (self.read_manifest() or self._has_records()):
            raise InputError(
                f'{self.root} is not empty (it holds "{names[0]}") and is not a morphoscale run. '
                "Nothing was changed. Choose a new or empty folder."
            )

    @contextmanager
    def claim(self, *, as_share: bool = False) -> Iterator[tuple[Manifest, Callable[[], None]]]:
        """Take the folder: its manifest as the last run left it, and a check that it is still ours.

        The shares of a job array take turns. Any other run is refused while one is at work.
        """
        self.check_writable()
        with lock(self.root, wait=as_share) as check:
            for name in [] if as_share else self.root.names():
                if name.startswith(SHARE_LOCK):
                    with lock(self.root, name):
                        pass  # refused if the share is alive, and cleared if it is dead
            if not (manifest := self.read_manifest()):
                self.save(manifest := Manifest())
            yield manifest, check

    def _has_records(self) -> bool:
        """Whether morphoscale has written here, though run.json does not say so."""
        emptied = (self.root / MANIFEST).is_file() and not (self.root / MANIFEST).read_bytes()
        ours = (SPARE_MANIFEST, "records/steps", "records/progress.json")
        if emptied or any((self.root / name).exists() for name in ours):
            return True
        # A run that was stopped at its very start, and has since lost its first files.
        names = filter(_is_content, self.root.names())
        return list(names) == ["records"] and not any(
            map(_is_content, (self.root / "records").names())
        )


def _is_content(name: str) -> bool:
    return not (name in _NOT_CONTENT or name.startswith(LOCK) or name.endswith(PARTIAL))
