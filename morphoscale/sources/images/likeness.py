"""Whether two images show the same place, and whether they are the same kind of image."""

import numpy as np
from scipy import fft, ndimage

from morphoscale.arrays import Floats, Image

ALIKE, UNLIKE = 0.5, 0.25
"""Likeness above the first is one place. Below the second, nothing says that it is."""

_SIDE_PX, _SMALLEST_PX = 192, 16
_FINE_PX, _COARSE_PX = 1.0, 6.0


def detail(image: Image, with_texture: bool = False) -> Floats | None:
    """Small maps of brightness and of texture, without noise and uneven light, as (map, y, x).
    None if the image is too small, or blank."""
    factor = -(-max(image.shape) // _SIDE_PX)
    rows, columns = (size // factor for size in image.shape)
    if min(rows, columns) < _SMALLEST_PX:
        return None
    maps = [image[: rows * factor, : columns * factor].astype(np.float32)]
    if with_texture:  # many cells are as bright as their background
        maps.append(np.abs(np.diff(maps[0], axis=0, prepend=maps[0][:1])))
    strips = np.stack([each.reshape(rows, factor, -1).mean(axis=1) for each in maps])
    small = strips.reshape(-1, rows, columns, factor).mean(axis=3)
    band: Floats = ndimage.gaussian_filter(small, _FINE_PX, axes=(1, 2))
    band -= ndimage.gaussian_filter(small, _COARSE_PX, axes=(1, 2))
    norms = np.sqrt(np.sum(band**2, axis=(1, 2), keepdims=True))
    return band / norms if np.ptp(small[0]) and norms.all() else None


def likeness(first: Floats, second: Floats, reach: float = 0.03) -> float:
    """The correlation of two `detail`s, in the best map and at the best shift of up to `reach` of
    their size."""
    if first.shape != second.shape:
        return 0.0
    shape = first.shape[1:]
    down, across = (np.arange(-int(reach * size), int(reach * size) + 1) for size in shape)
    padded = [fft.next_fast_len(int(size * (1 + reach)) + 1) for size in shape]
    sums = fft.irfft2(fft.rfft2(first, padded) * np.conj(fft.rfft2(second, padded)), padded)
    overlap = np.outer(1 - abs(down) / shape[0], 1 - abs(across) / shape[1])
    return float(np.max(sums[:, down[:, None], across] / overlap))


def same_kind(first: Image, second: Image) -> bool:
    """Whether the grey levels are as close as those of one channel in two places."""
    if (first.shape, first.dtype) != (second.shape, second.dtype):
        return False
    (low, middle, high), other = (np.percentile(each, [1, 50, 99]) for each in (first, second))
    ours, theirs = np.array([middle - low, high - middle]), np.diff(other)
    width = min(ours.sum(), theirs.sum())
    is_level = abs(middle - other[1]) <= max(0.2 * abs(middle), 0.25 * width)
    return bool(width > 0 and is_level and np.all(abs(ours - theirs) <= 0.75 * width))
