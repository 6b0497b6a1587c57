"""The foreground step of Copperman et al.: each frame's probability of cell, pixel by pixel."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

import numpy as np

from morphoscale.arrays import Floats, Image
from morphoscale.keys import FieldKey
from morphoscale.pipeline.step import Outputs, Step, StepInput
from morphoscale.segment.foreground import ilastik_probability, train_pixel_forest
from morphoscale.sources.images.inventory import Plane
from morphoscale.sources.images.retries import RetryingReader
from morphoscale.store import models
from morphoscale.store.location import Location

FOREGROUND = ("forest", "probabilities")
"""What a step comes after that calls `foreground_of`."""

Foreground = Callable[[int, Image], Floats]
"""From a frame's number and its image to its probabilities."""


def foreground_of(given: StepInput, key: FieldKey, frames: Collection[int]) -> Foreground | None:
    """Only as much as one task needs."""
    if given.has("forest"):
        return partial(_predict, given.folder.root, given.digest_of("forest"))
    if given.has("probabilities"):
        exports = given["probabilities"][key]
        return partial(_read, {frame: exports[frame] for frame in frames if frame in exports})
    return None


def _predict(root: Location, digest: str, _frame: int, image: Image) -> Floats:
    return models.read_forest(root, digest).probability(image)


def _read(exports: Mapping[int, Plane], frame: int, _image: Image) -> Floats:
    with RetryingReader() as reader:
        return ilastik_probability(reader.image(exports[frame]))


def _run(given: StepInput) -> Outputs:
    given.call(_train, given["scribbles"], given.settings.seed, given.folder.root / models.FOREST)
    return Outputs(files=[models.FOREST])


def _train(pairs: Sequence[tuple[Plane, Plane]], seed: int, file: Location) -> None:
    with RetryingReader() as reader:
        images = [reader.image(image) for image, _ in pairs]
        scribbles = [reader.labels(marks) for _, marks in pairs]
    forest = train_pixel_forest(images, scribbles, seed)
    file.write_arrays({"forest": np.frombuffer(forest.to_bytes(), np.uint8)})


FOREST = Step(
    "forest",
    "calibrate",
    _run,
    settings=("seed",),
    after=("scribbles",),
    when=lambda given: given.has("scribbles"),
    files=(models.FOREST,),
)
