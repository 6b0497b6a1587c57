"""`morphoscale train`: fit the small network to a teacher, and score it on what it never saw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from morphoscale.commands.train_overlays import Outlines, draw_overlays
from morphoscale.commands.train_teachers import Sample, Teacher, a_few, read_samples, teach
from morphoscale.config import Settings
from morphoscale.engine.progress import Progress
from morphoscale.errors import InputError
from morphoscale.segment.adapt import ADAPTING_STEPS, Adaptation, adapt
from morphoscale.segment.fit import Schedule
from morphoscale.segment.model_file import Model, load_model, model_bytes
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.partial_labels import as_far_as_labelled, learn_from_masks
from morphoscale.segment.prepare import DIAMETER_LIMITS_PX
from morphoscale.segment.scores import MatchCounts, median_diameter
from morphoscale.segment.settings import SegmentSettings
from morphoscale.segment.stain_score import StainScore, score_stain
from morphoscale.segment.training_data import LabelledFrame, learn
from morphoscale.store.location import Location

STEPS = 1200
_HELD_OUT_EVERY = 4
_SEAM = 0.02
"""The share of the width left unused between two regions, since the stage jitters."""


@dataclass(frozen=True)
class Scores:
    """How the new model and `builtin` agree with the teacher on the held-out images."""

    measure: str
    trained: MatchCounts
    builtin: MatchCounts
    stain: StainScore | None

    def summary(self) -> str:
        lines = ["The teacher found no cells there, so there is no score."]
        if self.trained.expected:
            lines = [
                f"{self.measure}, over {self.trained.expected:,} cells: {self.trained.f1:.3f} "
                f"(builtin: {self.builtin.f1:.3f})."
            ]
        if self.stain:
            lines.append(
                f"Predicted stain, Pearson r: {self.stain.network:.3f} "
                f"(a linear filter: {self.stain.linear:.3f})."
            )
        if self.trained.f1 < self.builtin.f1:
            lines.append("By this score builtin is the better choice. Compare the overlays.")
        return "\n".join(lines)


@dataclass(frozen=True)
class Trained:
    """The new model's files, and how it did on the held-out images."""

    model: Path
    overlays: Path
    diameter_px: float
    held_out: str
    scores: Scores | Adaptation

    def summary(self) -> str:
        unchanged = isinstance(self.scores, Adaptation) and not self.scores.kept
        advice = (
            "To teach it more, give --masks." if unchanged else f"Use: --segmenter {self.model}"
        )
        return (
            f"Cells are {self.diameter_px:.0f} px across. Held out: {self.held_out}.\n"
            f"{self.scores.summary()}\nOverlays: {self.overlays}\n{advice}"
        )


def train_segmenter(
    path: str,
    out: Path,
    teacher: Teacher,
    settings: Settings,
    *,
    predict_stain: bool,
    start: str,
    frames: int,
    steps: int | None,
) -> Trained:
    """Write the model to `out`, and its overlays beside it. Neither may exist yet."""
    if predict_stain and not teacher.stain:
        raise InputError("--predict-stain needs a stain: give --cytoplasm or --nuclei.")
    overlays = claim(out)
    first = None if start == "scratch" else load_model(weights_of(start))
    if teacher.is_movie and (first is None or first.stain_threshold is not None):
        raise InputError(f"Without a teacher, --start must find cells already, unlike {start}.")
    schedule = Schedule(
        steps or (ADAPTING_STEPS if teacher.is_movie else STEPS), seed=settings.seed
    )
    with Progress(show=True) as progress:
        seen, unseen, held_out = hold_out(read_samples(path, teacher, settings, frames, progress))
        job = _Job(seen, unseen, first, schedule, settings.segment, progress)
        model, scores, outlines = (
            _adapt(job) if teacher.is_movie else _learn(job, teacher, predict_stain)
        )
    assert model.diameter_px
    Location.of(out).write_bytes(model_bytes(model))
    titles = [sample.title for sample in unseen]
    draw_overlays(overlays, titles, [s.image for s in unseen], outlines, model.diameter_px)
    return Trained(out, overlays, model.diameter_px, held_out, scores)


@dataclass(frozen=True)
class _Job:
    seen: list[Sample]
    unseen: list[Sample]
    start: Model | None
    schedule: Schedule
    settings: SegmentSettings
    progress: Progress

    def count_steps(self) -> Callable[[], object]:
        self.progress.expect("train", self.schedule.steps, "steps")
        return lambda: self.progress.advance("train", 1)

    def outlines(self, model: Model) -> Outlines:
        """What `builtin` and the new model find in the held-out images."""
        assert model.diameter_px
        images = [sample.image for sample in self.unseen]
        weights: dict[str, Path | bytes] = {
            "builtin": BUILTIN_WEIGHTS,
            "trained": model_bytes(model),
        }
        return {
            name: NetworkSegmenter(each).segment(images, model.diameter_px)
            for name, each in weights.items()
        }


def _adapt(job: _Job) -> tuple[Model, Adaptation, Outlines]:
    assert job.start
    images, segmenter = (
        [sample.image for sample in job.seen],
        NetworkSegmenter(model_bytes(job.start)),
    )
    diameter_px = job.settings.cell_diameter_px or segmenter.estimate_diameter(a_few(images))
    if diameter_px is None:
        raise InputError(
            "The segmenter finds no cells in these images, so it has nothing to start from. "
            "Outline a few, and give them with --masks."
        )
    seen, unseen = ([sample.clip for sample in some] for some in (job.seen, job.unseen))
    adaptation = adapt(job.start, seen, unseen, diameter_px, job.schedule, job.count_steps())
    return adaptation.model, adaptation, job.outlines(adaptation.model)


def _learn(job: _Job, teacher: Teacher, predict_stain: bool) -> tuple[Model, Scores, Outlines]:
    taught = teach([*job.seen, *job.unseen], teacher, job.settings, job.progress)
    training, validation = taught[: len(job.seen)], taught[len(job.seen) :]
    if not any(frame.labels.any() for frame in training):
        raise InputError("The teacher found no cells to train on, so there is nothing to learn.")
    diameter_px = job.settings.cell_diameter_px or teachers_diameter(training)
    fit = learn_from_masks if teacher.masks else partial(learn, predict_stain=predict_stain)
    model = fit(training, diameter_px, job.start, job.schedule, on_step=job.count_steps())
    outlines = job.outlines(model)
    if teacher.masks:
        validation = list(map(as_far_as_labelled, validation, outlines["trained"]))
    trained, builtin = (
        sum(map(LabelledFrame.score, validation, outlines[name]), MatchCounts())
        for name in ("trained", "builtin")
    )
    stain = None
    if predict_stain:
        stain = score_stain(NetworkSegmenter(model_bytes(model)), training, validation, diameter_px)
    measure = "F1 of masks with exactly one nucleus" if teacher.nuclei else "F1 at IoU 0.5"
    outlines = {"teacher": [frame.labels for frame in validation], **outlines}
    return model, Scores(measure, trained, builtin, stain), outlines


def claim(out: Path) -> Path:
    """Find out now, not after training, whether the files can be written."""
    overlays = Path(f"{out}.png")
    for file in (out, overlays):
        if file.exists():
            raise InputError(f"{file} exists already. Give -o a new file's name, or remove it.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.touch()
        out.unlink()
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Choose another -o.") from None
    return overlays


def weights_of(start: str) -> Path:
    return BUILTIN_WEIGHTS if start == "builtin" else Path(start).expanduser()


def hold_out(
    samples: Sequence[Sample], *, by_frame: bool = False
) -> tuple[list[Sample], list[Sample], str]:
    """Whole wells if there are enough, else whole fields, else a region. Frames share cells.

    They come before a region only `by_frame`, for samples too small to be cut.
    """
    units: dict[str, Callable[[Sample], object]] = {
        "wells": lambda sample: sample.key[:2],
        "fields": lambda sample: sample.key,
    }
    if by_frame:
        units["frames"] = lambda sample: (sample.key, sample.frame)
    for name, unit in units.items():
        every = list(dict.fromkeys(map(unit, samples)))
        if len(every) >= _HELD_OUT_EVERY:
            held = every[_HELD_OUT_EVERY - 1 :: _HELD_OUT_EVERY]
            seen = [sample for sample in samples if unit(sample) not in held]
            unseen = [sample for sample in samples if unit(sample) in held]
            return seen, unseen, f"{len(held)} of {len(every)} {name}"
    seen, unseen = [], []
    for sample in samples:
        width = sample.image.shape[1]
        seen.append(sample.columns(0, 2 * width // 3 - round(_SEAM * width)))
        unseen.append(sample.columns(2 * width // 3, width))
    return seen, unseen, "the right third of each frame"


def teachers_diameter(training: Sequence[LabelledFrame]) -> float:
    found = median_diameter(frame.labels for frame in training) or 0
    return round(float(np.clip(found, *DIAMETER_LIMITS_PX)), 1)
