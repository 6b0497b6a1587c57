"""Names that follow no vendor's convention: the user's own pattern, or plain numbered frames."""

import re
from collections import defaultdict
from collections.abc import Sequence

from morphoscale.design.wells import join_well, parse_well
from morphoscale.errors import InputError
from morphoscale.sources.files import File
from morphoscale.sources.images.channels import names_label_free, names_mask
from morphoscale.sources.images.free_text import distinct_parts
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.sources.images.timeline import date_hours, frames_of_numbers
from morphoscale.wording import some

_DIGITS = re.compile(r"(\d+)")
_CHANNEL_TAG = re.compile(r"(?<![a-z])(?:c|ch|channel|w)[_-]?$", re.IGNORECASE)
_Z_TAG = re.compile(r"(?<![a-z])z[_-]?$", re.IGNORECASE)
_PATTERN_HINT = (
    "Give a folder with one movie, or describe the names, as in "
    "--set input.pattern='(?P<well>[A-P]\\d+)_t(?P<frame>\\d+)'."
)


def pattern_images(image_files: Sequence[File], pattern: str) -> list[StoredImage]:
    """The files that the user's regular expression matches."""
    search = re.compile(pattern).search
    found = [
        (file, m.groupdict(default="")) for file in image_files if (m := search(file.relative))
    ]
    numbers = [_number(file, groups, "frame") for file, groups in found]
    if not found:
        return []
    frames = frames_of_numbers(n for n in numbers if n is not None) if any(numbers) else {0: 0}
    fields_from_zero = any(re.fullmatch("0+", groups.get("field", "")) for _, groups in found)
    images = []
    for (file, groups), number in zip(found, numbers, strict=True):
        field = groups.get("field", "")
        images.append(
            StoredImage(
                file,
                plate=groups.get("plate", ""),
                well=_well(file, groups),
                field=int(field) + fields_from_zero if field.isdecimal() else field,
                channel=groups.get("channel", ""),
                z=_number(file, groups, "z") or 0,
                frame=None if number is None else frames[number],
                moment="" if number is None else str(number),
            )
        )
    return images


def numbered_images(image_files: Sequence[File]) -> list[StoredImage]:
    """One movie from files whose names differ in a number. The first file is frame 0.

    Several series are channels if one of their names says that it is label-free, or a mask.
    """
    series: dict[str, list[File]] = defaultdict(list)
    for file in image_files:
        series[_DIGITS.sub("#", _stem(file))].append(file)
    movies = {name: files for name, files in series.items() if len(files) > 1}
    words = {name: re.sub(r"[\W_]+", "_", name).strip("_") for name in movies}
    channels = distinct_parts(list(words.values()), "_") if movies else {}
    telling = [name for name in channels.values() if names_label_free(name) or names_mask(name)]
    strays = len(series) - len(movies)
    if not movies or strays * 2 > len(image_files) or (len(movies) > 1 and len(telling) != 1):
        raise InputError(
            f"The images are not one numbered series: {some(f[0].path for f in series.values())}. "
            + _PATTERN_HINT
        )
    found = [
        (image._replace(channel=f"{channels[words[name]]}_{image.channel}".strip("_")), number)
        for name, files in movies.items()
        for image, number in _read_series(files)
    ]
    numbers = [number for _, number in found if number is not None]
    frames = frames_of_numbers(numbers) if numbers else {}
    return [image if n is None else image._replace(frame=frames[n]) for image, n in found]


def _read_series(files: Sequence[File]) -> list[tuple[StoredImage, int | None]]:
    """Each file with its number in time; or with its hour and None, where names hold dates."""
    parts = [_DIGITS.split(_stem(file)) for file in files]
    varying = [i for i in range(1, len(parts[0]), 2) if len({int(p[i]) for p in parts}) > 1]
    # A lone number is time, whatever letter stands before it.
    tagged = [
        next((i for i in varying if len(varying) > 1 and tag.search(parts[0][i - 1])), None)
        for tag in (_CHANNEL_TAG, _Z_TAG)
    ]
    images = []
    for file, part in zip(files, parts, strict=True):
        channel, z = ("" if i is None else part[i] for i in tagged)
        images.append(StoredImage(file, channel=channel, z=int(z or 0), moment=_stem(file)))
    dated = [
        image._replace(hours=date_hours(image.file.path, image.file.relative)) for image in images
    ]
    hours = [image.hours for image in dated]
    if None not in hours and len(set(hours)) > 1 and _tell_apart(images, hours):
        return [(image, None) for image in dated]
    untagged = [i for i in varying if i not in tagged] or [len(parts[0]) - 2]
    for numbers in ([int(part[i]) for part in parts] for i in untagged):
        if len(untagged) == 1 or _tell_apart(images, numbers):
            return list(zip(images, numbers, strict=True))
    raise InputError(
        f"More than one number changes in these names, so they may be several movies: "
        f"{some(file.path for file in files)}. {_PATTERN_HINT}"
    )


def _tell_apart(images: Sequence[StoredImage], times: Sequence[object]) -> bool:
    return len({(s.channel, s.z, time) for s, time in zip(images, times, strict=True)}) == len(
        images
    )


def _stem(file: File) -> str:
    return file.relative.rpartition(".")[0]


def _number(file: File, groups: dict[str, str], name: str) -> int | None:
    text = groups.get(name, "")
    if text and not text.isdecimal():
        raise InputError(f'{file.path}: input.pattern gives the {name} "{text}", not a number.')
    return int(text) if text else None


def _well(file: File, groups: dict[str, str]) -> str:
    text = groups.get("well") or groups.get("row", "") + groups.get("column", "")
    well = join_well(groups["row"], groups["column"]) if groups.get("row") else parse_well(text)
    if text and not well:
        raise InputError(
            f'{file.path}: input.pattern gives "{text}", which is not a well like B02.'
        )
    return well or ""
