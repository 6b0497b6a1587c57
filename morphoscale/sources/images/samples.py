"""Movies that a sample sheet names: each file or folder is read on its own, and given its well."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from morphoscale.design.wells import natural_order
from morphoscale.errors import InputError
from morphoscale.sources.files import File
from morphoscale.sources.images.discovery import Found, check_has_images, discover
from morphoscale.sources.images.formats import is_image
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.sheets import tidy
from morphoscale.wording import counted, some

_BOUNDARY = re.compile(r"[\W_]|$")


class Sample(NamedTuple):
    """One row of a sample sheet."""

    where: str
    """The sheet and the row, for messages."""
    name: str
    """A file, a folder, the start of files' names, or a pattern with `*`."""
    scene: int | None
    plate: str
    well: str


def discover_samples(
    root: str, files: Sequence[File], samples: Sequence[Sample], settings: InputSettings
) -> Found:
    """As `discover`. Images that no sample names are unused."""
    image_files = list(filter(is_image, files))
    check_has_images(root, files, image_files)
    own = files_of(root, image_files, samples)
    indexes = [file for file in files if not is_image(file)]
    parts = {name: discover(root, [*named, *indexes], settings) for name, named in own.items()}
    unused = set(files)
    for name, part in parts.items():
        unused -= {*own[name], *indexes} - set(part.unused)
    images = [
        image
        for number, sample in enumerate(samples)
        for image in _in_well(_scene(parts[sample.name].images, sample), sample, number)
    ]
    return Found(
        " and ".join(dict.fromkeys(part.layout for part in parts.values())),
        images,
        [image for part in parts.values() for image in part.damaged],
        sorted(unused),
        [problem for part in parts.values() for problem in part.problems],
    )


def files_of(root: str, files: Sequence[File], samples: Sequence[Sample]) -> dict[str, list[File]]:
    """A file belongs to the longest name that fits it."""
    tops = {_plain(file.relative).partition("/")[0] for file in files}
    names: dict[str, Sample] = {}
    scenes: dict[str, set[int | None]] = defaultdict(set)
    for sample in samples:
        name = _below(root, tops, sample.name)
        is_again = scenes[name] and (not sample.scene or scenes[name] & {sample.scene, None})
        if is_again or names.setdefault(name, sample).name != sample.name:
            raise InputError(f'{sample.where}: "{sample.name}" is listed twice. Remove one row.')
        scenes[name].add(sample.scene)
    patterns = [name for name in names if "*" in name]
    own = defaultdict(list)
    for file in files:
        path = _plain(file.relative)
        fitting = [start for start in _starts(path) if start in names]
        fitting += [name for name in patterns if fnmatchcase(path, name.replace("[", "[[]"))]
        if fitting:
            own[names[max(fitting, key=len)].name].append(file)
    for name, sample in names.items():
        if sample.name not in own:
            raise InputError(
                f'{sample.where}: {root} has no file or folder "{sample.name}" that no other '
                f"row takes. It has {some(file.relative for file in files)}."
            )
        # The name of one stack is not also the start of its neighbours' names.
        exact = [f for f in own[sample.name] if name in _own_names(_plain(f.relative))]
        if len({file.folder for file in exact}) > 1:
            raise InputError(
                f'{sample.where}: "{sample.name}" may be {some(f.relative for f in exact)}. '
                "Give its folder too."
            )
        own[sample.name] = exact or own[sample.name]
    return own


def _plain(path: str) -> str:
    return tidy(path).casefold().replace("\\", "/").removeprefix("./").rstrip("/")


def _below(root: str, tops: set[str], name: str) -> str:
    """A name as typed, relative to the input. It may start with the path to the input."""
    path, folder = _plain(name), _plain(root).rpartition("/")[2]
    if path.partition("/")[0] in tops or "*" in path:
        return path
    return (
        folder if path.endswith(f"/{folder}") else f"/{path}".split(f"/{folder}/")[-1].lstrip("/")
    )


def _own_names(path: str) -> set[str]:
    name = path.rpartition("/")[2]
    return {path, name, *(re.sub(r"(\.ome)?\.\w+$", "", each) for each in (path, name))}


def _starts(path: str) -> Iterator[str]:
    """The path and the file's name, each up to every break between words."""
    for text in (path, path.rpartition("/")[2]):
        yield from (text[: gap.start()] for gap in _BOUNDARY.finditer(text))


def _scene(images: Sequence[StoredImage], sample: Sample) -> Sequence[StoredImage]:
    if sample.scene is None:
        return images
    scenes = sorted(set(map(_place, images)), key=natural_order)
    if sample.scene > len(scenes):
        raise InputError(f"{sample.where}: {sample.name} has only {counted(len(scenes), 'scene')}.")
    return [image for image in images if _place(image) == scenes[sample.scene - 1]]


def _place(image: StoredImage) -> str:
    return f"{image.plate} {image.well} {image.field}"


def _in_well(images: Sequence[StoredImage], sample: Sample, number: int) -> list[StoredImage]:
    """Each sample starts at time 0, whichever day it was filmed on."""
    start = min((image.hours for image in images if image.hours is not None), default=0.0)
    return [
        image._replace(
            plate=sample.plate,
            well=sample.well,
            field=f"{number} {_place(image)}",
            hours=None if image.hours is None else image.hours - start,
        )
        for image in images
    ]
