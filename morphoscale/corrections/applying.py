"""Bringing what a step has left of one field into line with that field's corrections."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from morphoscale.corrections import uncorrected
from morphoscale.corrections.field import CorrectedField
from morphoscale.corrections.uncorrected import APPLIED
from morphoscale.errors import DamagedFileError
from morphoscale.keys import MARKED_DEAD
from morphoscale.store.frame_array import Written
from morphoscale.store.parquet import read_record
from morphoscale.track.table import frame_links, link_table

Table = tuple[pd.DataFrame, Mapping[str, Any]]
"""With its record."""


def correction_task(
    field: CorrectedField, step: str, kinds: Collection[str], *, redone: bool = False
) -> Callable[[], None] | None:
    """What applies these kinds to the step's files, and takes out those that were undone.

    None if the files are as they should be, and the step is `redone` for no part of the field.
    """
    wanted = uncorrected.digest_of(field.corrections, kinds)
    is_due = bool(wanted and redone)
    # What cannot be read is about to be made anew, without corrections.
    with suppress(DamagedFileError):
        is_due = is_due or (_labels_lag(field) if step == "labels" else _lags(field, step, wanted))
    # A task takes along none of what has been read.
    field = replace(field)
    if step == "labels":
        return partial(_correct_labels, field) if is_due else None
    return partial(_correct_table, field, step, wanted) if is_due else None


def _labels_lag(field: CorrectedField) -> bool:
    records = (field.store.labels.finished(block) for block in field.store.layout.blocks)
    return any(r.corrections != field.digest(t) for block in records for t, r in block.items())


def _lags(field: CorrectedField, name: str, wanted: str) -> bool:
    file, copy = uncorrected.files(field.store, name)
    return read_record(file).get(APPLIED, "") != wanted or bool(wanted and not copy.exists())


def _correct_labels(field: CorrectedField) -> None:
    array = field.store.labels
    for block in field.store.layout.blocks:
        records = array.read_record(block)
        if stale := [t for t, record in records.items() if record.corrections != field.digest(t)]:
            digests = {frame: record.digest for frame, record in records.items()}
            array.write_block(block, digests, map(partial(_frame, field), stale), again=stale)


def _frame(field: CorrectedField, frame: int) -> Written:
    record, stored = field.stored_labels(frame)
    record = replace(record, corrections=field.digest(frame))
    if record.status not in ("ok", "excluded"):
        return frame, record, None
    computed = uncorrected.labels(field.store, frame, record, stored)
    labels, _ = field.replay(frame, computed.copy())
    record = replace(record, difference=uncorrected.difference(labels, computed))
    return frame, replace(record, status="excluded" if frame in field.excluded else "ok"), labels


def _correct_table(field: CorrectedField, name: str, wanted: str) -> None:
    file, copy = uncorrected.files(field.store, name)
    computed = uncorrected.table(field.store, name)
    if not wanted:
        field.store.write_group(file, *computed)
        return copy.remove()
    table, record = (_links if name == "links" else _features)(field, *computed)
    field.store.write_group(copy, *computed)
    return field.store.write_group(file, table, {**record, APPLIED: wanted})


def _features(field: CorrectedField, table: pd.DataFrame, record: Mapping[str, Any]) -> Table:
    """Of a table of tracks. With images, an excluded frame is never measured."""
    left_out = {"n_cells": 0, "status": "excluded"}
    frames = [row | left_out if row["frame"] in field.excluded else row for row in record["frames"]]
    return table[~table["frame"].isin(field.excluded)], {**record, "frames": frames}


def _links(field: CorrectedField, computed: pd.DataFrame, record: Mapping[str, Any]) -> Table:
    cells, _ = field.cells()
    drift = np.column_stack([record["frames"]["drift_y"], record["frames"]["drift_x"]])
    links = link_table(cells, drift)
    wanted = [*computed, *(["dead", MARKED_DEAD] if cells[MARKED_DEAD].notna().any() else [])]
    others = {name: cells[name] for name in wanted if name in cells and name not in links}
    return links.assign(**others), {**record, "frames": frame_links(links, drift)}
