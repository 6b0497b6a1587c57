"""All that the user's files say: the movies or tracks, any masks, and each well's treatment."""

from dataclasses import dataclass

import pandas as pd

from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.sources.images.inventory import Inventory, Plane
from morphoscale.sources.images.masks import scan_masks
from morphoscale.sources.images.scan import scan
from morphoscale.sources.plate_maps.conditions import assign_conditions
from morphoscale.sources.plate_maps.read import read_plate_map
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.tracks.read import TrackTable, is_track_table, read_tracks
from morphoscale.sources.tracks.settings import TableSettings

Masks = dict[FieldKey, dict[int, Plane]]


@dataclass(frozen=True)
class Experiment:
    source: Inventory | TrackTable
    fields: list[FieldKey]
    """Sorted."""
    masks: Masks
    """Empty if none were given."""
    wells: pd.DataFrame
    """A row for each imaged well: plate, well, condition, dose, dose_unit, excluded, and more."""
    notes: list[str]
    """What the user should know about how the files were understood."""


def read_experiment(
    path: str, masks: str | None, plate_map: str | None, input: InputSettings, table: TableSettings
) -> Experiment:
    """Read and check the files. Nothing is written."""
    conditions = read_plate_map(plate_map, input) if plate_map else None
    source: Inventory | TrackTable
    given: Masks = {}
    if is_track_table(path):
        if masks:
            raise InputError(f"{path} is a table of tracks, so --masks has no images to go with.")
        source = read_tracks(path, table, input)
        fields = sorted(source.fields)
        conditions = source.plate_map if conditions is None else conditions
    else:
        source = scan(path, input)
        fields = sorted(source.movies)
        given = scan_masks(masks, source, input) if masks else {}
    wells, notes = assign_conditions(fields, conditions)
    return Experiment(source, fields, given, wells, [*source.notes, *notes])
