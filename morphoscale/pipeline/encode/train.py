"""Training a run's VAEs: a task for each, which leaves a checkpoint after every round."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from morphoscale.engine.task import device
from morphoscale.latent.crops import CropScale
from morphoscale.latent.names import KINDS, Kind
from morphoscale.latent.settings import TrainingSettings
from morphoscale.pipeline.context import Context
from morphoscale.pipeline.encode.models import CodeCard, read_code_card, write_code_model
from morphoscale.pipeline.encode.sample import cut_sample, plan_sample, read_sample
from morphoscale.store.digest import digest
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location

if TYPE_CHECKING:
    from morphoscale.latent.model import CodeModel

LEAST_CROPS = 20
_SETTLED_CROPS = 1000
_OUTGROWN = 4
"""A model that saw fewer than `_SETTLED_CROPS` is trained again on this many times as many."""
_LEAST_TRACKS = 10
"""To hold out whole tracks. With fewer, single crops are held out."""


@dataclass(frozen=True)
class _Training:
    folder: RunFolder
    settings: TrainingSettings
    scale: CropScale
    seed: int
    digest: str

    def checkpoint(self, kind: Kind) -> Location:
        return self.folder.record(f"{kind}_checkpoint.npz")


def trained_model(context: Context) -> CodeCard | None:
    """The run's own VAEs; None if it has too few cells to train them.

    Like the calibration they are frozen, so added wells and frames leave other cells' codes alone.
    """
    chosen = context.settings.latent.model_dump(include=set(TrainingSettings.model_fields))
    manifest, seed = context.manifest, context.settings.seed
    dead_model = manifest.weights.get("latent.dead_model")
    recipe = digest(chosen, seed, manifest.calibration, manifest.pixel_size_um, dead_model)
    card = read_code_card(context.folder)
    card = card if card and card.recipe == recipe else None
    cells = digest(list(context.cell_digests.items()))
    if card and (card.n_crops >= _SETTLED_CROPS or card.cells == cells):
        return card
    plan = plan_sample(context)
    if plan.size < (_OUTGROWN * card.n_crops if card else LEAST_CROPS):
        return card
    cut_sample(context, plan)
    settings = TrainingSettings(**chosen)
    job = _Training(context.folder, settings, plan.scale, seed, digest(recipe, plan.digest))
    context.engine.progress.say(f"Training the mask and texture VAEs on {plan.size:,} cells.")
    list(context.engine.map("encode", _train_one, KINDS, job, gpu=True))
    return context.engine.call("encode", _save, job, recipe, cells, gpu=True)


def _train_one(kind: Kind, job: _Training) -> None:
    _learn(job, (kind,))


def _save(job: _Training, recipe: str, cells: str) -> CodeCard:
    """Both checkpoints are at their last round by now, so this takes no further steps."""
    model, rounds, n_crops = _learn(job, KINDS)
    about = {"recipe": recipe, "cells": cells, "n_crops": n_crops, "rounds": rounds}
    card = write_code_model(job.folder, model.to_bytes(), size=model.size, **about)
    for kind in KINDS:
        job.checkpoint(kind).remove()
    return card


def _learn(
    job: _Training, kinds: tuple[Kind, ...]
) -> tuple["CodeModel", list[dict[str, Any]], int]:
    from morphoscale.latent.model import CodeModel
    from morphoscale.latent.training import Checkpoints, hold_out
    from morphoscale.latent.vae import vae_schedule

    crops, tracks = read_sample(job.folder)
    groups = tracks if len(np.unique(tracks)) >= _LEAST_TRACKS else np.arange(len(tracks))
    held_out = hold_out(groups, job.seed)
    model = CodeModel(job.scale, job.settings.size, job.seed).to(device())
    schedule = vae_schedule(job.settings.size, job.settings.steps, job.seed)
    rounds = []
    for kind in kinds:
        file = job.checkpoint(kind)
        last = file.read_arrays() if file.arrays_digest() == job.digest else None
        checkpoints = Checkpoints(last, partial(file.write_arrays, digest=job.digest))
        learned = getattr(model, kind).learn(getattr(crops, kind), held_out, schedule, checkpoints)
        rounds += [{"network": kind, **asdict(each)} for each in learned]
    return model, rounds, len(tracks)
