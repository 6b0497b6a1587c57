"""What `inspect` shows: the account of an input, and a picture of each plate."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import pandas as pd

from morphoscale.design.wells import row_letters, well_name, well_position
from morphoscale.keys import UNMAPPED
from morphoscale.sources.experiment import Experiment
from morphoscale.sources.images.inventory import Inventory
from morphoscale.sources.plate_maps.conditions import match_plates
from morphoscale.wording import counted

_PLATE_SHAPES = ((2, 3), (3, 4), (4, 6), (6, 8), (8, 12), (16, 24), (32, 48), (48, 72))
_MARKS = {
    "o": "complete",
    "h": "holes",
    "d": "duplicates",
    "?": "not in the plate map",
    "x": "excluded",
    "-": "in the plate map, but not imaged",
}

_Marks = dict[tuple[str, str], str]
"""For each (plate, well), its letters in `_MARKS`; none if it is complete."""


def lines(experiment: Experiment) -> Iterator[str]:
    """The account that a run starts with, each plate's picture, and what stands in a run's way."""
    yield from experiment.notes
    marks, times_h = _image_marks(experiment), experiment.source.times_h
    if experiment.plate_map is not None:
        _mark_map(marks, experiment.wells, match_plates(experiment.plate_map, list(times_h))[0])
    by_plate: dict[str, dict[str, str]] = defaultdict(dict)
    for (plate, well), mark in marks.items():
        by_plate[plate][well] = mark or "o"
    for plate, times in times_h.items():
        keys = [key for key in experiment.fields if key.plate == plate]
        span = f" over {times[-1] - times[0]:.4g} h" if times[-1] > times[0] else ""
        yield (
            f"\nPlate {plate}: {counted(len({key.well for key in keys}), 'well')}, "
            f"{counted(len(keys), 'field')}, {counted(len(times), 'frame')}{span}"
        )
        yield from _picture(by_plate[plate])
    used = "".join(mark or "o" for mark in marks.values())
    yield "\n" + "   ".join(f"{mark} {text}" for mark, text in _MARKS.items() if mark in used)
    if experiment.problems:
        yield "\nTo settle before a run"
        yield from (f"  {problem}" for problem in experiment.problems)


def _image_marks(experiment: Experiment) -> _Marks:
    inventory, fields = experiment.source, Counter(key[:2] for key in experiment.fields)
    if not isinstance(inventory, Inventory):
        return dict.fromkeys(fields, "")
    usual = {plate: n for (plate, _), n in reversed(fields.most_common())}
    marks = {well: "h" * (n < usual[well[0]]) for well, n in fields.items()}
    for key, movie in inventory.movies.items():
        if len(movie.planes[inventory.channel]) < len(inventory.times_h[key.plate]):
            marks[key[:2]] = "h"
    for well in {duplicate.key[:2] for duplicate in experiment.duplicates}:
        marks[well] = marks.get(well, "") + "d"
    return marks


def _mark_map(marks: _Marks, wells: pd.DataFrame, mapped: pd.DataFrame) -> None:
    for row in wells.itertuples():
        marks[row.plate, row.well] += "?" if row.condition == UNMAPPED else "x" * bool(row.excluded)
    for row in mapped[mapped["condition"] != ""].itertuples():
        marks.setdefault((row.plate, row.well), "-")


def _picture(marks: Mapping[str, str]) -> Iterator[str]:
    """The smallest standard plate that holds the wells."""
    positions = list(filter(None, map(well_position, marks)))
    if not positions:
        return
    last_row, last_column = map(max, zip(*positions, strict=True))
    rows, columns = next(s for s in _PLATE_SHAPES if s[0] > last_row and s[1] > last_column)
    yield "    " + "".join(f"{column + 1:>3}" for column in range(columns))
    for row in range(rows):
        cells = (marks.get(well_name(row, column), ".") for column in range(columns))
        yield f"{row_letters(row):>4}" + "".join(f"{cell:>3}" for cell in cells)
