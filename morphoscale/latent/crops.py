"""Each cell as a small picture in a standard pose: long axis vertical, skewed down and right."""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from morphoscale.arrays import Floats, Image, Ints, Labels, Pixels, kernel
from morphoscale.features.light import as_pixels, backgrounds, surroundings_px
from morphoscale.features.runs import PixelRuns, find_cells, for_kernels
from morphoscale.features.scale import FeatureScale
from morphoscale.latent.names import SIDE
from morphoscale.section import Section

GREY = 128
"""The background of a view, and all of a texture outside its cell."""

_PAPER_SPREADS = 5
"""In the paper's normalisation, this many standard deviations reach black or white."""
_MOST_SAMPLES = 4
"""Along each side of a crop's pixel, when that covers several of the image's."""
_CHUNK = 256


class CropScale(Section):
    """The scale of crops and of their grey levels. A model keeps the one it was trained with."""

    window_px: float = Field(ge=1, le=16_384)
    """The side of a crop, in the image's pixels."""
    pixel_size_um: float | None = Field(None, gt=0)
    light: FeatureScale | None = None
    """Without it, each crop is standardised by its own mean and spread, as in the paper."""

    def at(self, pixel_size_um: float | None) -> "CropScale":
        """The same physical window in images of another pixel size, if both sizes are known."""
        if not (pixel_size_um and self.pixel_size_um):
            return self
        window_px = self.window_px * (self.pixel_size_um / pixel_size_um)
        return self.model_copy(update={"window_px": window_px, "pixel_size_um": pixel_size_um})


class Crops(NamedTuple):
    """(cells, 64, 64) pictures."""

    mask: Pixels
    """How much of each pixel the cell covers, from 0 to 255."""
    view: Pixels
    """The image, with the cell's surroundings."""

    @property
    def texture(self) -> Pixels:
        """The view inside the mask."""
        inside = (self.view.astype(np.int16) - GREY) * self.mask
        return np.asarray((inside + 127) // 255 + GREY, np.uint8)

    @classmethod
    def joined(cls, parts: "list[Crops]") -> "Crops":
        nothing = np.zeros((0, SIDE, SIDE), np.uint8)
        return cls(*map(np.concatenate, zip((nothing, nothing), *parts, strict=True)))


def fitting_window_px(lengths_px: Floats) -> float:
    """A window that holds nearly every cell of these lengths. Cells are lopsided, so with room."""
    longest_px = np.quantile(lengths_px, 0.95) if len(lengths_px) else 0
    return float(max(8, math.ceil(1.1 * longest_px)))


def cut_crops(image: Image, labels: Labels, scale: CropScale, wanted: Ints | None = None) -> Crops:
    """The crops of the cells with the `wanted` labels; by default of all, in order of label."""
    image, labels = as_pixels(image), for_kernels(np.asarray(labels, np.uint32))
    cells = find_cells(labels)
    poses = _poses(cells)
    margin = surroundings_px(scale.light.cell_diameter_px if scale.light else scale.window_px / 2)
    levels = backgrounds(image, labels, cells, margin)
    zero, unit = scale.light.light(levels) if scale.light else (np.nan_to_num(levels), None)
    rows = np.arange(len(poses)) if wanted is None else np.searchsorted(cells.label, wanted)
    parts = []
    for start in range(0, len(rows), _CHUNK):
        some = rows[start : start + _CHUNK]
        step_px = scale.window_px / SIDE
        cover, light = _resample(image, labels, cells.label[some], poses[some], zero[some], step_px)
        contrast = _standardised(light) if unit is None else light / _per_crop(unit[some])
        parts.append(Crops(_as_bytes(255 * cover), _as_bytes(GREY + 127 * contrast)))
    return Crops.joined(parts)


def _standardised(light: Floats) -> Floats:
    spread = light.std(axis=(1, 2))
    centred = light - _per_crop(light.mean(axis=(1, 2)))
    return centred / _per_crop(_PAPER_SPREADS * np.where(spread > 0, spread, 1))


def _per_crop(values: Floats) -> Floats:
    return values.astype(np.float32)[:, None, None]


def _as_bytes(values: Floats) -> Pixels:
    return np.asarray(np.rint(values).clip(0, 255), np.uint8)


@kernel
def _poses(cells: PixelRuns) -> Floats:
    """(cells, 3, 2): the centroid, and the image's (y, x) directions of a crop's down and right."""
    poses = np.empty((len(cells.label), 3, 2))
    for i in range(len(poses)):
        runs = cells.runs[cells.first_run[i] : cells.first_run[i + 1]]
        area = cells.first_pixel[i + 1] - cells.first_pixel[i]
        y = x = 0.0
        for row, start, stop in runs:
            y += row * (stop - start)
            x += (start + stop - 1) / 2 * (stop - start)
        y, x = y / area, x / area
        yy = xx = xy = 0.0
        for row, start, stop in runs:
            for column in range(start, stop):
                yy += (row - y) ** 2
                xx += (column - x) ** 2
                xy += (row - y) * (column - x)
        angle = math.atan2(2 * xy, yy - xx) / 2
        cos, sin = math.cos(angle), math.sin(angle)
        skew_down = skew_right = 0.0
        for row, start, stop in runs:
            for column in range(start, stop):
                skew_down += ((row - y) * cos + (column - x) * sin) ** 3
                skew_right += ((column - x) * cos - (row - y) * sin) ** 3
        down, right = math.copysign(1, skew_down), math.copysign(1, skew_right)
        poses[i, 0, 0], poses[i, 0, 1] = y, x
        poses[i, 1, 0], poses[i, 1, 1] = down * cos, down * sin
        poses[i, 2, 0], poses[i, 2, 1] = -right * sin, right * cos
    return poses


@kernel
def _resample(
    image: Image, labels: Labels, own: Labels, poses: Floats, zero: Floats, step_px: float
) -> tuple[Floats, Floats]:
    """Each crop's share of the cell and its light above `zero`, averaged over each pixel."""
    cover = np.zeros((len(own), SIDE, SIDE), np.float32)
    light = np.zeros((len(own), SIDE, SIDE), np.float32)
    samples = min(max(round(step_px), 1), _MOST_SAMPLES)
    fine, middle = step_px / samples, (SIDE * samples - 1) / 2
    for i in range(len(own)):
        (y0, x0), (down_y, down_x), (right_y, right_x) = poses[i]
        for row in range(SIDE * samples):
            for column in range(SIDE * samples):
                down, right = (row - middle) * fine, (column - middle) * fine
                y, x = y0 + down * down_y + right * right_y, x0 + down * down_x + right * right_x
                share, level = _interpolate(image, labels, own[i], zero[i], y, x)
                cover[i, row // samples, column // samples] += share / samples**2
                light[i, row // samples, column // samples] += level / samples**2
    return cover, light


@kernel
def _interpolate(
    image: Image, labels: Labels, own: int, zero: float, y: float, x: float
) -> tuple[float, float]:
    """Bilinear. Beyond the frame, and where a pixel has no value, there is only background."""
    top, left = math.floor(y), math.floor(x)
    share = level = 0.0
    for row in (top, top + 1):
        for column in (left, left + 1):
            if 0 <= row < image.shape[0] and 0 <= column < image.shape[1]:
                weight = (1 - abs(y - row)) * (1 - abs(x - column))
                share += weight * (labels[row, column] == own)
                if math.isfinite(image[row, column]):
                    level += weight * (image[row, column] - zero)
    return share, level
