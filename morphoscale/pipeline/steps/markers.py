"""Every cell's level of each marker, in the frames that have its image."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial

import numpy as np

from morphoscale.analysis.clusters.marker_tables import PREFIX, describe_markers
from morphoscale.arrays import Floats, Image, Labels
from morphoscale.errors import UnreadableImageError
from morphoscale.latent.markers import marker_levels
from morphoscale.pipeline.step import Columns, Step, StepInput
from morphoscale.pipeline.steps.clusters import fitted_clusters
from morphoscale.results import Results
from morphoscale.store.field import FieldStore


def _task(given: StepInput, field: FieldStore) -> Callable[[], Columns]:
    channels, inventory = given["marker_frames"]
    planes = inventory.movies[field.key].planes
    imaged = {channel: set(planes.get(channel, {})) for channel in channels}
    return partial(_measure, field, imaged, given.settings.markers.ring_px)


def _measure(field: FieldStore, imaged: Mapping[str, Collection[int]], ring_px: int) -> Columns:
    cells, read_labels = field.read_group("features", []), field.label_reader()
    levels = {}
    for channel, frames in imaged.items():
        column = levels[PREFIX + channel] = np.full(len(cells), np.nan, np.float32)
        with field.image_reader(channel) as read_image:
            for frame, rows in cells.groupby("frame").indices.items():
                if frame in frames:
                    column[rows] = _levels(read_image, read_labels, int(frame), ring_px)
    return Columns(cells.assign(**levels))


def _levels(
    read_image: Callable[[int], Image], read_labels: Callable[[int], Labels], frame: int, ring: int
) -> Floats | float:
    """An image of zeros is none: the store has that for a damaged file, as stacks do for a gap."""
    with suppress(UnreadableImageError):
        if (image := read_image(frame)).any():
            return marker_levels(image, read_labels(frame), ring)
    return np.nan


def _describe(given: StepInput) -> Results:
    (channels, _), settings = given["marker_frames"], given.settings
    about = given["design"], fitted_clusters(given), given["times"], channels
    return describe_markers(given.cells(), *about, gates=settings.markers.gates, seed=settings.seed)


LEVELS = Step(
    "markers",
    "encode",
    _task,
    settings=("markers.ring_px",),
    after=("features", "marker_frames"),
    per="field",
    when=lambda given: given.has("marker_frames"),
)
TABLES = Step(
    "marker_tables",
    "analyze",
    _describe,
    settings=("seed", "markers.gates", "louvain.merge"),
    after=(
        *("features", "links", "flags", "markers", "communities", "clusters", "included"),
        *("marker_frames", "cluster_sample", "clustering", "design", "times"),
    ),
    when=lambda given: given.has("markers"),
    topic="markers",
)
