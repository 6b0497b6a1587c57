"""The doubts that no correction has answered, in one field or in the next few of a run."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from morphoscale.analysis.doubts import rank_doubts
from morphoscale.arrays import Bools
from morphoscale.corrections import Correction
from morphoscale.corrections.edits import LINK_KINDS
from morphoscale.errors import InputError
from morphoscale.viewer.open_field import OpenField
from morphoscale.viewer.open_run import OpenRun

MOST_OF_A_KIND = 100
"""In one field."""
BATCH_FIELDS, BATCH_CELLS = 24, 200_000
"""An answer ends with the field that reaches either, so it is as quick on a plate as on a pilot."""


def next_fields(run: OpenRun, start: int) -> dict[str, Any]:
    """Fields come in a shuffled order, so that no condition or part of the plate is seen first."""
    wells = run.data.table("wells").query("excluded != ''")
    excluded = set(zip(wells["plate"], wells["well"], strict=True))
    keys = sorted(key for key in run.manifest.good_fields if key[:2] not in excluded)
    order = np.random.default_rng(run.data.settings.seed).permutation(len(keys))
    doubts, cells, end = [], 0, start
    for index in order[start : start + BATCH_FIELDS]:
        end += 1
        try:
            field = run.glance(keys[index])
        except InputError:  # The run has not begun on it.
            continue
        doubts += open_doubts(run, field)
        if (cells := cells + len(field.cells)) >= BATCH_CELLS:
            break
    return {"doubts": doubts, "end": end, "fields": len(keys)}


def open_doubts(run: OpenRun, field: OpenField) -> list[dict[str, Any]]:
    """The most doubtful first. There are none until the field is tracked."""
    cells = field.cells
    if not (cells["parent"] >= 0).any():
        return []
    drift_y, drift_x = field.drift[cells["frame"].to_numpy()].T
    doubts = rank_doubts(cells.assign(drift_y=drift_y, drift_x=drift_x))
    if not field.layout.channels:  # A table of tracks has no masks to correct.
        doubts = doubts[doubts["kind"] != "mask"]
    doubts = doubts[~_answered(doubts, run.corrections.list(field.key))]
    first = doubts.groupby("kind").head(MOST_OF_A_KIND).assign(**field.key._asdict())
    return list(first.to_dict("records"))


def _answered(doubts: pd.DataFrame, corrections: Iterable[Correction]) -> Bools:
    """A cell whose mask was corrected or approved is not asked about again, nor one's links."""
    frame, y, x = doubts[["frame", "y", "x"]].to_numpy().T
    of_mask, answered = (doubts["kind"] == "mask").to_numpy(), np.zeros(len(doubts), bool)
    for correction in corrections:
        same_kind = of_mask != (correction.kind in LINK_KINDS)
        for cell in correction.anchors:
            near = np.hypot(y - cell.y, x - cell.x) <= np.sqrt((cell.area_px or 0) / np.pi)
            answered |= same_kind & (frame == cell.frame) & near
    return answered
