"""The `markers` group: every cell's level of each marker, in the frames that have its image."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats, Image, Labels
from morphoscale.errors import InputError, UnreadableImageError
from morphoscale.keys import FieldKey
from morphoscale.latent.cluster_settings import MarkerSettings
from morphoscale.latent.markers import marker_levels
from morphoscale.pipeline.context import Context
from morphoscale.sources.images.inventory import Inventory, Movie
from morphoscale.store.digest import digest
from morphoscale.store.field import FieldStore

GROUP = "markers"
PREFIX = "marker_"
"""Before a channel's name, in its column."""


@dataclass(frozen=True)
class Markers:
    """The channels to measure, and the movies that say when each was imaged."""

    channels: tuple[str, ...] = ()
    movies: Mapping[FieldKey, Movie] = field(default_factory=dict)

    def stamps(self, key: FieldKey) -> dict[str, dict[int, str]]:
        planes = self.movies[key].planes
        return {
            channel: {frame: plane.stamp for frame, plane in planes.get(channel, {}).items()}
            for channel in self.channels
        }


def plan_markers(settings: MarkerSettings, inventory: Inventory | None) -> Markers:
    """Check the settings against the input, before any work is done. None is a table of tracks."""
    gated = [name for gate in settings.gates.values() for name in (*gate.above, *gate.below)]
    named = dict.fromkeys([*settings.channels, *gated])
    others = [name for name in inventory.channels if name != inventory.channel] if inventory else []
    if unknown := [name for name in named if name not in others]:
        advice = f"Choose among {', '.join(others)}" if others else "It has none, so leave this out"
        raise InputError(f'markers: the input has no marker channel "{unknown[0]}". {advice}.')
    if not (inventory and (settings.enabled or named)):
        return Markers()
    return Markers(tuple(named if settings.channels else others), inventory.movies)


def measure_markers(context: Context, markers: Markers) -> None:
    """Bring every field's levels up to date, or remove them if there are no markers."""
    if not markers.channels:
        (context.folder.root / "tables" / GROUP).remove()
        return
    ring_px, stale = context.settings.markers.ring_px, []
    for key, of_cells in context.cell_digests.items():
        store, stamps = context.folder.field(key), markers.stamps(key)
        wanted = digest(of_cells, markers.channels, stamps, ring_px)
        if not store.group_is_current(GROUP, wanted):
            stale.append((store, {name: set(frames) for name, frames in stamps.items()}, wanted))
    list(context.engine.map("encode", _measure, stale, ring_px))


def _measure(job: tuple[FieldStore, dict[str, set[int]], str], ring_px: int) -> None:
    store, imaged, wanted = job
    cells, read_labels = store.read_group("links", []), store.label_reader()
    levels = {}
    for channel, frames in imaged.items():
        column = levels[PREFIX + channel] = np.full(len(cells), np.nan, np.float32)
        with store.image_reader(channel) as read_image:
            for frame, rows in cells.groupby("frame").indices.items():
                if frame in frames:
                    column[rows] = _levels(read_image, read_labels, int(frame), ring_px)
    table = pd.concat([cells, pd.DataFrame(levels)], axis=1)
    store.write_group(GROUP, table, wanted, channels=list(imaged))


def _levels(
    read_image: Callable[[int], Image], read_labels: Callable[[int], Labels], frame: int, ring: int
) -> Floats | float:
    """An image of zeros is none: the store has that for a damaged file, as stacks do for a gap."""
    with suppress(UnreadableImageError):
        if (image := read_image(frame)).any():
            return marker_levels(image, read_labels(frame), ring)
    return np.nan
