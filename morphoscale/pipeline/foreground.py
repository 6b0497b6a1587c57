"""The foreground step of Copperman et al.: each frame's probability of cell, pixel by pixel."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from morphoscale.arrays import Floats, Image
from morphoscale.config import Settings
from morphoscale.engine.engine import Engine
from morphoscale.keys import FieldKey
from morphoscale.segment.foreground import PixelForest, ilastik_probability, train_pixel_forest
from morphoscale.sources.images.inventory import Inventory, Plane
from morphoscale.sources.images.masks import scan_probabilities, scan_scribbles
from morphoscale.sources.images.planes import PlaneReader
from morphoscale.store.digest import digest
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location

_FOREST = "foreground.npz"


@dataclass(frozen=True)
class Foreground:
    """Scribbles for a forest to learn from, or ilastik's probabilities for every frame."""

    scribbles: tuple[tuple[Plane, Plane], ...] = ()
    """Pairs of an image and its scribbles."""
    seed: int = 0
    exports: Mapping[FieldKey, Mapping[int, Plane]] = field(default_factory=dict)

    @property
    def forest_digest(self) -> str:
        return digest(self.seed, [plane.stamp for pair in self.scribbles for plane in pair])

    def stamps(self, key: FieldKey, n_frames: int) -> list[str]:
        """What each frame's probabilities depend on, besides its image."""
        exports, forest = self.exports.get(key, {}), self.forest_digest
        return [exports[frame].stamp if frame in exports else forest for frame in range(n_frames)]

    def of_frames(self, key: FieldKey, frames: Collection[int]) -> "Foreground":
        """Only as much as one task needs."""
        planes = {t: plane for t, plane in self.exports.get(key, {}).items() if t in frames}
        return replace(self, exports={key: planes})

    def probability(self, root: Location, key: FieldKey, frame: int, image: Image) -> Floats:
        if self.scribbles:
            return _forest(RunFolder(root), self.forest_digest).probability(image)
        with PlaneReader() as reader:
            return ilastik_probability(reader.image(self.exports[key][frame]))


def find_foreground(inventory: Inventory, settings: Settings) -> Foreground | None:
    chosen = settings.segment.foreground
    if chosen.scribbles:
        pairs = scan_scribbles(chosen.scribbles, inventory, settings.input)
        return Foreground(tuple(pairs), settings.seed)
    if chosen.probabilities:
        path, cell_class = chosen.probabilities, chosen.cell_class
        return Foreground(exports=scan_probabilities(path, inventory, settings.input, cell_class))
    return None


def train_forest(foreground: Foreground, folder: RunFolder, engine: Engine) -> None:
    """Leave a forest in the run folder, if there are scribbles that it has not learned yet."""
    is_current = (folder.model / _FOREST).arrays_digest() == foreground.forest_digest
    if foreground.scribbles and not is_current:
        engine.call("calibrate", _train, foreground, folder)


def _train(foreground: Foreground, folder: RunFolder) -> None:
    with PlaneReader() as reader:
        images = [reader.image(image) for image, _ in foreground.scribbles]
        scribbles = [reader.labels(marks) for _, marks in foreground.scribbles]
    forest = train_pixel_forest(images, scribbles, foreground.seed)
    content = {"forest": np.frombuffer(forest.to_bytes(), np.uint8)}
    (folder.model / _FOREST).write_arrays(content, foreground.forest_digest)


@lru_cache(maxsize=1)
def _forest(folder: RunFolder, _digest: str) -> PixelForest:
    return PixelForest.from_bytes((folder.model / _FOREST).read_arrays()["forest"].tobytes())
