"""A field's learned codes, and its part of the sample that clusters are fitted on."""

import numpy as np

from morphoscale.analysis.clusters.code_tables import ClusterSample
from morphoscale.arrays import Floats, Ints
from morphoscale.embed.sample import draw
from morphoscale.keys import KEY_COLUMNS
from morphoscale.latent.crops import CropScale
from morphoscale.latent.meaning import eccentricity, edge_strength
from morphoscale.latent.names import code_kind
from morphoscale.store.crops import field_crops, usable_rows
from morphoscale.store.field import FieldStore

_MOST_FRAMES = 16
"""Of a field. In close frames a cell is its own neighbour, and clusters would be single cells."""
_CROPS_AT_ONCE = 2000


def read_codes(field: FieldStore) -> tuple[Floats, Floats]:
    """The mask codes and the texture codes, in the rows of the cell table."""
    table = field.read_group("codes")
    mask, texture = np.hsplit(table[list(filter(code_kind, table))].to_numpy(np.float32), 2)
    return mask, texture


def _candidates(field: FieldStore) -> Ints:
    rows = usable_rows(field)
    frames = field.read_group("features", [])["frame"].to_numpy()[rows]
    seen = np.unique(frames)
    spaced = np.linspace(0, len(seen) - 1, min(len(seen), _MOST_FRAMES)).round().astype(int)
    return rows[np.isin(frames, seen[spaced])]


def count_candidates(field: FieldStore) -> int:
    return len(_candidates(field))


def draw_sample(job: tuple[FieldStore, int], scale: CropScale, seed: int) -> ClusterSample:
    field, quota = job
    rows = draw(_candidates(field), quota, field.key, seed)
    cells = field.read_group("features", ["area_px", "length_px", "width_px"]).iloc[rows]
    batches = np.split(rows, range(_CROPS_AT_ONCE, len(rows), _CROPS_AT_ONCE))
    strengths = [edge_strength(field_crops(field, batch, scale)) for batch in batches]
    described = cells[[*KEY_COLUMNS, "area_px"]].assign(
        row=rows,
        eccentricity=eccentricity(cells["length_px"].to_numpy(), cells["width_px"].to_numpy()),
        edge_strength=np.concatenate(strengths),
    )
    mask, texture = read_codes(field)
    return ClusterSample(described, mask[rows], texture[rows])
