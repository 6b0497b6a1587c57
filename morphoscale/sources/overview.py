"""What an input holds, as text: a summary, and a picture of each plate."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from morphoscale.design.wells import row_letters, well_name, well_position
from morphoscale.keys import FieldKey
from morphoscale.sources.images.planes import size_text
from morphoscale.sources.images.scan import ScanResult
from morphoscale.sources.plate_maps.conditions import UNMAPPED, assign_conditions, match_plates
from morphoscale.sources.tracks.read import TrackTable
from morphoscale.wording import counted, some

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


@dataclass(frozen=True)
class Overview:
    """What `inspect` shows, for images and tracked tables alike."""

    facts: dict[str, str]
    fields: list[FieldKey]
    times_h: Mapping[str, Sequence[float]]
    marks: _Marks
    """For each (plate, well), its letters in `_MARKS`; none if it is complete."""
    notes: Sequence[str]
    problems: Sequence[str] = ()


def of_images(found: ScanResult) -> Overview:
    inventory, movies = found.inventory, found.inventory.movies
    counts = Counter[str]()
    for movie in movies.values():
        counts.update({channel: len(planes) for channel, planes in movie.planes.items()})
    channels = [
        f"{name} ({'label-free, ' * (name == inventory.channel)}{counted(counts[name], 'image')})"
        for name in inventory.channels
    ]
    facts = {
        "Layout": inventory.layout,
        "Channels": ", ".join(channels),
        "Images": some(dict.fromkeys(f"{size_text(m.shape)}, {m.dtype}" for m in movies.values())),
        **_calibration(inventory.pixel_size_um, inventory.interval_min),
    }
    fields = Counter(key[:2] for key in movies)
    usual = {plate: n for (plate, _), n in reversed(fields.most_common())}
    marks: _Marks = {well: "h" * (n < usual[well[0]]) for well, n in fields.items()}
    for key, movie in movies.items():
        if len(movie.planes[inventory.channel]) < len(inventory.times_h[key.plate]):
            marks[key[:2]] = "h"
    for well in {duplicate.key[:2] for duplicate in found.duplicates}:
        marks[well] = marks.get(well, "") + "d"
    return Overview(facts, list(movies), inventory.times_h, marks, inventory.notes, found.problems)


def of_tracks(table: TrackTable) -> Overview:
    cells = sum(map(len, table.fields.values()))
    tracks = sum(int(field["track_id"].max()) for field in table.fields.values())
    facts = {
        "Layout": "tracked table",
        "Cells": f"{counted(cells, 'row')} in {counted(tracks, 'track')}",
        "Features": some(table.features, 20) or "motion only",
        **_calibration(table.pixel_size_um, table.interval_min),
    }
    marks = {key[:2]: "" for key in table.fields}
    return Overview(facts, list(table.fields), table.times_h, marks, table.notes)


def lines(overview: Overview, plate_map: pd.DataFrame | None) -> Iterator[str]:
    """The summary, each plate's picture, the notes, and what stands in the way of a run."""
    facts, marks, notes = dict(overview.facts), dict(overview.marks), list(overview.notes)
    if plate_map is not None and overview.fields:
        wells, map_notes = assign_conditions(overview.fields, plate_map)
        notes += map_notes
        sizes = wells.groupby("condition", sort=False).size().items()
        facts["Conditions"] = some((f"{name} ({counted(n, 'well')})" for name, n in sizes), 12)
        _mark_map(marks, wells, match_plates(plate_map, list(overview.times_h))[0])
    yield from (f"{name:<12}{value}" for name, value in facts.items() if value)
    by_plate: dict[str, dict[str, str]] = defaultdict(dict)
    for (plate, well), mark in marks.items():
        by_plate[plate][well] = mark or "o"
    for plate, times in overview.times_h.items():
        keys = [key for key in overview.fields if key.plate == plate]
        span = f" over {times[-1] - times[0]:.4g} h" if times[-1] > times[0] else ""
        yield (
            f"\nPlate {plate}: {counted(len({key.well for key in keys}), 'well')}, "
            f"{counted(len(keys), 'field')}, {counted(len(times), 'frame')}{span}"
        )
        yield from _picture(by_plate[plate])
    used = "".join(mark or "o" for mark in marks.values())
    yield "\n" + "   ".join(f"{mark} {text}" for mark, text in _MARKS.items() if mark in used)
    for title, items in (("Notes", notes), ("To settle before a run", overview.problems)):
        if items:
            yield f"\n{title}"
            yield from (f"  {item}" for item in items)


def _calibration(pixel_size_um: float | None, interval_min: float | None) -> dict[str, str]:
    return {
        "Pixel size": "unknown" if pixel_size_um is None else f"{pixel_size_um:.4g} um",
        "Interval": "unknown" if interval_min is None else f"{interval_min:.4g} min",
    }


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
