"""Tables of tracked cells, for people who bring their own tracker."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats
from morphoscale.design.wells import plate_order
from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.paths import absolute
from morphoscale.sources.images.samples import Sample
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.tracks.calibration import calibration
from morphoscale.sources.tracks.fields import FINDINGS, RESERVED, link_field, load_field
from morphoscale.sources.tracks.finding import is_track_table, open_tables
from morphoscale.sources.tracks.frames import Moments, number_frames
from morphoscale.sources.tracks.places import read_places
from morphoscale.sources.tracks.rows import SortedRows
from morphoscale.sources.tracks.settings import TableSettings
from morphoscale.sources.tracks.spill import SpilledFields
from morphoscale.store.digest import digest
from morphoscale.wording import counted, some

__all__ = ["TrackTable", "is_track_table", "read_tracks"]


@dataclass(frozen=True)
class TrackTable:
    """A tracked table in the form that tracking leaves."""

    fields: Mapping[FieldKey, pd.DataFrame]
    """`fields.COLUMNS`, the features and the annotations, sorted by frame and label. A blank
    feature is NaN. Each is read from a temporary file, which only this process can reach."""
    features: tuple[str, ...]
    plate_map: pd.DataFrame | None
    """As `read_plate_map` gives it, if the table says anything about its wells."""
    times_h: dict[str, tuple[float, ...]]
    pixel_size_um: float | None
    interval_min: float | None
    notes: tuple[str, ...]
    drift: dict[FieldKey, Floats]
    """(frames, 2): the y and x to add to a field's positions, so that the stage stands still."""
    stamps: dict[FieldKey, str]
    """A digest of each field's cells and drift."""

    @property
    def n_frames(self) -> int:
        """Of all fields."""
        return sum(len(self.times_h[key.plate]) for key in self.fields)


def read_tracks(
    path: str,
    table_settings: TableSettings,
    input_settings: InputSettings,
    samples: Sequence[Sample] = (),
) -> TrackTable:
    """Read and check a table, or a folder of them. The order of the rows does not matter.

    `samples` are the rows of a sample sheet, which give a folder's tables their wells.
    Memory follows the largest field, since the rows are sorted by field on disk.
    """
    path = absolute(path)
    _check_names(table_settings)
    rows, notes = SortedRows(table_settings, input_settings), list[str]()
    try:
        for table, named in open_tables(path, table_settings, input_settings, samples, notes):
            rows.add(table, named)
        if not rows.places:
            raise InputError(f"{path} has no rows with a position.")
        return _assemble(path, rows, table_settings, input_settings, rows.notes + notes)
    finally:
        rows.spill.close()


def _check_names(settings: TableSettings) -> None:
    features, annotations = set(settings.features), set(settings.annotations)
    if clashes := features & RESERVED:
        raise InputError(
            f"table.features names {some(sorted(clashes))}, which cannot be a feature."
        )
    if clashes := annotations & features:
        raise InputError(
            f"{some(sorted(clashes))} is in both table.features and table.annotations."
        )


def _assemble(
    path: str, rows: SortedRows, settings: TableSettings, input: InputSettings, notes: list[str]
) -> TrackTable:
    keys, plate_map, place_notes = read_places(path, rows.places, input)
    places: dict[FieldKey, list[int]] = {key: [] for key in sorted(set(keys), key=plate_order)}
    for place, key in enumerate(keys):
        places[key].append(place)
    origins = list(dict.fromkeys(place.origin for place in rows.places))
    size, interval = calibration(path, origins, input)
    moments = {k: Moments.of(rows.spill.read(p, ["moment", "minutes"])) for k, p in places.items()}
    frames = number_frames(path, moments, origins[0].columns, interval)
    fields, drift, stamps, is_linked = SpilledFields(), {}, {}, False
    findings: dict[str, dict[FieldKey, int]] = defaultdict(dict)
    for key, own in places.items():
        cells = load_field(rows, own, size)
        frame = frames.numbers[key][np.searchsorted(moments[key].values, cells["moment"])]
        n_frames = len(frames.times_h[key.plate])
        field = link_field(cells.assign(frame=frame.astype(np.int32)), rows, n_frames, settings)
        fields.add(key, field.cells)
        is_linked |= field.cells["parent_frame"].max() >= 0
        drift[key], stamps[key] = field.drift, digest(field.cells, field.drift)
        for finding, count in (+field.seen).items():
            findings[finding][key] = count
    if "untracked" in findings and not is_linked:
        raise InputError(
            f"{path}: the track is blank, or no two rows share one. Fill it in on every row."
        )
    notes = [*notes, *place_notes, *frames.notes]
    notes += [_note(finding, counts, len(places)) for finding, counts in findings.items()]
    if frames.interval_min is None:
        notes.append("No interval in the table, so time is in frames. Give one with --interval.")
    if size is None:
        notes.append("Lengths are in the table's own unit. Give its size with --pixel-size.")
    return TrackTable(
        fields,
        settings.features,
        plate_map,
        frames.times_h,
        size,
        frames.interval_min,
        tuple(notes),
        drift,
        stamps,
    )


def _note(finding: str, counts: dict[FieldKey, int], n_fields: int) -> str:
    noun, text = FINDINGS[finding]
    more = f", and {counted(len(counts) - 1, 'other field')}" * (len(counts) > 1)
    where = f" ({max(counts, key=counts.__getitem__)}{more})" * (n_fields > 1)
    return text.format(counted(sum(counts.values()), noun) + where)
