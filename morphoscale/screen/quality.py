"""Quality control of frames and wells, from the frames table and a few counts of links."""

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats, Ints
from morphoscale.keys import FIELD, WELL
from morphoscale.segment.quality import LEAST_TRUST
from morphoscale.track.links import parent_rows, previous_rows

BLURRED = 0.6
"""Of the plate's median focus."""
CONFLUENT = 0.9
JUMP_PX, JUMP_MEDIANS = 20, 5
"""A jump of the stage is longer than this, and than so many of the plate's median steps."""
LEAST_CELLS = 10
"""With fewer in a frame, the loss of half of them is chance."""
OFTEN = 0.1
"""A well takes a flag that this share of its frames has."""

_IMAGE_MEASURES = ["focus", "brightness", "blank", "confluence", "mask_trust", "track_trust"]


def count_events(cells: pd.DataFrame, n_frames: int) -> dict[str, Floats | Ints]:
    """For each frame of a field, the cells that are dead, go on into the next, and divide there.

    A division counts though a daughter is first seen a frame late.
    """
    frame, previous = cells["frame"].to_numpy(), previous_rows(cells)
    children = np.bincount(previous[previous >= 0], minlength=len(previous))
    parent = parent_rows(cells)
    mothers = np.flatnonzero(np.bincount(parent[parent >= 0]) > 1)
    n_dead = np.bincount(frame, cells["dead"].eq(1), n_frames) if "dead" in cells else np.nan
    return {
        "n_dead": np.full(n_frames, n_dead),
        "n_continued": np.bincount(frame, children > 0, n_frames),
        "n_divisions": np.bincount(frame[mothers], minlength=n_frames).astype(float),
    }


def check_frames(
    frames: pd.DataFrame, *, all_tracked: bool = True
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The frames with their derived measures, and a column of booleans for each flag.

    `frames` is the frames table with `count_events`, sorted by frame within each field. Lost
    tracks are no fault where not `all_tracked`: where the tracker links few cells by design.
    """
    frames = frames.assign(**frames.reindex(columns=_IMAGE_MEASURES).astype(float))
    seen = (frames["status"] == "ok") & (frames["blank"] != 1)
    n_cells = frames["n_cells"].where(seen)
    field, plate = frames.groupby(FIELD).ngroup(), frames["plate"]
    before, after = (n_cells.groupby(field).shift(step) for step in (1, -1))
    # Only a cell whose next frame was seen could have been followed into it.
    at_risk = n_cells.where(after.notna() & (n_cells > 0))
    steps = frames[["drift_y", "drift_x"]].groupby(field).diff()
    frames = frames.assign(
        n_live=n_cells - frames["n_dead"].fillna(0),
        at_risk=at_risk,
        track_survival=frames["n_continued"] / at_risk,
        drift_step_px=np.hypot(steps["drift_y"], steps["drift_x"]),
    )
    usual = frames[["focus", "drift_step_px"]].groupby(plate).transform("median")
    around = np.minimum(before, after)
    flags = {
        "missing": frames["status"] == "missing",
        "unreadable": frames["status"] == "unreadable",
        "blank": frames["blank"] == 1,
        "blurred": frames["focus"] < BLURRED * usual["focus"],
        "stage jump": frames["drift_step_px"]
        > np.fmax(JUMP_PX, JUMP_MEDIANS * usual["drift_step_px"]),
        "no cells": n_cells == 0,
        "count dip": (around >= LEAST_CELLS) & (n_cells < around / 2),
        "tracks lost": (at_risk >= LEAST_CELLS) & (frames["track_survival"] < 0.5) & all_tracked,
        "confluent": frames["confluence"] > CONFLUENT,
        "poor masks": frames["mask_trust"] < LEAST_TRUST,
        "poor tracks": (frames["track_trust"] < LEAST_TRUST) & all_tracked,
    }
    return frames, pd.DataFrame(flags)


def check_wells(frames: pd.DataFrame, flags: pd.DataFrame) -> pd.DataFrame:
    """A row for each well, from the two tables of `check_frames`."""
    wells = frames.assign(drift_px=np.hypot(frames["drift_y"], frames["drift_x"])).groupby(WELL)
    flagged = flags.groupby([frames[name] for name in WELL])
    counts, ends = flagged.sum(), _first_and_last(frames)
    totals = wells[["n_cells", "n_dead", "n_continued", "n_divisions", "at_risk"]].sum(min_count=1)
    table = {
        "n_fields": wells["field"].nunique(),
        "n_frames": wells.size(),
        "n_missing": counts["missing"] + counts["unreadable"],
        "n_blank": counts["blank"],
        "n_blurred": counts["blurred"],
        "focus": wells["focus"].median(),
        "brightness": wells["brightness"].median(),
        "confluence": wells["confluence"].mean(),
        "max_drift_px": wells["drift_px"].max(),
        "n_cells": wells["n_live"].mean(),
        "n_first": ends["first"],
        "growth": (ends["last"] + 0.5) / (ends["first"] + 0.5),
        "dead_share": totals["n_dead"] / totals["n_cells"],
        "division_rate": totals["n_divisions"] / totals["at_risk"],
        "track_survival": (totals["n_continued"] / totals["at_risk"]).clip(upper=1),
        "flags": flags_in_words(flagged.mean() >= OFTEN),
    }
    return pd.DataFrame(table).reset_index()


def flags_in_words(flags: pd.DataFrame) -> "pd.Series[str]":
    """For each row, the names of the columns that are true."""
    names = flags.columns.to_numpy()
    return pd.Series(["; ".join(names[row]) for row in flags.to_numpy()], flags.index, dtype=str)


def _first_and_last(frames: pd.DataFrame) -> pd.DataFrame:
    """Each well's live cells, averaged over the first and the last tenth of the frames seen."""
    seen = frames[frames["n_live"].notna()]
    fields = seen.groupby(FIELD)["n_live"]
    tenth = fields.transform("size") / 10
    ends = {
        name: seen[fields.cumcount(ascending=name == "first") < tenth]
        .groupby(FIELD)["n_live"]
        .mean()
        for name in ("first", "last")
    }
    return pd.DataFrame(ends).groupby(WELL).sum()
