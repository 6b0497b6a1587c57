"""The `flags` group: which cells are dead or debris."""

import pandas as pd

from morphoscale.engine.task import device
from morphoscale.keys import FieldKey
from morphoscale.pipeline.context import Context
from morphoscale.pipeline.encode.cutting import describe_cells, pixels_digest
from morphoscale.pipeline.encode.models import DEAD_MODEL, read_dead_model
from morphoscale.pipeline.encode.plan import GivenModel
from morphoscale.store.digest import digest
from morphoscale.store.field import FieldStore
from morphoscale.store.folder import RunFolder
from morphoscale.store.results import Results

GROUP = "flags"


def flag_dead(context: Context, model: GivenModel) -> dict[FieldKey, str]:
    """Bring every field's flags up to date, and return the digests of the cell tables with them."""
    folder, sha256, pixel_size_um = context.folder, model.sha256, context.manifest.pixel_size_um
    context.manifest.weights["latent.dead_model"] = sha256
    fields = [folder.field(key) for key in context.cell_digests]
    jobs = [(field, digest(pixels_digest(field), sha256, pixel_size_um)) for field in fields]
    if stale := [job for job in jobs if not job[0].group_is_current(GROUP, job[1])]:
        (folder.model / DEAD_MODEL).write_bytes(model.content)
        list(context.engine.map("encode", _flag, stale, sha256, pixel_size_um, gpu=True))
    context.results(GROUP, digest([wanted for _, wanted in jobs]), lambda: _summary(fields))
    return {field.key: digest(context.cell_digests[field.key], wanted) for field, wanted in jobs}


def _flag(job: tuple[FieldStore, str], sha256: str, pixel_size_um: float | None) -> None:
    field, wanted = job
    model = read_dead_model(RunFolder(field.root), sha256, device())
    scale = model.scale.at(pixel_size_um)
    cells, dead = describe_cells(field, scale, lambda crops: model.is_dead(crops.view))
    counts = {"n_cells": len(dead), "n_dead": int(dead.sum())}
    field.write_group(GROUP, cells.assign(dead=dead), wanted, counts=counts)


def _summary(fields: list[FieldStore]) -> Results:
    total = pd.DataFrame([field.group_record(GROUP)["counts"] for field in fields]).sum()
    note = (
        f"{total['n_dead']:,} of {total['n_cells']:,} cells are flagged as dead or debris. They "
        "are in no snippet or state, and count towards toxicity."
    )
    return Results(notes=[note])
