"""The features one cell at a time, on tight crops, with mahotas, NumPy, SciPy and scikit-image.

This is the plain statement of what the kernels compute, and the baseline for their speed.
"""

import mahotas.features
import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull
from skimage.measure import find_contours

from morphoscale.arrays import Bools, Floats, Image, Ints, Labels
from morphoscale.features.boundary import SMOOTHING
from morphoscale.features.contact import CLOSING_PX, DEPTH_PX, probes
from morphoscale.features.haralick import FLAT_TEXTURE, GREY_LEVELS, TIE_BREAK
from morphoscale.features.light import (
    CLIPPING_ROUNDS,
    MAX_CONTRAST,
    MIN_FREE_SHARE,
    surroundings_px,
)
from morphoscale.features.moments import FAINT
from morphoscale.features.names import FEATURES, HARMONICS, ZERNIKE_DEGREE
from morphoscale.features.runs import PixelRuns
from morphoscale.features.scale import FeatureScale

_SUM_AVERAGE = 5


def measure_one_by_one(
    image: Image,
    labels: Labels,
    cells: PixelRuns,
    scale: FeatureScale,
    min_radius: float,
    foreground: Bools | None,
) -> Floats:
    """A row for each cell: y, x, then `FEATURES`."""
    table = np.empty((len(cells.label), 2 + len(FEATURES)))
    for row, label, (top, bottom, left, right) in zip(table, cells.label, cells.box, strict=True):
        mask = labels[top:bottom, left:right] == label
        corner = np.array([top, left])
        points = np.argwhere(mask) + corner
        zero, unit = scale.light(_background(image, labels, points, scale.cell_diameter_px))
        contrast = (image[top:bottom, left:right].astype(np.float64) - zero) * (1 / unit)
        contrast = np.nan_to_num(contrast, posinf=0, neginf=0).clip(-MAX_CONTRAST, MAX_CONTRAST)
        contrast = contrast.astype(np.float32).astype(np.float64)

        outline, edge = _outline(mask)
        if foreground is None:
            outward = (2 * (outline - edge)).astype(int)
            touching = _near_other_labels(labels, label, edge + corner, outward, scale)
        else:
            touching = _deep_in_foreground(foreground, edge + corner)
        smooth = ndimage.convolve1d(outline, SMOOTHING, axis=0, mode="wrap")
        area, centre = _area_and_centre(smooth)
        sides = np.linalg.norm(smooth - np.roll(smooth, 1, axis=0), axis=1)
        solidity = _area_and_centre(outline)[0] / ConvexHull(outline).volume
        boundary = _spectrum(sides, np.linalg.norm(smooth - centre, axis=1))
        row[:] = np.concatenate(
            [
                points.mean(axis=0),
                _size(points),
                [sides.sum(), 4 * np.pi * area / sides.sum() ** 2, solidity],
                _intensity(contrast[mask]),
                _zernike(contrast, mask, min_radius),
                _haralick(contrast - scale.darkest / scale.grey_range, mask),
                boundary / boundary.sum(),
                _spectrum(sides, touching.astype(float)),
            ]
        )
    return table


def _around(points: Ints, margin: int) -> tuple[tuple[slice, slice], Ints]:
    """The points' bounding box with a margin, and their positions in it."""
    start = np.maximum(points.min(axis=0) - margin, 0)
    stop = points.max(axis=0) + 1 + margin
    return (slice(start[0], stop[0]), slice(start[1], stop[1])), points - start


def _background(image: Image, labels: Labels, points: Ints, diameter: float) -> Floats:
    margin = surroundings_px(diameter)
    crop, inside = _around(points, margin)
    ring = np.isfinite(image[crop])
    ring[_around(inside, margin - 1)[0]] = False
    free = ring & (labels[crop] == 0)
    values = image[crop][free if free.sum() >= MIN_FREE_SHARE * ring.sum() else ring]
    if not values.size:
        return np.array([np.nan])
    for _ in range(CLIPPING_ROUNDS):
        mean = values.mean(dtype=np.float64)
        deviation = np.abs(values - mean).mean()
        values = values.clip(mean - deviation, mean + deviation)
    return np.array([mean])


def _size(points: Ints) -> list[float]:
    covariance = np.cov(points, rowvar=False, bias=True) if len(points) > 1 else np.zeros((2, 2))
    width, length = 4 * np.sqrt(np.linalg.eigvalsh(covariance) + 1 / 12)
    return [2 * np.sqrt(len(points) / np.pi), length, width, 1 - width / length]


def _intensity(values: Floats) -> list[float]:
    mean, variance = float(values.mean()), float(values.var())
    return [mean, variance**0.5, np.mean((values - mean) ** 3) / (variance + FAINT**2) ** 1.5]


def _zernike(contrast: Floats, mask: Bools, min_radius: float) -> Floats:
    weights = (np.abs(contrast) + FAINT) * mask
    centre = mahotas.center_of_mass(weights)
    radius = max(np.linalg.norm(np.argwhere(mask) - centre, axis=1).max() + 0.5, min_radius)
    return np.asarray(mahotas.features.zernike_moments(weights, radius, ZERNIKE_DEGREE, centre))


def _haralick(brightness: Floats, mask: Bools) -> Floats:
    levels = np.clip(brightness * GREY_LEVELS + 1 + TIE_BREAK, 1, GREY_LEVELS).astype(np.uint8)
    levels *= mask
    matrices = [mahotas.features.texture.cooccurence(levels, direction) for direction in range(4)]
    matrices = [matrix for matrix in matrices if matrix[1:, 1:].any()]
    if not matrices:
        return np.array(FLAT_TEXTURE)
    features = mahotas.features.texture.haralick_features(
        matrices, ignore_zeros=True, return_mean=True, use_x_minus_y_variance=True
    )
    return np.delete(features, _SUM_AVERAGE)


def _outline(mask: Bools) -> tuple[Floats, Ints]:
    """The outer contour of the largest piece, and the cell's pixel at each of its vertices."""
    pieces, _ = ndimage.label(mask, np.ones((3, 3)))
    piece = np.pad(pieces == np.bincount(pieces[mask]).argmax(), 1)
    contours = find_contours(piece, 0.5, fully_connected="high")
    outline = min(contours, key=lambda contour: contour[:, 0].min())[:-1]
    before, after = np.floor(outline).astype(int), np.ceil(outline).astype(int)
    return outline - 1, np.where(piece[tuple(before.T)][:, None], before, after) - 1


def _area_and_centre(outline: Floats) -> tuple[float, Floats]:
    following = np.roll(outline, -1, axis=0)
    cross = outline[:, 0] * following[:, 1] - outline[:, 1] * following[:, 0]
    return abs(cross.sum()) / 2, cross @ (outline + following) / (3 * cross.sum())


def _spectrum(sides: Floats, values: Floats) -> Floats:
    sides = sides / sides.sum()
    previous = np.roll(values, 1)
    k = 2 * np.pi * np.arange(1, HARMONICS)
    waves = np.exp(1j * np.outer(k, np.cumsum(sides) - sides / 2))
    return np.append(sides @ (values + previous) / 2, np.abs(waves @ (values - previous)) / k)


def _near_other_labels(
    labels: Labels, label: int, edge: Ints, outward: Ints, scale: FeatureScale
) -> Bools:
    axes = [outward, outward[:, ::-1] * (1, -1)]
    places = edge + np.tensordot(probes(scale.cell_diameter_px), axes, 1)
    seen = labels[tuple(places.clip(0, np.subtract(labels.shape, 1)).T)]
    return np.asarray(((seen != 0) & (seen != label)).any(axis=1))


def _deep_in_foreground(foreground: Bools, edge: Ints) -> Bools:
    crop, points = _around(edge, CLOSING_PX)
    smooth = ndimage.binary_erosion(foreground[crop], iterations=CLOSING_PX, border_value=1)
    smooth = ndimage.binary_dilation(smooth, iterations=2 * CLOSING_PX)
    smooth = ndimage.binary_erosion(smooth, iterations=CLOSING_PX, border_value=1)
    if smooth.all():
        return np.ones(len(edge), bool)
    return np.asarray(ndimage.distance_transform_edt(smooth)[tuple(points.T)] > DEPTH_PX)
