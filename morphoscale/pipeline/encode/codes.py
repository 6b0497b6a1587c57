"""The `codes` group: every cell's mask code and texture code."""

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats
from morphoscale.engine.task import device
from morphoscale.keys import FieldKey
from morphoscale.latent.names import code_kind, code_names
from morphoscale.pipeline.context import Context
from morphoscale.pipeline.encode.cutting import describe_cells, pixels_digest
from morphoscale.pipeline.encode.models import read_code_model
from morphoscale.store.digest import digest
from morphoscale.store.field import FieldStore
from morphoscale.store.folder import RunFolder

GROUP = "codes"
WEIGHTS = "latent.model"
"""The VAEs' entry among the weights in run.json."""


def has_codes(context: Context) -> bool:
    return WEIGHTS in context.manifest.weights


def codes_digest(context: Context, key: FieldKey) -> str:
    """Changes when a field's codes may, or which of its cells are usable."""
    manifest = context.manifest
    return digest(context.cell_digests[key], manifest.weights[WEIGHTS], manifest.pixel_size_um)


def read_codes(field: FieldStore) -> tuple[Floats, Floats]:
    """The mask codes and the texture codes, in the rows of the cell table."""
    table = field.read_group(GROUP)
    mask, texture = np.hsplit(table[list(filter(code_kind, table))].to_numpy(np.float32), 2)
    return mask, texture


def write_codes(context: Context) -> None:
    """Bring every field's codes up to date."""
    sha256, pixel_size_um = context.manifest.weights[WEIGHTS], context.manifest.pixel_size_um
    fields = [context.folder.field(key) for key in context.cell_digests]
    jobs = [(field, digest(pixels_digest(field), sha256, pixel_size_um)) for field in fields]
    if stale := [job for job in jobs if not job[0].group_is_current(GROUP, job[1])]:
        list(context.engine.map("encode", _encode, stale, pixel_size_um, gpu=True))


def _encode(job: tuple[FieldStore, str], pixel_size_um: float | None) -> None:
    field, wanted = job
    model = read_code_model(RunFolder(field.root), device())
    cells, codes = describe_cells(field, model.scale.at(pixel_size_um), model.encode)
    table = pd.DataFrame(codes, columns=list(code_names(model.size)))
    field.write_group(GROUP, pd.concat([cells, table], axis=1), wanted)
