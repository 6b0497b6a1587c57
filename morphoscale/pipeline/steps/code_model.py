"""The two VAEs: the user's, or trained here, with a checkpoint after every round.

Like the calibration they are frozen, so added wells and frames leave other cells' codes alone.
"""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from morphoscale.engine.task import device
from morphoscale.latent.crops import CropScale
from morphoscale.latent.names import KINDS, Kind
from morphoscale.latent.settings import TrainingSettings
from morphoscale.pipeline.step import Outputs, Step, StepInput
from morphoscale.pipeline.steps.dead_cells import copy_model
from morphoscale.pipeline.steps.training_crops import cut_sample, plan_sample, read_sample
from morphoscale.store.checkpoint import Checkpoint
from morphoscale.store.digest import digest
from morphoscale.store.folder import RunFolder
from morphoscale.store.models import CODE_MODEL

if TYPE_CHECKING:
    from morphoscale.latent.model import CodeModel

_LEAST_CROPS = 20
_SETTLED_CROPS = 1000
_OUTGROWN = 4
"""A model that saw fewer than `_SETTLED_CROPS` is trained again on this many times as many."""
_LEAST_TRACKS = 10
"""To hold out whole tracks. With fewer, single crops are held out."""
_TOO_FEW = f"There are fewer than {_LEAST_CROPS} whole, live cells, too few to learn codes from."


@dataclass(frozen=True)
class _Training:
    folder: RunFolder
    settings: TrainingSettings
    scale: CropScale
    seed: int
    sample: Checkpoint


def _use(given: StepInput, content: bytes) -> Outputs:
    return replace(copy_model(given, content, CODE_MODEL, "latent.model"), value=True)


def _train(given: StepInput) -> Outputs:
    plan = plan_sample(given)
    if plan.size < _LEAST_CROPS:
        return Outputs(notes=[_TOO_FEW], memo=0)
    settings = TrainingSettings(**vars(given.settings.latent))
    sample = cut_sample(given, plan)
    job = _Training(given.folder, settings, plan.scale, given.settings.seed, sample)
    given.engine.progress.say(f"Training the mask and texture VAEs on {plan.size:,} cells.")
    list(given.map(_train_one, KINDS, job, gpu=True))
    rounds = given.call(_save, job, gpu=True)
    outputs = _use(given, (given.folder.root / CODE_MODEL).read_bytes())
    return replace(outputs, tables={"latent_training": pd.DataFrame(rounds)}, memo=plan.size)


def _still_holds(given: StepInput) -> bool:
    seen = given.previous.memo if given.previous else 0
    return bool(seen >= _SETTLED_CROPS or plan_sample(given).size < _OUTGROWN * seen)


def _train_one(kind: Kind, job: _Training) -> None:
    _learn(job, (kind,))


def _save(job: _Training) -> list[dict[str, Any]]:
    """Both checkpoints are at their last round by now, so this takes no further steps."""
    model, rounds = _learn(job, KINDS)
    (job.folder.root / CODE_MODEL).write_bytes(model.to_bytes())
    return rounds


def _learn(job: _Training, kinds: tuple[Kind, ...]) -> tuple["CodeModel", list[dict[str, Any]]]:
    from morphoscale.latent.model import CodeModel
    from morphoscale.latent.training import Checkpoints, hold_out
    from morphoscale.latent.vae import vae_schedule

    crops, tracks = read_sample(job.sample)
    groups = tracks if len(np.unique(tracks)) >= _LEAST_TRACKS else np.arange(len(tracks))
    held_out = hold_out(groups, job.seed)
    model = CodeModel(job.scale, job.settings.size, job.seed).to(device())
    schedule = vae_schedule(job.settings.size, job.settings.steps, job.seed)
    rounds = []
    for kind in kinds:
        file = job.folder.scratch(f"{kind}_checkpoint.npz")
        saved = Checkpoint(file, digest(job.settings, job.sample.digest))
        checkpoints = Checkpoints(saved.read(), saved.write)
        learned = getattr(model, kind).learn(getattr(crops, kind), held_out, schedule, checkpoints)
        rounds += [{"network": kind, **asdict(each)} for each in learned]
    return model, rounds


GIVEN = Step(
    "code_model",
    "encode",
    lambda given: _use(given, given["encoding.model"]),
    after=("encoding.model",),
    when=lambda given: given.has("encoding.model"),
    files=(CODE_MODEL,),
    costly=True,
)
TRAINED = Step(
    "code_model",
    "encode",
    _train,
    settings=("seed", *(f"latent.{name}" for name in TrainingSettings.model_fields)),
    after=(
        *("features", "links", "flags", "included", "dead_model"),
        *("calibration.features", "pixel_size_um", "encoding.size"),
    ),
    when=lambda given: given.has("encoding.size"),
    files=(CODE_MODEL,),
    still_holds=_still_holds,
    topic="encode",
    costly=True,
)
