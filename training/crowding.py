"""Crowded fields, made by pasting a real field's own cells among those already there."""

import copy
from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np
from scipy import ndimage
from skimage import measure

from morphoscale.arrays import Bools, Floats, Ints, Labels
from morphoscale.segment.examples import TILE_PX, resize_labels
from morphoscale.segment.prepare import resize, working_image
from training.datasets import Field
from training.glow import glowing_cell
from training.layouts import smooth_noise

HALO_PX = 4
BRIGHTEST_CELLS = 6
DONORS = 60
TILES_AT_A_TIME = 2

Donor = tuple[Floats, Bools]
"""A cell's light, and its mask."""


def crowded(
    fields: Sequence[Field], rng: np.random.Generator, *, bright: bool = False
) -> Iterator[Field]:
    """Endless tiles of the fields at working size, with anything up to a confluent layer added.

    With `bright`, only rounded cells are added, and fewer: the field's brightest, and as many
    simulated ones that saturate the camera. The sets outline too few to learn them otherwise.
    """
    for field in cycle(fields):
        ground = _at_working_size(field)
        cells = _whole_cells(ground.image, ground.labels)
        if bright:
            cells = sorted(cells, key=lambda donor: donor[0][donor[1]].mean())[-BRIGHTEST_CELLS:]
        if len(cells) < 3:
            continue
        donors = [_reshaped(*cells[i], rng) for i in rng.integers(len(cells), size=DONORS)]
        for _ in range(TILES_AT_A_TIME):
            yield _crowded_tile(ground, donors, rng, bright)


def _at_working_size(field: Field) -> Field:
    """At least a tile wide, with the ground at zero."""
    image = working_image(field.image, field.diameter_px)
    labels = resize_labels(field.labels, image.shape)
    known = resize_labels(field.known.astype(np.uint32), image.shape) > 0
    image -= np.median(image[labels == 0])
    padding = [(0, max(0, TILE_PX - side)) for side in image.shape]
    image, labels, known = (np.pad(each, padding, "symmetric") for each in (image, labels, known))
    return Field(image, measure.label(labels).astype(np.uint32), known)


def _crowded_tile(
    ground: Field, donors: Sequence[Donor], rng: np.random.Generator, bright: bool
) -> Field:
    top, left = (rng.integers(side - TILE_PX + 1) for side in ground.image.shape)
    tile = copy.deepcopy(ground[top : top + TILE_PX, left : left + TILE_PX])
    white, most_hidden = ground.image.max(), rng.uniform(0.1, 0.5)
    fertile = smooth_noise(rng, rng.uniform(15, 50))
    colonies = np.argwhere(fertile > rng.choice([-9, rng.uniform(-0.7, 0.7)]))
    count = int(10 ** (rng.uniform(1.1, 1.7) if bright else rng.uniform(1.9, 3.1)))
    for centre in rng.choice(colonies, count):
        pixels, cell = donors[rng.integers(len(donors))]
        if bright and rng.random() < 0.5:
            pixels, cell = glowing_cell(white, rng)
        _paste(tile, (pixels, cell), centre, most_hidden, rng)
    tile.image.clip(max=white, out=tile.image)
    return tile


def _reshaped(pixels: Floats, cell: Bools, rng: np.random.Generator) -> Donor:
    """The cell turned, mirrored and stretched, at another size and contrast."""
    planes = np.stack([pixels * rng.uniform(0.7, 1.2), cell], axis=-1)[:: rng.choice([-1, 1])]
    planes = ndimage.rotate(planes, rng.uniform(0, 360), order=2)
    size, stretch = 0.75 * 2 ** rng.random(), 1.35 ** rng.uniform(-1, 1)
    sides = np.multiply(planes.shape[:2], [size * stretch, size / stretch]).clip(3, TILE_PX - 1)
    pixels, share = (
        resize(planes[..., i].astype(np.float32), tuple(sides.astype(int).tolist())) for i in (0, 1)
    )
    return pixels, share >= min(0.5, share.max())


def _whole_cells(image: Floats, labels: Labels) -> list[Donor]:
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
    tile: Field, donor: Donor, centre: Ints, most_hidden: float, rng: np.random.Generator
) -> None:
    """Tuck the cell under its neighbours at `centre`, if enough of it shows in one piece."""
    pixels, cell = donor
    top, left = np.clip(centre - np.array(cell.shape) // 2, 0, TILE_PX - np.array(cell.shape))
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
