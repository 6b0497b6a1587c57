"""A phase-contrast microscope: blur, halos, specks and debris, uneven light and noise."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from morphoscale.arrays import Floats, Labels, fast_kernel
from morphoscale.simulate.culture import MAX_JITTER_PX, Snapshot, grow, random_stream
from morphoscale.simulate.paint import paint
from morphoscale.simulate.plate import Well
from morphoscale.simulate.settings import ScreenSpec

_BACKGROUND = 118.0
_BLUR_PX = 0.7
_HALO_PX = 2.8
_PX_PER_SPECK = 6000
_SPECKS_PER_CLUMP = 12
_FLOATING_PX = 12.0
_FOCUS_PERIOD_FRAMES = (20, 60)
_NOISE = (2.0 * special.ndtri((np.arange(256) + 0.5) / 256)).astype(np.float32)
"""Camera noise in grey levels for each value of a random byte, which is cheap to draw."""


class Frame(NamedTuple):
    """One time point of one field."""

    image: NDArray[np.uint8]
    labels: Labels
    truth: Snapshot


def film(spec: ScreenSpec, well: Well, field: int) -> Iterator[Frame]:
    """The frames of one field, made one at a time."""
    rng = random_stream(spec, well, field, purpose=1)
    light = _illumination(spec.size, rng)
    specks = _scatter_specks(spec, rng)
    debris = _debris(spec, random_stream(spec, well, field, purpose=2))
    defocus = _defocus(spec, random_stream(spec, well, field, purpose=3))
    for snapshot, clumps, blur_px in zip(grow(spec, well, field), debris, defocus, strict=False):
        labels, shade, thickness = paint(snapshot, spec)
        _add_specks(np.vstack([specks, clumps]), snapshot.drift, shade, thickness)
        noise = np.frombuffer(rng.bytes(spec.area_px), np.uint8).reshape(spec.size)
        image = np.empty(spec.size, np.uint8)
        lamp = rng.normal(1, 0.005)
        halo = _blur(thickness, np.hypot(_HALO_PX, blur_px))
        _expose(_blur(shade, np.hypot(_BLUR_PX, blur_px)), halo, light, lamp, noise, image)
        yield Frame(image, labels, snapshot)


def _illumination(size: tuple[int, int], rng: np.random.Generator) -> Floats:
    """The empty field's grey level: a vignette, off centre. It stays put when the stage moves."""
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) - rng.uniform(-0.4, 0.4) for side in size)
    return np.asarray(rng.normal(_BACKGROUND, 2) * (1 - 0.04 * (y[:, None] ** 2 + x**2)))


def _scatter_specks(spec: ScreenSpec, rng: np.random.Generator) -> Floats:
    """Debris that lies on the plate and moves with it: rows of y, x, radius and darkness."""
    low = (-MAX_JITTER_PX, -MAX_JITTER_PX, 0.8, 0.2)
    high = (spec.size[0] + MAX_JITTER_PX, spec.size[1] + MAX_JITTER_PX, 2.2, 0.8)
    return rng.uniform(low, high, (spec.area_px // _PX_PER_SPECK, 4))


def _debris(spec: ScreenSpec, rng: np.random.Generator) -> Iterator[Floats]:
    """Each frame's clumps of specks. Every second one floats about, and wraps around the frame."""
    count = round(spec.debris * spec.area_px / 100**2)
    centre = rng.uniform(0, spec.size, (count, 2))
    offset = rng.normal(0, rng.uniform(1, 5, (count, 1, 1)), (count, _SPECKS_PER_CLUMP, 2))
    look = rng.uniform((1.0, 0.2), (2.2, 0.7), (count * _SPECKS_PER_CLUMP, 2))
    while True:
        yield np.hstack([(centre[:, None] % spec.size + offset).reshape(-1, 2), look])
        centre[::2] += rng.normal(0, _FLOATING_PX, centre[::2].shape)


def _defocus(spec: ScreenSpec, rng: np.random.Generator) -> Floats:
    """Each frame's blur. The first is in focus."""
    phase = np.arange(spec.frames) / rng.uniform(*_FOCUS_PERIOD_FRAMES)
    return np.asarray(spec.focus_drift_px * np.abs(np.sin(np.pi * phase)))


@fast_kernel
def _add_specks(specks: Floats, drift: Floats, shade: Floats, thickness: Floats) -> None:
    height, width = shade.shape
    for speck in range(len(specks)):
        centre_y, centre_x = specks[speck, 0] - drift[0], specks[speck, 1] - drift[1]
        for y in range(max(int(centre_y) - 4, 0), min(int(centre_y) + 6, height)):
            for x in range(max(int(centre_x) - 4, 0), min(int(centre_x) + 6, width)):
                squared = (y - centre_y) ** 2 + (x - centre_x) ** 2
                darkness = specks[speck, 3] * np.exp(-squared / specks[speck, 2] ** 2)
                shade[y, x] -= darkness
                thickness[y, x] += darkness


def _blur(plane: Floats, sigma_px: float) -> Floats:
    """Blur in place, like `scipy.ndimage.gaussian_filter` but several times as fast."""
    reach = round(2.5 * sigma_px)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma_px) ** 2)
    _convolve(np.pad(plane, reach, mode="edge"), (taps / taps.sum()).astype(np.float32), plane)
    return plane


@fast_kernel
def _convolve(padded: Floats, taps: Floats, out: Floats) -> None:
    line = np.empty(padded.shape[1], np.float32)
    for y in range(out.shape[0]):
        line[:] = 0
        out[y] = 0
        for k in range(len(taps)):
            for x in range(len(line)):
                line[x] += taps[k] * padded[y + k, x]
        for k in range(len(taps)):
            for x in range(out.shape[1]):
                out[y, x] += taps[k] * line[x + k]


@fast_kernel
def _expose(
    shade: Floats,
    halo: Floats,
    light: Floats,
    lamp: float,
    noise: NDArray[np.uint8],
    image: NDArray[np.uint8],
) -> None:
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            grey = lamp * light[y, x] * (1 + shade[y, x] + halo[y, x])
            image[y, x] = min(max(grey + _NOISE[noise[y, x]] + 0.5, 0.0), 255.0)
