"""Pictures of what the clusters are: codes decoded by the VAEs, each beside a real cell."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from PIL import Image as Pillow

from morphoscale.analysis.clusters.code_tables import ClusterSample
from morphoscale.arrays import Floats, Ints
from morphoscale.keys import FieldKey
from morphoscale.latent.crops import Crops
from morphoscale.latent.meaning import direction_of, leading_features
from morphoscale.latent.names import Kind
from morphoscale.report import pictures
from morphoscale.report.cutouts.cutter import Cutter
from morphoscale.report.data import ClusterPictures, Picture, ReportData
from morphoscale.report.sections.cluster_style import cluster_colour
from morphoscale.store.crops import field_crops
from morphoscale.store.field import FieldStore
from morphoscale.store.location import Location
from morphoscale.store.models import read_cluster_sample, read_code_model

CELLS, FEATURES = 12, 5
TILE_PX = 88
_EXTREME = 0.98
"""Real cells that show a feature come from this quantile of it: the very last are often errors."""
_BYTES_A_TILE = 4000


class _Row(NamedTuple):
    """One picture to be: codes to decode, above cells of the sample."""

    caption: str
    cells: Sequence[int]
    codes: Sequence[Floats] = ()


def cluster_pictures(cutter: Cutter, data: ReportData) -> ClusterPictures:
    if (table := data.table("cluster_cells")).empty:
        return ClusterPictures()
    sample, clusters = read_cluster_sample(cutter.root), table["cluster"].to_numpy()
    features, reach = data.table("cluster_features"), data.settings.louvain.decode_sd
    real = list(_real_rows(clusters, data.settings.seed))
    shapes = list(_shape_rows(sample.mask, clusters, features.query("kind == 'mask'"), reach))
    groups = features.query("kind == 'texture'")
    textures = list(_texture_rows(sample.texture, clusters, groups, reach))
    wanted = np.unique([cell for row in (*real, *shapes, *textures) for cell in row.cells])
    tiles = _cell_tiles(cutter, sample, wanted, clusters, data.manifest.pixel_size_um)

    def picture(row: _Row, decoded: Sequence[pictures.Canvas] = ()) -> Picture:
        lines = [decoded, [tiles[cell] for cell in row.cells]]
        canvas = _stacked([pictures.side_by_side(line) for line in lines if line])
        return Picture(pictures.jpeg(canvas, _BYTES_A_TILE * sum(map(len, lines))), row.caption)

    masks = _decode(cutter, "mask", shapes, sample.mask)
    differences = _decode(cutter, "texture", textures, sample.texture)
    return ClusterPictures(
        [picture(row) for row in real],
        [picture(row, _mask_tiles(*each)) for row, each in zip(shapes, masks, strict=True)],
        [picture(row, _blend_tiles(*d)) for row, d in zip(textures, differences, strict=True)],
    )


def _real_rows(clusters: Ints, seed: int) -> Iterator[_Row]:
    for number in np.unique(clusters):
        members = np.random.default_rng(seed).permutation(np.flatnonzero(clusters == number))
        yield _Row(f"C{number}", members[:CELLS].tolist())


def _shape_rows(
    codes: Floats, clusters: Ints, features: pd.DataFrame, reach: float
) -> Iterator[_Row]:
    """The cluster's mean, then its strongest features, each pushed the way the cluster differs."""
    columns = leading_features(codes)
    for number, rows in features.groupby("cluster"):
        members, z = np.flatnonzero(clusters == number), rows["z"].to_numpy()
        mean = codes[members].mean(axis=0)
        cells, drawn = [members[np.linalg.norm(codes[members] - mean, axis=1).argmin()]], [mean]
        # By z alone, minor features would lead that only follow a major one, and draw nothing.
        strongest = np.argsort(-np.abs(z) * codes[:, columns].std(axis=0), kind="stable")[:FEATURES]
        for feature in strongest:
            way, sign = direction_of(codes, columns[[feature]]), np.copysign(1, z[feature])
            drawn.append(codes.mean(axis=0) + sign * reach * way.step)
            cells.append(members[_extreme(sign * way.scores[members])])
        named = ", ".join(f"{columns[feature]} (z {z[feature]:+.1f})" for feature in strongest)
        yield _Row(f"C{number}: its mean, then mask codes {named}", cells, drawn)


def _texture_rows(
    codes: Floats, clusters: Ints, features: pd.DataFrame, reach: float
) -> Iterator[_Row]:
    columns, groups = leading_features(codes), features.drop_duplicates("feature")["group"]
    for group in np.unique(groups):
        members = columns[(groups == group).to_numpy()]
        way, by = direction_of(codes, members), reach * np.array([-1, 1])
        means = pd.Series(way.scores).groupby(clusters).mean()
        caption = (
            f"T{group}: texture codes {', '.join(map(str, members))}. "
            f"Lowest in C{means.idxmin()}, highest in C{means.idxmax()}."
        )
        cells = [_extreme(-way.scores), _extreme(way.scores)]
        yield _Row(caption, cells, list(codes.mean(axis=0) + np.outer(by, way.step)))


def _extreme(scores: Floats) -> int:
    return int(np.argsort(scores, kind="stable")[round(_EXTREME * (len(scores) - 1))])


def _decode(
    cutter: Cutter, kind: Kind, rows: Sequence[_Row], codes: Floats
) -> list[tuple[Floats, Floats]]:
    """Each row's pictures, with that of the mean of all cells."""
    wanted = np.array([codes.mean(axis=0), *(code for row in rows for code in row.codes)])
    drawn = cutter.engine.call("report", _run_decoder, cutter.root, cutter.code_model, kind, wanted)
    parts = np.split(drawn[1:], np.cumsum([len(row.codes) for row in rows], dtype=int))
    return [(part, drawn[0]) for part in parts[:-1]]


def _run_decoder(root: Location, digest: str, kind: Kind, codes: Floats) -> Floats:
    return np.asarray(getattr(read_code_model(root, digest), kind).decode(codes))


def _mask_tiles(masks: Floats, mean: Floats) -> list[pictures.Canvas]:
    outline = (mean > 0.5).astype(np.uint32)
    return [pictures.outlined(m, outline, {1: "#e69f00"}, (0, 1), TILE_PX) for m in masks]


def _blend_tiles(textures: Floats, mean: Floats) -> list[pictures.Canvas]:
    """Differences from the mean texture, on a scale of their own."""
    differences = textures - mean
    scaled = 0.5 + differences / (2 * np.abs(differences).max() or 1)
    colours = colormaps["RdBu_r"](scaled, bytes=True)[..., :3]
    return [Pillow.fromarray(each).resize((TILE_PX, TILE_PX)) for each in colours]


def _cell_tiles(
    cutter: Cutter, sample: ClusterSample, wanted: Ints, clusters: Ints, pixel_size_um: float | None
) -> dict[int, pictures.Canvas]:
    """The sample runs field by field, so the crops come back in the order of `wanted`."""
    by_field = sample.cells.iloc[wanted].groupby(["plate", "well", "field"], sort=False)["row"]
    jobs = [
        (cutter.field(FieldKey(plate, well, int(field))), rows.to_numpy())
        for (plate, well, field), rows in by_field
    ]
    cut = cutter.map(_cut, jobs, cutter.code_model, pixel_size_um)
    crops = Crops.joined(list(cut))
    limits, inside = pictures.grey_limits(crops.view), (crops.mask > 127).astype(np.uint32)
    return {
        cell: pictures.outlined(view, mask, {1: cluster_colour(clusters[cell])}, limits, TILE_PX)
        for cell, view, mask in zip(wanted.tolist(), crops.view, inside, strict=True)
    }


def _cut(job: tuple[FieldStore, Ints], digest: str, pixel_size_um: float | None) -> Crops:
    field, rows = job
    return field_crops(field, rows, read_code_model(field.root, digest).scale.at(pixel_size_um))


def _stacked(strips: Sequence[pictures.Canvas]) -> pictures.Canvas:
    return Pillow.fromarray(np.vstack([np.asarray(strip) for strip in strips]))
