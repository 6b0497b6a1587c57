"""From images to planes: fields get their numbers, and z-stacks become one image."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from morphoscale.design.wells import natural_order, plate_order
from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.sources.images.channels import UNNAMED
from morphoscale.sources.images.inventory import Plane, Slice
from morphoscale.sources.images.stored_image import MAX_PIXELS, StoredImage
from morphoscale.sources.images.time_axis import frame_of
from morphoscale.sources.settings import Colour, InputSettings


class Duplicate(NamedTuple):
    """Two files that claim to be the same image."""

    key: FieldKey
    first: str
    second: str


class Assembly(NamedTuple):
    planes: dict[FieldKey, dict[str, dict[int, Plane]]]
    duplicates: list[Duplicate]


def place(images: Sequence[StoredImage]) -> list[StoredImage]:
    """Fill in what no name gave: plate 1, well A01, and fields in the order of their names."""
    named: dict[tuple[str, str], set[str]] = defaultdict(set)
    taken: dict[tuple[str, str], int] = defaultdict(int)
    for plate, well, field in {(s.plate or "1", s.well or "A01", s.field) for s in images}:
        if isinstance(field, str):
            named[plate, well].add(field)
        else:
            taken[plate, well] = max(taken[plate, well], field)
    numbers: dict[tuple[str, str, int | str], int] = {
        (*well, name): number
        for well, names in named.items()
        for number, name in enumerate(sorted(names, key=natural_order), taken[well] + 1)
    }

    def placed(image: StoredImage) -> StoredImage:
        plate, well = image.plate or "1", image.well or "A01"
        field = numbers.get((plate, well, image.field), image.field)
        return StoredImage(image.file, plate, well, field, image.channel or UNNAMED, *image[5:])

    return list(map(placed, images))


def z_levels(images: Iterable[StoredImage]) -> dict[str, list[int]]:
    """The z positions of each channel."""
    levels = defaultdict(list)
    for channel, z in sorted({(image.channel, image.z) for image in images}):
        levels[channel].append(z)
    return levels


def assemble(images: Sequence[StoredImage], channel: str, settings: InputSettings) -> Assembly:
    """Planes by field, channel and frame. Files that are announced but absent leave holes."""
    stacks: dict[tuple[FieldKey, str, int], dict[int, StoredImage]] = defaultdict(dict)
    duplicates = []
    for image in images:
        if image.file.stamp:
            key = FieldKey(image.plate, image.well, int(image.field))
            first = stacks[key, image.channel, frame_of(image)].setdefault(image.z, image)
            if first is not image:
                duplicates.append(Duplicate(key, first.file.path, image.file.path))
    chosen = {name: _choose_z(levels, settings) for name, levels in z_levels(images).items()}
    planes: dict[FieldKey, dict[str, dict[int, Plane]]] = defaultdict(lambda: defaultdict(dict))
    for (key, name, frame), stack in sorted(stacks.items(), key=lambda item: item[0][2]):
        # The projection of part of a stack would look like a change in the cells.
        if all(z in stack for z in chosen[name]):
            # A stain shown in its own colour is as bright as its brightest part.
            colour = settings.colour if name == channel else "max"
            planes[key][name][frame] = _plane([stack[z] for z in chosen[name]], settings, colour)
    ordered = {key: dict(planes[key]) for key in sorted(planes, key=plate_order)}
    return Assembly(ordered, duplicates)


def _choose_z(levels: list[int], settings: InputSettings) -> list[int]:
    if len(levels) == 1 or settings.z is None:
        return levels[:1]
    if isinstance(settings.z, str):
        return levels
    if settings.z > len(levels):
        raise InputError(f"input.z is {settings.z}, but the z-stacks have {len(levels)} planes.")
    return [levels[settings.z - 1]]


def _plane(stack: Sequence[StoredImage], settings: InputSettings, colour: Colour | None) -> Plane:
    first = stack[0]
    if first.shape[0] * first.shape[1] > MAX_PIXELS:
        raise InputError(f"{first.file.path} has more than the limit of {MAX_PIXELS:,} pixels.")
    projection = settings.z if len(stack) > 1 and isinstance(settings.z, str) else None
    colour = colour if first.is_rgb else None
    parts = [f"{s.file.relative}|{s.file.stamp}|{s.at}|{s.sample}" for s in stack]
    return Plane(
        slices=tuple(Slice(image.file.path, image.at, image.sample) for image in stack),
        stamp="|".join([*parts, projection or "", colour or ""]),
        shape=first.shape,
        dtype="uint8" if first.dtype == "bool" else first.dtype,
        moment=first.moment,
        projection=projection,
        colour=colour,
    )
