"""Finding the movies in an input."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from morphoscale.design.wells import natural_order
from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.paths import absolute
from morphoscale.sources.files import list_files
from morphoscale.sources.images import account, problems
from morphoscale.sources.images.assembly import Duplicate, assemble, place, z_levels
from morphoscale.sources.images.channels import UNNAMED, label_free_channel, names_derived
from morphoscale.sources.images.continuity import check_movies
from morphoscale.sources.images.discovery import NUMBERED, Found, discover
from morphoscale.sources.images.formats import TIFF
from morphoscale.sources.images.inventory import Inventory, Movie, Plane
from morphoscale.sources.images.samples import Sample, discover_samples
from morphoscale.sources.images.selection import derived_files
from morphoscale.sources.images.stills import as_stills
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.sources.images.time_axis import number_frames, plate_time_axis, shared_pixel_size
from morphoscale.sources.settings import InputSettings
from morphoscale.wording import some


class ScanResult(NamedTuple):
    """An inventory, even of an input that cannot be run as it is."""

    inventory: Inventory
    duplicates: list[Duplicate]
    problems: list[str]
    """What has to be settled before a run."""

    @property
    def is_unplaced(self) -> bool:
        """Whether there are several movies, and nothing in the files gives them wells."""
        movies = self.inventory.movies
        return len(movies) > 1 and all(key[:2] == ("1", "A01") for key in movies)


def scan(path: str, settings: InputSettings, besides: Sequence[str | None] = ()) -> Inventory:
    """The movies in a folder, a file or an OME-Zarr, from one listing and a sample of the files.

    `besides` are the user's other inputs, such as masks, which may lie inside the folder.
    """
    found = examine(path, settings, besides)
    if found.problems:
        raise InputError("\n".join(found.problems))
    return found.inventory


def examine(
    path: str,
    settings: InputSettings,
    besides: Sequence[str | None] = (),
    samples: Sequence[Sample] = (),
) -> ScanResult:
    """Like `scan`, but goes on past whatever a setting or a removed file would settle."""
    root = absolute(path)
    found, notes = _find(root, settings, besides, samples)
    notes += [] if settings.stills else account.unplaced(found.images)
    images = place(found.images)
    channel, faults = _choose_channel(root, images, found.damaged, settings)
    images, left_out = _usable_channels(number_frames(images, channel), channel, settings)
    images = as_stills(images, channel) if settings.stills else images
    leading = [image for image in images if image.channel == channel]
    planes, duplicates = assemble(images, channel, settings)
    movies = {
        key: _movie(key, by_channel, channel, in_place=leading[0].file.is_zarr)
        for key, by_channel in planes.items()
        if channel in by_channel
    }
    series = [movie.planes[channel] for movie in movies.values()]
    faults += found.problems + problems.of_layout(root, leading, duplicates, settings)
    faults += problems.mixtures(images) or problems.of_pixels(root, leading, series)
    is_guess = NUMBERED in found.layout or any(image.time_is_assumed for image in leading)
    if is_guess and settings.check_content and not (faults or settings.stills):
        faults, doubts = check_movies(series)
        faults, notes = faults + problems.sparse_numbers(series), notes + doubts
    times_h, interval_min, time_notes = plate_time_axis(images, channel, settings.interval_min)
    if settings.stills:
        time_notes = ["Each still is a field, numbered within its well by name and then by time."]
    pixel_size_um, size_notes = shared_pixel_size(leading, settings.pixel_size_um)
    notes += left_out + account.holes(images, movies, channel, times_h) + time_notes + size_notes
    plates = dict.fromkeys(key.plate for key in movies) or times_h
    inventory = Inventory(
        movies=movies,
        channels=tuple(sorted({image.channel for image in images}, key=natural_order)),
        channel=channel,
        times_h={plate: times_h[plate] for plate in plates},
        pixel_size_um=pixel_size_um,
        interval_min=interval_min,
        notes=tuple(notes),
        layout=found.layout,
    )
    return ScanResult(inventory, duplicates, faults)


def _find(
    root: str, settings: InputSettings, besides: Sequence[str | None], samples: Sequence[Sample]
) -> tuple[Found, list[str]]:
    """The images, and notes on every file that is not one of them."""
    others = [absolute(path) for path in besides if path]
    inside = tuple(f"{path}/" for path in others if path.startswith(f"{root}/"))
    files = [f for f in list_files(root) if not f"{f.path}/".startswith(inside)]
    if derived := dict.fromkeys(derived_files(files)):
        files = [file for file in files if file not in derived]
    found = (
        discover_samples(root, files, samples, settings)
        if samples
        else discover(root, files, settings)
    )
    return found, account.files(found, list(derived))


def _choose_channel(
    root: str,
    images: Sequence[StoredImage],
    damaged: Sequence[StoredImage],
    settings: InputSettings,
) -> tuple[str, list[str]]:
    """The label-free channel. A stain never stands in for one whose files cannot be opened."""
    readable = {image.channel for image in images}
    # A damaged file among sound ones has been taken to be like them.
    kept = {image.file for image in images} if damaged else set()
    lost = [i._replace(channel=i.channel or UNNAMED) for i in damaged if i.file not in kept]
    channels = sorted(readable | {image.channel for image in lost}, key=natural_order)
    channel = label_free_channel(channels, settings.channel, root)
    if unopened := [image.file for image in lost if image.channel == channel]:
        state = "are empty" if all(f.stamp.startswith("0-") for f in unopened) else "are damaged"
        raise InputError(
            f"The files of the label-free channel {channel} {state}: "
            f"{some((file.path for file in unopened), 3)}. Export or copy them again."
        )
    if channel is not None:
        return channel, []
    is_one_frame = not any(image.frame or image.moment or image.z for image in images)
    is_numbered = all(map(str.isdecimal, channels)) and images[0].sample is None
    return min(readable, key=natural_order), [
        f"{root} has several channels, and their names do not say which is label-free. "
        f"Give --channel one of: {some(channels, 20)}."
        + " If they are time points, add --set input.axes=T."
        * (is_one_frame and is_numbered and images[0].file.suffix in TIFF)
    ]


def _movie(
    key: FieldKey, planes: dict[str, dict[int, Plane]], channel: str, in_place: bool
) -> Movie:
    first = next(iter(planes[channel].values()))
    return Movie(key, first.shape, first.dtype, planes, in_place)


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
    derived = [name for name in shapes if name != channel and names_derived(name)]
    reasons |= dict.fromkeys(derived, "its name says that it was made from the images")
    stacks = [name for name, levels in z_levels(images).items() if len(levels) > 1]
    if settings.z is None and channel not in stacks:
        reasons |= dict.fromkeys(stacks, "it is a z-stack, and input.z is not set")
    notes = [f"Channel {name} is left out: {reason}." for name, reason in reasons.items()]
    return [image for image in images if image.channel not in reasons], notes
