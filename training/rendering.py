"""Cells of given outlines as a map of phase delay: a body, a nucleus, granules and ruffles."""

import numpy as np
from scipy import ndimage
from skimage.segmentation import find_boundaries

from morphoscale.arrays import Floats, Labels
from training.layouts import SHAPE, smooth_noise

USUAL_AREA_PX = 700


def phase_delay(labels: Labels, first_round: int, rng: np.random.Generator) -> Floats:
    """One culture's look. The cells numbered from `first_round` are rounded up."""
    edge = find_boundaries(labels, mode="inner")
    depth = ndimage.distance_transform_edt((labels > 0) & ~edge) + 0.5
    step, dome = 10 ** rng.uniform(-1.5, -0.5), 10 ** rng.uniform(-1.2, -0.05)
    steepness, nucleus_size = rng.uniform(0.5, 2.2), rng.uniform(0.35, 0.62)
    granules = _granules(rng) * 10 ** rng.uniform(-1.8, -0.9)
    ruffles = smooth_noise(rng, rng.uniform(2, 6)).clip(min=0) * np.exp(-((depth / 2) ** 2))
    nucleus_delay, envelope = rng.uniform(-0.12, 0.25), rng.uniform(-0.1, 0.25)
    nucleoli, sphere = rng.choice([0, *rng.uniform(0.1, 0.5, 3)]), 0.6 * 7 ** rng.random()
    dimple, round_grain = rng.choice([0, 0, rng.uniform(0.2, 0.9)]), 10 ** rng.uniform(-0.8, 0.7)
    delay = np.zeros(SHAPE)
    for label, box in enumerate(ndimage.find_objects(labels), start=1):
        if box is None:
            continue
        y, x = np.nonzero(labels[box] == label)
        inward = depth[box][y, x] / depth[box][y, x].max()
        grain = granules[box][y, x] * rng.uniform(0.6, 1.5)
        if label >= first_round:
            hollow = dimple * rng.uniform(0.5, 1) * np.sin(np.pi / 2 * inward) ** 4
            cell = sphere * np.sqrt(1 - (1 - inward) ** 2) * (1 - hollow) + grain * round_grain
        else:
            nucleus, spots = _nucleus(y, x, inward, nucleus_size, rng)
            # The same mass lies thinner in a cell that has spread further.
            height = dome * np.clip(USUAL_AREA_PX / len(y), 0.3, 3)
            cell = step + height * inward**steepness + nucleus * nucleus_delay + spots * nucleoli
            cell += grain * (0.25 + 1.3 * inward) * (1 - 0.7 * nucleus)
            cell += envelope * 4 * nucleus * (1 - nucleus)
        delay[box][y, x] = cell * rng.uniform(0.7, 1.4)
    delay += rng.uniform(0, 0.25) * ruffles * (labels > 0)
    contact = edge & (ndimage.minimum_filter(labels, 3) > 0)
    # A seam is thinner than the cells either side, or thicker where they overlap, or unseen.
    seam = np.clip(rng.uniform(-0.3, 0.9) + 0.4 * smooth_noise(rng, 6), -0.7, 1)
    return np.asarray(delay * (1 - contact * seam))


def measured_delay(image: Floats, labels: Labels, rng: np.random.Generator) -> Floats:
    """Quantitative phase is such a map already. It is given the fine detail that it lacks."""
    mass = image.clip(min=0) / np.median(image[labels > 0])
    detail = phase_delay(labels, int(labels.max()) + 1, rng) * rng.uniform(0, 0.6)
    return np.asarray(mass * 0.25 * 5 ** rng.random() + detail)


def _granules(rng: np.random.Generator) -> Floats:
    """Fine and coarse mottle, with scattered vesicles."""
    vesicles = (smooth_noise(rng, rng.uniform(0.7, 1.4)) - 1.5).clip(min=0) * rng.uniform(-4, 8)
    coarse = rng.uniform(0, 1) * smooth_noise(rng, 2.5)
    return np.asarray(smooth_noise(rng, rng.uniform(0.5, 1.4)) + coarse + vesicles)


def _nucleus(
    y: np.ndarray, x: np.ndarray, inward: Floats, size: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """For the pixels of one cell: how much each is in the nucleus, and in a nucleolus."""
    radius = size * np.sqrt(len(y) / np.pi) * rng.uniform(0.85, 1.15)
    middle = np.argmax(inward - 0.03 * np.hypot(y - y.mean(), x - x.mean()))
    offset = (y - y[middle] + 1j * (x - x[middle]) + rng.normal(0, 1, 2) @ [1, 1j]) * np.exp(
        1j * rng.uniform(0, np.pi)
    )
    stretch = rng.uniform(1, 1.3)
    distance = np.hypot(offset.real * stretch, offset.imag / stretch)
    nucleus = np.clip((radius - distance) / 1.5, 0, 1) * (inward > 0.2)
    places = rng.normal(0, 0.35 * radius, (rng.integers(1, 4), 2)) @ [1, 1j]
    return nucleus, nucleus * np.exp(-(np.abs(offset[:, None] - places) ** 2) / 2.5).sum(axis=1)
