"""The `frames` table: a row for each frame of each field."""

import pandas as pd

from morphoscale.results import Results
from morphoscale.segment.quality import segmentation_warning

_FIRST = ["plate", "well", "field", "frame", "time_h", "n_cells", "drift_y", "drift_x", "status"]
_MOST_LISTED = 5


def frames_results(table: pd.DataFrame, *, judge_segmenter: bool) -> Results:
    """The table in its order, with notes on unreadable files and on doubtful cells."""
    rest = [name for name in table if name not in (*_FIRST, "digest", "problem")]
    table = table.reindex(columns=[*_FIRST, *rest, "problem"])
    notes = _unreadable_notes(table)
    if judge_segmenter:
        notes += filter(None, [_warning(table)])
    elif not table["n_cells"].any():
        notes.append("No cells were found in any frame.")
    return Results({"frames": table}, notes)


def _unreadable_notes(frames: pd.DataFrame) -> list[str]:
    problems = frames.loc[frames["problem"] != "", "problem"].tolist()
    notes: list[str] = problems[:_MOST_LISTED]
    if len(problems) > _MOST_LISTED:
        notes.append(f"{len(problems):,} frames have unreadable files: see results/frames.csv.")
    return notes


def _warning(frames: pd.DataFrame) -> str | None:
    readable = frames["status"] == "ok"
    follows = readable.shift(fill_value=False) & (frames["frame"] > 0)
    n_before = frames["n_cells"].shift(fill_value=0).where(follows, -1)
    columns = frames["n_cells"], n_before, frames["n_linked"]
    return segmentation_warning(*(column[readable].to_numpy() for column in columns))
