"""A simulated cell that has rounded up to divide or die, as phase contrast shows it."""

import numpy as np
from scipy import ndimage

from morphoscale.arrays import Bools, Floats

SIDE_PX = 56


def glowing_cell(white: float, rng: np.random.Generator) -> tuple[Floats, Bools]:
    """Light above the background, which saturates at `white`, and the cell's mask.

    A bright ring around a darker, mottled core, inside a thin dark rim and a wide glow.
    """

    def noise(sigma_px: float) -> Floats:
        field = ndimage.gaussian_filter(rng.standard_normal((SIDE_PX, SIDE_PX)), sigma_px)
        return np.asarray(field / field.std())

    y, x = np.indices((SIDE_PX, SIDE_PX)) - SIDE_PX / 2
    turned = (y + 1j * x) * np.exp(1j * rng.uniform(0, np.pi))
    radius, stretch = 5.5 * 2.5 ** rng.random(), 1 + 0.3 * rng.random() ** 2
    distance = np.hypot(turned.real * stretch, turned.imag / stretch)
    outward = distance - radius + rng.uniform(0, 0.09) * radius * noise(0.4 * radius)
    core_width = rng.uniform(0.3, 0.7) * radius
    core = np.exp(-(((distance / core_width + rng.uniform(0, 0.4) * noise(2)).clip(min=0)) ** 4))
    mottle = rng.uniform(0.05, 0.45) * noise(rng.uniform(0.7, 1.8))
    body = rng.uniform(0.7, 1.4) * (1 - rng.uniform(0, 1.35) * core) + mottle
    glow = rng.uniform(0.5, 1.4) * np.exp(-((outward / rng.uniform(1.5, 4.5)).clip(min=0) ** 1.5))
    rim = rng.uniform(0, 0.8) * np.exp(-((outward / rng.uniform(0.5, 1)) ** 2))
    light = np.where(outward < 0, body, glow) * (1 - rim)
    blurred = ndimage.gaussian_filter(light, rng.uniform(0.4, 0.9))
    return white * blurred.clip(-0.6, 1).astype(np.float32), outward < 0
