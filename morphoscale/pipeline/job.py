"""Everything that a run was given, read and checked before its folder is touched."""

from dataclasses import dataclass

import pandas as pd

from morphoscale import __version__
from morphoscale.config import Settings
from morphoscale.embed.selection import select_features
from morphoscale.errors import InputError
from morphoscale.features.names import FEATURES
from morphoscale.keys import FieldKey
from morphoscale.pipeline.reference import open_reference
from morphoscale.pipeline.screen.roles import apply_settings
from morphoscale.pipeline.segmenter import SegmenterFile, find_segmenter
from morphoscale.sources.inventory import Inventory, Plane
from morphoscale.sources.plate_map import assign_conditions, read_plate_map
from morphoscale.sources.scan import scan, scan_masks
from morphoscale.sources.tracks import TrackTable, is_track_table, read_tracks
from morphoscale.store.digest import digest

Masks = dict[FieldKey, dict[int, Plane]]


@dataclass(frozen=True)
class Images:
    """Movies, and where their labels will come from."""

    inventory: Inventory
    labels: Masks | SegmenterFile


@dataclass(frozen=True)
class Job:
    source: Images | TrackTable
    fields: list[FieldKey]
    wells: pd.DataFrame
    features: tuple[str, ...]
    pixel_size_um: float | None
    interval_min: float | None
    notes: list[str]
    digest: str
    """Changes when any result could."""


def read_job(path: str, masks: str | None, plate_map: str | None, settings: Settings) -> Job:
    conditions = read_plate_map(plate_map, settings.input) if plate_map else None
    source: Images | TrackTable
    found: Inventory | TrackTable
    if is_track_table(path):
        if masks:
            raise InputError(f"{path} is a table of tracks, so --masks has no images to go with.")
        source = found = read_tracks(path, settings.table, settings.input)
        fields = sorted(found.fields)
        conditions = found.plate_map if conditions is None else conditions
        content, features = [found.fields[key] for key in fields], tuple(found.features)
    else:
        found = scan(path, settings.input)
        given = scan_masks(masks, found, settings.input) if masks else None
        source = Images(found, find_segmenter(settings.segment) if given is None else given)
        fields = sorted(found.movies)
        content, features = [_stamps(source, key) for key in fields], FEATURES
    # Refuse now what `embed` would refuse only after the image stages.
    select_features(settings.embed.features, features)
    if settings.embed.reference:
        open_reference(settings.embed.reference)
    wells, notes = assign_conditions(fields, conditions)
    wells, role_notes = apply_settings(wells, settings.screen)
    choices = settings.model_dump(mode="json", exclude={"cluster"})
    return Job(
        source,
        fields,
        wells,
        features,
        found.pixel_size_um,
        found.interval_min,
        [*found.notes, *notes, *role_notes],
        digest(__version__, choices, fields, content, wells, found.times_h),
    )


def _stamps(images: Images, key: FieldKey) -> str:
    series = list(images.inventory.movies[key].planes.values())
    if isinstance(images.labels, SegmenterFile):
        model = images.labels.digest
    else:
        model, series = "", [*series, images.labels[key]]
    return digest(model, [{frame: plane.stamp for frame, plane in s.items()} for s in series])
