"""All that the user's files say: the movies or tracks, any masks, and each well's treatment."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.sources.images.assembly import Duplicate
from morphoscale.sources.images.inventory import Inventory
from morphoscale.sources.images.mask_files import Masks, read_masks
from morphoscale.sources.images.scan import ScanResult, examine
from morphoscale.sources.plate_maps.conditions import assign_conditions
from morphoscale.sources.plate_maps.read import read_plate_map
from morphoscale.sources.sample_sheets import find_sample_rows, read_samples
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.summary import summary
from morphoscale.sources.tracks.read import TrackTable, is_track_table, read_tracks
from morphoscale.sources.tracks.settings import TableSettings

__all__ = ["Experiment", "Masks", "examine_experiment", "read_experiment"]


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
    """The account of how the files were understood, and of what in them is not used."""
    plate_map: pd.DataFrame | None = None
    """As it was given, with the wells that were not imaged."""
    duplicates: Sequence[Duplicate] = ()
    problems: Sequence[str] = ()
    """What has to be settled before a run. `read_experiment` refuses any."""


def read_experiment(
    path: str, masks: str | None, plate_map: str | None, input: InputSettings, table: TableSettings
) -> Experiment:
    """Read and check the files. Nothing is written."""
    experiment = examine_experiment(path, masks, plate_map, input, table)
    if experiment.problems:
        raise InputError("\n".join(experiment.problems))
    return experiment


def examine_experiment(
    path: str, masks: str | None, plate_map: str | None, input: InputSettings, table: TableSettings
) -> Experiment:
    """Like `read_experiment`, but goes on past what a setting or a removed file would settle."""
    source: Inventory | TrackTable
    given: Masks = {}
    duplicates: list[Duplicate] = []
    problems: list[str] = []
    notes: list[str] = []
    if is_track_table(path):
        if masks:
            raise InputError(f"{path} is a table of tracks, so --masks has no images to go with.")
        source, conditions, notes = _tracks(path, plate_map, input, table)
        fields = sorted(source.fields)
    else:
        (source, duplicates, problems), conditions = _images(path, masks, plate_map, input)
        fields = sorted(source.movies)
        if masks and not problems:
            given, notes = read_masks(masks, source, input)
    conditions = conditions if fields else None
    wells, map_notes = assign_conditions(fields, conditions)
    first = summary(source, fields, None if conditions is None else wells)
    notes = [*first, *source.notes, *notes, *map_notes]
    return Experiment(source, fields, given, wells, notes, conditions, duplicates, problems)


def _images(
    path: str, masks: str | None, plate_map: str | None, input: InputSettings
) -> tuple[ScanResult, pd.DataFrame | None]:
    """The movies and their plate map, which a sample sheet makes by giving each file a well."""
    besides = [masks, plate_map]
    sheet = find_sample_rows(plate_map) if plate_map else None
    if sheet is None or sheet.names_wells:
        conditions = read_plate_map(plate_map, input) if plate_map else None
        found = examine(path, input, besides)
        # A map may mention files in passing. It places them only if their own names do not.
        if sheet is None or not sheet.names_files or not found.is_unplaced:
            return found, conditions
    samples, conditions = read_samples(sheet, input)
    return examine(path, input, besides, samples), conditions


def _tracks(
    path: str, plate_map: str | None, input: InputSettings, table: TableSettings
) -> tuple[TrackTable, pd.DataFrame | None, list[str]]:
    """The tracks, their plate map, and a note if that replaces the table's own."""
    if not plate_map:
        source = read_tracks(path, table, input)
        return source, source.plate_map, []
    sheet = find_sample_rows(plate_map)
    samples, conditions = (
        read_samples(sheet, input)
        if sheet and not sheet.names_wells
        else ([], read_plate_map(plate_map, input))
    )
    source = read_tracks(path, table, input, samples)
    if source.plate_map is None or (source.plate_map["condition"] == "all").all():
        return source, conditions, []
    return (
        source,
        conditions,
        ["The table's own conditions are not used, since a plate map was given."],
    )
