"""The `measure` stage: a row for each cell, and a row of quality measures for each frame."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from morphoscale.engine.task import Task
from morphoscale.features.frame import measure_frame
from morphoscale.features.quality import frame_quality
from morphoscale.features.scale import FeatureScale
from morphoscale.features.settings import FeatureSettings
from morphoscale.pipeline.foreground import Foreground
from morphoscale.segment.foreground import foreground_mask
from morphoscale.store.digest import digest
from morphoscale.store.field import FieldStore

Columns = dict[str, Any]


def measure_task(
    field: FieldStore,
    block: int,
    labels: dict[int, str],
    scale: FeatureScale,
    settings: FeatureSettings,
    foreground: Foreground | None,
) -> Task | None:
    """The task that brings a block of features up to date. `labels` has its frames' digests."""
    recipe = digest(scale, settings)
    digests = {frame: digest(recipe, label) for frame, label in labels.items()}
    if field.group_is_current("features", digest(digests), block):
        return None
    n_stale = len(digests) - len(_current_frames(field, block, digests))
    foreground = foreground and foreground.of_frames(field.key, digests)
    call = partial(_measure, field, block, digests, scale, settings, foreground)
    return Task("measure", call, n_stale, "frames")


def _current_frames(field: FieldStore, block: int, digests: dict[int, str]) -> dict[int, Columns]:
    rows = field.group_record("features", block).get("frames", [])
    return {row["frame"]: row for row in rows if digests.get(row["frame"]) == row["digest"]}


def _measure(
    field: FieldStore,
    block: int,
    digests: dict[int, str],
    scale: FeatureScale,
    settings: FeatureSettings,
    foreground: Foreground | None,
) -> None:
    rows = _current_frames(field, block, digests)
    kept = list(rows)
    records, read_labels = field.labels.read_record(block), field.label_reader()
    # An empty frame gives the table its columns, even if the block has no cells.
    nothing = measure_frame(np.zeros((1, 1), "u1"), np.zeros((1, 1), "u4"), scale, settings)
    parts = [{"frame": np.zeros(0, int), **nothing}]
    with field.image_reader() as read_image:
        for frame in sorted(digests.keys() - kept):
            record = records[frame]
            row = {"frame": frame, "digest": digests[frame], "n_cells": 0}
            row |= {"status": record.status, "problem": record.problem}
            if record.status == "ok":
                image, labels = read_image(frame), read_labels(frame)
                mask = None
                if foreground:
                    mask = foreground_mask(
                        foreground.probability(field.root, field.key, frame, image)
                    )
                cells = measure_frame(image, labels, scale, settings, mask)
                parts.append({"frame": np.full(len(cells["label"]), frame), **cells})
                row |= {"n_cells": len(cells["label"]), **frame_quality(image, labels, scale)}
            rows[frame] = row
    table = pd.DataFrame({name: np.concatenate([p[name] for p in parts]) for name in parts[0]})
    if kept:
        table = _with_kept_rows(table, field.read_block("features", block), kept)
    frames = [rows[frame] for frame in sorted(rows)]
    field.write_group("features", table, digest(digests), block, frames=frames)


def _with_kept_rows(new: pd.DataFrame, old: pd.DataFrame, kept: list[int]) -> pd.DataFrame:
    both = pd.concat([old.loc[old["frame"].isin(kept), new.columns], new])
    return both.sort_values("frame", kind="stable", ignore_index=True)
