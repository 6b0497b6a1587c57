"""Still images: each is a field of its own, with one frame."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence

from morphoscale.errors import InputError
from morphoscale.sources.files import File
from morphoscale.sources.images.channels import names_channel, names_label_free, names_mask
from morphoscale.sources.images.inventory import Plane
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.sources.images.time_axis import frame_of


def still_images(image_files: Sequence[File], masks: bool) -> list[StoredImage]:
    """Files with any names. Each subfolder is a plate, so that folders can sort cell types."""
    files = [file for file in image_files if names_mask(file.name) == masks] or list(image_files)
    label_free = [file for file in files if names_label_free(file.name)]
    stains = [f for f in files if names_channel(f.name) and not names_label_free(f.name)]
    if label_free and stains and not masks:
        raise InputError(
            f"{label_free[0].path} and {stains[0].path} look like different channels. Say which "
            "files show one field, as in --set 'input.pattern=(?P<field>.+)_(?P<channel>\\w+)\\.'"
        )
    return [StoredImage(file, plate=file.folder) for file in files]


def as_stills(images: Sequence[StoredImage], channel: str) -> list[StoredImage]:
    """Make a field of each time point that `channel` has. Images must have fields and frames."""
    times: dict[tuple[str, str], set[tuple[int, int]]] = defaultdict(set)
    for image in images:
        if image.channel == channel:
            times[image.plate, image.well].add((int(image.field), frame_of(image)))
    numbers = {}
    for well, seen in times.items():
        one_each = len({field for field, _ in seen}) == len(seen)
        for number, (field, frame) in enumerate(sorted(seen), 1):
            numbers[*well, field, frame] = field if one_each else number
    return [
        image._replace(field=numbers[place], frame=0, hours=None, interval_min=None)
        for image in images
        if (place := (image.plate, image.well, int(image.field), frame_of(image))) in numbers
    ]


def check_stills(root: str, pairs: Sequence[tuple[Plane, Plane]], found: int, noun: str) -> None:
    """Stills and their counterparts are paired in order, so one stray file would shift the rest."""
    if found != len(pairs):
        raise InputError(
            f"{root} has {found:,} {noun}s for {len(pairs):,} still images. Give one for each."
        )
    for image, other in pairs:
        numbers = _numbers(image)
        if not image.moment and _numbers(other)[: len(numbers)] != numbers:
            raise InputError(
                f"{other.name} would be the {noun} of {image.name}. Name each like its image."
            )


def _numbers(plane: Plane) -> list[int]:
    stem = posixpath.splitext(posixpath.basename(plane.slices[0].path))[0]
    return list(map(int, re.findall(r"\d+", stem)))
