"""Which cells the user's classifier takes for dead or debris."""

import hashlib
from collections.abc import Iterator
from functools import partial

import pandas as pd

from morphoscale.engine.task import device
from morphoscale.pipeline.step import Outputs, Step, StepInput
from morphoscale.results import Results
from morphoscale.store.crops import describe_cells
from morphoscale.store.field import FieldStore
from morphoscale.store.frame_rows import FrameColumns, Measure
from morphoscale.store.models import DEAD_MODEL, read_dead_model


def copy_model(given: StepInput, content: bytes, file: str, setting: str) -> Outputs:
    """The run then stands on its own, and workers need not see the original."""
    (given.folder.root / file).ensure(content)
    return Outputs(files=[file], facts={"weights": {setting: hashlib.sha256(content).hexdigest()}})


def _task(given: StepInput, field: FieldStore, _block: list[int]) -> Measure:
    return partial(_flag, field, given.digest_of("dead_model"), given["pixel_size_um"])


def _flag(
    field: FieldStore, digest: str, pixel_size_um: float | None, frames: list[int]
) -> Iterator[FrameColumns]:
    model = read_dead_model(field.root, digest, device())
    scale = model.scale.at(pixel_size_um)
    for frame, label, dead in describe_cells(field, frames, scale, lambda c: model.is_dead(c.view)):
        counts = {"n_cells": len(dead), "n_dead": int(dead.sum())}
        yield FrameColumns(frame, {"label": label, "dead": dead}, counts)


def _count(given: StepInput) -> Results:
    blocks = (block for key in given.stores for block in given.field(key).group_records("flags"))
    total = pd.DataFrame(frame for block in blocks for frame in block["frames"])
    note = (
        f"{total['n_dead'].sum():,} of {total['n_cells'].sum():,} cells are flagged as dead or "
        "debris. They are in no snippet or state, and count towards toxicity."
    )
    return Results(notes=[note])


MODEL = Step(
    "dead_model",
    "encode",
    lambda given: copy_model(given, given["encoding.dead_model"], DEAD_MODEL, "latent.dead_model"),
    after=("encoding.dead_model",),
    when=lambda given: given.has("encoding.dead_model"),
    files=(DEAD_MODEL,),
    costly=True,
)
FLAGS = Step(
    "flags",
    "encode",
    _task,
    after=("features", "dead_model", "pixel_size_um"),
    per="frame",
    when=lambda given: given.has("dead_model"),
    on="gpu",
)
COUNT = Step(
    "dead_cells", "encode", _count, after=("flags",), when=lambda given: given.has("flags")
)
