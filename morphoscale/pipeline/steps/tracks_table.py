"""A table of tracked cells as input: it takes the place of the image stages."""

from collections.abc import Callable
from functools import partial

import numpy as np

from morphoscale.corrections.edits import OF_TABLES
from morphoscale.pipeline.step import Columns, Step, StepInput
from morphoscale.sources.tracks.read import TrackTable
from morphoscale.store.field import FieldStore
from morphoscale.store.manifest import Stage
from morphoscale.track.table import LINK_TYPES, frame_links, link_table


def _features(tracks: TrackTable, field: FieldStore) -> Columns:
    features = tracks.fields[field.key].drop(columns=list(LINK_TYPES)).assign(on_edge=False)
    if "area_px" not in features:
        features["area_px"] = np.nan
    counts = np.bincount(features["frame"], minlength=field.layout.n_frames).tolist()
    frames = [
        {"frame": frame, "n_cells": count, "status": "ok" if count else "missing", "problem": ""}
        for frame, count in enumerate(counts)
    ]
    return Columns(features, {"frames": frames})


def _links(tracks: TrackTable, field: FieldStore) -> Columns:
    drift = tracks.drift[field.key]
    links = link_table(tracks.fields[field.key], drift)
    return Columns(links, {"frames": frame_links(links, drift)})


def _step(name: str, stage: Stage, make: Callable[[TrackTable, FieldStore], Columns]) -> Step:
    def task(given: StepInput, field: FieldStore) -> Callable[[], Columns]:
        return partial(make, given["tracks"], field)

    return Step(
        name,
        stage,
        task,
        after=("tracks",),
        per="field",
        when=lambda given: given.has("tracks"),
        on="driver",
        corrected_by=OF_TABLES[name],
    )


FEATURES = _step("features", "measure", _features)
LINKS = _step("links", "track", _links)
