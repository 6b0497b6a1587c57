"""`Run`: access to a run folder. Only its corrections write to it."""

import os
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd
from numpy.typing import ArrayLike

from morphoscale.config import Settings
from morphoscale.corrections import Correction
from morphoscale.design.plate_design import PlateDesign
from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.readouts.tracks import averaged_columns, field_tracks
from morphoscale.readouts.units import Units
from morphoscale.store.field import FieldStore
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location
from morphoscale.store.manifest import Manifest, Stage
from morphoscale.store.published import earlier, outdated

if TYPE_CHECKING:
    import dask.array as da
    import dask.dataframe as dd
    from matplotlib.figure import Figure

    from morphoscale.api.corrections import Corrections
    from morphoscale.report.data import ReportData


class Run:
    """A run's images, labels, cells and results. Get one from `morphoscale.run` or `.open`."""

    def __init__(self, root: Location) -> None:
        self._folder = RunFolder(root)
        self.manifest: Manifest = self._folder.manifest()
        """run.json: settings, versions, calibration, notes and the stages completed."""

    def __repr__(self) -> str:
        reached = self.manifest.completed[-1] if self.manifest.completed else "no stage"
        return f"<Run {self.path}: {len(self.fields)} fields, {reached} completed>"

    def _repr_html_(self) -> str:
        from morphoscale.report.notebook import summary

        return summary(self.path, self.manifest, self._data if self._is_analysed else None)

    @cached_property
    def corrections(self) -> "Corrections":
        """Make, list and undo corrections to masks, links and the rest."""
        from morphoscale.api.corrections import Corrections

        return Corrections(self._folder)

    @property
    def path(self) -> str:
        return self._folder.root.url

    @cached_property
    def fields(self) -> list[FieldKey]:
        """(plate, well, field) of every field, except any that failed."""
        return self.manifest.good_fields

    @property
    def tables(self) -> list[str]:
        """The names that `table` takes."""
        return sorted(self.manifest.tables)

    @property
    def outdated(self) -> list[str]:
        """The tables, and perhaps "report", that are of earlier settings, inputs or corrections."""
        return outdated(self._folder, self.manifest)

    @property
    def figures(self) -> list[str]:
        """The names that `figure` takes: the report's charts."""
        from morphoscale.report.notebook import charts

        return list(charts(self._data)) if self._is_analysed else []

    def figure(self, name: str) -> "Figure":
        """One of the report's charts, such as "density_and_flow", as a new matplotlib figure."""
        from morphoscale.report.notebook import draw

        if not self._is_analysed:
            raise InputError(f'{self.path} has not completed the "analyze" stage. Run it further.')
        return draw(self._data, name)

    def movie(
        self,
        well: str,
        field: int = 1,
        *,
        plate: str | None = None,
        channel: str | None = None,
        registered: bool = False,
    ) -> "da.Array":
        """A field's images as a lazy (t, y, x) array; by default the label-free channel's.

        `plate` is needed only if the run has several. With `registered`, drift is removed.
        A frame that was missed or unreadable is zeros: `table("frames")` has each one's status.
        """
        from morphoscale.store import lazy_movie

        store = self._field(plate, well, field, "track" if registered else "ingest")
        if channel is not None and channel not in store.layout.channels:
            names = ", ".join(store.layout.channels)
            raise InputError(f'{self.path} has no channel "{channel}". It has {names}.')
        movie = lazy_movie.images(store, channel or store.layout.channel)
        return lazy_movie.without_drift(movie, store, order=1) if registered else movie

    def labels(
        self, well: str, field: int = 1, *, plate: str | None = None, registered: bool = False
    ) -> "da.Array":
        """A field's label images as a lazy (t, y, x) array. The options are `movie`'s."""
        from morphoscale.store import lazy_movie

        store = self._field(plate, well, field, "track" if registered else "segment")
        labels = lazy_movie.labels(store)
        return lazy_movie.without_drift(labels, store, order=0) if registered else labels

    def import_labels(
        self,
        labels: ArrayLike | str | os.PathLike[str],
        well: str,
        field: int = 1,
        *,
        plate: str | None = None,
        frame: int | None = None,
    ) -> list[Correction]:
        """Keep as corrections whatever was changed in a field's `labels`, as in napari.

        Give the (t, y, x) movie, or with `frame` one (y, x) image, as an array or a TIFF file.
        Each mask that differs becomes one correction, and the field's cell table follows at once.
        """
        from morphoscale.corrections.importing import as_array

        key = self._field(plate, well, field, "segment").key
        return self.corrections.add_differences(key, as_array(labels), frame)

    def cells(self) -> "dd.DataFrame":
        """A lazy table with a row for each cell in each frame, and a partition for each field.

        Only the columns that a computation uses are read.
        """
        return self._by_field(self.field_cells, self.fields)

    def snippets(self) -> "dd.DataFrame":
        """A lazy table with a row for each snippet, keyed by its last cell.

        `state`, that cell's, is there once the run is analysed. Excluded wells have no rows.
        """
        self.require("embed")
        return self._by_field(self.field_snippets, list(filter(self.has_snippets, self.fields)))

    def tracks(self) -> "dd.DataFrame":
        """A lazy table with a row for each track, and a partition for each field.

        Lengths are in µm and times in hours, if the run has a pixel size and an interval.
        """
        self.require("track")
        return self._by_field(self._field_tracks, self.fields)

    def field_cells(self, key: FieldKey, columns: list[str] | None = None) -> pd.DataFrame:
        """One field's part of `cells()`."""
        self.require("measure")
        groups = (group for group in self.manifest.groups if group.every_cell)
        cells = self._folder.field(key, groups).cells(columns)
        if (columns is None or "dead" in columns) and self.corrections.marks_deaths:
            # Where nothing else calls deaths, only the corrected fields have the column.
            cells["dead"] = cells.pop("dead") if "dead" in cells else False
        return cells if columns is None else cells[columns]

    def field_snippets(self, key: FieldKey) -> pd.DataFrame:
        """One field's part of `snippets()`, if it `has_snippets`."""
        snippets = self._folder.field(key, self.manifest.groups).read_group("snippets")
        snippets["condition"] = pd.Series(self._conditions[key[:2]], snippets.index, dtype="str")
        if any(group.name == "states" for group in self.manifest.groups):
            states = self._folder.field(key, self.manifest.groups).read_group("states", ["state"])
            return snippets.merge(states[["frame", "label", "state"]], how="left")
        if self._is_analysed:  # In format 1, a state belongs to a microstate.
            snippets["state"] = snippets["microstate"].map(self._states).astype("int64")
        return snippets

    def has_snippets(self, key: FieldKey) -> bool:
        """Whether a field went through `embed`, which those of excluded wells do not."""
        return "embed" in self.manifest.completed and key[:2] in self._conditions

    def table(self, name: str, *, warn: bool = True) -> pd.DataFrame:
        """The results table `results/<name>.csv`, such as "hits" or "frames".

        One that is `outdated` comes with a warning, unless `warn` is false.
        """
        if name not in self.tables:
            raise InputError(
                f'{self.path} has no table "{name}". It has: {", ".join(self.tables) or "none"}.'
            )
        if warn and name in self.outdated:
            warnings.warn(f'The table "{name}" belongs to {earlier(self.manifest)}.', stacklevel=2)
        return self._read(name)

    def require(self, stage: Stage) -> None:
        """Raise unless the run has completed this stage."""
        self._folder.require(self.manifest, stage)

    def _field(self, plate: str | None, well: str, field: int, stage: Stage) -> FieldStore:
        self.require(stage)
        if self.manifest.channel is None:
            raise InputError(f"{self.path} was made from a table of tracks, so it has no images.")
        key = self._folder.find_field(self.fields, plate, well, field)
        return self._folder.field(key, self.manifest.groups)

    def _field_tracks(self, key: FieldKey) -> pd.DataFrame:
        cells = self.field_cells(key)
        if "drift_y" not in cells:  # a folder of 0.1.0 has the drift by frame alone
            frames = self._folder.field(key, self.manifest.groups).group_records("links")[0]
            drift = pd.DataFrame(frames["frames"])[["drift_y", "drift_x"]]
            cells = cells.join(drift, on="frame")
        units = Units(self.manifest.pixel_size_um, self.manifest.interval_min)
        return field_tracks(units, averaged_columns(cells.dtypes), key, cells)

    def _by_field(self, read: Callable[..., pd.DataFrame], keys: list[FieldKey]) -> "dd.DataFrame":
        import dask.dataframe as dd

        if not keys:
            raise InputError(f"Every field of {self.path} failed or is excluded.")
        table: dd.DataFrame = dd.from_map(read, keys, meta=read(keys[0]).iloc[:0])
        return table

    def _read(self, name: str) -> pd.DataFrame:
        if name not in self.manifest.tables:
            return pd.DataFrame()
        return self._folder.steps.read_table(self.manifest.tables[name].file)

    @property
    def _is_analysed(self) -> bool:
        """Whether the published tables are those of a complete analysis."""
        published = "verdicts" in self.tables and not set(self.manifest.outdated) - {"report"}
        return published and "analyze" in self.manifest.completed

    @cached_property
    def _data(self) -> "ReportData":
        from morphoscale.report.data import ReportData
        from morphoscale.store.models import CARD

        settings = Settings.model_validate(self.manifest.settings)
        control = PlateDesign(self._read("wells"), **settings.screen.design).control
        card = (self._folder.root / CARD).read_json() or {}
        return ReportData(self.manifest, settings, self._read, control, card.get("length"))

    @cached_property
    def _conditions(self) -> dict[tuple[str, str], str]:
        """Of the wells that are not excluded."""
        wells = self.table("wells", warn=False).query("excluded == ''")
        return dict(wells.set_index(["plate", "well"])["condition"].items())

    @cached_property
    def _states(self) -> pd.Series:
        return self.table("microstates", warn=False).set_index("microstate")["state"]
