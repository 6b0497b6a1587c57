"""Everything that a run was given, read and checked before its folder is touched."""

from dataclasses import dataclass
from importlib.metadata import version
from platform import python_version

import numpy as np

from morphoscale import __version__
from morphoscale.analysis.frame_times import FrameTimes
from morphoscale.corrections.of_run import RunCorrections
from morphoscale.design.plate_design import PlateDesign, well_keys
from morphoscale.design.roles import exclude_wells
from morphoscale.embed.selection import select_features
from morphoscale.errors import InputError
from morphoscale.features.names import FEATURES
from morphoscale.features.properties import Properties
from morphoscale.functions import function_digest
from morphoscale.keys import FieldKey
from morphoscale.optional import check_libraries
from morphoscale.pipeline.encoding import Encoding, plan_encoding, refuse_encoding
from morphoscale.pipeline.image_inputs import IMAGE_INPUTS, Images, marker_channels, marker_features
from morphoscale.pipeline.product import Product
from morphoscale.pipeline.request import Request
from morphoscale.sources.experiment import read_experiment
from morphoscale.sources.images.appended import keep_stamps
from morphoscale.sources.images.inventory import Inventory
from morphoscale.sources.tracks.read import TrackTable
from morphoscale.store.digest import digest
from morphoscale.store.manifest import Manifest
from morphoscale.store.reference import Reference, read_reference

DEVICE = "cluster.device"

_LIBRARIES = ("dask", "numba", "numpy", "scikit-learn", "scipy", "torch", "zarr")


@dataclass(frozen=True)
class RunInputs:
    request: Request
    source: Inventory | TrackTable
    images: Images | None
    """None if the source is a table of tracks."""
    fields: list[FieldKey]
    design: PlateDesign
    properties: Properties
    appearance: tuple[str, ...]
    """The columns that describe a cell in one frame, and that snippets may hold."""
    encoding: Encoding
    reference: Reference | None
    corrections: RunCorrections
    notes: list[str]

    def products(self, manifest: Manifest) -> dict[str, Product]:
        """By the names under which steps may come after them."""
        source, included = self.source, set(well_keys(self.design.included))
        times_h = max(source.times_h.values(), key=len)
        values = {
            "design": self.design,
            "interval_min": source.interval_min,
            "times": FrameTimes(np.array(times_h, float), (source.interval_min or np.nan) / 60),
            "times_by_plate": source.times_h,
            "pixel_size_um": source.pixel_size_um,
            "appearance": self.appearance,
            "encoding": self.encoding,
            "reference": self.reference,
            "corrections": self.corrections,
        }
        products = dict.fromkeys((*IMAGE_INPUTS, "tracks", "functions"), Product())
        products |= {name: Product.of(value) for name, value in values.items()}
        products["provisional"] = Product(self.request.provisional)  # It is in no digest.
        fields = {key: str(key[:2] in included) for key in self.fields}
        products["included"] = Product(included, fields=fields)
        shown = manifest.model_dump(include={"input", "masks", "plate_map", "versions"})
        products["manifest"] = Product(manifest, digest(shown, self.notes))
        if functions := self.properties.functions:
            edits = self.properties.columns, list(map(function_digest, functions))
            products["functions"] = Product(self.properties, digest(edits))
        if isinstance(source, TrackTable):
            fields = {k: digest(s, len(source.times_h[k.plate])) for k, s in source.stamps.items()}
            products["tracks"] = Product(source, fields=fields)
        return products | (self.images.products(manifest.recovered) if self.images else {})

    def remember(self, manifest: Manifest) -> None:
        """Write down how the run was asked for."""
        request, source = self.request, self.source
        manifest.input, manifest.masks = request.input, request.masks
        manifest.plate_map, manifest.functions = request.plate_map, request.functions
        manifest.earlier_settings = manifest.earlier_settings or manifest.settings
        manifest.given = dict(request.given)
        manifest.settings = request.settings.model_dump(mode="json")
        manifest.versions = {"morphoscale": __version__, "python": python_version()}
        manifest.versions |= {name: version(name) for name in _LIBRARIES}
        manifest.pixel_size_um, manifest.interval_min = source.pixel_size_um, source.interval_min
        manifest.channel = self.images.inventory.channel if self.images else None
        manifest.fields, manifest.corrections = self.fields, self.corrections.ids
        manifest.sample = self.images.clips.sample(request.settings.seed) if self.images else {}

    def describe(self, manifest: Manifest) -> None:
        """Reset what the steps add to."""
        segmenter = self.images and self.images.segmenter
        manifest.weights = {segmenter.name: segmenter.sha256} if segmenter else {}
        manifest.choices = {k: choice for k, choice in manifest.choices.items() if k == DEVICE}
        manifest.notes, manifest.calibration = {"input": self.notes}, None


def read_inputs(request: Request) -> RunInputs:
    """Whatever can be refused without doing any work is refused here."""
    settings = request.settings
    paths = request.input, request.masks, request.plate_map
    experiment = read_experiment(*paths, settings.input, settings.table)
    source, notes = experiment.source, list(experiment.notes)
    reference = read_reference(settings.embed.reference, request.folder)
    corrections = RunCorrections.read(request.folder.root, source, experiment.fields)
    wells = corrections.exclude_wells(experiment.wells)
    wells, excluded = exclude_wells(wells, settings.screen.exclude)
    design = PlateDesign(wells, **settings.screen.design)
    if isinstance(source, TrackTable):
        if request.functions or request.share:
            what = next(iter(request.functions), "--share")
            raise InputError(f"{request.input} is a table of tracks, and {what} needs images.")
        refuse_encoding(settings, request.input)
        marker_channels(settings.markers, [])
        images, properties, encoding, appearance = None, Properties(), Encoding(), source.features
    else:
        check_libraries(settings.features, settings.track)
        source, masks = keep_stamps(source, experiment.masks, watching=request.provisional)
        images = Images.of(source, masks, settings, request.segmenter)
        properties = Properties.of(request.properties, source.movies[experiment.fields[0]].dtype)
        encoding = plan_encoding(settings, FEATURES + properties.columns, wells, reference)
        levels = marker_features(settings.markers, images.markers, source)
        appearance = FEATURES + properties.columns + levels + encoding.columns
        notes += images.notes
    if reference:
        reference.check_fit(appearance, source, settings)
    else:
        select_features(settings.embed.features, appearance)
    return RunInputs(
        request,
        source,
        images,
        experiment.fields,
        design,
        properties,
        appearance,
        encoding,
        reference,
        corrections,
        notes + excluded,
    )
