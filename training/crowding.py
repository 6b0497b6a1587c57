"""Crowded fields, made by pasting a real field's own cells among those already there."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from morphoscale.arrays import Bools, Floats, Labels
from morphoscale.segment.examples import TILE_PX, resize_labels
from morphoscale.segment.prepare import working_image
from training.datasets import Field
from training.glow import glowing_cell

HALO_PX = 4
BRIGHTEST_CELLS = 6


def crowded(field: Field, rng: np.random.Generator, *, bright: bool = False) -> Iterator[Field]:
    """Endless tiles of the field at working size, with anything up to a confluent layer added.

    With `bright`, only rounded cells are added, and fewer: the field's brightest, and as many
    simulated ones that saturate the camera. The set outlines too few to learn them otherwise.
    """
    image = working_image(field.image, field.diameter_px)
    labels = resize_labels(field.labels, image.shape)
    known = resize_labels(field.known.astype(np.uint32), image.shape) > 0
    image -= np.median(image[labels == 0])
    cells = _whole_cells(image, labels)
    if bright:
        cells = sorted(cells, key=lambda donor: donor[0][donor[1]].mean())[-BRIGHTEST_CELLS:]
    donors = [
        (np.rot90(pixels, turns)[::mirror], np.rot90(cell, turns)[::mirror])
        for pixels, cell in cells
        for turns in range(4)
        for mirror in (1, -1)
    ]
    while True:
        top, left = (rng.integers(side - TILE_PX + 1) for side in image.shape)
        box = np.s_[top : top + TILE_PX, left : left + TILE_PX]
        tile = Field(image[box].copy(), labels[box].copy(), known[box])
        most_hidden = rng.uniform(0.05, 0.5)
        for _ in range(int(10 ** (rng.uniform(1.1, 1.7) if bright else rng.uniform(1.5, 3.5)))):
            pixels, cell = donors[rng.integers(len(donors))]
            if bright and rng.random() < 0.5:
                pixels, cell = glowing_cell(image.max(), rng)
            _paste(tile, pixels, cell, most_hidden, rng)
        tile.image.clip(max=image.max(), out=tile.image)
        yield tile


def _whole_cells(image: Floats, labels: Labels) -> list[tuple[Floats, Bools]]:
    """Each cell that is clear of the edge, with its halo fading out."""
    donors = []
    for label, box in enumerate(ndimage.find_objects(labels), start=1):
        wide = tuple(slice(s.start - HALO_PX, s.stop + HALO_PX) for s in box)
        if all(
            s.start >= 0 and s.stop <= side and s.stop - s.start < TILE_PX / 2
            for s, side in zip(wide, labels.shape, strict=True)
        ):
            cell = labels[wide] == label
            fade = np.clip(2 - 2 * ndimage.distance_transform_edt(~cell) / HALO_PX, 0, 1)
            pixels = image[wide] * fade * (cell | (labels[wide] == 0))
            donors.append((pixels, cell))
    return donors


def _paste(
    tile: Field, pixels: Floats, cell: Bools, most_hidden: float, rng: np.random.Generator
) -> None:
    """Tuck the cell under its neighbours at a random place, if enough of it shows in one piece."""
    top, left = (rng.integers(TILE_PX - side + 1) for side in cell.shape)
    box = np.s_[top : top + cell.shape[0], left : left + cell.shape[1]]
    free = (tile.labels[box] == 0) & tile.known[box]
    least_shown = (1 - most_hidden) * cell.sum()
    if (cell & free).sum() < least_shown:
        return
    pieces, _ = ndimage.label(cell & free)
    shown = pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()
    if shown.sum() < least_shown:
        return
    halos_kept = rng.uniform(0.2, 0.9)
    tile.image[box] *= np.where(shown, halos_kept, 1)
    tile.image[box] += pixels * np.where(shown | (free & ~cell), 1, 0.4 * ~cell)
    tile.labels[box][shown] = tile.labels.max() + 1
