"""From a path to its images: recognise the names, then let headers say the rest."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from morphoscale.errors import InputError, UnreadableImageError
from morphoscale.paths import is_remote
from morphoscale.sources.files import File
from morphoscale.sources.images.formats import PICTURES, TIFF, describe, is_image
from morphoscale.sources.images.free_text import name_plates
from morphoscale.sources.images.numbered import numbered_images, pattern_images
from morphoscale.sources.images.stills import still_images
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.sources.images.vendors import (
    imagexpress,
    incucyte,
    micromanager,
    operetta,
    yokogawa,
)
from morphoscale.sources.settings import InputSettings
from morphoscale.wording import counted, some

MAX_HEADERS = 4000
"""Up to this many files, every header is read. Beyond it, a few for each movie."""

_VENDORS = {
    "Incucyte export": incucyte.export_images,
    "Operetta export": operetta.operetta_images,
    "Yokogawa measurement": yokogawa.yokogawa_images,
    "Micro-Manager acquisition": micromanager.micromanager_images,
    "ImageXpress plate": imagexpress.imagexpress_images,
    "Incucyte archive": incucyte.raw_images,
}
_TIME_IN_NAME = re.compile(r"(?<![a-z])(t|tp|time|timepoint|frame)[_-]?\d", re.IGNORECASE)
_REMOTE_REQUESTS = 16

_Describe = Callable[[File], list[StoredImage]]


class Found(NamedTuple):
    layout: str
    images: list[StoredImage]
    notes: list[str]


def discover(
    root: str, files: Sequence[File], settings: InputSettings, masks: bool = False
) -> Found:
    """Every image among `files`, with its size and whatever its name and header say about it."""
    image_files = list(filter(is_image, files))
    _check_contents(root, files, image_files)

    def header(file: File) -> list[StoredImage]:
        return _choose_scene(file, describe(file, settings, masks), settings.scene)

    layout, named = _recognise(image_files, files, settings, header, masks)
    if not named:
        raise InputError(
            f"input.pattern matches no image in {root}, such as {image_files[0].relative}."
        )
    images, notes = _open_frames([s for s in named if _has_time(s) and not s.dtype], header)
    images += _open_stacks([image for image in named if not _has_time(image)], header)
    images += [image for image in named if image.dtype]  # from an index that told everything
    used = {image.file.path for image in named}
    if unused := [file.relative for file in image_files if file.path not in used]:
        notes.append(f"Left out {counted(len(unused), 'other image')}: {some(unused)}.")
    if assumed := next((image for image in images if image.time_is_assumed), None):
        notes.append(
            f"{assumed.file.relative} does not say what its pages are. They are read as time."
        )
    return Found(layout, images, notes)


def _check_contents(root: str, files: Sequence[File], image_files: Sequence[File]) -> None:
    if not image_files:
        holds = f"holds no images, only {some(f.relative for f in files)}" if files else "is empty"
        if [file.path for file in files] == [root]:
            holds = "is not in a format that can be read"
        raise InputError(
            f"{root} {holds}. Give a folder of TIFF or PNG frames, a TIFF stack, an OME-Zarr, "
            "an ND2, CZI or LIF file, or a table of tracked cells."
        )
    top = {name.lower(): name for name in {file.folder.partition("/")[0] for file in image_files}}
    if "images" in top and "masks" in top:
        raise InputError(
            f"{root} holds both images and masks. Pass them separately: "
            f"{root}/{top['images']} --masks {root}/{top['masks']}"
        )


def _recognise(
    image_files: Sequence[File],
    files: Sequence[File],
    settings: InputSettings,
    header: _Describe,
    masks: bool,
) -> tuple[str, list[StoredImage]]:
    if settings.pattern:
        images = pattern_images(image_files, settings.pattern)
        if images or not masks:
            return "the given pattern", images
    flat = [file for file in image_files if file.suffix in TIFF | PICTURES]
    for layout, read_names in _VENDORS.items():
        if images := read_names(flat, files, settings):
            return layout, images
    if stacks := [file for file in image_files if file.suffix not in TIFF | PICTURES]:
        layout = "OME-Zarr" if stacks[0].is_zarr else f"{stacks[0].suffix[1:].upper()} file"
        return layout, [StoredImage(file) for file in stacks]
    if settings.stills:
        return "still images", still_images(flat, masks)
    if len(flat) == 1 or _are_movies(flat, header):
        return "image stack", [StoredImage(f) for f in flat if f.suffix in TIFF or len(flat) == 1]
    return "numbered frames", numbered_images(flat)


def _are_movies(files: Sequence[File], header: _Describe) -> bool:
    """Whether the files are whole movies, or parts of one OME-TIFF, rather than frames."""
    files = [file for file in files if file.suffix in TIFF]
    for file in files[:: max(1, len(files) // 3)]:
        images = _try(header, file)
        if any(image.time_is_assumed for image in images) and _TIME_IN_NAME.search(file.name):
            return False
        if any(image.frame or image.well or image.file != file for image in images):
            return True
    return False


def _has_time(image: StoredImage) -> bool:
    return image.frame is not None or image.hours is not None


def _try(header: _Describe, file: File) -> list[StoredImage]:
    try:
        return header(file)
    except UnreadableImageError:
        return []


def _choose_scene(file: File, images: list[StoredImage], scene: int | None) -> list[StoredImage]:
    if scene is None:
        return images
    scenes = list(dict.fromkeys((image.well, image.field) for image in images))
    if scene > len(scenes):
        raise InputError(f"input.scene is {scene}, but {file.path} has {len(scenes)}.")
    return [image for image in images if (image.well, image.field) == scenes[scene - 1]]


def _open_frames(
    named: Sequence[StoredImage], header: _Describe
) -> tuple[list[StoredImage], list[str]]:
    """Complete the images of files that hold one time point each.

    A file that is not opened, or will not open, is taken to be like the rest of its channel.
    """
    series: dict[tuple[object, ...], list[StoredImage]] = defaultdict(list)
    for image in named:
        series[image.plate, image.well, image.field, image.channel].append(image)
    files = [image.file for image in _sample(list(series.values())) if image.file.stamp]
    with ThreadPoolExecutor(_REMOTE_REQUESTS if files and is_remote(files[0].path) else 1) as pool:
        opened = pool.map(lambda file: _one_time_point(file, _try(header, file)), files)
        headers = {file.path: images for file, images in zip(files, opened, strict=True)}
    readable = defaultdict(list)
    for image in named:
        if found := headers.get(image.file.path):
            readable[image.channel].append(found)
    if files and not readable:
        header(files[0])
    usual = {channel: _commonest(found) for channel, found in readable.items()}
    images = [
        _merge(image, inner, len(found) > 1)
        for image in named
        for found in [headers.get(image.file.path) or usual.get(image.channel, [])]
        for inner in found
    ]
    damaged = [file.relative for file in files if not headers[file.path]]
    note = f"{counted(len(damaged), 'image')} cannot be opened: {some(damaged)}."
    return images, [note] if damaged else []


def _sample(series: Sequence[list[StoredImage]]) -> list[StoredImage]:
    """All files, or else the first of each series and, for their times, all of one per plate."""
    if sum(map(len, series)) <= MAX_HEADERS:
        return [image for images in series for image in images]
    longest = {images[0].plate: images for images in sorted(series, key=len)}
    firsts = [images[0] for images in series[:: 1 + len(series) // MAX_HEADERS]]
    one_per_channel = {images[0].channel: images[-1] for images in series}.values()
    whole = [image for images in longest.values() for image in images[:MAX_HEADERS]]
    return list(dict.fromkeys([*firsts, *one_per_channel, *whole]))


def _one_time_point(file: File, images: list[StoredImage]) -> list[StoredImage]:
    """The file's own images. Since its name gives the time, pages of unknown meaning are z."""
    own = [image for image in images if image.file.path == file.path]
    if len({image.frame for image in own if not image.time_is_assumed}) > 1:
        raise InputError(
            f"{file.path} is named as one frame, but holds a movie. Keep movies and frames apart."
        )
    return [image._replace(z=image.frame or 0) if image.time_is_assumed else image for image in own]


def _commonest(headers: Sequence[list[StoredImage]]) -> list[StoredImage]:
    kinds = [(len(images), images[0].shape, images[0].dtype) for images in headers]
    images = headers[kinds.index(Counter(kinds).most_common(1)[0][0])]
    return [image._replace(hours=None) for image in images]


def _merge(named: StoredImage, inner: StoredImage, one_of_several: bool) -> StoredImage:
    """What the name says, then what the header says."""
    channel = named.channel or inner.channel
    if one_of_several and named.channel and inner.channel:
        channel = f"{named.channel}_{inner.channel}"
    return inner._replace(
        file=named.file,
        plate=named.plate,
        well=named.well,
        field=named.field,
        channel=channel,
        z=named.z + inner.z,
        frame=named.frame,
        hours=inner.hours if named.hours is None else named.hours,
        moment=named.moment,
        is_elapsed=named.is_elapsed,
        interval_min=named.interval_min or inner.interval_min,
        pixel_size_um=named.pixel_size_um or inner.pixel_size_um,
        time_is_assumed=False,
    )


def _open_stacks(named: Sequence[StoredImage], header: _Describe) -> list[StoredImage]:
    """The images of files that hold whole movies. Those with no well are fields of one."""
    opened: list[tuple[StoredImage, StoredImage]] = []
    covered: set[str] = set()
    for outer in named:
        if outer.file.path not in covered:
            images = header(outer.file)
            covered.update(image.file.path for image in images)
            opened += [(outer, image) for image in images]
    plates = name_plates(
        # Files with different wells may be one plate, but each OME-Zarr plate is its own.
        ((image.plate, _without_suffix(outer.file)), "" if outer.file.is_zarr else image.well)
        for outer, image in opened
        if image.well
    )
    images = []
    for outer, image in opened:
        plate = plates.get((image.plate, _without_suffix(outer.file)), "")
        scene = (
            image.field if image.well or outer.channel else f"{outer.file.relative}{image.field}"
        )
        images.append(
            image._replace(
                plate=outer.plate or plate,
                well=outer.well or image.well,
                field=outer.field or scene,
                channel=outer.channel or image.channel,
                z=outer.z + image.z,
            )
        )
    return images


def _without_suffix(file: File) -> str:
    return re.sub(r"(\.companion)?(\.ome)?\.\w+$", "", file.relative)
