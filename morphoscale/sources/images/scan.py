"""Finding the movies in an input."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from morphoscale.design.wells import natural_order
from morphoscale.errors import InputError, UnreadableImageError
from morphoscale.keys import FieldKey
from morphoscale.paths import absolute
from morphoscale.sources.files import list_files
from morphoscale.sources.images.assembly import Duplicate, assemble, place, z_levels
from morphoscale.sources.images.channels import label_free_channel, names_mask
from morphoscale.sources.images.discovery import discover
from morphoscale.sources.images.inventory import Inventory, Movie, Plane
from morphoscale.sources.images.planes import PlaneReader, size_text
from morphoscale.sources.images.stills import as_stills
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.sources.images.time_axis import number_frames, plate_time_axis, shared_pixel_size
from morphoscale.sources.settings import InputSettings
from morphoscale.wording import counted, some


class ScanResult(NamedTuple):
    """An inventory, even of an input that cannot be run as it is."""

    inventory: Inventory
    duplicates: list[Duplicate]
    problems: list[str]
    """What has to be settled before a run."""


def scan(path: str, settings: InputSettings) -> Inventory:
    """The movies in a folder, a file or an OME-Zarr, from one listing and a sample of headers."""
    found = examine(path, settings)
    if found.problems:
        raise InputError("\n".join(found.problems))
    return found.inventory


def examine(path: str, settings: InputSettings) -> ScanResult:
    """Like `scan`, but goes on past whatever a setting or a removed file would settle."""
    root = absolute(path)
    layout, images, notes = discover(root, list_files(root), settings)
    notes += [] if settings.stills else _unplaced_note(images)
    images, problems = place(images), []
    channels = sorted({image.channel for image in images}, key=natural_order)
    channel = label_free_channel(channels, settings.channel, root)
    if channel is None:
        channel = channels[0]
        one_frame = layout == "image stack" and not any(image.frame for image in images)
        problems.append(
            f"{root} has several channels, and their names do not say which is label-free. "
            f"Give --channel one of: {some(channels, 20)}."
            + " If they are time points, add --set input.axes=T."
            * one_frame
        )
    images, left_out = _usable_channels(number_frames(images, channel), channel, settings)
    images = as_stills(images, channel) if settings.stills else images
    leading = [image for image in images if image.channel == channel]
    planes, duplicates = assemble(images, channel, settings)
    movies = {
        key: _movie(key, by_channel, channel, in_place=leading[0].file.is_zarr)
        for key, by_channel in planes.items()
        if channel in by_channel
    }
    problems += _problems(root, leading, movies, duplicates, settings)
    problems += _mixtures(images)
    problems += _colour_problem(leading, movies.values(), channel)
    times_h, interval_min, time_notes = plate_time_axis(images, channel, settings.interval_min)
    if settings.stills:
        time_notes = ["Each still is a field, numbered within its well by name and then by time."]
    pixel_size_um, size_notes = shared_pixel_size(leading, settings.pixel_size_um)
    expected = dict.fromkeys(FieldKey(s.plate, s.well, int(s.field)) for s in images)
    notes += left_out + _hole_notes(expected, movies, channel, times_h) + time_notes + size_notes
    plates = dict.fromkeys(key.plate for key in movies) or times_h
    inventory = Inventory(
        movies=movies,
        channels=tuple(sorted({image.channel for image in images}, key=natural_order)),
        channel=channel,
        times_h={plate: times_h[plate] for plate in plates},
        pixel_size_um=pixel_size_um,
        interval_min=interval_min,
        notes=tuple(notes),
        layout=layout,
    )
    return ScanResult(inventory, duplicates, problems)


def _movie(
    key: FieldKey, planes: dict[str, dict[int, Plane]], channel: str, in_place: bool
) -> Movie:
    first = next(iter(planes[channel].values()))
    return Movie(key, first.shape, first.dtype, planes, in_place)


def _unplaced_note(images: Sequence[StoredImage]) -> list[str]:
    count = len({image.field for image in images if not image.well})
    if count < 2:
        return []
    return [
        f"Nothing names the wells of these {count} movies, so they are fields of well A01. "
        "If their file names do, describe them with input.pattern."
    ]


def _usable_channels(
    images: Sequence[StoredImage], channel: str, settings: InputSettings
) -> tuple[list[StoredImage], list[str]]:
    """Leave out the other channels that cannot be laid over the label-free one."""
    shapes = defaultdict(set)
    for image in images:
        shapes[image.channel].add(image.shape)
    reasons = {
        name: "its images have another size"
        for name in shapes
        if shapes[name].isdisjoint(shapes[channel])
    }
    derived = [name for name in shapes if name != channel and names_mask(name)]
    reasons |= dict.fromkeys(derived, "its name says that it was made from the images")
    stacks = [name for name, levels in z_levels(images).items() if len(levels) > 1]
    if settings.z is None and channel not in stacks:
        reasons |= dict.fromkeys(stacks, "it is a z-stack, and input.z is not set")
    notes = [f"Channel {name} is left out: {reason}." for name, reason in reasons.items()]
    return [image for image in images if image.channel not in reasons], notes


def _problems(
    root: str,
    leading: Sequence[StoredImage],
    movies: Mapping[FieldKey, Movie],
    duplicates: Sequence[Duplicate],
    settings: InputSettings,
) -> list[str]:
    problems = []
    depth = len({image.z for image in leading})
    if depth > 1 and settings.z is None:
        problems.append(
            f"{root} holds z-stacks of {depth} planes. Choose a plane, as in --set input.z="
            f"{(depth + 1) // 2}, or a projection: --set input.z=max (or mean or min)."
        )
    if not movies:
        absent = some(dict.fromkeys(image.file.path for image in leading), limit=2)
        problems.append(f"{root} describes images whose pixels are not there: {absent}.")
    if duplicates:
        problems.append(
            f"{counted(len(duplicates), 'duplicate')} of the same well, field, channel and time: "
            f"{some((f'{d.first} and {d.second}' for d in duplicates), limit=3)}. "
            "Remove one of each pair."
        )
    return problems


def _mixtures(images: Sequence[StoredImage]) -> list[str]:
    """Frames from one camera share a size, and so does each stack. A channel has one bit depth."""
    groups: dict[tuple[str, object], list[tuple[str, str]]] = defaultdict(list)
    text_of = cache(size_text)
    for image in images:
        movie = None if image.moment else (image.plate, image.well, image.field)
        groups["frame sizes", movie].append((text_of(image.shape), image.file.path))
        groups["bit depths", image.channel].append((image.dtype, image.file.path))
    for (what, _), group in groups.items():
        if len(counts := Counter(value for value, _ in group)) > 1:
            usual = counts.most_common(1)[0][0]
            odd = dict.fromkeys(f"{path} is {value}" for value, path in group if value != usual)
            return [
                f"Mixed {what}: {some(odd, limit=3)}, but {dict(group)[usual]} is {usual}. "
                "Remove the odd ones, or export them again."
            ]
    return []


def _colour_problem(
    leading: Sequence[StoredImage], movies: Iterable[Movie], channel: str
) -> list[str]:
    """Only pixels tell real colour from grey saved as RGB, so one image is read."""
    first = next(iter(movies), None)
    if first is None or not leading[0].is_rgb:
        return []
    try:
        with PlaneReader() as reader, suppress(UnreadableImageError):
            reader.image(next(iter(first.planes[channel].values())))
    except InputError as error:
        return [str(error)]
    return []


def _hole_notes(
    expected: Iterable[FieldKey],
    movies: Mapping[FieldKey, Movie],
    channel: str,
    times_h: Mapping[str, Sequence[float]],
) -> list[str]:
    missed = {
        key: count
        for key, movie in movies.items()
        if (count := len(times_h[key.plate]) - len(movie.planes[channel]))
    }
    notes = []
    if missed:
        listed = [
            f"{key} ({some(missing_frames(movies[key], channel, len(times_h[key.plate])))})"
            for key in list(missed)[:4]
        ]
        notes.append(
            f"{counted(sum(missed.values()), 'missed scan')} in {counted(len(missed), 'field')}, "
            f"by frame: {'; '.join(listed)}{'; and more' if len(missed) > 4 else ''}."
        )
    if movies and (empty := [f"({key})" for key in expected if key not in movies]):
        notes.append(f"No {channel} image in {counted(len(empty), 'field')}: {some(empty)}.")
    return notes


def missing_frames(movie: Movie, channel: str, n_frames: int) -> list[int]:
    """The frames of the plate's axis that a movie lacks."""
    return [frame for frame in range(n_frames) if frame not in movie.planes[channel]]
