"""Names that the user's own regular expression describes."""

import re
from collections.abc import Sequence

from morphoscale.design.wells import join_well, parse_well
from morphoscale.errors import InputError
from morphoscale.sources.files import File
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.sources.images.timeline import frames_of_numbers, strays


def pattern_images(
    image_files: Sequence[File], pattern: str, keep_strays: bool
) -> list[StoredImage]:
    """The files that the user's regular expression matches."""
    search = re.compile(pattern).search
    found = [
        (file, m.groupdict(default="")) for file in image_files if (m := search(file.relative))
    ]
    numbers = [_number(file, groups, "frame") for file, groups in found]
    if not keep_strays and (far := strays(n for n in numbers if n is not None)):
        found = [each for each, number in zip(found, numbers, strict=True) if number not in far]
        numbers = [number for number in numbers if number not in far]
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
