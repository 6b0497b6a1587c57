"""Everything that a run was given, read and checked before its folder is touched."""

from dataclasses import dataclass

import pandas as pd

from morphoscale import __version__
from morphoscale.config import Settings
from morphoscale.embed.selection import select_features
from morphoscale.features.names import FEATURES
from morphoscale.keys import FieldKey
from morphoscale.pipeline.clusters.markers import Markers, plan_markers
from morphoscale.pipeline.encode.plan import Encoding, plan_encoding, refuse_encoding
from morphoscale.pipeline.foreground import Foreground, find_foreground
from morphoscale.pipeline.ingest import stamp
from morphoscale.pipeline.reference import open_reference
from morphoscale.pipeline.screen.roles import apply_settings
from morphoscale.pipeline.segmenter import SegmenterFile, find_segmenter
from morphoscale.sources.experiment import Masks, read_experiment
from morphoscale.sources.images.inventory import Inventory, Plane
from morphoscale.sources.images.masks import scan_masks
from morphoscale.sources.images.scan import scan
from morphoscale.sources.tracks.read import TrackTable
from morphoscale.store.digest import digest


@dataclass(frozen=True)
class Images:
    """Movies, and where their labels will come from."""

    inventory: Inventory
    masks: Masks
    """Empty if there is a segmenter."""
    segmenter: SegmenterFile | None
    foreground: Foreground | None

    def planes(self, key: FieldKey) -> dict[int, Plane]:
        """A field's label-free images, by frame."""
        return self.inventory.movies[key].planes[self.inventory.channel]

    def frame_digests(self, key: FieldKey, recipe: str) -> list[str]:
        """For each frame, a digest of the `recipe`, its image, and what its labels come from."""
        n_frames = len(self.inventory.times_h[key.plate])
        series = self.planes(key), self.masks.get(key, {})
        recipe = digest(recipe, self.inventory.channel, self.segmenter and self.segmenter.digest)
        extras = self.foreground.stamps(key, n_frames) if self.foreground else [""] * n_frames
        return [
            digest(recipe, extra, [stamp(planes, frame) for planes in series])
            for frame, extra in enumerate(extras)
        ]


@dataclass(frozen=True)
class Job:
    source: Images | TrackTable
    fields: list[FieldKey]
    wells: pd.DataFrame
    features: tuple[str, ...]
    encoding: Encoding
    markers: Markers
    pixel_size_um: float | None
    interval_min: float | None
    notes: list[str]
    digest: str
    """Changes when any result could."""


def read_job(path: str, masks: str | None, plate_map: str | None, settings: Settings) -> Job:
    experiment = read_experiment(path, masks, plate_map, settings.input, settings.table)
    found, fields, wells = experiment.source, experiment.fields, experiment.wells
    source: Images | TrackTable
    source_notes: list[str] = []
    if isinstance(found, TrackTable):
        refuse_encoding(settings, path)
        source = found
        content, features = [found.fields[key] for key in fields], tuple(found.features)
    else:
        source, source_notes = _images(found, experiment.masks, settings)
        content, features = [_stamps(source, key) for key in fields], FEATURES
    if settings.embed.reference:
        open_reference(settings.embed.reference)
    wells, role_notes = apply_settings(wells, settings.screen)
    # Refuse now what `encode` and `embed` would refuse only after the image stages.
    if isinstance(source, Images):
        encoding = plan_encoding(settings, features, wells)
    else:
        encoding = Encoding()
        select_features(settings.embed.features, features)
    choices = settings.model_dump(mode="json", exclude={"cluster"})
    return Job(
        source,
        fields,
        wells,
        features,
        encoding,
        plan_markers(settings.markers, source.inventory if isinstance(source, Images) else None),
        found.pixel_size_um,
        found.interval_min,
        [*experiment.notes, *source_notes, *role_notes],
        digest(__version__, choices, fields, content, wells, found.times_h, encoding.digest),
    )


def read_images(path: str, masks: str | None, settings: Settings) -> tuple[Images, list[str]]:
    inventory = scan(path, settings.input)
    return _images(
        inventory, scan_masks(masks, inventory, settings.input) if masks else {}, settings
    )


def _images(inventory: Inventory, masks: Masks, settings: Settings) -> tuple[Images, list[str]]:
    """The movies with the source of their labels, and what the user should know about that."""
    segmenter, notes = (None, []) if masks else find_segmenter(settings.segment)
    foreground = find_foreground(inventory, settings)
    if settings.preset == "copperman2023" and not foreground:
        notes.append(
            "The paper's foreground step is left out. To include it, set "
            "segment.foreground.scribbles or segment.foreground.probabilities."
        )
    return Images(inventory, masks, segmenter, foreground), notes


def _stamps(images: Images, key: FieldKey) -> str:
    channels = images.inventory.movies[key].planes.values()
    stamps = [{frame: plane.stamp for frame, plane in planes.items()} for planes in channels]
    return digest(stamps, images.frame_digests(key, ""))
