"""What the names of tables say about their plate, well and field."""

import posixpath
import re
from collections.abc import Sequence
from typing import TypeAlias

from morphoscale.design.wells import parse_well
from morphoscale.errors import InputError
from morphoscale.sources.files import File
from morphoscale.sources.images.samples import Sample, files_of
from morphoscale.sources.sheets import set_option

Named: TypeAlias = dict[str, str]
"""Any of `plate`, `well`, `row`, `column` and `field`. Another `file` is another well or plate,
and another `movie` another field."""

_EXPORTED = re.compile(
    r"(?:^|/)plate-(?P<plate>[\w-]+)_(?P<well>[A-Z]+\d+)_(?P<field>\d+)(_RES|\.geff)"
)
_WELL = re.compile(r"(?:(?<![A-Za-z0-9])|(?<=[Ww]ell))([A-P]\d\d?|[a-p]\d\d|r\d\dc\d\d)(?!\d)")
_FIELD = re.compile(r"(?i)(?<![a-z])(?:s|f|site|field|fov|pos|position)[_ -]?(\d+)")
_PLATE = re.compile(r"(?i)plate[_ -]?([a-z]*\d+)")
_PART = re.compile(r"(?i)(^|/)(part|chunk)[._-]\d[^/]*$")
_SUFFIX = re.compile(
    r"(?i)\.(csv|tsv|txt|xml|geff|parquet|pq|xls[xm])(\.gz)?(?=/|$)|/(res|man)_track\.txt"
)


def read_names(root: str, names: list[str], pattern: str | None) -> dict[str, Named]:
    """For each path below the root, or path and sheet. A lone table's name is seldom its well."""
    if pattern:
        return {name: _by_pattern(root, name, pattern) for name in names}
    if all(exported := [_EXPORTED.search(f"{root}/{name}") for name in names]):
        return {name: m.groupdict() for name, m in zip(names, exported, strict=True) if m}
    # The parts of one Parquet data set are one table.
    stems = {name: _PART.sub("", _SUFFIX.sub("", name)) for name in names}
    wells = {name: _well(root, stem) for name, stem in stems.items()} if len(names) > 1 else {}
    if not any(wells.values()):
        return {name: {"file": stem} for name, stem in stems.items()}
    if without := [name for name in names if not wells[name]]:
        raise _unclear(root, without[0], "no well, though others have one")
    rests = {name: stems[name].replace(wells[name], "", 1) for name in names}
    found = {name: {"well": parse_well(wells[name]) or ""} for name in names}
    for role, naming in (("plate", _PLATE), ("field", _FIELD)):
        if all(matches := [naming.search(rest) for rest in rests.values()]):
            for name, match in zip(names, filter(None, matches), strict=True):
                found[name][role] = match[1]
    # Tables that still share a place are plates if their folders differ, and else fields.
    for role, part in (("plate", posixpath.dirname), ("field", str)):
        shared = len({tuple(named.values()) for named in found.values()}) < len(set(stems.values()))
        if shared and len({part(rest) for rest in rests.values()}) > 1:
            for name, rest in rests.items():
                found[name][role] = part(rest).strip("/_ ") or "1"
    return {name: named | {"file": stems[name]} for name, named in found.items()}


def name_samples(root: str, names: list[str], samples: Sequence[Sample]) -> dict[str, Named]:
    """Each table that a sample sheet names is a field of its sample's well."""
    own = files_of(root, [File(f"{root}/{name}", name, "") for name in names], samples)
    return {
        file.relative: {"plate": sample.plate or "1", "well": sample.well, "movie": file.relative}
        for sample in samples
        for file in own[sample.name]
    }


def _well(root: str, stem: str) -> str:
    """Of `P1_B02`, the well is the one that is written in full."""
    wells = list(dict.fromkeys(_WELL.findall(stem)))
    wells = [well for well in wells if len(well) > 2] or wells
    if len(wells) > 1:
        raise _unclear(root, stem, f"the wells {' and '.join(wells)}")
    return "".join(wells)


def _unclear(root: str, name: str, what: str) -> InputError:
    option = set_option("input.pattern", r"(?P<well>[A-P]\d+)")
    return InputError(
        f"{root}: the name {name} has {what}. Rename or move it, or say where the well stands, "
        f"as in {option}."
    )


def _by_pattern(root: str, name: str, pattern: str) -> Named:
    if not (match := re.search(pattern, name)):
        raise InputError(f"{root}: input.pattern does not match the table {name}.")
    return {role: text for role, text in match.groupdict().items() if text} | {"file": name}
