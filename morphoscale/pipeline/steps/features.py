"""A row for each cell, and a row of quality measures for each frame."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from morphoscale.features.frame import measure_frame
from morphoscale.features.properties import Properties
from morphoscale.features.quality import frame_quality, imaging_columns
from morphoscale.features.scale import FeatureScale
from morphoscale.features.settings import FeatureSettings
from morphoscale.pipeline.step import Step, StepInput
from morphoscale.pipeline.steps.foreground import FOREGROUND, Foreground, foreground_of
from morphoscale.segment.foreground import foreground_mask
from morphoscale.store.field import FieldStore
from morphoscale.store.frame_rows import FrameColumns, Measure


def _features_task(given: StepInput, field: FieldStore, block: list[int]) -> Measure:
    how = FeatureScale(**given["calibration.features"]), given.settings.features
    return partial(_features, field, *how, foreground_of(given, field.key, block))


def _features(
    field: FieldStore,
    scale: FeatureScale,
    settings: FeatureSettings,
    foreground: Foreground | None,
    frames: list[int],
) -> Iterator[FrameColumns]:
    for frame, record, image, labels in field.frames(frames):
        seen = record.status == "ok"
        mask = foreground_mask(foreground(frame, image)) if foreground and seen else None
        cells = measure_frame(image, labels, scale, settings, mask)
        row = {"n_cells": len(cells["label"]), "status": record.status, "problem": record.problem}
        row |= {"corrections": record.corrections} if record.corrections else {}
        quality = frame_quality(image, labels, scale) if seen else {}
        cells |= imaging_columns(quality, len(cells["label"]))
        yield FrameColumns(frame, cells, row | quality)


def compile_features() -> None:
    """Measure one cell, for the sake of the kernels that this compiles."""
    labels = np.pad(np.ones((4, 4), np.uint32), 6)
    scale = FeatureScale(cell_diameter_px=4, background=1, darkest=0, grey_range=1, lamp_lit=False)
    measure_frame(labels.astype(np.uint8), labels, scale, FeatureSettings())


def _properties(field: FieldStore, own: Properties, frames: list[int]) -> Iterator[FrameColumns]:
    for frame, _, image, labels in field.frames(frames):
        yield FrameColumns(frame, own.measure(image, labels))


FEATURES = Step(
    "features",
    "measure",
    _features_task,
    settings=("features",),
    after=("labels", "calibration.features", *FOREGROUND),
    per="frame",
    when=lambda given: given.has("labels"),
)
PROPERTIES = Step(
    "properties",
    "measure",
    lambda given, field, _: partial(_properties, field, given["functions"]),
    after=("labels", "functions"),
    per="frame",
    when=lambda given: given.has("labels") and given.has("functions"),
)
