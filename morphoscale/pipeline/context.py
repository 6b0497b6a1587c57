"""What the stages from `embed` onwards are given."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from morphoscale.config import Settings
from morphoscale.engine.engine import Engine
from morphoscale.keys import FieldKey
from morphoscale.store.field import FieldStore
from morphoscale.store.folder import RunFolder
from morphoscale.store.manifest import Manifest
from morphoscale.store.results import Results


@dataclass(frozen=True)
class Context:
    """A run whose cell tables are complete. It stays on the driver: tasks get a `FieldStore`."""

    folder: RunFolder
    settings: Settings
    engine: Engine
    manifest: Manifest
    """Has `pixel_size_um` and `interval_min`. A stage records its choices in `choices`."""
    wells: pd.DataFrame
    """A row for each imaged well: plate, well, condition, dose, dose_unit, excluded, and more."""
    cell_digests: dict[FieldKey, str]
    """For each field with a cell table, in sorted order, the digest of that table."""
    features: tuple[str, ...]
    """The columns that describe a cell in one frame. Motion is apart: see `track.names`."""

    @property
    def fields(self) -> list[FieldStore]:
        """The fields that take part in the analysis, sorted: those of wells not excluded."""
        kept = self.wells[self.wells["excluded"] == ""]
        wells = set(zip(kept["plate"], kept["well"], strict=True))
        return [self.folder.field(key) for key in self.cell_digests if key[:2] in wells]

    def results(self, owner: str, digest: str, compute: Callable[[], Results]) -> None:
        """Publish an analysis's tables and notes, computing them only if `digest` is new."""
        store = self.folder.results
        if not store.is_current(owner, digest):
            store.write(owner, compute(), digest)
        self.manifest.notes[owner] = store.publish(owner)
