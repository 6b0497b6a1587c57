"""Every cell's level of each marker, in the frames that have its image."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import numpy as np

from morphoscale.analysis.clusters.marker_tables import PREFIX, describe_markers
from morphoscale.errors import UnreadableImageError
from morphoscale.features.runs import find_cells
from morphoscale.latent.markers import marker_levels
from morphoscale.pipeline.step import Step, StepInput
from morphoscale.pipeline.steps.clusters import fitted_clusters
from morphoscale.results import Results
from morphoscale.store.field import FieldStore
from morphoscale.store.frame_rows import FrameColumns, Measure


def _task(given: StepInput, field: FieldStore, block: list[int]) -> Measure:
    channels, inventory = given["marker_frames"]
    planes = inventory.movies[field.key].planes
    imaged = {channel: planes.get(channel, {}).keys() & block for channel in channels}
    return partial(_measure, field, imaged, given.settings.markers.ring_px)


def _measure(
    field: FieldStore, imaged: Mapping[str, Collection[int]], ring_px: int, frames: list[int]
) -> Iterator[FrameColumns]:
    with ExitStack() as stack:
        readers = {channel: stack.enter_context(field.image_reader(channel)) for channel in imaged}
        for frame, _, _, labels in field.frames(frames):
            cells: dict[str, Any] = {"label": (label := find_cells(labels).label)}
            for channel, read in readers.items():
                levels = cells[PREFIX + channel] = np.full(len(label), np.nan, np.float32)
                # An image of zeros is none: the store has that for a damaged file.
                with suppress(UnreadableImageError):
                    if len(label) and frame in imaged[channel] and (image := read(frame)).any():
                        levels[:] = marker_levels(image, labels, ring_px)
            yield FrameColumns(frame, cells)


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
    per="frame",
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
