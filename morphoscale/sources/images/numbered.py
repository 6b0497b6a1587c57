"""Numbered frames that follow no vendor's convention: their movies, channels and times."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from morphoscale.design.wells import parse_well
from morphoscale.errors import InputError
from morphoscale.sources.files import File
from morphoscale.sources.images.channels import names_label_free
from morphoscale.sources.images.frame_names import (
    DIGITS,
    PATTERN_HINT,
    FrameName,
    read_names,
    stem_of,
)
from morphoscale.sources.images.free_text import distinct_parts, split_channels
from morphoscale.sources.images.likeness import ALIKE, detail, likeness, same_kind
from morphoscale.sources.images.planes import spread
from morphoscale.sources.images.selection import first_image
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.sources.images.timeline import frames_of_numbers, strays
from morphoscale.wording import some

# Also a cell line (PC3), a positive control, a passage, and top left.
_DOUBTFUL_CHANNELS = {"p", "pc", "tl"}
_WELL = re.compile(r"(?<![^\W_])(?:[Ww]ell)?([A-P]\d{1,2})(?![^\W_])")
_ROWS_THAT_MEAN_NOTHING_ELSE = set("ABGH")
_PAIRS = 6

_Series = Mapping[str, Sequence[FrameName]]


def numbered_images(
    image_files: Sequence[File], keep_strays: bool
) -> tuple[list[StoredImage], list[str]]:
    """The movies that the names make, and a problem if they may be channels or parts of one."""
    series, wells = _series(image_files)
    roles = _roles(series)
    # A number that only some channels have does not part places.
    has_places = any(len({name.place for name in names}) > 1 for names in series.values())
    movies: dict[tuple[str, str, str], dict[str, list[FrameName]]] = defaultdict(dict)
    for key, names in series.items():
        movie, channel = roles[key]
        for name in names:
            place = " ".join(map(str, name.place)) if has_places else ""
            where = wells.get(name.file, ""), place, " ".join([movie, *map(str, name.group)])
            own = f"{channel}_{name.channel}".strip("_")
            movies[where].setdefault(own, []).append(name)
    unsure = defaultdict(list)
    for (well, place, _), channels in movies.items():
        unsure[well, place].append(channels[min(channels)])
    return list(_on_frames(movies, keep_strays)), [
        f"These series may be separate movies, or channels or parts of one: "
        f"{some(names[0].file.path for names in together)}. If they are movies, list them in a "
        "sample sheet, which `morphoscale inspect INPUT --write-samples samples.csv` starts. If "
        "they are channels, add --set input.pattern='(?P<channel>.*?)(?P<frame>\\d+)\\D*$'."
        for together in spread(list(unsure.values()), 3)
        if not _are_separate_movies(together)
    ][:1]


def _series(image_files: Sequence[File]) -> tuple[_Series, dict[File, str]]:
    """The files whose names differ only in numbers, by the words that they share, and any wells."""
    wells = _wells(image_files)
    # A well is one position, not a letter and a number: C05 is no channel.
    codes = {well: f"well{number}" for number, well in enumerate(sorted(set(wells.values())))}
    by_form: dict[str, dict[File, str]] = defaultdict(dict)
    for file in image_files:
        stem = _WELL.sub(codes[wells[file]], stem_of(file)) if file in wells else stem_of(file)
        by_form[DIGITS.sub("#", stem)][file] = stem
    series = {form: stems for form, stems in by_form.items() if len(stems) > 1}
    if not series or 2 * (len(by_form) - len(series)) > len(image_files):
        raise InputError(
            "The images are not one numbered series: "
            f"{some(min(stems).path for stems in by_form.values())}. If they are separate "
            f"pictures, add --set input.stills=true. {PATTERN_HINT}"
        )
    return {form: read_names(stems) for form, stems in series.items()}, wells


def _roles(series: _Series) -> dict[str, tuple[str, str]]:
    """Each series' movie and channel. If one is named as label-free, the others are its stains."""
    if len(series) == 1:
        return dict.fromkeys(series, ("", ""))
    words = {form: re.sub(r"[\W_]+", "_", form).strip("_") for form in series}
    parts = distinct_parts(list(words.values()), "_")
    own = {form: parts[words[form]] for form in series}
    label_free = [form for form in series if names_label_free(own[form])]
    doubtful = [form for form in label_free if own[form].casefold() in _DOUBTFUL_CHANNELS]
    if doubtful and (
        _has_fixed_number(own[doubtful[0]], series[doubtful[0]])
        or _are_separate_movies(list(series.values()))
    ):
        return {form: (form, "") for form in series}
    if len(label_free) == 1:
        return {form: ("", own[form]) for form in series}
    splits = split_channels(set(own.values()))
    return {form: splits[own[form]] if splits[own[form]].channel else (form, "") for form in series}


def _has_fixed_number(word: str, names: Sequence[FrameName]) -> bool:
    """Whether a number that is not the time follows the word, as in PC3 and PC-3."""
    after = (re.search(rf"{word}[- ]?(\d+)", name.file.relative) for name in names)
    numbers = [match[1] for match in after if match]
    return len(set(numbers)) < len(numbers)


def _wells(files: Sequence[File]) -> dict[File, str]:
    """The wells, if most names have one that cannot be a day, a field, a channel or the frame."""
    wells = {}
    for file in files:
        named = set(map(parse_well, _WELL.findall(stem_of(file))))
        if len(named) == 1 and (well := named.pop()):
            wells[file] = well
    names = set(wells.values())
    rows = {well[0] for well in names}
    is_sure = len(rows) > 1 or rows <= _ROWS_THAT_MEAN_NOTHING_ELSE
    recur = 1 < len(names) <= len(wells) / 2
    return wells if is_sure and recur and len(wells) > len(files) / 2 else {}


def _are_separate_movies(series: Sequence[Sequence[FrameName]]) -> bool:
    """Whether the series are the same kind of image, but not of the same place."""
    for pair in spread(list(pairwise(series)), _PAIRS):
        ends = [pick(names, key=lambda name: name.time) for names in pair for pick in (min, max)]
        images = [image for name in ends if (image := first_image(name.file)) is not None]
        details = [small for image in images if (small := detail(image)) is not None]
        if len(details) < len(ends) or not same_kind(images[0], images[2]):
            return False
        # One series may go on where the other ends.
        if any(likeness(a, b) > ALIKE for a in details[:2] for b in details[2:]):
            return False
    return True


def _on_frames(
    movies: Mapping[tuple[str, str, str], Mapping[str, Sequence[FrameName]]], keep_strays: bool
) -> Iterator[StoredImage]:
    """The first file is frame 0: of all, or of each series where one counter runs through all."""
    series = defaultdict(list)
    for (well, place, movie), channels in movies.items():
        for channel, names in channels.items():
            for name in names:
                series[well, f"{movie} {place}", channel, name.z].append(name)
    times = {key: [name.time for name in names] for key, names in series.items()}
    every = [time for own in times.values() for time in set(own)]
    is_counter = len(set(every)) == len(every)
    shared = _frames(every, keep_strays)
    for key, names in series.items():
        frames = _frames(times[key], keep_strays) if is_counter else shared
        for name in names:
            if name.time in frames:
                frame, hours = (None, name.time) if name.is_dated else (frames[name.time], None)
                yield StoredImage(name.file, "", *key, frame, hours, stem_of(name.file))


def _frames(times: Sequence[float], keep_strays: bool) -> dict[float, int]:
    return frames_of_numbers(set(times) - (set() if keep_strays else strays(times)))
