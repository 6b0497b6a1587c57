"""Completing what the files' names say with what their headers say."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from pydantic import TypeAdapter

from morphoscale.errors import InputError, UnreadableImageError
from morphoscale.paths import is_remote
from morphoscale.sources.files import File
from morphoscale.sources.findings import remembered
from morphoscale.sources.images.formats import describe
from morphoscale.sources.images.free_text import name_plates
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.sources.settings import InputSettings

MAX_HEADERS = 4000
"""Up to this many files, every header is read. Beyond it, a few for each movie."""

_REMOTE_REQUESTS = 16

_IMAGES = TypeAdapter(list[StoredImage])


@dataclass(frozen=True)
class Describe:
    """A function from a file to its images, or to those of the scene that was asked for."""

    settings: InputSettings
    masks: bool

    def __call__(self, file: File) -> list[StoredImage]:
        images, scene = describe(file, self.settings, self.masks), self.settings.scene
        if scene is None:
            return images
        scenes = list(dict.fromkeys((image.well, image.field) for image in images))
        if scene > len(scenes):
            raise InputError(f"Scene {scene} is asked for, but {file.path} has {len(scenes)}.")
        return [image for image in images if (image.well, image.field) == scenes[scene - 1]]


def complete(
    named: Sequence[StoredImage], header: Describe
) -> tuple[list[StoredImage], list[StoredImage]]:
    """The images in the named files, and the named ones that cannot be opened."""
    images, damaged = _open_frames([i for i in named if _has_time(i) and not i.dtype], header)
    images += _open_stacks([image for image in named if not _has_time(image)], header)
    images += [image for image in named if image.dtype]  # from an index that told everything
    return images, damaged


def _has_time(image: StoredImage) -> bool:
    return image.frame is not None or image.hours is not None


def try_header(header: Callable[[File], list[StoredImage]], file: File) -> list[StoredImage]:
    try:
        return header(file)
    except UnreadableImageError:
        return []


def _open_frames(
    named: Sequence[StoredImage], header: Describe
) -> tuple[list[StoredImage], list[StoredImage]]:
    """Complete the images of files that hold one time point each, and list the damaged.

    A file that is not opened, or will not open, is taken to be like the rest of its channel.
    """
    series: dict[tuple[object, ...], list[StoredImage]] = defaultdict(list)
    for image in named:
        series[image.plate, image.well, image.field, image.channel].append(image)
    files = [image.file for image in _sample(list(series.values())) if image.file.stamp]
    own_images = remembered(partial(_one_time_point, header), _IMAGES, header)
    with ThreadPoolExecutor(_REMOTE_REQUESTS if files and is_remote(files[0].path) else 1) as pool:
        opened = pool.map(partial(try_header, own_images), files)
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
    return images, [image for image in named if headers.get(image.file.path) == []]


def _sample(series: Sequence[list[StoredImage]]) -> list[StoredImage]:
    """All files, or else the first of each series and, for their times, all of one per plate."""
    if sum(map(len, series)) <= MAX_HEADERS:
        return [image for images in series for image in images]
    longest = {images[0].plate: images for images in sorted(series, key=len)}
    firsts = [images[0] for images in series[:: 1 + len(series) // MAX_HEADERS]]
    one_per_channel = {images[0].channel: images[-1] for images in series}.values()
    whole = [image for images in longest.values() for image in images[:MAX_HEADERS]]
    return list(dict.fromkeys([*firsts, *one_per_channel, *whole]))


def _one_time_point(header: Describe, file: File) -> list[StoredImage]:
    """The file's own images. Since its name gives the time, pages of unknown meaning are z."""
    own = [image for image in header(file) if image.file.path == file.path]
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
        note=named.note,
    )


def _open_stacks(named: Sequence[StoredImage], header: Describe) -> list[StoredImage]:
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
