"""Frames and what a teacher says about them, cut into the square tiles that training samples."""

import math

import numpy as np
from skimage.transform import resize as resize_nearest

from morphoscale.arrays import Bools, Floats, Image, Labels
from morphoscale.segment.flows import flows_from_labels
from morphoscale.segment.prepare import resize, working_image
from morphoscale.segment.scores import consecutive

TILE_PX = 384

IMAGE, KNOWN, TARGETS = slice(0, 1), slice(1, 2), slice(2, None)
FLOWS = slice(3, None)
"""The planes of a tile. Targets are the share in a cell and two flows, or one stain level."""


def cell_tiles(image: Image, labels: Labels, known: Bools, diameter_px: float) -> Floats:
    """Tiles, (n, 5, y, x), that teach `labels` wherever they are `known`."""
    pixels = working_image(image, diameter_px)
    in_cell = resize((labels > 0).astype(np.float32), pixels.shape)
    flows = flows_from_labels(resize_labels(labels, pixels.shape))
    return _cut(pixels, known, np.stack([in_cell, *flows]))


def stain_tiles(image: Image, level: Floats, diameter_px: float) -> Floats:
    """Tiles, (n, 3, y, x), that teach the `level` of a stain."""
    pixels = working_image(image, diameter_px)
    return _cut(pixels, np.ones(image.shape, bool), resize(level, pixels.shape)[None])


def draw_shares(tiles: Floats) -> Floats:
    """How often to draw each tile. Sparse fields are mostly empty tiles, which teach little."""
    busy = tiles[:, TARGETS][:, 0, ::8, ::8].clip(min=0).mean(axis=(1, 2), dtype=np.float64)
    odds: Floats = busy + 0.5 * busy.mean() + 1e-9
    odds /= odds.sum()
    return odds


def resize_labels(labels: Labels, shape: tuple[int, ...]) -> Labels:
    """The labels at another size, renumbered from 1."""
    resized = resize_nearest(labels, shape, order=0, anti_aliasing=False, preserve_range=True)
    return consecutive(resized)


def _cut(pixels: Floats, known: Bools, targets: Floats) -> Floats:
    scaled = pixels / (np.abs(pixels).max() or 1)
    share_known = resize(known.astype(np.float32), pixels.shape)
    planes = np.stack([scaled, share_known, *targets], dtype=np.float16)
    planes = np.pad(planes, [(0, 0), *((0, max(0, TILE_PX - n)) for n in pixels.shape)], "wrap")
    tops, lefts = (
        np.linspace(0, side - TILE_PX, math.ceil(side / TILE_PX)).astype(int)
        for side in planes.shape[1:]
    )
    return np.stack([planes[:, y : y + TILE_PX, x : x + TILE_PX] for y in tops for x in lefts])
