"""The `frames` table: a row for each frame of each field, from the cell tables' records."""

from collections.abc import Sequence

import pandas as pd

from morphoscale.segment.quality import segmentation_warning
from morphoscale.store.field import FieldStore
from morphoscale.store.results import Results

_FIRST = ["plate", "well", "field", "frame", "time_h", "n_cells", "drift_y", "drift_x", "status"]
_MOST_LISTED = 5


def frames_results(fields: Sequence[FieldStore], *, tracked: bool, segmented: bool) -> Results:
    """The table, with notes on unreadable files and, if `segmented` by us, on doubtful cells."""
    table = pd.concat([_field_frames(field, tracked) for field in fields], ignore_index=True)
    rest = [name for name in table if name not in (*_FIRST, "digest", "problem")]
    table = table.reindex(columns=[*_FIRST, *rest, "problem"])
    notes = _unreadable_notes(table)
    if segmented and tracked:
        notes += filter(None, [_doubt(table)])
    elif not table["n_cells"].any():
        notes.append("No cells were found in any frame.")
    return Results({"frames": table}, notes)


def _field_frames(field: FieldStore, tracked: bool) -> pd.DataFrame:
    blocks = (field.group_record("features", block) for block in field.layout.blocks)
    table = pd.DataFrame([row for block in blocks for row in block["frames"]])
    links = field.group_record("links")["frames"] if tracked else {}
    times_h = pd.Series(field.layout.times_h, dtype=float)
    return table.assign(**field.key._asdict(), time_h=times_h, **links)


def _unreadable_notes(frames: pd.DataFrame) -> list[str]:
    problems = frames.loc[frames["problem"] != "", "problem"].tolist()
    notes: list[str] = problems[:_MOST_LISTED]
    if len(problems) > _MOST_LISTED:
        notes.append(f"{len(problems):,} frames have unreadable files: see results/frames.csv.")
    return notes


def _doubt(frames: pd.DataFrame) -> str | None:
    readable = frames["status"] == "ok"
    follows = readable.shift(fill_value=False) & (frames["frame"] > 0)
    n_before = frames["n_cells"].shift(fill_value=0).where(follows, -1)
    columns = frames["n_cells"], n_before, frames["n_linked"]
    return segmentation_warning(*(column[readable].to_numpy() for column in columns))
