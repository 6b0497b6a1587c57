"""The tables `frames` and `field_qc`: a row for each frame of each field, and for each field."""

import pandas as pd

from morphoscale.keys import FIELD
from morphoscale.results import Results
from morphoscale.segment.quality import segmentation_warning

_FIRST = ["plate", "well", "field", "frame", "time_h", "n_cells", "drift_y", "drift_x", "status"]
_MOST_LISTED = 5


def frames_results(table: pd.DataFrame, *, judge_segmenter: bool) -> Results:
    """The table in its order, with notes on unreadable files and on poor segmentation."""
    fields = _field_trust(table)
    table = table.drop(columns=["mask_trust", "n_right"], errors="ignore").merge(fields, on=FIELD)
    rest = [name for name in table if name not in (*_FIRST, "digest", "corrections", "problem")]
    table = table.reindex(columns=[*_FIRST, *rest, "problem"])
    notes = _unreadable_notes(table)
    if judge_segmenter:
        notes += filter(None, [_warning(table)])
    elif not table["n_cells"].any():
        notes.append("No cells were found in any frame.")
    return Results({"frames": table, "field_qc": fields}, notes)


def right_links(links: pd.DataFrame) -> "pd.Series[float]":
    """By frame: how many of a field's links are expected to be right, if the tracker tells."""
    probability = links.reindex(columns=["link_probability"])["link_probability"].astype(float)
    return probability.groupby(links["frame"]).sum(min_count=0 if probability.notna().any() else 1)


def _field_trust(frames: pd.DataFrame) -> pd.DataFrame:
    """`track_trust` is the expected share of cells with a right link to an earlier frame."""
    columns = frames.reindex(columns=[*FIELD, "mask_trust", "n_right", "n_cells"])
    columns[["n_right", "n_cells"]] = columns[["n_right", "n_cells"]].where(
        _follows_readable(frames), axis=0
    )
    fields = columns.groupby(FIELD, sort=False)
    sums = fields[["n_right", "n_cells"]].sum(min_count=1)
    trust = {
        "mask_trust": fields["mask_trust"].mean(),
        "track_trust": sums["n_right"] / sums["n_cells"],
    }
    return pd.DataFrame(trust).reset_index()


def _follows_readable(frames: pd.DataFrame) -> "pd.Series[bool]":
    return (frames["status"] == "ok").shift(fill_value=False) & (frames["frame"] > 0)


def _unreadable_notes(frames: pd.DataFrame) -> list[str]:
    problems = frames.loc[frames["problem"] != "", "problem"].tolist()
    notes: list[str] = problems[:_MOST_LISTED]
    if len(problems) > _MOST_LISTED:
        notes.append(f"{len(problems):,} frames have unreadable files: see results/frames.csv.")
    return notes


def _warning(frames: pd.DataFrame) -> str | None:
    readable = frames["status"] == "ok"
    n_before = frames["n_cells"].shift(fill_value=0).where(_follows_readable(frames), -1)
    columns = frames["n_cells"], n_before, frames["n_linked"]
    return segmentation_warning(*(column[readable].to_numpy() for column in columns))
