"""Outlines that the real sets lack: epithelial sheets, and round cells alone or in clumps."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from morphoscale.arrays import Floats, Labels
from morphoscale.segment.examples import TILE_PX
from morphoscale.segment.prepare import resize

SHAPE = (TILE_PX, TILE_PX)


def smooth_noise(rng: np.random.Generator, sigma_px: float) -> Floats:
    """Noise of unit variance whose features are about `sigma_px` wide."""
    shrink = max(1, sigma_px / 2)
    coarse = rng.standard_normal((round(TILE_PX / shrink),) * 2, np.float32)
    noise = resize(ndimage.gaussian_filter(coarse, sigma_px / shrink, mode="wrap"), SHAPE)
    return np.asarray(noise / noise.std())


def sheet(rng: np.random.Generator) -> Labels:
    """Cells that grow until they meet: from scattered blobs, through colonies, to confluence."""
    spacing = rng.uniform(24, 36)
    points = rng.uniform(0, TILE_PX, (int(3 * (TILE_PX / spacing) ** 2), 2))
    room = 0.68 * spacing * np.exp(0.2 * smooth_noise(rng, 40)[tuple(points.astype(int).T)])
    kept = np.ones(len(points), bool)
    for first, near in enumerate(KDTree(points).query_ball_point(points, room)):
        kept[first] = not any(kept[other] for other in near if other < first)
    points = points[kept]
    occupied = smooth_noise(rng, rng.uniform(3, 40))[tuple(points.astype(int).T)]
    points = points[occupied >= np.quantile(occupied, rng.choice([0, rng.uniform(0.2, 0.95)]))]
    bends = ((30, rng.uniform(0, 12)), (7, rng.uniform(0.5, 3)), (2.5, rng.uniform(0, 0.9)))
    warp = sum(px * np.stack([smooth_noise(rng, s), smooth_noise(rng, s)], -1) for s, px in bends)
    pixels = np.moveaxis(np.indices(SHAPE), 0, -1) + warp
    distance, nearest = KDTree(points).query(pixels)
    reach = spacing * rng.uniform(0.45, 0.9) * rng.uniform(0.75, 1.15, len(points))
    return np.where(distance < reach[nearest], nearest + 1, 0).astype(np.uint32)


def add_round_cells(
    labels: Labels, count: int, radius_px: float, rng: np.random.Generator
) -> Labels:
    """Lay round cells, numbered after the others, over the labels. Many come in twos or clumps."""
    labels, first = labels.copy(), int(labels.max()) + 1
    y, x = np.indices(SHAPE) + rng.uniform(0, 0.7) * np.stack([smooth_noise(rng, 4) for _ in "yx"])
    centre = rng.uniform(0, TILE_PX, 2)
    for label in range(first, first + count):
        radius, angle = radius_px * rng.uniform(0.8, 1.25), rng.uniform(0, 2 * np.pi)
        beside = centre + 1.9 * radius * np.array([np.sin(angle), np.cos(angle)])
        centre = beside if rng.random() < 0.4 else rng.uniform(0, TILE_PX, 2)
        disc = (y - centre[0]) ** 2 + (rng.uniform(0.85, 1.15) * (x - centre[1])) ** 2 < radius**2
        if disc.any() and np.mean(labels[disc] >= first) < 0.15:
            labels[disc & (labels < first)] = label
    return labels
