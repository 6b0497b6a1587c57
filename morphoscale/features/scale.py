"""The one calibration that every cell of a run is measured with."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from morphoscale.arrays import Floats, Image, Labels
from morphoscale.features.light import as_pixels, backgrounds, contrasts, surroundings_px
from morphoscale.features.runs import PixelRuns, find_cells, for_kernels
from morphoscale.section import Section

USUAL_DIAMETER_PX = 30.0
"""Stands in where there is no cell to measure."""
_PIXELS_PER_FRAME = 100_000
_RANGE_PERCENTILES = (0.5, 99.5)
_DIMMEST_LIGHT = 0.1


class FeatureScale(Section):
    """What calibration measured. Grey levels are in the camera's units."""

    cell_diameter_px: float = Field(gt=0)
    """The median diameter of a circle with a cell's area."""

    background: float
    """The usual grey level next to a cell."""

    darkest: float
    """The low end of the cells' grey levels, counted from their background."""

    grey_range: float = Field(gt=0)
    """From there to the high end. Contrast is measured in this unit."""

    lamp_lit: bool
    """Whether the background is the lamp's light, so that contrast grows in proportion to it.
    It is not in quantitative phase or background-subtracted images."""

    def light(self, local_background: Floats) -> tuple[Floats, Floats]:
        """The zero and the unit of contrast for cells with these backgrounds (NaN: not seen)."""
        zero = np.where(np.isnan(local_background), self.background, local_background)
        if not self.lamp_lit:
            return zero, np.full_like(zero, self.grey_range)
        return zero, self.grey_range * np.maximum(zero / self.background, _DIMMEST_LIGHT)


def calibrate_features(images: Sequence[Image], labels: Sequence[Labels]) -> FeatureScale:
    """Measure cell size and grey levels on a sample of frames.

    With no cells in the sample, the grey levels are those of the frames and cells are taken to be
    30 px wide.
    """
    frames = [find_cells(np.asarray(plane, np.uint32)) for plane in labels]
    diameter = _median_diameter(frames, [plane.shape for plane in labels])
    samples = [
        _cell_pixels(image, plane, cells, surroundings_px(diameter))
        for image, plane, cells in zip(images, labels, frames, strict=True)
    ]
    if not any(sample.size for sample in samples):
        samples = [_frame_pixels(image) for image in images]
    if not any(sample.size for sample in samples):
        samples = [np.zeros((2, 1))]
    local, difference = np.concatenate(samples, axis=1)
    background = float(np.median(local))
    lamp_lit = bool(background > np.mean(np.abs(difference)))
    if lamp_lit:
        difference = difference / np.maximum(local / background, _DIMMEST_LIGHT)
    darkest, brightest = np.percentile(difference, _RANGE_PERCENTILES)
    return FeatureScale(
        cell_diameter_px=diameter,
        background=background,
        darkest=darkest,
        grey_range=brightest - darkest or abs(darkest) or abs(background) or 1.0,
        lamp_lit=lamp_lit,
    )


def _median_diameter(frames: list[PixelRuns], shapes: list[tuple[int, ...]]) -> float:
    whole = [cells.area[~cells.on_edge(shape)] for cells, shape in zip(frames, shapes, strict=True)]
    areas = whole if any(map(len, whole)) else [cells.area for cells in frames]
    if not any(map(len, areas)):
        return USUAL_DIAMETER_PX
    return float(2 * np.sqrt(np.median(np.concatenate(areas)) / np.pi))


def _cell_pixels(image: Image, labels: Labels, cells: PixelRuns, margin: int) -> Floats:
    """(2, n): for a sample of cell pixels, the local background and the difference from it."""
    image = as_pixels(image)
    local = backgrounds(image, for_kernels(np.asarray(labels, np.uint32)), cells, margin)
    difference = contrasts(image, cells, local, np.ones_like(local), float(np.finfo("f4").max))
    chosen = np.arange(0, len(difference), len(difference) // _PIXELS_PER_FRAME + 1)
    owner = np.searchsorted(cells.first_pixel, chosen, side="right") - 1
    return np.stack([local[owner], difference[chosen]])[:, ~np.isnan(local[owner])]


def _frame_pixels(image: Image) -> Floats:
    """The same for a frame without cells, whose median is its background."""
    values = image.flat[:: image.size // _PIXELS_PER_FRAME + 1].astype(np.float64)
    values = values[np.isfinite(values)]
    median = np.median(values) if values.size else 0.0
    return np.stack([np.full_like(values, median), values - median])
