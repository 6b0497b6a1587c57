"""Still images: each is a field of its own, with one frame."""

from collections import defaultdict
from collections.abc import Sequence

from morphoscale.errors import InputError
from morphoscale.sources.files import File
from morphoscale.sources.images.channels import names_channel, names_label_free
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.sources.images.time_axis import frame_of


def still_images(files: Sequence[File], masks: bool) -> list[StoredImage]:
    """Files with any names. Each subfolder is a plate, so that folders can sort cell types."""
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
