"""Frames and what a teacher says about them, cut into the square tiles that training samples."""

import math

import numpy as np
from scipy import ndimage
from skimage.transform import resize as resize_nearest

from morphoscale.arrays import Bools, Floats, Image, Labels
from morphoscale.segment.flows import flows_from_labels
from morphoscale.segment.prepare import resize, working_diameter, working_image
from morphoscale.segment.scores import consecutive

TILE_PX = 384

SMALL_CELL_WEIGHT = 6.0
CONTACT_WEIGHT = 3.0

IMAGE, WEIGHT, TARGETS = slice(0, 1), slice(1, 2), slice(2, None)
FLOWS = slice(3, None)
"""The planes of a tile. Targets are the share in a cell and two flows, or one stain level."""


def cell_tiles(image: Image, labels: Labels, known: Bools | Floats, diameter_px: float) -> Floats:
    """Tiles, (n, 5, y, x), that teach `labels` wherever they are `known`."""
    pixels = working_image(image, diameter_px)
    in_cell = resize((labels > 0).astype(np.float32), pixels.shape)
    cells = resize_labels(labels, pixels.shape)
    weight = resize(known.astype(np.float32), pixels.shape) * _emphasis(cells, diameter_px)
    return _cut(pixels, weight, np.stack([in_cell, *flows_from_labels(cells)]))


def stain_tiles(image: Image, level: Floats, diameter_px: float) -> Floats:
    """Tiles, (n, 3, y, x), that teach the `level` of a stain."""
    pixels = working_image(image, diameter_px)
    return _cut(pixels, np.ones_like(pixels), resize(level, pixels.shape)[None])


def draw_shares(tiles: Floats) -> Floats:
    """How often to draw each tile. Sparse fields are mostly empty tiles, which teach little."""
    coarse = tiles[:, :, ::8, ::8].astype(np.float64)
    busy = (coarse[:, WEIGHT] * coarse[:, TARGETS][:, :1].clip(min=0)).mean(axis=(1, 2, 3))
    odds: Floats = busy + 0.5 * busy.mean() + 1e-9
    odds /= odds.sum()
    return odds


def resize_labels(labels: Labels, shape: tuple[int, ...]) -> Labels:
    """The labels at another size, renumbered from 1."""
    resized = resize_nearest(labels, shape, order=0, anti_aliasing=False, preserve_range=True)
    return consecutive(resized)


def _emphasis(cells: Labels, diameter_px: float) -> Floats:
    """A weight for each pixel's loss.

    Every cell counts once in a screen, whatever its size, and a few pixels decide whether two
    neighbours are one. By area alone, rounded cells and seams would hardly be taught.
    """
    usual_area = np.pi / 4 * working_diameter(diameter_px) ** 2
    by_size = np.clip(usual_area / np.bincount(cells.ravel()).clip(min=1), 1, SMALL_CELL_WEIGHT)
    # A cell that the frame's edge cuts only looks small.
    by_size[np.concatenate([[0], cells[0], cells[-1], cells[:, 0], cells[:, -1]])] = 1
    highest = ndimage.maximum_filter(cells, 7)
    lowest = ndimage.minimum_filter(np.where(cells > 0, cells, cells.max()), 7)
    # The ground around a small cell weighs as much as the cell, or its outline would swell.
    around = ndimage.maximum_filter(by_size[cells], 7)
    return np.asarray(np.maximum(around, CONTACT_WEIGHT * (lowest < highest)), np.float32)


def _cut(pixels: Floats, weight: Floats, targets: Floats) -> Floats:
    scaled = pixels / (np.abs(pixels).max() or 1)
    planes = np.stack([scaled, weight, *targets], dtype=np.float16)
    planes = np.pad(planes, [(0, 0), *((0, max(0, TILE_PX - n)) for n in pixels.shape)], "wrap")
    tops, lefts = (
        np.linspace(0, side - TILE_PX, math.ceil(side / TILE_PX)).astype(int)
        for side in planes.shape[1:]
    )
    return np.stack([planes[:, y : y + TILE_PX, x : x + TILE_PX] for y in tops for x in lefts])
