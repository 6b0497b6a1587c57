"""One cell's life: its line of descent with its traces, its family, and its pictures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from morphoscale.arrays import Ints, Pixels
from morphoscale.report import pictures, words
from morphoscale.report.style import FAINT, state_colour
from morphoscale.viewer.features import MAP, feature, values_of
from morphoscale.viewer.frames import Region, read_image, read_labels, tails
from morphoscale.viewer.open_field import OpenField

PORTRAIT_PX = 120
_PATH_FRAMES = 24
_FATES = {
    "death": "dies",
    "division": "divides",
    "end of movie": "is followed to the movie's end",
    "edge": "leaves the field",
    "lost": "is lost",
}


def life(field: OpenField, frame: int, label: int, traced: Sequence[str]) -> dict[str, Any]:
    """`line` runs from the founder through this cell to the end of its track."""
    cells, row = field.cells, field.row(frame, label)
    track_id, tracks = cells["track_id"].to_numpy(), field.tracks.set_index("track_id")
    if not track_id[row]:  # not tracked yet
        line, family, facts = np.array([row]), tracks.iloc[:0], []
    else:
        own = tracks.loc[track_id[row]]
        line = _descent(cells["parent"].to_numpy(), np.flatnonzero(track_id == own.name)[-1])
        family, facts = tracks[tracks["lineage"] == own["lineage"]], _facts(own)
    places = {name: field.column(name)[line] for name in MAP if name in field.types}
    return {
        "track": track_id[row],
        "facts": facts,
        "line": _columns(cells.iloc[line], "frame", "label", "y", "x", "state", "dead") | places,
        "traces": [
            {"title": feature(field, name).title, "values": values_of(field, name)[line]}
            for name in traced
        ],
        "tracks": _columns(family.reset_index(), "track_id", "mother", "fate"),
        "family": _columns(
            cells[np.isin(track_id, family.index)], "frame", "label", "track_id", "state", "dead"
        ),
    }


def portrait(
    field: OpenField,
    frame: int,
    label: int,
    place: tuple[float, float],
    side: int,
    state: int,
    channel: str | None,
    limits: tuple[float, float],
) -> Pixels | None:
    """A square around a cell, outlined in its state's colour. Without images, its recent path."""
    if not field.layout.channels:
        return _path(field, frame, label, side, state_colour(state) if state else FAINT)
    shape = field.layout.shape
    side = min(side, *shape)
    top, left = np.clip(np.subtract(place, side / 2).round(), 0, np.subtract(shape, side)).tolist()
    region = Region(int(top), int(left), int(top) + side, int(left) + side).within(shape)
    image, labels = read_image(field, frame, channel, region), read_labels(field, frame, region)
    if image is None or labels is None:
        return None
    colours = {label: state_colour(state) if state else pictures.NO_STATE}
    return np.asarray(pictures.outlined(image, labels, colours, limits, PORTRAIT_PX))


def _path(field: OpenField, frame: int, label: int, side: int, colour: str) -> Pixels:
    path = tails(field, np.array([field.row(frame, label)]), frame, _PATH_FRAMES)[0, ::-1]
    path = path[np.isfinite(path).all(axis=1)]
    canvas = pictures.blank(PORTRAIT_PX, PORTRAIT_PX)
    if len(path):
        points = PORTRAIT_PX * (0.5 + (path - (path.min(axis=0) + path.max(axis=0)) / 2) / side)
        pictures.draw_paths(canvas, [(points, colour)], dot_px=3.5)
    return np.asarray(canvas)


def portrait_side(field: OpenField, diameter_px: float) -> int:
    """Three cells across. Without images, enough for nine paths in ten."""
    if field.layout.channels:
        return round(2.8 * diameter_px) if diameter_px > 0 else 100
    if not len(field.cells):
        return 1
    frame = int(field.cells["frame"].iloc[len(field.cells) * 3 // 4])
    rows = np.arange(len(field.cells))[field.rows(frame)]
    paths = pd.DataFrame(
        tails(field, rows, frame, _PATH_FRAMES).swapaxes(1, 2).reshape(2 * len(rows), -1)
    )
    return int(np.nan_to_num((paths.max(axis=1) - paths.min(axis=1)).quantile(0.95)) * 1.15) + 1


def _descent(parent: Ints, row: int) -> Ints:
    rows = [row]
    while parent[rows[-1]] >= 0:
        rows.append(parent[rows[-1]])
    return np.array(rows[::-1])


def _facts(track: pd.Series) -> list[tuple[str, str]]:
    length, time = track["length_unit"], track["time_unit"]
    start, end, speed = (
        round(track["start"], 2),
        round(track["end"], 2),
        words.number(track["speed"]),
    )
    facts = [
        ("Followed", f"{start:g} to {end:g} {time}"),
        ("Then it", _FATES[track["fate"]]),
        ("Mother", f"track {track['mother']}" if track["mother"] else "not seen"),
    ]
    per = "h" if time == "h" else "frame"
    return facts + [("Speed", f"{speed} {length}/{per}")] * bool(np.isfinite(track["speed"]))


def _columns(table: pd.DataFrame, *names: str) -> dict[str, Any]:
    return {name: table[name].to_numpy() for name in names}
