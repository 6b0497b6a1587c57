"""A phase-contrast microscope: blur, halos, specks on the plate, uneven light and noise."""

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
    for snapshot in grow(spec, well, field):
        labels, shade, thickness = paint(snapshot, spec.size)
        _add_specks(specks, snapshot.drift, shade, thickness)
        noise = np.frombuffer(rng.bytes(spec.area_px), np.uint8).reshape(spec.size)
        image = np.empty(spec.size, np.uint8)
        lamp = rng.normal(1, 0.005)
        _expose(_blur(shade, _BLUR_PX), _blur(thickness, _HALO_PX), light, lamp, noise, image)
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
