"""The run folder as a whole."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.store.field import FieldStore
from morphoscale.store.location import PARTIAL, Location
from morphoscale.store.lock import LOCK, lock
from morphoscale.store.manifest import Manifest, read_manifest
from morphoscale.store.results import ResultStore

PREVIEW = "preview.png"
_NOT_CONTENT = (LOCK, PREVIEW, ".DS_Store", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class RunFolder:
    """Small and picklable: tasks receive one, and read and write through it."""

    root: Location

    def field(self, key: FieldKey) -> FieldStore:
        return FieldStore(self.root, key)

    @property
    def results(self) -> ResultStore:
        return ResultStore(self.root)

    @property
    def model(self) -> Location:
        """The folder of fitted models: arrays and JSON."""
        return self.root / "model"

    @property
    def report(self) -> Location:
        return self.root / "report.html"

    def record(self, name: str) -> Location:
        """A place for a small file of the run's own."""
        return self.root / "records" / name

    def manifest(self) -> Manifest:
        if manifest := read_manifest(self.root):
            return manifest
        raise InputError(f"{self.root} is not a run folder: it has no run.json from morphoscale.")

    def save(self, manifest: Manifest) -> None:
        (self.root / "run.json").write_json(manifest.model_dump(mode="json"))

    def check_writable(self) -> None:
        """Refuse a folder that holds anything but a run."""
        if self.root.is_file():
            raise InputError(f"{self.root} is a file. The output must be a folder.")
        if read_manifest(self.root):
            return
        names = [n for n in self.root.names() if n not in _NOT_CONTENT and not n.endswith(PARTIAL)]
        if names:
            raise InputError(
                f'{self.root} is not empty (it holds "{names[0]}") and is not a morphoscale run. '
                "Nothing was changed. Choose a new or empty folder."
            )

    @contextmanager
    def claim(self) -> Iterator[Manifest]:
        """Take the folder for one run, and give its manifest as the last run left it."""
        self.check_writable()
        with lock(self.root):
            manifest = read_manifest(self.root) or Manifest()
            self.save(manifest)
            yield manifest

    def tidy(self, fields: Collection[FieldStore]) -> None:
        """Delete half-written files, and tables that belong to none of these fields.

        A reader of the plain Parquet folders would otherwise get rows of a well that has left
        the input. Images and labels stay, so that nothing costly is lost if it comes back.
        """
        tables = self.root / "tables"
        groups = tables.names()
        wanted = {file for f in fields for group in groups for file in f.group_files(group)}
        for file in tables.files():
            if file not in wanted and file.url.endswith(".parquet"):
                file.remove()
        for file in self.root.files() if self.root.is_local else []:
            if file.url.endswith(PARTIAL):
                file.remove()
