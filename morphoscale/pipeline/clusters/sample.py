"""The cells that clusters are fitted on and described by: their codes, and simple descriptors."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats, Ints
from morphoscale.embed.sample import balanced_quotas, draw
from morphoscale.keys import KEY_COLUMNS
from morphoscale.latent.crops import CropScale
from morphoscale.latent.meaning import eccentricity, edge_strength
from morphoscale.pipeline.calibrate import Calibration
from morphoscale.pipeline.context import Context
from morphoscale.pipeline.encode.codes import codes_digest, read_codes
from morphoscale.pipeline.encode.cutting import field_crops, usable_rows
from morphoscale.store.digest import digest
from morphoscale.store.field import FieldStore
from morphoscale.store.folder import RunFolder

MOST_FRAMES = 16
"""Of a field. In close frames a cell is its own neighbour, and clusters would be single cells."""
_FILE = "cluster_sample.npz"
_WINDOW_DIAMETERS = 3
_CROPS_AT_ONCE = 2000


class ClusterSample(NamedTuple):
    cells: pd.DataFrame
    """The key, `row` in the field's cell table, area_px, eccentricity and edge_strength."""
    mask: Floats
    texture: Floats


def sample_digest(context: Context) -> str:
    codes = [(field.key, codes_digest(context, field.key)) for field in context.fields]
    return digest(codes, context.settings.louvain.sample_size, context.settings.seed)


def draw_sample(context: Context) -> int:
    """Bring the stored sample up to date, and return its size. Only this step reads images."""
    file, wanted, fields = context.folder.record(_FILE), sample_digest(context), context.fields
    if file.arrays_digest() == wanted:
        return len(file.read_arrays()["row"])
    counts = context.engine.map("encode", _count, fields)
    quotas = balanced_quotas(
        {field.key: count for field, count in zip(fields, counts, strict=True)},
        context.settings.louvain.sample_size,
    )
    light = Calibration.model_validate(context.manifest.calibration).features
    scale = CropScale(window_px=max(_WINDOW_DIAMETERS * light.cell_diameter_px, 1), light=light)
    jobs = [(context.folder.field(key), quota) for key, quota in quotas.items() if quota]
    parts = list(context.engine.map("encode", _draw, jobs, scale, context.settings.seed))
    if not parts:
        return 0
    cells = pd.concat([part.cells for part in parts])
    columns = {name: np.array(column.tolist()) for name, column in cells.items()}
    codes = {kind: np.vstack([getattr(p, kind) for p in parts]) for kind in ("mask", "texture")}
    file.write_arrays(columns | codes, wanted)
    return len(cells)


def read_sample(folder: RunFolder) -> ClusterSample:
    arrays = folder.record(_FILE).read_arrays()
    mask, texture = arrays.pop("mask"), arrays.pop("texture")
    return ClusterSample(pd.DataFrame(arrays), mask, texture)


def _candidates(field: FieldStore) -> Ints:
    rows = usable_rows(field)
    frames = field.read_group("links", [])["frame"].to_numpy()[rows]
    seen = np.unique(frames)
    spaced = np.linspace(0, len(seen) - 1, min(len(seen), MOST_FRAMES)).round().astype(int)
    return rows[np.isin(frames, seen[spaced])]


def _count(field: FieldStore) -> int:
    return len(_candidates(field))


def _draw(job: tuple[FieldStore, int], scale: CropScale, seed: int) -> ClusterSample:
    field, quota = job
    rows = draw(_candidates(field), quota, field.key, seed)
    cells = field.read_group("features", ["area_px", "length_px", "width_px"]).iloc[rows]
    batches = np.split(rows, range(_CROPS_AT_ONCE, len(rows), _CROPS_AT_ONCE))
    described = cells[[*KEY_COLUMNS, "area_px"]].assign(
        row=rows,
        eccentricity=eccentricity(cells["length_px"].to_numpy(), cells["width_px"].to_numpy()),
        edge_strength=np.concatenate(
            [edge_strength(field_crops(field, b, scale)) for b in batches]
        ),
    )
    mask, texture = read_codes(field)
    return ClusterSample(described, mask[rows], texture[rows])
