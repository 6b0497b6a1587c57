"""Reading plates and channels out of the free text in folder names and file-name prefixes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from morphoscale.design.wells import parse_well
from morphoscale.sources.images.channels import names_channel, names_label_free

Label: TypeAlias = tuple[str, str, str]
"""A file's folder, and the text before and after the part of its name that has a fixed form."""

_SEPARATORS = "_-. "
_WORD = re.compile(r"(?i:pc)[- ]\d+|[^\W_]+")  # PC-3 is a cell line, not phase contrast
_SUBDIVISION = re.compile(r"(field|site|pos(ition)?|fov|day|t|time|scan)[_ -]?\d+", re.IGNORECASE)


class Split(NamedTuple):
    rest: str
    channel: str


def split_labels(uses: Iterable[tuple[Label, str]]) -> dict[Label, tuple[str, str]]:
    """The (plate, channel) that each label stands for, given the wells that it is used with."""
    wells: dict[Label, set[str]] = defaultdict(set)
    for label, well in uses:
        wells[label].add(well)
    folders = {label: _own_folders(label[0], wells[label]) for label in wells}
    by_folder = split_channels(set(folders.values()))
    by_prefix = split_channels({prefix for _, prefix, _ in wells})
    prefix_decides = _varies(by_prefix) or not _varies(by_folder)
    places, channels = {}, {}
    for label in wells:
        folder, prefix = by_folder[folders[label]], by_prefix[label[1]]
        use_prefix = prefix_decides and prefix.channel
        places[label] = (prefix.rest if use_prefix else label[1], folder.rest)
        channel = prefix.channel if use_prefix else folder.channel
        channels[label] = f"{channel}_{label[2].strip(_SEPARATORS)}".strip("_")
    plates = name_plates((places[label], well) for label in wells for well in wells[label])
    if len(names := set(plates.values())) == 1 and not re.search(r"\d", names.pop()):
        plates = dict.fromkeys(plates, "")  # a description such as "HeLa", not a plate's name
    return {label: (plates[places[label]], channels[label]) for label in wells}


def name_plates(uses: Iterable[tuple[tuple[str, str], str]]) -> dict[tuple[str, str], str]:
    """A plate for each (stated name, folder), given the wells that it is used with.

    Folders part plates of one name if they share a well or are called plates. Otherwise they only
    sort one plate's wells, by treatment for instance.
    """
    wells: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for (name, folder), well in uses:
        wells[name][folder].add(well)
    plates = {}
    for name, by_folder in wells.items():
        shared = sum(map(len, by_folder.values())) > len(set().union(*by_folder.values()))
        own = distinct_parts(list(by_folder), "/")
        apart = shared or any("plate" in part.lower() for part in own.values())
        for folder in by_folder:
            part = own[folder].replace("/", "_") if apart else ""
            plates[name, folder] = "_".join(filter(None, (part, name))) if len(wells) > 1 else part
            plates[name, folder] = plates[name, folder] or name
    return plates


def distinct_parts(texts: Sequence[str], separator: str) -> dict[str, str]:
    """Each text without the parts that all of them have."""
    parts = {text: text.split(separator) for text in texts}
    common = set.intersection(*map(set, parts.values()))
    return {text: separator.join(p for p in parts[text] if p not in common) for text in texts}


def _own_folders(folder: str, wells: set[str]) -> str:
    """The path without the folders that only repeat a well, a field or a time."""
    return "/".join(
        part
        for part in folder.split("/")
        if not _SUBDIVISION.fullmatch(part)
        and {parse_well(re.sub(r"(?i)^well[_ -]?|_\d+$", "", part))} != wells
    )


def split_channels(texts: set[str]) -> dict[str, Split]:
    """Take the channel out of each text: its last channel word, or what stands where another text
    has a label-free one, as H2B does in `VID1_H2B` beside `VID1_Phase`."""
    splits = {text: Split(text, "") for text in texts}
    slots = set()
    for text in texts:
        words = [word for word in _WORD.finditer(text) if names_channel(word[0])]
        if words:
            before, after = text[: words[-1].start()], text[words[-1].end() :]
            splits[text] = Split(_close_up(before, after), words[-1][0])
            if names_label_free(words[-1][0]):
                slots.add((before, after))
    for before, after in sorted(slots):
        for text in texts:
            word = text.removeprefix(before).removesuffix(after)
            if not splits[text].channel and word and text == before + word + after:
                splits[text] = Split(_close_up(before, after), word)
    return splits


def _close_up(before: str, after: str) -> str:
    return (before.rstrip(_SEPARATORS + "/") + after).strip(_SEPARATORS + "/")


def _varies(splits: Mapping[str, Split]) -> bool:
    return len({split.channel for split in splits.values()}) > 1
