"""Files that people make from their images: masks, ilastik's probabilities, and scribbles."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.paths import absolute
from morphoscale.sources.files import File, list_files
from morphoscale.sources.images.assembly import assemble, place
from morphoscale.sources.images.formats import describe, is_image
from morphoscale.sources.images.inventory import Inventory, Plane
from morphoscale.sources.images.mask_files import read_masks
from morphoscale.sources.images.pairing import check_size, counterparts, own_settings, pair
from morphoscale.sources.images.planes import PlaneReader
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.sources.settings import InputSettings


def scan_masks(
    path: str, inventory: Inventory, settings: InputSettings
) -> dict[FieldKey, dict[int, Plane]]:
    """A mask for every label-free image, by field and frame."""
    return read_masks(path, inventory, settings)[0]


def scan_probabilities(
    path: str, inventory: Inventory, settings: InputSettings, cell_class: int
) -> dict[FieldKey, dict[int, Plane]]:
    """For every label-free image, class `cell_class` (from 1) of ilastik's "Probabilities"."""
    root, settings = absolute(path), own_settings(settings)
    files = list_files(root)
    # ilastik exports beside the images unless told otherwise.
    files = [file for file in files if "probabilities" in file.name.lower()] or files
    if sum(map(is_image, files)) > len(inventory.movies):  # a file a frame: pages are classes
        settings = settings.model_copy(update={"axes": "C"})
    frames = defaultdict(list)
    for image in place(counterparts(root, files, inventory, settings)):
        frames[image.file, image.field, image.frame, image.z].append(image)
    stored = [_of_class(classes, cell_class) for classes in frames.values()]
    return pair(root, stored, inventory, settings, "probability map")


def scan_scribbles(
    path: str, inventory: Inventory, settings: InputSettings
) -> list[tuple[Plane, Plane]]:
    """Pairs of an image and the label image that is named like it, where that has any marks.

    A stack of scribbles goes with the stack that it is named like, or with the only movie.
    """
    root, settings = absolute(path), own_settings(settings)
    by_file: dict[str, dict[int, Plane]] = defaultdict(dict)
    for movie in inventory.movies.values():
        for frame, image in movie.planes[inventory.channel].items():
            by_file[image.slices[0].path][frame] = image
    by_stem = defaultdict(list)
    for name in by_file:
        by_stem[_stem(name)].append(name)
    pairs = []
    for file in filter(is_image, list_files(root)):
        if file.path not in by_file:
            images = by_file.get(_namesake(file, by_stem), {})
            pairs += _scribbles_of(file, images, inventory, settings)
    with PlaneReader() as reader:
        marked = [(image, marks) for image, marks in pairs if reader.labels(marks).any()]
    if not marked:
        raise InputError(f"{root} holds no scribbles. Mark cells with 1 and background with 2.")
    return marked


def _of_class(classes: Sequence[StoredImage], cell_class: int) -> StoredImage:
    """Two or three classes may have been saved as grey and alpha, or as colours."""
    if len(classes) == 1 and classes[0].samples > 1:
        classes = [classes[0]._replace(sample=sample) for sample in range(classes[0].samples)]
    if 1 < len(classes) < cell_class:
        raise InputError(
            f"{classes[0].file.path} has {len(classes)} classes, so the cells cannot be class "
            f"{cell_class}. Give the number of their label in ilastik, counting from 1."
        )
    return classes[min(cell_class, len(classes)) - 1]._replace(channel="cells", is_rgb=False)


def _stem(path: str) -> str:
    return re.sub(r"(\.ome)?\.\w+$", "", posixpath.basename(path))


def _namesake(file: File, by_stem: Mapping[str, Sequence[str]]) -> str:
    """The image whose name starts the file's. Among several, the one in the same folders."""
    stem = _stem(file.path)
    starts = [stem[: gap.start()] for gap in re.finditer(r"[\W_]|$", stem)]
    names = next((by_stem[start] for start in reversed(starts) if start in by_stem), [])
    if len(names) > 1:
        names = [name for name in names if posixpath.dirname(name).endswith(f"/{file.folder}")]
    return names[0] if len(names) == 1 else ""


def _scribbles_of(
    file: File, images: Mapping[int, Plane], inventory: Inventory, settings: InputSettings
) -> list[tuple[Plane, Plane]]:
    stored = place(describe(file, settings, masks=True))
    channel = stored[0].channel
    marks = next(iter(assemble(stored, channel, settings).planes.values()))[channel]
    if not images and len(marks) > 1 and len(inventory.movies) == 1:
        ((key, paired),) = pair(file.path, stored, inventory, settings, "scribble").items()
        return [(inventory.movies[key].planes[inventory.channel][f], paired[f]) for f in paired]
    if len(images) != len(marks):
        raise InputError(
            f"{file.path} is not named like one label-free image or stack of its length. Give it "
            "that file's name and subfolder; a suffix such as _Labels may follow."
        )
    pairs = list(zip(images.values(), marks.values(), strict=True))
    check_size(pairs[0][1], pairs[0][0], "scribble")
    return pairs
