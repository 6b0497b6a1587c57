"""One calibration for all fields. Added wells and frames reuse it, and cost only their own work."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from morphoscale.calibration import Calibration, measure_calibration
from morphoscale.engine.task import device
from morphoscale.pipeline.step import Outputs, Step, StepInput
from morphoscale.pipeline.steps.features import compile_features
from morphoscale.segment.choice import SegmenterFile
from morphoscale.sources.images.clips import ClipPlanes, Clips, read_clips


def calibrate_clips(
    clips: Sequence[ClipPlanes], file: SegmenterFile | None, diameter_px: float | None
) -> Calibration:
    return measure_calibration(partial(read_clips, clips), file, device(), diameter_px)


def _measure(given: StepInput) -> Outputs:
    clips, segmenter, settings = _clips(given), given["segmenter"], given.settings
    work = list(clips.draw(settings.seed).values()), segmenter, settings.segment.cell_diameter_px
    calibration = given.call(
        calibrate_clips, *work, gpu=bool(segmenter and segmenter.needs_one_device)
    )
    return _outputs(calibration, memo=clips.sample(settings.seed))


def _still_holds(given: StepInput) -> bool:
    """One that saw no moving cells is only kept until there is something new to see."""
    assert given.previous is not None
    if given.previous.value["saw_cells_move"]:
        return _clips(given).resemble(given.previous.memo)
    return bool(given.previous.memo == _clips(given).sample(given.settings.seed))


def _adopt(given: StepInput) -> Outputs:
    """A reference's model only fits cells that were measured as its own were."""
    theirs = Calibration.model_validate(given["reference.calibration"])
    diameter_px = (
        given.settings.segment.cell_diameter_px
        or theirs.segmenter_diameter_px
        or theirs.features.cell_diameter_px
    )
    arithmetic = given["segmenter"] and given["segmenter"].using(theirs.arithmetic).arithmetic
    ours = {"segmenter_diameter_px": diameter_px, "arithmetic": arithmetic}
    return _outputs(theirs.model_copy(update=ours))


def _clips(given: StepInput) -> Clips:
    return Clips(given["frames"], given["masks"] or {})


def _outputs(calibration: Calibration, memo: Any = None) -> Outputs:
    value = calibration.model_dump(mode="json")
    return Outputs(value=value, memo=memo, facts={"calibration": value})


ADOPTED = Step(
    "calibration",
    "calibrate",
    _adopt,
    settings=("segment.cell_diameter_px", "segment.arithmetic"),
    after=("reference.calibration", "channel", "segmenter"),
    when=lambda given: given.has("reference.calibration") and given.has("channel"),
)
MEASURED = Step(
    "calibration",
    "calibrate",
    _measure,
    settings=("seed", "segment.cell_diameter_px", "segment.arithmetic"),
    after=("channel", "frames", "masks", "segmenter"),
    when=lambda given: given.has("frames"),
    still_holds=_still_holds,
    # It is one task, so a second worker has nothing else to do.
    prepare=lambda given: given.engine.warm_up(compile_features),
)
