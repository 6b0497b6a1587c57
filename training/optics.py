"""Simple models of phase contrast, bright field, DIC and quantitative phase, with their dirt."""

import numpy as np
from scipy import fft, ndimage

from morphoscale.arrays import Bools, Floats
from morphoscale.segment.examples import TILE_PX
from training.layouts import SHAPE, smooth_noise


def photograph(delay: Floats, in_cell: Bools, rng: np.random.Generator) -> Floats:
    """A map of phase delay, as a microscope of a random kind shows it."""
    if not in_cell.any() and rng.random() < 0.5:
        return _blank(rng)
    delay = ndimage.gaussian_filter(delay + _debris(rng), rng.uniform(0.4, 1.0))
    optics = (_phase_contrast, _halo, _brightfield, _dic, _plain)
    image = optics[rng.choice(len(optics), p=[0.26, 0.28, 0.16, 0.22, 0.08])](delay, rng)
    image -= np.median(image)
    contrast = np.abs(image[in_cell]).mean() if in_cell.any() else 10 ** rng.uniform(-2, 0.5)
    image += contrast * (_stray_light(rng) + 10 ** rng.uniform(-1.7, -0.5) * smooth_noise(rng, 0.4))
    return image.astype(np.float32)


def _blank(rng: np.random.Generator) -> Floats:
    """Only uneven light and noise, in whole grey levels. Either can be the stronger by far."""
    light = 10 ** rng.uniform(-1, 1.3) * _across_arc(rng) / 100
    noise = 10 ** rng.uniform(-1.5, 1) * smooth_noise(rng, rng.uniform(0.3, 1.2))
    return np.asarray(np.rint(light - light.mean() + noise), np.float32)


def _debris(rng: np.random.Generator) -> Floats:
    """Specks and scratches, which are not cells."""
    debris = np.zeros(SHAPE)
    for sigma in (0.7, 1.2, 1.8):
        specks = np.zeros(SHAPE)
        count = int(10 ** rng.uniform(-1, 2.2 - 0.6 * sigma))
        specks[tuple(rng.integers(TILE_PX, size=(2, count)))] = rng.exponential(0.4, count)
        debris += 2 * np.pi * sigma**2 * ndimage.gaussian_filter(specks, sigma)
    for _ in range(rng.poisson(0.4)):
        debris += rng.uniform(-0.4, 0.4) * np.exp(-((_across_arc(rng) / rng.uniform(0.7, 2)) ** 2))
    return debris


def _stray_light(rng: np.random.Generator) -> Floats:
    """Rings from dust out of focus and, now and then, the wall of the well."""
    light = np.zeros(SHAPE)
    y, x = np.indices(SHAPE)
    for centre_y, centre_x in rng.uniform(0, TILE_PX, (rng.poisson(0.8), 2)):
        radius = np.hypot(y - centre_y, x - centre_x) / rng.uniform(10, 45)
        light += rng.normal(0, 0.25) * np.cos(rng.uniform(2, 9) * radius) * np.exp(-(radius**2))
    if rng.random() < 0.1:
        light += rng.normal(0, 2) * np.tanh(_across_arc(rng) / 10 ** rng.uniform(-0.3, 1.3))
    return light


def _across_arc(rng: np.random.Generator) -> Floats:
    """Signed distance from a gently curved line through the tile."""
    y, x = np.indices(SHAPE) - rng.uniform(0, TILE_PX, (2, 1, 1))
    radius, angle = 10 ** rng.uniform(2.4, 4), rng.uniform(0, 2 * np.pi)
    return np.asarray(np.hypot(y - radius * np.sin(angle), x - radius * np.cos(angle)) - radius)


def _phase_contrast(delay: Floats, rng: np.random.Generator) -> Floats:
    """The phase ring dims and shifts the low frequencies, and that makes the halos."""
    wave = np.exp(1j * delay * rng.uniform(0.4, 1.1))
    direct = ndimage.gaussian_filter(wave, rng.uniform(1.5, 8))
    return np.asarray(np.abs(wave - direct - 1j * rng.uniform(0.35, 0.9) * direct) ** 2)


def _brightfield(delay: Floats, rng: np.random.Generator) -> Floats:
    """Fresnel propagation to a plane just above or below the cells."""
    wave = np.exp((1j - rng.uniform(0, 0.08)) * delay)
    frequency = fft.fftfreq(TILE_PX) ** 2
    defocus = rng.choice([-1, 1]) * 10 ** rng.uniform(0.7, 1.8)
    spectrum = fft.fft2(wave) * np.exp(1j * defocus * (frequency[:, None] + frequency))
    return np.asarray(
        ndimage.gaussian_filter(np.abs(fft.ifft2(spectrum)) ** 2, rng.uniform(0.3, 1.1))
    )


def _dic(delay: Floats, rng: np.random.Generator) -> Floats:
    slope_y, slope_x = np.gradient(delay)
    shear = rng.uniform(0, 2 * np.pi)
    slope = np.sin(shear) * slope_y + np.cos(shear) * slope_x
    return np.asarray(np.tanh(rng.uniform(0.5, 3) * slope) - rng.uniform(0, 0.05) * delay)


def _halo(delay: Floats, rng: np.random.Generator) -> Floats:
    """Dark bodies in bright halos, turning bright where they are thick."""
    thin = np.tanh(delay * rng.uniform(0.6, 3))
    surround = ndimage.gaussian_filter(thin, 1.2 * 4 ** rng.random())
    glow = rng.uniform(0, 1.5) * np.clip(delay - 1.2, 0, 1.5)
    return np.asarray(
        rng.uniform(0.8, 1.05) * surround
        - thin
        - 0.3 * rng.random() ** 2 * delay.clip(max=1)
        + glow
    )


def _plain(delay: Floats, rng: np.random.Generator) -> Floats:
    """Quantitative phase, over an uneven background."""
    return delay + rng.uniform(0, 0.04) * smooth_noise(rng, 10)
