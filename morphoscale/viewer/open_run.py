"""A run folder that stays open while a run may be writing to it."""

import threading
from collections import OrderedDict
from functools import cache

import pandas as pd

from morphoscale.api.corrections import Corrections
from morphoscale.config import Settings
from morphoscale.design.plate_design import PlateDesign
from morphoscale.errors import DamagedFileError, InputError
from morphoscale.keys import FieldKey
from morphoscale.report.data import ReportData
from morphoscale.store.digest import digest
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location
from morphoscale.store.manifest import Manifest
from morphoscale.viewer.open_field import OpenField

_FIELDS_KEPT = 3


class OpenRun:
    """What has been read is kept until `refresh` finds that the run has moved on."""

    def __init__(self, root: Location) -> None:
        self.folder = RunFolder(root)
        self.corrections = Corrections(self.folder)
        self._lock = threading.Lock()
        self._fields: OrderedDict[FieldKey, OpenField] = OrderedDict()
        self.manifest, self.version = Manifest(), ""
        self.refresh()

    def refresh(self) -> None:
        manifest, progress = self.folder.manifest(), self.folder.progress.read_json()
        if manifest != self.manifest or not self.version:
            self.data = _results(self.folder, manifest)
        version = digest(manifest.model_dump_json(), progress, self.corrections.version())
        if version != self.version:
            self.manifest, self.progress, self.version = manifest, progress or {}, version
            self.forget()

    def field(self, key: FieldKey) -> OpenField:
        """The last few are kept, with their cells."""
        with self._lock:
            self._fields[key] = field = self._fields.pop(key, None) or self.glance(key)
            if len(self._fields) > _FIELDS_KEPT:
                self._fields.popitem(last=False)
            return field

    def glance(self, key: FieldKey) -> OpenField:
        """A field that is not kept, for work that goes through many."""
        if key not in self.manifest.fields:
            raise InputError(f"{self.folder.root} has no {key}.")
        try:
            return self._fields.get(key) or OpenField(self.folder.field(key), self.data)
        except DamagedFileError:
            if "ingest" in self.manifest.completed:
                raise
            raise InputError(f"The run has not yet begun on {key}.") from None

    def forget(self, key: FieldKey | None = None) -> None:
        """Have one field, or all, read again."""
        with self._lock:
            for each in [key] if key else list(self._fields):
                self._fields.pop(each, None)


def _results(folder: RunFolder, manifest: Manifest) -> ReportData:
    @cache
    def table(name: str) -> pd.DataFrame:
        if name in manifest.tables:
            return folder.steps.read_table(manifest.tables[name].file)
        if name == "wells":  # In its first moments a run has published nothing.
            wells = pd.DataFrame(
                sorted({k[:2] for k in manifest.fields}), columns=["plate", "well"]
            )
            return PlateDesign(wells.assign(condition="")).wells
        return pd.DataFrame()

    settings = Settings.model_validate(manifest.settings)
    design = settings.screen.design if "wells" in manifest.tables else {}
    control = PlateDesign(table("wells"), **design).control
    return ReportData(manifest, settings, table, control, None)
