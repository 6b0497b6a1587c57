"""The movies of a run, where their labels will come from, and a digest for each frame."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from morphoscale.config import Settings
from morphoscale.errors import DamagedFileError, InputError, UnreadableImageError
from morphoscale.keys import FieldKey
from morphoscale.latent.cluster_settings import MarkerSettings
from morphoscale.pipeline.product import Product
from morphoscale.readouts.catalogue import MARKER
from morphoscale.segment.choice import SegmenterFile, find_segmenter, function_segmenter
from morphoscale.segment.function_segmenter import SegmentFunction
from morphoscale.sources.experiment import Masks
from morphoscale.sources.images.clips import Clips
from morphoscale.sources.images.inventory import Inventory, Plane
from morphoscale.sources.images.masks import scan_probabilities, scan_scribbles
from morphoscale.sources.images.planes import PlaneReader
from morphoscale.store.digest import combine, digest
from morphoscale.store.field import FieldStore
from morphoscale.store.frame_array import FrameRecord

IMAGE_INPUTS = (
    *("channels", "channel", "frames", "masks", "probabilities", "scribbles"),
    *("segmenter", "marker_frames"),
)


@dataclass(frozen=True)
class Images:
    inventory: Inventory
    masks: Masks
    """Empty if there is a segmenter."""
    segmenter: SegmenterFile | None
    scribbles: list[tuple[Plane, Plane]]
    """Pairs of an image and its scribbles."""
    probabilities: Masks
    """ilastik's."""
    markers: tuple[str, ...]
    notes: list[str]

    @classmethod
    def of(
        cls,
        inventory: Inventory,
        masks: Masks,
        settings: Settings,
        function: SegmentFunction | None = None,
    ) -> Self:
        segmenter, notes = function and function_segmenter(function), list[str]()
        if not (masks or segmenter):
            segmenter, notes = find_segmenter(settings.segment)
        chosen, scribbles, exports = settings.segment.foreground, [], {}
        if chosen.scribbles:
            scribbles = scan_scribbles(chosen.scribbles, inventory, settings.input)
        elif path := chosen.probabilities:
            exports = scan_probabilities(path, inventory, settings.input, chosen.cell_class)
        elif settings.preset == "copperman2023":
            notes.append(
                "The paper's foreground step is left out. To include it, set "
                "segment.foreground.scribbles or segment.foreground.probabilities."
            )
        others = [name for name in inventory.channels if name != inventory.channel]
        markers = marker_channels(settings.markers, others)
        return cls(inventory, masks, segmenter, scribbles, exports, markers, notes)

    @property
    def clips(self) -> Clips:
        return Clips(self.inventory, self.masks)

    def products(self, recovered: Mapping[str, Mapping[int, int]]) -> dict[str, Product]:
        """The `IMAGE_INPUTS` that this run has."""
        inventory, channel = self.inventory, self.inventory.channel

        def by_frame(value: object, series: Mapping[FieldKey, list[str]]) -> Product:
            """A frame that could be read after all counts as changed."""
            for key, digests in series.items():
                for frame, times in recovered.get(str(key), {}).items():
                    if frame < len(digests):
                        digests[frame] = combine([digests[frame], str(times)])
            return Product.by_frame(value, series)

        def stamps(key: FieldKey, planes: Mapping[int, Plane]) -> list[str | None]:
            frames = range(len(inventory.times_h[key.plate]))
            return [planes[frame].stamp if frame in planes else None for frame in frames]

        def of_series(value: object, series: Masks) -> Product:
            texts = {key: list(map(str, stamps(key, planes))) for key, planes in series.items()}
            return by_frame(value, texts) if series else Product()

        def of_channels(key: FieldKey, names: tuple[str, ...]) -> list[str]:
            series = [stamps(key, inventory.movies[key].planes.get(name, {})) for name in names]
            frames = zip(*series, strict=True)
            return [digest(channel, list(zip(names, frame, strict=True))) for frame in frames]

        keys, products = inventory.movies, {"channel": Product.of(channel)}
        products["channels"] = by_frame(
            inventory, {key: of_channels(key, inventory.channels) for key in keys}
        )
        products["frames"] = of_series(inventory, {k: m.planes[channel] for k, m in keys.items()})
        products["masks"] = of_series(self.masks, self.masks)
        products["probabilities"] = of_series(self.probabilities, self.probabilities)
        if self.scribbles:
            drawn = [plane.stamp for pair in self.scribbles for plane in pair]
            products["scribbles"] = Product(self.scribbles, digest(drawn))
        if self.segmenter:
            products["segmenter"] = Product(self.segmenter, self.segmenter.digest)
        if self.markers:
            series = {key: of_channels(key, self.markers) for key in keys}
            products["marker_frames"] = by_frame((self.markers, inventory), series)
        return products

    def recovered_frames(self, field: FieldStore) -> list[int]:
        """The frames that were recorded as unreadable, and can now be read."""
        key, planes = field.key, self.inventory.movies[field.key].planes
        recorded: dict[int, FrameRecord] = {}
        with suppress(DamagedFileError):
            for array in field.arrays.values():
                for block in field.layout.blocks:
                    recorded |= {t: r for t, r in array.finished(block).items() if r.problem}
        recovered = []
        for frame, record in recorded.items():
            needed = [planes[self.inventory.channel], self.probabilities.get(key, {})]
            images = needed if record.status == "unreadable" else list(planes.values())
            with PlaneReader() as reader, suppress(UnreadableImageError, OSError):
                for plane in (series[frame] for series in images if frame in series):
                    reader.image(plane)
                if mask := self.masks.get(key, {}).get(frame):
                    reader.labels(mask)
                recovered.append(frame)
        return recovered


def marker_channels(settings: MarkerSettings, others: list[str]) -> tuple[str, ...]:
    """The channels to measure, among the `others` than the label-free one."""
    gated = [name for gate in settings.gates.values() for name in (*gate.above, *gate.below)]
    named = dict.fromkeys([*settings.channels, *gated])
    if unknown := [name for name in named if name not in others]:
        advice = f"Choose among {', '.join(others)}" if others else "It has none, so leave this out"
        raise InputError(f'markers: the input has no marker channel "{unknown[0]}". {advice}.')
    if settings.as_features and not others:
        raise InputError("markers.as_features: the input has no marker channel, so leave this out.")
    if not (settings.enabled or settings.as_features or named):
        return ()
    return tuple(named if settings.channels else others)


def marker_features(
    settings: MarkerSettings, channels: tuple[str, ...], inventory: Inventory
) -> tuple[str, ...]:
    """The columns of levels that snippets may hold. Filling in a sparse one would feign memory."""
    if not settings.as_features:
        return ()
    imaged = Counter[str]()
    for movie in inventory.movies.values():
        imaged.update({channel: len(planes) for channel, planes in movie.planes.items()})
    if sparse := [name for name in channels if imaged[name] < 0.9 * imaged[inventory.channel]]:
        raise InputError(
            f'markers.as_features needs a level in every frame, and many have no "{sparse[0]}". '
            "Hold it out, or choose the others with markers.channels."
        )
    return tuple(MARKER + channel for channel in channels)
