"""A network's masks are kept as `outlines`, and mended from the whole movie into `labels`."""

from collections.abc import Callable, Iterator
from functools import partial

from morphoscale.corrections.edits import OF_LABELS
from morphoscale.pipeline.step import Step, StepInput
from morphoscale.store.field import FieldStore
from morphoscale.store.frame_array import Written
from morphoscale.track.edits import Edits, mend_frame
from morphoscale.track.mending import MENDING, plan_mending
from morphoscale.track.settings import TrackScales
from morphoscale.track.stretch import observe


def _task(given: StepInput, field: FieldStore) -> Callable[[], Iterator[Written]]:
    return partial(
        _mend, field, TrackScales(**given["calibration.tracker"]), given.settings.track.mend
    )


def _mend(field: FieldStore, scales: TrackScales, wanted: bool) -> Iterator[Written]:
    plan = [Edits()] * field.layout.n_frames
    if wanted:
        plan = plan_mending(observe(field.scans("outlines"), scales, MENDING), scales)
    read_outlines = field.outlines.reader()
    with field.image_reader() as read_image:
        for frame, record in enumerate(field.frame_records("outlines")):
            mend = partial(mend_frame, edits=plan[frame], image=partial(read_image, frame))
            yield frame, record, mend(read_outlines(frame)) if record.status == "ok" else None


MENDED = Step(
    "labels",
    "segment",
    _task,
    settings=("track.mend",),
    after=("outlines", "calibration.tracker"),
    per="field",
    when=lambda given: given.has("outlines"),
    corrected_by=OF_LABELS,
)
