"""`morphoscale train OUT`: learn from the masks that were corrected or approved in a run."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from morphoscale.api.run_folder import Run
from morphoscale.commands.train import STEPS, claim, hold_out, teachers_diameter, weights_of
from morphoscale.commands.train_overlays import draw_overlays
from morphoscale.commands.train_teachers import LARGEST_SIDE_PX, Sample
from morphoscale.config import Settings
from morphoscale.corrections.training import TrainingFrame
from morphoscale.engine.progress import Progress
from morphoscale.errors import InputError
from morphoscale.segment.fit import Schedule
from morphoscale.segment.model_file import Model, load_model, model_bytes
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.partial_labels import learn_from_masks
from morphoscale.segment.scores import MatchCounts
from morphoscale.segment.training_data import LabelledFrame
from morphoscale.store.location import Location
from morphoscale.store.models import SEGMENTER
from morphoscale.wording import counted

MARGIN = 4
"""In cell diameters: how much of a frame around what was checked is learnt from."""
ENOUGH_CELLS = 100
_SCORED_AFTER = 2 / 3
"""The share of the steps before the score. The rest also learn what was held out for it."""


@dataclass(frozen=True)
class Retrained:
    """The new model's files, and how the network did on held-out cells before and after."""

    run: str
    model: Path
    overlays: Path
    cells: int
    frames: int
    held_out: str
    before: MatchCounts
    after: MatchCounts

    def summary(self) -> str:
        lines = [f"Learnt from {counted(self.cells, 'cell')} in {counted(self.frames, 'frame')}."]
        if self.cells < ENOUGH_CELLS:
            lines.append(f"That is few: correct or approve {ENOUGH_CELLS} or more to gain much.")
        if self.after.expected:
            lines += [
                f"Held out for the score, and learnt afterwards: {self.held_out}.",
                f"F1 at IoU 0.5, over {counted(self.after.expected, 'cell')}: {self.after.f1:.3f} "
                f"(before training: {self.before.f1:.3f}).",
            ]
        else:
            lines.append("They lie too close together to hold some out, so there is no score.")
        if self.after.f1 < self.before.f1:
            lines.append("By this score training did harm. Compare the overlays before you go on.")
        resume = ["morphoscale", "resume", self.run, "--segmenter", str(self.model), "--overwrite"]
        return "\n".join(
            [
                *lines,
                f"Overlays: {self.overlays}",
                "To segment the run anew with it, keeping your corrections:",
                f"  {shlex.join(resume)}",
            ]
        )


def train_on_corrections(
    run: Run, out: Path, settings: Settings, *, start: str | None, frames: int, steps: int | None
) -> Retrained:
    """Write the model to `out`, and its overlays beside it. Neither may exist yet.

    Without a `start`, training goes on from the network that made the run's masks.
    """
    if run.manifest.channel is None:
        raise InputError(f"{run.path} was made from a table of tracks, so it has no images.")
    run.require("segment")
    overlays = claim(out)
    first = None if start == "scratch" else load_model(_start(run, start))
    schedule = Schedule(steps or STEPS, seed=settings.seed)
    with Progress(show=True) as progress:
        samples = _read(run, frames * LARGEST_SIDE_PX**2, settings.seed, progress)
        seen, unseen, held_out = hold_out(samples, by_frame=True)
        every, training, validation = map(_labelled, (samples, seen, unseen))
        diameter_px = _given_diameter(run, settings) or teachers_diameter(every)
        if not (_count_cells(training) and _count_cells(validation)):
            training, unseen, validation = every, samples, []

        def learn(frames: Sequence[LabelledFrame], model: Model | None, steps: int) -> Model:
            part = replace(schedule, steps=steps)
            return learn_from_masks(
                frames, diameter_px, model, part, on_step=lambda: progress.advance("train", 1)
            )

        progress.expect("train", schedule.steps, "steps")
        scored = learn(training, first, round(_SCORED_AFTER * schedule.steps))
        model = learn(every, scored, schedule.steps - round(_SCORED_AFTER * schedule.steps))
    Location.of(out).write_bytes(model_bytes(model))

    images = [sample.image for sample in unseen]
    before, after = (
        NetworkSegmenter(model_bytes(each) if each else BUILTIN_WEIGHTS).segment(
            images, diameter_px
        )
        for each in (first, scored)
    )
    outlines = {"yours": [sample.guide[0] for sample in unseen], "before": before, "trained": after}
    draw_overlays(overlays, [sample.title for sample in unseen], images, outlines, diameter_px)
    was, now = (
        sum(map(LabelledFrame.score, validation, found), MatchCounts()) for found in (before, after)
    )
    n_frames = len({(sample.key, sample.frame) for sample in samples})
    cells = _count_cells(every)
    return Retrained(run.path, out.absolute(), overlays, cells, n_frames, held_out, was, now)


def checked_patches(frame: TrainingFrame, diameter_px: float) -> Iterator[Sample]:
    """The parts of a frame around what was checked. A guide is those cells, and where is known.

    Whole frames would drown single corrections among the network's own views of other cells.
    """
    cells = frame.labels * np.isin(frame.labels, list(frame.vouched))
    ground = (frame.approved | frame.deleted) & (frame.labels == 0)
    known = (cells > 0) | ground
    around = ndimage.maximum_filter(known, 2 * round(MARGIN * diameter_px) + 1)
    patches, _ = ndimage.label(around)
    for number, box in enumerate(ndimage.find_objects(patches), start=1):
        guide = np.stack([cells[box], known[box]]) * (patches[box] == number)
        yield Sample(frame.key, frame.frame, frame.image[box].copy(), guide)


def _read(run: Run, most_px: int, seed: int, progress: Progress) -> list[Sample]:
    """Of more patches than `most_px` hold, a seeded sample."""
    assert run.manifest.calibration
    diameter_px = run.manifest.calibration["features"]["cell_diameter_px"]
    rng, total = np.random.default_rng(seed), 0
    kept: dict[float, Sample] = {}
    for frame in run.corrections.training_frames():
        for patch in checked_patches(frame, diameter_px):
            kept[rng.random()], total = patch, total + 1
            while len(kept) > 1 and sum(each.image.size for each in kept.values()) > most_px:
                del kept[max(kept)]
    if not _count_cells(_labelled(kept.values())):
        raise InputError(
            f"{run.path} has no cells that were drawn, merged, split or approved, so there is "
            "nothing to learn. Correct or approve some with `morphoscale view`."
        )
    if len(kept) < total:
        progress.say(f"Using {len(kept):,} of {total:,} checked regions. For more, raise --frames.")
    return list(kept.values())


def _labelled(samples: Iterable[Sample]) -> list[LabelledFrame]:
    return [LabelledFrame(sample.image, sample.guide[0], sample.guide[1] > 0) for sample in samples]


def _count_cells(frames: Iterable[LabelledFrame]) -> int:
    return sum(int(np.count_nonzero(np.unique(frame.labels))) for frame in frames)


def _given_diameter(run: Run, settings: Settings) -> float | None:
    """The run will go on using a size that it was given, so the network must learn at that size."""
    own = Settings.model_validate(run.manifest.settings)
    return settings.segment.cell_diameter_px or own.segment.cell_diameter_px


def _start(run: Run, start: str | None) -> Path | bytes:
    if start:
        return weights_of(start)
    if "adapted" in run.manifest.weights:
        return (Location.of(run.path) / SEGMENTER).read_bytes()
    name = Settings.model_validate(run.manifest.settings).segment.model
    return BUILTIN_WEIGHTS if name.startswith("cellpose") else weights_of(name)
