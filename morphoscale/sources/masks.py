"""Pairing the user's masks with the images."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
from scipy import ndimage

from morphoscale.errors import InputError, UnreadableImageError
from morphoscale.keys import FieldKey
from morphoscale.sources.assembly import assemble, place, z_levels
from morphoscale.sources.channels import label_free_channel, names_mask
from morphoscale.sources.discovery import discover
from morphoscale.sources.files import absolute
from morphoscale.sources.inventory import Inventory, Movie, Plane
from morphoscale.sources.planes import PlaneReader, size_text
from morphoscale.sources.schedule import number_frames
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.wording import counted, some

# One cell may fall into a few pieces. More pieces of one value are cells never told apart.
_MAX_PIECES = 4
_CLOCK = re.compile(r"\d\dh\d\dm$")


def scan_masks(
    path: str, inventory: Inventory, settings: InputSettings
) -> dict[FieldKey, dict[int, Plane]]:
    """A mask for every label-free image, by field and frame."""
    root = absolute(path)
    # The settings that pick among a stack's axes were given for the images.
    own = InputSettings(
        pattern=settings.pattern, z=None if isinstance(settings.z, str) else settings.z
    )
    shots = place(discover(root, own, masks=True).shots)
    channel = _mask_channel(root, sorted({s.channel for s in shots}), inventory.channel)
    shots = number_frames([shot for shot in shots if shot.channel == channel], channel)
    if len(z_levels(shots)[channel]) > 1 and own.z is None:
        raise InputError(f"The masks in {root} are z-stacks. Give one 2-D mask for each frame.")
    planes, duplicates = assemble(shots, channel, own)
    if duplicates:
        raise InputError(
            f"{duplicates[0].first} and {duplicates[0].second} are masks of one image. Remove one."
        )
    fields = _match_fields(root, list(inventory.movies), list(planes))
    masks = {
        key: _match_frames(root, movie, inventory, planes[fields[key]][channel])
        for key, movie in inventory.movies.items()
    }
    _check_values(list(next(iter(masks.values())).values()))
    return masks


def _mask_channel(root: str, channels: Sequence[str], label_free: str) -> str:
    called_masks = list(filter(names_mask, channels)) or channels
    if label_free in called_masks:
        return label_free
    if channel := label_free_channel(called_masks, None, root):
        return channel
    raise InputError(f"{root} holds several sets of masks ({some(channels)}). Give only one.")


def _match_fields(
    root: str, images: Sequence[FieldKey], masks: Sequence[FieldKey]
) -> dict[FieldKey, FieldKey]:
    if len(images) == len(masks) == 1 and "A01" in (images[0].well, masks[0].well):
        return {images[0]: masks[0]}
    ours, theirs = ({key.plate for key in keys} for keys in (images, masks))
    plates = {name: name for name in ours}
    for name in ours - theirs:
        # Masks often get a prefix of their own, or the images' with a word added.
        like = [other for other in theirs - ours if len(ours) == 1 or f"_{name}_" in f"_{other}_"]
        plates[name] = like[0] if len(like) == 1 else name
    fields = {key: key._replace(plate=plates[key.plate]) for key in images}
    present = set(masks)
    if lacking := [f"({key})" for key, match in fields.items() if match not in present]:
        raise InputError(
            f"{root} has no masks for {counted(len(lacking), 'field')}: {some(lacking, 3)}. It has "
            f"them for {some((f'({key})' for key in masks), 3)}. Name the masks like the images."
        )
    return fields


def _match_frames(
    root: str, movie: Movie, inventory: Inventory, masks: Mapping[int, Plane]
) -> dict[int, Plane]:
    """By the time in their names; failing that by frame; and a stack by order."""
    images = movie.planes[inventory.channel]
    by_moment = {mask.moment: mask for mask in masks.values() if mask.moment}
    unnamed = [image for image in images.values() if image.moment not in by_moment]
    named_alike = len(unnamed) < len(images)
    # Numbers may start anywhere, but a mask stamped with another time is another image's.
    stamped = all(_CLOCK.search(next(iter(each.values())).moment) for each in (images, masks))
    last_frames = {max(images), len(inventory.times_h[movie.key.plate]) - 1}
    if not unnamed:
        paired = {frame: by_moment[image.moment] for frame, image in images.items()}
    elif (
        not stamped
        and (len(masks) == len(images) or not named_alike)
        and (images.keys() <= masks.keys() and max(masks) in last_frames)
    ):
        paired = {frame: masks[frame] for frame in images}
    elif not (stamped or named_alike) and len(masks) == len(images) == max(masks) + 1:
        paired = dict(zip(images, masks.values(), strict=True))
    else:
        lacking = (
            unnamed if stamped or named_alike else [images[f] for f in images if f not in masks]
        )
        detail = f" There is none for {some((p.name for p in lacking), 3)}." if lacking else ""
        raise InputError(
            f"The masks do not match the images: {root} has {counted(len(masks), 'mask')} for the "
            f"{counted(len(images), 'image')} of {movie.key}.{detail} Give one for each image."
        )
    for frame, mask in paired.items():
        if mask.shape != movie.shape:
            raise InputError(
                f"The masks do not match the images: {mask.name} is {size_text(mask.shape)}, but "
                f"{images[frame].name} is {size_text(movie.shape)}. Give masks of the same size."
            )
    return paired


def _check_values(masks: Sequence[Plane]) -> None:
    """Read a few masks now, so that pictures, probabilities and binary masks fail before a run."""
    with PlaneReader() as reader:
        for mask in dict.fromkeys((masks[0], masks[len(masks) // 2], masks[-1])):
            with suppress(UnreadableImageError):
                labels = reader.labels(mask)
                cells = labels > 0
                if np.any(labels[cells] != labels.max()):
                    return
                if ndimage.label(cells, np.ones((3, 3)))[1] > _MAX_PIECES:
                    raise InputError(
                        f"{mask.name} is a binary mask: every cell has the value {labels.max()}. "
                        "Give each cell its own number, by connected components for instance."
                    )
