"""From a listing to its images: recognise the names, then let headers say the rest."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from morphoscale.errors import InputError
from morphoscale.sources.files import File
from morphoscale.sources.images.formats import PICTURES, TIFF, VIDEOS, is_image
from morphoscale.sources.images.headers import Describe, complete, try_header
from morphoscale.sources.images.numbered import numbered_images
from morphoscale.sources.images.pattern import pattern_images
from morphoscale.sources.images.stills import still_images
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.sources.images.vendors import (
    ctc,
    hcs_ai,
    imagexpress,
    incucyte,
    micromanager,
    operetta,
    yokogawa,
)
from morphoscale.sources.settings import InputSettings
from morphoscale.wording import some

NUMBERED, STACK = "numbered frames", "image stack"

_ReadNames = Callable[[Sequence[File], Sequence[File], InputSettings], list[StoredImage]]
# Each convention, with the names of the files beside the images that it reads.
_VENDORS: dict[str, tuple[_ReadNames, str]] = {
    "Incucyte export": (incucyte.export_images, ""),
    "Operetta export": (operetta.operetta_images, r"index.*\.xml"),
    "Yokogawa measurement": (yokogawa.yokogawa_images, r".*\.m[lr]f"),
    "Micro-Manager acquisition": (micromanager.micromanager_images, r"metadata\.txt|.*\.index"),
    "ImageXpress HCS.ai plate": (hcs_ai.hcs_ai_images, r".*\.jdce"),
    "ImageXpress plate": (imagexpress.imagexpress_images, r".*\.htd"),
    "Incucyte archive": (incucyte.raw_images, r"diag\.zip"),
    "Cell Tracking Challenge masks": (ctc.ctc_images, ""),
}
_TIME_IN_NAME = re.compile(r"(?<![a-z])(t|tp|time|timepoint|frame)[_-]?\d", re.IGNORECASE)
_FLAT = TIFF | PICTURES


class Found(NamedTuple):
    layout: str
    images: list[StoredImage]
    damaged: list[StoredImage]
    """Those that have a name, but cannot be opened."""
    unused: list[File]
    problems: list[str]


def discover(
    root: str, files: Sequence[File], settings: InputSettings, masks: bool = False
) -> Found:
    """Every image among `files`, with its size and whatever its name and header say about it."""
    image_files = list(filter(is_image, files))
    check_has_images(root, files, image_files)
    header = Describe(settings, masks)
    layout, named, problems = _recognise(image_files, files, settings, header, masks)
    if not named:
        raise InputError(
            f"input.pattern matches no image in {root}, such as {image_files[0].relative}."
        )
    images, damaged = complete(named, header)
    used = {image.file.path for image in named}
    is_index = re.compile(_VENDORS[layout][1] if layout in _VENDORS else "", re.I).fullmatch
    unused = [file for file in files if file.path not in used and not is_index(file.name)]
    if unused:  # an OME companion names its own files
        used = {image.file.path for image in images}
        unused = [file for file in unused if file.path not in used]
    return Found(layout, images, damaged, unused, problems)


def check_has_images(root: str, files: Sequence[File], image_files: Sequence[File]) -> None:
    if not image_files:
        holds = f"holds no images, only {some(f.relative for f in files)}" if files else "is empty"
        if [file.path for file in files] == [root]:
            holds = "is not in a format that can be read"
        raise InputError(
            f"{root} {holds}. Give a folder of TIFF or PNG frames, a TIFF stack, an OME-Zarr, "
            "an ND2, CZI, LIF, AVI or MP4 file, or a table of tracked cells."
        )


def _recognise(
    image_files: Sequence[File],
    files: Sequence[File],
    settings: InputSettings,
    header: Describe,
    masks: bool,
) -> tuple[str, list[StoredImage], list[str]]:
    keep_strays = masks or not settings.check_content
    if settings.pattern:
        images = pattern_images(image_files, settings.pattern, keep_strays)
        if images or not masks:
            return "the given pattern", images, []
    flat = [file for file in image_files if file.suffix in _FLAT]
    for layout, (read_names, _) in _VENDORS.items():
        if images := read_names(flat, files, settings):
            return layout, images, []
    if stacks := _containers(image_files, flat):
        layout = "OME-Zarr" if stacks[0].is_zarr else f"{stacks[0].suffix[1:].upper()} file"
        return layout, [StoredImage(file) for file in stacks], []
    if settings.stills:
        return "still images", still_images(flat, masks), []
    if len(flat) == 1 or _are_movies(flat, header):
        return STACK, [StoredImage(f) for f in flat if f.suffix in TIFF or len(flat) == 1], []
    return NUMBERED, *numbered_images(flat, keep_strays)


def _containers(image_files: Sequence[File], flat: Sequence[File]) -> list[File]:
    """The files that hold movies in a format of their own. A video beside other images is a
    preview of them, and two videos of one name are one movie saved twice."""
    others = [file for file in image_files if file.suffix not in _FLAT]
    if originals := [file for file in others if file.suffix not in VIDEOS]:
        return originals
    videos = {file.relative.rpartition(".")[0]: file for file in reversed(others)}
    has_images = len(flat) > len(videos) or any(file.suffix in TIFF for file in flat)
    return [] if has_images else sorted(videos.values())


def _are_movies(files: Sequence[File], header: Describe) -> bool:
    """Whether the files are whole movies, or parts of one OME-TIFF, rather than frames."""
    files = [file for file in files if file.suffix in TIFF]
    for file in files[:: max(1, len(files) // 3)]:
        images = try_header(header, file)
        if any(image.time_is_assumed for image in images) and _TIME_IN_NAME.search(file.name):
            return False
        if any(image.frame or image.well or image.file != file for image in images):
            return True
    return False
