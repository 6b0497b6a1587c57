"""A network's masks are kept as `outlines`, and mended from the whole movie into `labels`."""

from collections.abc import Callable
from functools import partial

from morphoscale.corrections.edits import OF_LABELS
from morphoscale.pipeline.step import Step, StepInput
from morphoscale.store.field import FieldStore
from morphoscale.store.mended import write_mended
from morphoscale.store.observations import observed
from morphoscale.track.edits import Edits
from morphoscale.track.mending import MENDING, plan_mending
from morphoscale.track.settings import TrackScales


def _task(given: StepInput, field: FieldStore) -> Callable[[str], None]:
    scales = TrackScales(**given["calibration.tracker"])
    return partial(_mend, field, scales, given.settings.track.mend)


def _mend(field: FieldStore, scales: TrackScales, wanted: bool, digest: str) -> None:
    plan = [Edits()] * field.layout.n_frames
    if wanted:
        with observed(field, "outlines", scales, MENDING) as movie:
            plan = plan_mending(movie, scales)
    write_mended(field, plan, digest)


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
