"""`morphoscale train`: fit the small network to a teacher, and score it on what it never saw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from morphoscale.arrays import Labels
from morphoscale.commands.train_overlays import draw_overlays
from morphoscale.commands.train_teachers import Sample, Teacher, read_samples, teach
from morphoscale.config import Settings
from morphoscale.engine.progress import Progress
from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.segment.fit import Schedule
from morphoscale.segment.model_file import load_model, model_bytes
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.prepare import DIAMETER_LIMITS_PX
from morphoscale.segment.scores import MatchCounts, median_diameter
from morphoscale.segment.stain_score import StainScore, score_stain
from morphoscale.segment.training_data import LabelledFrame, learn
from morphoscale.store.location import Location

_HELD_OUT_EVERY = 4
_SEAM = 0.02
"""The share of the width left unused between two regions, since the stage jitters."""


@dataclass(frozen=True)
class Trained:
    """The new model's files, and its scores on the held-out images."""

    model: Path
    overlays: Path
    diameter_px: float
    held_out: str
    measure: str
    counts: MatchCounts
    builtin: MatchCounts
    stain: StainScore | None

    def summary(self) -> str:
        lines = [f"Cells are {self.diameter_px:.0f} px across. Held out: {self.held_out}."]
        if self.counts.expected:
            lines.append(
                f"{self.measure}, over {self.counts.expected:,} cells: {self.counts.f1:.3f} "
                f"(builtin: {self.builtin.f1:.3f})."
            )
        else:
            lines.append("The teacher found no cells there, so there is no score.")
        if self.stain:
            lines.append(
                f"Predicted stain, Pearson r: {self.stain.network:.3f} "
                f"(a linear filter: {self.stain.linear:.3f})."
            )
        if self.counts.f1 < self.builtin.f1:
            lines.append("By this score builtin is the better choice. Compare the overlays.")
        return "\n".join([*lines, f"Overlays: {self.overlays}", f"Use: --segmenter {self.model}"])


def train_segmenter(
    path: str,
    out: Path,
    teacher: Teacher,
    settings: Settings,
    *,
    predict_stain: bool,
    start: str,
    frames: int,
    steps: int,
) -> Trained:
    """Write the model to `out`, and its overlays beside it. Neither may exist yet."""
    if predict_stain and not teacher.stain:
        raise InputError("--predict-stain needs a stain: give --cytoplasm or --nuclei.")
    overlays = _claim(out)
    first = None if start == "scratch" else load_model(_weights(start))
    with Progress(show=True) as progress:
        samples = read_samples(path, teacher, settings, frames, progress)
        seen, unseen, held_out = _hold_out(samples)
        taught = teach([*seen, *unseen], teacher, settings.segment, progress)
        training, validation = taught[: len(seen)], taught[len(seen) :]
        diameter_px = settings.segment.cell_diameter_px or _diameter(training)
        if not any(frame.labels.any() for frame in training):
            raise InputError(f"The teacher found no cells in {path}, so there is nothing to learn.")
        progress.expect("train", steps, "steps")
        model = learn(
            training,
            diameter_px,
            first,
            Schedule(steps, seed=settings.seed),
            predict_stain=predict_stain,
            on_step=lambda: progress.advance("train", 1),
        )
    Location.of(out).write_bytes(model_bytes(model))
    trained = NetworkSegmenter(out)
    found, counts = _score(trained, validation, diameter_px)
    builtin_found, builtin = _score(NetworkSegmenter(BUILTIN_WEIGHTS), validation, diameter_px)
    titles = [f"{sample.key}, frame {sample.frame}" for sample in unseen]
    draw_overlays(
        overlays, titles, validation, {"builtin": builtin_found, "trained": found}, diameter_px
    )
    measure = "F1 of masks with exactly one nucleus" if teacher.nuclei else "F1 at IoU 0.5"
    stain = score_stain(trained, training, validation, diameter_px) if predict_stain else None
    return Trained(out, overlays, diameter_px, held_out, measure, counts, builtin, stain)


def _claim(out: Path) -> Path:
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


def _weights(start: str) -> Path:
    return BUILTIN_WEIGHTS if start == "builtin" else Path(start).expanduser()


def _hold_out(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample], str]:
    """Whole wells if there are enough, else whole fields, else a region. Frames share cells."""
    units: dict[str, Callable[[FieldKey], object]] = {
        "wells": lambda key: (key.plate, key.well),
        "fields": lambda key: key,
    }
    for name, unit in units.items():
        every = list(dict.fromkeys(unit(sample.key) for sample in samples))
        if len(every) >= _HELD_OUT_EVERY:
            held = every[_HELD_OUT_EVERY - 1 :: _HELD_OUT_EVERY]
            seen = [sample for sample in samples if unit(sample.key) not in held]
            unseen = [sample for sample in samples if unit(sample.key) in held]
            return seen, unseen, f"{len(held)} of {len(every)} {name}"
    seen, unseen = [], []
    for sample in samples:
        width = sample.image.shape[1]
        seen.append(sample.columns(0, 2 * width // 3 - round(_SEAM * width)))
        unseen.append(sample.columns(2 * width // 3, width))
    return seen, unseen, "the right third of each frame"


def _diameter(training: Sequence[LabelledFrame]) -> float:
    found = median_diameter(frame.labels for frame in training) or 0
    return round(float(np.clip(found, *DIAMETER_LIMITS_PX)), 1)


def _score(
    segmenter: NetworkSegmenter, validation: Sequence[LabelledFrame], diameter_px: float
) -> tuple[list[Labels], MatchCounts]:
    found = segmenter.segment([frame.image for frame in validation], diameter_px)
    return found, sum(map(LabelledFrame.score, validation, found), MatchCounts())
