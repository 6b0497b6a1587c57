"""What each column of a tracked table is, from its header and its first rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from morphoscale.design.wells import join_well
from morphoscale.errors import InputError
from morphoscale.sources.plate_maps import vocabulary
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.sheets import BLANKS, header_key, set_option
from morphoscale.sources.tracks.headers import TIME, find_column, find_roles
from morphoscale.sources.tracks.settings import TableSettings
from morphoscale.sources.tracks.units import (
    in_minutes,
    in_um,
    is_known,
    name_and_unit,
    unit_columns_of,
    with_units,
)
from morphoscale.wording import some

PLACE = ("plate", "well", "row", "column", "field")
NUMBERS = (
    *("frame", "time", "x", "y", "area", "dummy"),
    *("spot", "parent_spot", "image", "object", "parent_image", "parent_object"),
)
_MOST_LEVELS = 100
"""Of something that describes wells, among a table's first rows."""


@dataclass(frozen=True)
class Columns:
    """The place among the table's columns of each one that is used."""

    roles: dict[str, int]
    design: dict[str, int]
    """What is said about wells, under a header that a plate map could have."""
    features: dict[str, int]
    annotations: dict[str, int]
    units: dict[str, str]
    """Of the roles."""
    unit_columns: dict[int, str]
    """Those that give the unit of time or length on every row, with that unit."""
    names: Sequence[str]

    @property
    def numbers(self) -> set[int]:
        named = {at for role, at in self.roles.items() if role in NUMBERS}
        return named | {*self.features.values()}

    @property
    def texts(self) -> set[int]:
        named = {at for role, at in self.roles.items() if role not in NUMBERS}
        return named | {*self.design.values(), *self.annotations.values(), *self.unit_columns}

    def notes(self) -> Iterator[str]:
        used = self.numbers | self.texts
        if unused := [name for at, name in enumerate(self.names) if name and at not in used]:
            yield (
                f"Unused columns: {some(unused, 40)}. Name those that describe a cell in "
                "table.features, and any to carry along in table.annotations."
            )
        for role in ("time", "x"):
            if not is_known(unit := self.units.get(role, "")):
                yield f'The unit "{unit}" of {self.names[self.roles[role]]} is not used.'


def choose_columns(
    path: str,
    names: Sequence[str],
    head: pd.DataFrame,
    settings: TableSettings,
    input: InputSettings,
    *,
    has_edges: bool = False,
) -> Columns:
    """`head` is the first rows as text, in columns numbered from 0."""
    roles = find_roles(names, settings)
    unit_columns = unit_columns_of(names, head)
    names = with_units(names, roles, unit_columns.values())
    _settle_time(roles, names, head, settings)
    _require(path, roles, names, settings)
    _settle_links(roles, names, head, has_edges)
    _settle_places(roles, names, head, settings)
    features = _chosen(path, names, settings.features, "features")
    design = _design(names, head, roles, {*features.values(), *unit_columns}, settings, input)
    for role in ("condition", "dose"):
        roles.pop(role, None)
    annotations = _chosen(path, names, settings.annotations, "annotations")
    units = {role: name_and_unit(names[at])[1] for role, at in roles.items()}
    units["x"], units["y"] = units["x"] or units["y"], units["y"] or units["x"]
    if "area" in roles and not _is_area(head[roles["area"]], units["area"], units["x"]):
        del roles["area"]
    columns = Columns(roles, design, features, annotations, units, unit_columns, names)
    if twice := [names[at] for at in columns.numbers | columns.texts if names.count(names[at]) > 1]:
        raise InputError(f'{path} has two columns named "{twice[0]}". Rename or remove one.')
    return columns


def _is_area(values: pd.Series, unit: str, length_unit: str) -> bool:
    """Whether these are numbers, in pixels or in the square of the positions' unit."""
    side = re.sub(r"\^?[2²]$", "", unit)
    is_number = values.str.match(r"\d") | values.str.lower().isin([*BLANKS, "inf"])
    return bool(is_number.all()) and is_known(side) and in_um(side) in (None, in_um(length_unit))


def _require(
    path: str, roles: dict[str, int], names: Sequence[str], settings: TableSettings
) -> None:
    needed = {role: role for role in ("track", "time" if "time" in roles else "frame", "x", "y")}
    given = {str(role): name for role, name in settings.columns.items() if name}
    missing = {role: name for role, name in needed.items() if role not in roles}
    missing |= {role: name for role, name in given.items() if find_column(name, names) is None}
    if missing:
        role, wanted = next(iter(missing.items()))
        raise InputError(
            f'{path} has no column "{wanted}". It has: {some(filter(None, names), 40)}. '
            f"Name the right one with {set_option(f'table.columns.{role}', 'NAME')}."
        )


def _settle_time(
    roles: dict[str, int], names: Sequence[str], head: pd.DataFrame, settings: TableSettings
) -> None:
    """Leave `frame` only if it counts frames, and `time` beside it only if that has a unit."""
    # CellProfiler writes Metadata_Frame and Metadata_T as 0 for every image that is its own file.
    for role in roles.keys() & {"frame", "time"} - settings.columns.keys():
        if "image" in roles and head[roles[role]].eq("0").all():
            del roles[role]
    if "frame" in roles:
        name, unit = name_and_unit(names[roles["frame"]])
        if in_minutes(unit) or re.fullmatch(TIME, header_key(name)):
            roles["time"] = roles.pop("frame")
        elif "time" in roles and not in_minutes(name_and_unit(names[roles["time"]])[1]):
            del roles["time"]
    elif "time" not in roles and "image" in roles:
        roles["frame"] = roles["image"]


def _settle_links(
    roles: dict[str, int], names: Sequence[str], head: pd.DataFrame, has_edges: bool
) -> None:
    """Keep the roles by which each row names its parent's row, if the table has them all."""
    pointer = ("image", "object", "parent_image", "parent_object")
    if "frame" in roles:
        roles.setdefault("image", roles["frame"])
    if not roles.keys() >= set(pointer):
        for role in pointer:
            roles.pop(role, None)
    has_spots = roles.keys() >= {"spot", "parent"} and head[roles["spot"]].is_unique
    # A parent that changes along a track is the cell before, and not a mother's track.
    if has_spots and head.groupby(roles["track"])[roles["parent"]].nunique().max() > 2:
        roles["parent_spot"] = roles.pop("parent")
    if not has_edges and "parent_spot" not in roles:
        roles.pop("spot", None)
    # Only btrack's `dummy` marks cells that it made up.
    if "root" not in names:
        roles.pop("dummy", None)


def _settle_places(
    roles: dict[str, int], names: Sequence[str], head: pd.DataFrame, settings: TableSettings
) -> None:
    """`row`, `column` and `position` may be a cell's own coordinates."""
    axes = [roles.pop(role) for role in ("row", "column") if role in roles]
    are_wells = len(axes) == 2 and all(join_well(*pair) for pair in head[axes].to_numpy())
    if are_wells and "well" not in roles and not _varies_along_tracks(head, roles, axes):
        roles["row"], roles["column"] = axes
    if "field" in roles and "field" not in settings.columns:
        at = roles.pop("field")
        is_own = header_key(names[at]).startswith("pos") and _varies_along_tracks(head, roles, [at])
        if not is_own:
            roles["field"] = at


def _design(
    names: Sequence[str],
    head: pd.DataFrame,
    roles: dict[str, int],
    taken: set[int],
    settings: TableSettings,
    input: InputSettings,
) -> dict[str, int]:
    design = {}
    if "condition" in roles:
        design["condition"] = roles["condition"]
    if "dose" in roles:
        unit = vocabulary.split_unit(names[roles["dose"]])[1]
        design[f"dose ({unit})" if unit else "dose"] = roles["dose"]
    replaced = {"treatment" if role == "condition" else role for role in settings.columns}
    asked = set(map(header_key, input.condition_columns))
    for at, name in enumerate(names):
        role = vocabulary.role_of(name)
        if at in roles.values() or name in design:
            continue
        is_free = at not in taken and role not in replaced and vocabulary.describes_wells(name)
        is_sure = vocabulary.is_plain(name) and role != "exclude"
        is_steady = is_free and (is_sure or not _varies_along_tracks(head, roles, [at]))
        if is_steady or header_key(name) in asked:
            design[name] = at
    return design


def _varies_along_tracks(head: pd.DataFrame, roles: dict[str, int], columns: list[int]) -> bool:
    """A track whose frames repeat is several, of movies that these columns may tell apart."""
    tracks = head.groupby([roles[role] for role in (*PLACE, "track") if role in roles])
    single = tracks[roles.get("frame", roles.get("time"))].nunique() == tracks.size()
    # In a table that is sorted by frame, the first rows may show no track twice.
    is_measured = head[columns].nunique().max() > _MOST_LEVELS
    return bool(is_measured or (tracks[columns].nunique().max(axis=1)[single] > 1).any())


def _chosen(path: str, names: Sequence[str], wanted: Sequence[str], setting: str) -> dict[str, int]:
    places = {name: find_column(name, names) for name in wanted}
    if missing := [name for name, at in places.items() if at is None]:
        raise InputError(
            f"{path} has no column {some(missing)}, which table.{setting} names. "
            f"It has: {some(filter(None, names), 40)}."
        )
    return {name: at for name, at in places.items() if at is not None}
