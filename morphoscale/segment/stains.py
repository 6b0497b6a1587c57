"""Cells from a stain, measured or predicted."""

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.graph import MCP_Geometric
from skimage.morphology import h_maxima
from skimage.segmentation import watershed

from morphoscale.arrays import Bools, Floats, Image, Ints, Labels
from morphoscale.segment.decode import drop_specks
from morphoscale.segment.prepare import clean, resize

NUCLEUS_SIGMA = 0.075
"""The blur, in cell diameters, that leaves one peak in a nucleus and still parts two."""

NUCLEUS_DIP = 0.15
MAD_TO_SIGMA = 1.4826


def stain_level(stain: Image, diameter_px: float) -> Floats:
    """The stain above its background, compressed so that dim cells count too: about 0 to 3."""
    signal = _above_background(ndimage.gaussian_filter(clean(stain), diameter_px / 30), diameter_px)
    level: Floats = np.arcsinh(10 * signal / (np.quantile(signal, 0.995) or 1))
    return level.astype(np.float32)


def split_stained(level: Floats, threshold: float, diameter: float) -> Ints:
    """Label what is above `threshold`, cut at its necks and its dim seams (Nguyen et al. 2021)."""
    smooth = ndimage.gaussian_filter(level, diameter / 30)
    inside = ndimage.binary_fill_holes(smooth > threshold)
    height = ndimage.distance_transform_edt(inside) / diameter + 0.3 * smooth * inside
    seeds, _ = ndimage.label(h_maxima(height, 0.03) * inside, np.ones((3, 3)))
    return drop_specks(watershed(-height, seeds, mask=inside), diameter)


def find_nuclei(stain: Image, diameter_px: float) -> Ints:
    """The (y, x) of each nucleus in a nuclear stain of cells that are `diameter_px` across."""
    pixels, sigma = clean(stain), NUCLEUS_SIGMA * diameter_px
    blobs = ndimage.gaussian_filter(pixels, sigma) - ndimage.gaussian_filter(pixels, 2.5 * sigma)
    pixel_noise = MAD_TO_SIGMA * np.median(np.abs(np.diff(pixels))) / np.sqrt(2)
    blob_noise = pixel_noise / (2 * np.sqrt(np.pi) * sigma)
    least = max(8 * blob_noise, 0.01 * np.quantile(blobs, 0.999))
    # On a log scale, two peaks count as two nuclei if the dip between them is a share of the lower.
    peaks = h_maxima(np.log(np.maximum(blobs, least / 2) + 1e-30), NUCLEUS_DIP) & (blobs > least)
    peak_labels, count = ndimage.label(peaks, np.ones((3, 3)))
    centres = ndimage.center_of_mass(peaks, peak_labels, range(1, count + 1))
    return np.array(np.rint(centres), np.int64).reshape(-1, 2)


def cells_around_nuclei(image: Image, nuclei: Ints, diameter_px: float) -> tuple[Labels, Bools]:
    """Share the textured part of a label-free image among the nuclei.

    Also returns where the result may be taught. Faint texture beside a cell may be its thin edge,
    and texture far from any nucleus may be a cell without the stain: neither is background.
    """
    if not len(nuclei):
        return np.zeros(image.shape, np.uint32), np.zeros(image.shape, bool)
    pixels, unit = clean(image), diameter_px / 30
    detail = ndimage.gaussian_filter(pixels, 0.8 * unit) - ndimage.gaussian_filter(pixels, 3 * unit)
    energy = np.sqrt(ndimage.gaussian_filter(detail**2, 1.5 * unit))
    energy += 0.02 * np.quantile(energy, 0.99) + 1e-30
    rough = np.exp(threshold_otsu(np.log(energy)))
    seeds = np.zeros(image.shape, np.int32)
    seeds[tuple(nuclei.T)] = np.arange(1, len(nuclei) + 1)
    distance = ndimage.distance_transform_edt(seeds == 0)
    # Texture spills over a cell's edge by about the width of the filters.
    inside = _solid(energy > 0.78 * rough, unit, trim=3) | (distance < 0.15 * diameter_px)
    # Paths pay for crossing bright or dark lines, so neighbours tend to meet along them.
    cost = np.where(inside, 1 + np.abs(detail) / rough, np.inf)
    travelled, _ = MCP_Geometric(cost).find_costs(nuclei)
    labels = watershed(travelled, seeds, mask=np.isfinite(travelled)).astype(np.uint32)
    faint, _ = ndimage.label(_solid(energy > 0.5 * rough, unit, trim=4))
    cell_sized = (np.bincount(faint.ravel()) > 0.25 * diameter_px**2)[faint] & (faint > 0)
    rim = ndimage.binary_dilation(labels > 0, iterations=max(1, round(2 * unit)))
    return labels, ~((cell_sized & ~rim) | ((labels > 0) & (distance > 1.5 * diameter_px)))


def _solid(mask: Bools, unit: float, trim: float) -> Bools:
    """The mask with its gaps and small holes closed, less `trim` units all round."""
    grown = ndimage.distance_transform_edt(~mask) <= 2 * unit
    holes, _ = ndimage.label(~grown)
    grown |= (np.bincount(holes.ravel()) < 360 * unit**2)[holes]
    solid: Bools = ndimage.distance_transform_edt(grown) > (2 + trim) * unit
    return solid


def _above_background(pixels: Floats, diameter_px: float) -> Floats:
    step = max(1, round(diameter_px / 2))
    floor = ndimage.percentile_filter(pixels[::step, ::step], 20, size=13)
    return pixels - resize(ndimage.uniform_filter(floor, 7), pixels.shape)
