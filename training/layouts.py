"""Outlines that the real sets lack: sheets, spindles, and round cells alone or in clumps."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage import draw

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


def sheet(rng: np.random.Generator, *, rounded: bool = False) -> Labels:
    """Cells that grow until they meet: from scattered blobs, through colonies, to confluence."""
    spacing = rng.uniform(24, 36)
    points = rng.uniform(0, TILE_PX, (int(3 * (TILE_PX / spacing) ** 2), 2))
    room = (
        0.68
        * spacing
        * np.exp(rng.uniform(0.1, 0.35) * smooth_noise(rng, 30))[tuple(points.astype(int).T)]
    )
    kept = np.ones(len(points), bool)
    for first, near in enumerate(KDTree(points).query_ball_point(points, room)):
        kept[first] = not any(kept[other] for other in near if other < first)
    points, room = points[kept], room[kept]
    occupied = smooth_noise(rng, rng.uniform(3, 40))[tuple(points.astype(int).T)]
    kept = occupied >= np.quantile(occupied, rng.choice([0, *rng.uniform(0.2, 0.95, 2)]))
    points, room = points[kept], room[kept]
    bends = ((30, rng.uniform(0, 18)), (7, rng.uniform(0.5, 3)), (2.5, rng.uniform(0, 0.9)))
    warp = sum(px * np.stack([smooth_noise(rng, s), smooth_noise(rng, s)], -1) for s, px in bends)
    pixels = np.moveaxis(np.indices(SHAPE), 0, -1) + (0.25 if rounded else 1) * warp
    distance, nearest = KDTree(points).query(pixels)
    spread = rng.uniform(0.6, 0.85) if rounded else rng.uniform(0.66, 1.3)
    reach = room * spread * rng.uniform(0.8, 1.15, len(points))
    return np.where(distance < reach[nearest], nearest + 1, 0).astype(np.uint32)


def spindles(rng: np.random.Generator) -> Labels:
    """Cells drawn out into two to four tapering arms, roughly aligned, lying over one another."""
    labels = np.zeros(SHAPE, np.uint32)
    grain, order = 1.5 * smooth_noise(rng, 60), rng.uniform(0.1, 1.5)
    width, length, most_hidden = rng.uniform(6, 12), rng.uniform(18, 42), rng.uniform(0.1, 0.4)
    along = np.linspace(0, 1, 24)
    for centre in rng.integers(TILE_PX, size=(int(10 ** rng.uniform(1.4, 2.8)), 2)):
        cell, size = np.zeros(SHAPE, bool), rng.lognormal(0, 0.2)
        axis, taper = grain[tuple(centre)] + rng.normal(0, order), rng.uniform(0.7, 2.5)
        for turn in [0, np.pi, *rng.uniform(0, 2 * np.pi, rng.choice([0, 0, 1, 2]))]:
            heading = np.exp(1j * (axis + turn + rng.normal(0, 0.25) + rng.normal(0, 0.4) * along))
            path = heading * along * length * size * rng.uniform(0.5, 1.5)
            half = 1j * heading * (1 + width * size * (1 - along**1.5) ** (2 * taper))
            outline = np.concatenate([path + half, (path - half)[::-1]])
            cell[draw.polygon(centre[0] + outline.real, centre[1] + outline.imag, SHAPE)] = True
        cell[draw.disk(centre, width * size, shape=SHAPE)] = True
        if np.mean(labels[cell] > 0) < most_hidden and not labels[tuple(centre)]:
            pieces, _ = ndimage.label(cell & (labels == 0))
            labels[pieces == pieces[tuple(centre)]] = labels.max() + 1
    return labels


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
