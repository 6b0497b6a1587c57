"""The names that trackers give to the columns of their tables."""

import re
from collections.abc import Sequence

from morphoscale.sources.plate_maps import vocabulary
from morphoscale.sources.sheets import header_key
from morphoscale.sources.tracks.settings import TableSettings
from morphoscale.sources.tracks.units import in_minutes, name_and_unit

NEEDED = 4
"""A table needs a track, a frame or time, x and y."""
TIME = "t|positiont|(elapsed)?time(point|index|stamp|elapsed)?|elapsed"

_ID = "(id|number|no|nr|n|index)?"
_POINT = "(position|pos|centroid|center|centre|locationcenter|areashapecenter)?"
# For each role, the headers of TrackMate, CellProfiler, btrack, trackpy, laptrack, ultrack, ImageJ
# and our own export, as patterns of `header_key`. The earlier is preferred.
_NAMES = {
    "track": (
        "track",
        f"(track|particle|trajectory){_ID}",
        r"trackobjectslabel\d*|tid",
        "(cell)?id",
    ),
    "frame": ("frame", f"frame{_ID}", f"slice{_ID}"),
    "time": (TIME,),
    "x": ("x", f"{_POINT}x{_POINT}", "centroid1"),
    "y": ("y", f"{_POINT}y{_POINT}", "centroid0"),
    "plate": vocabulary.PLATE,
    "well": vocabulary.WELL,
    "row": vocabulary.ROW,
    "column": vocabulary.COLUMN,
    "field": (
        "field",
        f"(field|site|fov){_ID}",
        f"(scene|movie|video|stageposition){_ID}",
        "series",
        "pos(ition)?",
    ),
    "parent": ("parent", "(parent|mother)track(id)?", "(parent|mother)(id)?"),
    "area": ("area|areashapearea",),
    "dummy": ("dummy",),
    "spot": ("(spot|node)?id",),
    "image": ("imagenumber",),
    "object": ("objectnumber", "label"),
    "parent_image": (r"trackobjectsparentimagenumber\d*|parentframe",),
    "parent_object": (r"trackobjectsparentobjectnumber\d*|parentlabel",),
}


def likeness(names: Sequence[str], settings: TableSettings) -> int:
    """How many a header has of the `NEEDED` columns."""
    roles = find_roles(names, settings)
    has_time = not roles.keys().isdisjoint(("frame", "time", "image"))
    return has_time + len(roles.keys() & {"track", "x", "y"})


def is_image_number(header: str) -> bool:
    """CellProfiler's counts the images of all fields."""
    return header_key(header) in _NAMES["image"]


def find_roles(names: Sequence[str], settings: TableSettings) -> dict[str, int]:
    """The place of each role that a header or the settings name."""
    given = {str(role): find_column(name, names) for role, name in settings.columns.items() if name}
    roles = {role: at for role, at in given.items() if at is not None}
    split = list(map(name_and_unit, names))
    # Of `t` and `time (s)`, the one with a unit says more.
    order = sorted(range(len(names)), key=lambda at: not in_minutes(split[at][1]))
    keys = {at: header_key(split[at][0]) for at in order if at not in roles.values()}
    for role, patterns in _NAMES.items():
        found = (at for p in patterns for at, key in keys.items() if re.fullmatch(p, key))
        if role not in settings.columns and (at := next(found, None)) is not None:
            roles[role] = at
            del keys[at]
    return roles


def find_column(wanted: str, names: Sequence[str]) -> int | None:
    """Where a column is: by its exact name, or else in any spelling and with a unit after it."""
    spellings = (
        [name == wanted for name in names],
        [header_key(name) == header_key(wanted) for name in names],
        [header_key(name_and_unit(name)[0]) == header_key(wanted) for name in names],
    )
    return next((matches.index(True) for matches in spellings if any(matches)), None)
