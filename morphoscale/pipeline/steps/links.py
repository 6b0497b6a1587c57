"""A field's drift, each cell's parent, its motion and its death."""

from collections.abc import Callable
from functools import partial

from morphoscale.corrections.edits import LINK_KINDS
from morphoscale.pipeline.step import Columns, Step, StepInput
from morphoscale.store.field import FieldStore
from morphoscale.store.observations import observed
from morphoscale.track.settings import TrackScales, TrackSettings
from morphoscale.track.table import frame_links, track_table


def _task(given: StepInput, field: FieldStore) -> Callable[[], Columns]:
    how = TrackScales(**given["calibration.tracker"]), given.settings.track, given["interval_min"]
    return partial(_track, field, *how)


def _track(
    field: FieldStore, scales: TrackScales, settings: TrackSettings, interval_min: float | None
) -> Columns:
    with observed(field, "labels", scales, settings) as movie:
        links, drift = track_table(movie, scales, settings, interval_min)
    return Columns(links, {"frames": frame_links(links, drift)})


LINKS = Step(
    "links",
    "track",
    _task,
    settings=("track",),
    after=("labels", "calibration.tracker", "interval_min"),
    per="field",
    when=lambda given: given.has("labels"),
    corrected_by=LINK_KINDS,
)
