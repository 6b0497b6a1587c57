"""A field's drift, each cell's parent, and its motion."""

from collections.abc import Callable
from functools import partial

from morphoscale.pipeline.step import Columns, Step, StepInput
from morphoscale.store.field import FieldStore
from morphoscale.track.settings import TrackScales, TrackSettings
from morphoscale.track.stretch import observe
from morphoscale.track.table import frame_links, track_table


def _task(given: StepInput, field: FieldStore) -> Callable[[], Columns]:
    return partial(_track, field, TrackScales(**given["calibration.tracker"]), given.settings.track)


def _track(field: FieldStore, scales: TrackScales, settings: TrackSettings) -> Columns:
    read_labels = field.label_reader()
    with field.image_reader() as read_image:
        frames = (
            (read_image(frame), read_labels(frame)) if record.status == "ok" else None
            for frame, record in enumerate(field.frame_records())
        )
        links, drift = track_table(observe(frames, scales, settings), scales, settings)
    return Columns(links, {"frames": frame_links(links, drift)})


LINKS = Step(
    "links",
    "track",
    _task,
    settings=("track",),
    after=("labels", "calibration.tracker"),
    per="field",
    when=lambda given: given.has("labels"),
)
