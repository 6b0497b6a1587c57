"""Giving each label-free image its counterpart in another folder: a mask, or probabilities."""

import posixpath
import re
from collections.abc import Mapping, Sequence

from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.sources.files import File
from morphoscale.sources.images.assembly import assemble, z_levels
from morphoscale.sources.images.discovery import NUMBERED, discover
from morphoscale.sources.images.formats import is_image
from morphoscale.sources.images.headers import Describe, complete
from morphoscale.sources.images.inventory import Inventory, Plane
from morphoscale.sources.images.namesakes import named_like_images
from morphoscale.sources.images.planes import size_text
from morphoscale.sources.images.stills import as_stills
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.sources.images.time_axis import number_frames
from morphoscale.sources.settings import InputSettings
from morphoscale.wording import counted, some

_CLOCK = re.compile(r"\d\dh\d\dm$")


def own_settings(settings: InputSettings) -> InputSettings:
    """Those of the images' settings that also hold for files made from them."""
    z = None if isinstance(settings.z, str) else settings.z
    axes = settings.axes if "T" in (settings.axes or "") else None
    shared = settings.model_dump(include={"pattern", "stills", "acquisition"})
    return InputSettings(z=z, axes=axes, **shared)


def counterparts(
    root: str, files: Sequence[File], inventory: Inventory, settings: InputSettings
) -> list[StoredImage]:
    """The images in files that are named like the label-free ones, or else laid out like them."""
    if named := named_like_images(inventory, list(filter(is_image, files))):
        return complete(named, Describe(settings, masks=True))[0]
    found = discover(root, files, settings, masks=True)
    if found.layout == NUMBERED and len({i.field for i in found.images if not i.well}) > 1:
        raise InputError(
            f"{root} holds several numbered series, and not every image has one file that is named "
            "like it. Give each its image's name and subfolder; a word such as _masks may be added."
        )
    return found.images


def pair(
    root: str,
    stored: Sequence[StoredImage],
    inventory: Inventory,
    settings: InputSettings,
    noun: str,
) -> dict[FieldKey, dict[int, Plane]]:
    """A plane for every label-free image, from placed images of one channel that are `noun`s."""
    channel = stored[0].channel
    if len(z_levels(stored)[channel]) > 1 and settings.z is None:
        if any(image.frame or image.moment for image in stored):
            raise InputError(f"The {noun}s in {root} are z-stacks. Give a 2-D one for each frame.")
        # ImageJ's plugins return a movie's masks as slices. Their number is checked below.
        stored = [image._replace(frame=image.z, z=0) for image in stored]
    stored = number_frames(stored, channel)
    stored = as_stills(stored, channel) if settings.stills else stored
    planes, duplicates = assemble(stored, channel, settings)
    if duplicates:
        raise InputError(
            f"{duplicates[0].first} and {duplicates[0].second} are for one image. Remove one."
        )
    fields = _match_fields(root, list(inventory.movies), list(planes), noun, settings.stills)
    paired = {}
    for key, movie in inventory.movies.items():
        images, found = movie.planes[inventory.channel], planes[fields[key]][channel]
        paired[key] = _match_frames(images, found, len(inventory.times_h[key.plate]))
        if len(paired[key]) < len(images):
            lacking = some((p.name for frame, p in images.items() if frame not in paired[key]), 3)
            raise InputError(
                f"The {noun}s do not match the images: {root} has {counted(len(found), noun)} for "
                f"the {counted(len(images), 'image')} of {key}, and none that is surely for "
                f"{lacking}. Give one for each image."
            )
        for frame, plane in paired[key].items():
            check_size(plane, images[frame], noun)
    if len(paired) > 1 and (settings.stills or {key.well for key in paired} == {"A01"}):
        for key, found in paired.items():
            frame = min(found)
            _check_order(found[frame], inventory.movies[key].planes[inventory.channel][frame], noun)
    return paired


def _check_order(plane: Plane, image: Plane, noun: str) -> None:
    """Stills, and stacks with no wells, may be paired in order, where one stray shifts the rest."""
    ours, theirs = (_numbers(each.slices[0].path) for each in (image, plane))
    if not image.moment and not plane.moment and not set(ours) <= set(theirs):
        raise InputError(
            f"{plane.name} would be the {noun} of {image.name}. Name each like its image."
        )


def _numbers(path: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", posixpath.splitext(posixpath.basename(path))[0])))


def check_size(plane: Plane, image: Plane, noun: str) -> None:
    if plane.shape != image.shape:
        raise InputError(
            f"The {noun}s do not match the images: {plane.name} is {size_text(plane.shape)}, but "
            f"{image.name} is {size_text(image.shape)}. Give {noun}s of the same size."
        )


def _match_fields(
    root: str, images: Sequence[FieldKey], found: Sequence[FieldKey], noun: str, in_order: bool
) -> dict[FieldKey, FieldKey]:
    if len(images) == len(found) == 1 and "A01" in (images[0].well, found[0].well):
        return {images[0]: found[0]}
    ours, theirs = ({key.plate for key in keys} for keys in (images, found))
    plates = {name: name for name in ours}
    for name in ours - theirs:
        # Masks often get a prefix of their own, or the images' with a word added.
        like = [other for other in theirs - ours if len(ours) == 1 or _words(name) in _words(other)]
        plates[name] = like[0] if len(like) == 1 else name
    fields = {key: key._replace(plate=plates[key.plate]) for key in images}
    present = set(found)
    if lacking := [f"({key})" for key, match in fields.items() if match not in present]:
        raise InputError(
            f"{root} has no {noun}s for {counted(len(lacking), 'field')}: {some(lacking, 3)}. It "
            f"has them for {some((f'({key})' for key in found), 3)}. Name them like the images."
        )
    if len(found) > len(images) and (in_order or all(key.well == "A01" for key in found)):
        raise InputError(
            f"{root} has {noun}s for {len(found):,} fields, and their names do not say which "
            f"are for the {len(images)} given. Name each like its image, or remove the others."
        )
    return fields


def _words(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "_", f"_{name}_")


def _match_frames(
    images: Mapping[int, Plane], found: Mapping[int, Plane], n_frames: int
) -> dict[int, Plane]:
    """By the time in their names; failing that by frame or order. What is unsure is left out."""
    by_moment = {plane.moment: plane for plane in found.values() if plane.moment}
    named = {f: by_moment[image.moment] for f, image in images.items() if image.moment in by_moment}
    # Numbers may start anywhere, but a file stamped with another time is another image's.
    stamped = all(_CLOCK.search(next(iter(each.values())).moment) for each in (images, found))
    if stamped or len(named) == len(images) or (named and len(found) != len(images)):
        return named
    if images.keys() <= found.keys() and max(found) in (max(images), n_frames - 1):
        return {frame: found[frame] for frame in images}
    if not named and len(found) == len(images) == max(found) + 1:
        return dict(zip(images, found.values(), strict=True))
    return named
