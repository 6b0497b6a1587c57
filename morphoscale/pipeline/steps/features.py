"""A row for each cell, and a row of quality measures for each frame."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from morphoscale.arrays import Image, Labels
from morphoscale.features.frame import measure_frame
from morphoscale.features.properties import Properties
from morphoscale.features.quality import frame_quality, imaging_columns
from morphoscale.features.scale import FeatureScale
from morphoscale.features.settings import FeatureSettings
from morphoscale.pipeline.step import FrameColumns, Step, StepInput
from morphoscale.pipeline.steps.foreground import FOREGROUND, Foreground, foreground_of
from morphoscale.segment.foreground import foreground_mask
from morphoscale.store.field import FieldStore
from morphoscale.store.frame_array import FrameRecord

Task = Callable[[], Iterator[FrameColumns]]

_NOTHING = np.zeros((1, 1), np.uint8), np.zeros((1, 1), np.uint32)
"""Stands in for a frame that was missed, to give the table its columns."""


def _features_task(given: StepInput, field: FieldStore, frames: list[int]) -> Task:
    how = FeatureScale(**given["calibration.features"]), given.settings.features
    return partial(_features, field, frames, *how, foreground_of(given, field.key, frames))


def _features(
    field: FieldStore,
    frames: list[int],
    scale: FeatureScale,
    settings: FeatureSettings,
    foreground: Foreground | None,
) -> Iterator[FrameColumns]:
    for frame, record, image, labels in _frames(field, frames):
        seen = record.status == "ok"
        mask = foreground_mask(foreground(frame, image)) if foreground and seen else None
        cells = measure_frame(image, labels, scale, settings, mask)
        row = {"n_cells": len(cells["label"]), "status": record.status, "problem": record.problem}
        row |= {"corrections": record.corrections} if record.corrections else {}
        quality = frame_quality(image, labels, scale) if seen else {}
        cells |= imaging_columns(quality, len(cells["label"]))
        yield FrameColumns(frame, cells, row | quality)


def _properties_task(given: StepInput, field: FieldStore, frames: list[int]) -> Task:
    return partial(_properties, field, frames, given["functions"])


def _properties(field: FieldStore, frames: list[int], own: Properties) -> Iterator[FrameColumns]:
    for frame, _, image, labels in _frames(field, frames):
        yield FrameColumns(frame, own.measure(image, labels))


def _frames(
    field: FieldStore, frames: list[int]
) -> Iterator[tuple[int, FrameRecord, Image, Labels]]:
    records = field.labels.read_record(frames[0] // field.layout.block_frames) if frames else {}
    read_labels = field.label_reader()
    with field.image_reader() as read_image:
        for frame in frames:
            seen = records[frame].status == "ok"
            image, labels = (read_image(frame), read_labels(frame)) if seen else _NOTHING
            yield frame, records[frame], image, labels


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
    _properties_task,
    after=("labels", "functions"),
    per="frame",
    when=lambda given: given.has("labels") and given.has("functions"),
)
