"""How far the image moved between its cells, by FFT cross-correlation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from morphoscale.arrays import Bools, Floats, Image, Ints, fast_kernel, kernel
from morphoscale.track.cells import Cells

BIN = 2
REACH = 2
"""Of the Laplacian, in bins. Correlation peaks closer together than this run into one."""
HALO_PX = 10
"""Phase contrast rings a cell with a halo that moves with it."""
TILES = 12
SIGNIFICANT = 6.0
"""In standard deviations: above the highest of a million values of noise."""


@dataclass(frozen=True)
class Background:
    """A binned image's fine detail, zero on and around its cells."""

    detail: Floats
    spectrum: NDArray[np.complex64]


@dataclass(frozen=True)
class Match:
    """How the background moved from one frame to the next."""

    shift: Floats
    textured: bool
    """Much of the background agrees, so that this is more than dust or scratches."""

    @property
    def moved(self) -> bool:
        """The shift is too large to come from anything that is fixed to the optics."""
        return bool(np.abs(self.shift).max() > BIN * REACH)


def find_background(image: Image, cells: Cells) -> Background:
    """Prepare a frame for `match_backgrounds`."""
    binned = _bin(np.require(image, np.float32, "CW"))
    height, width = (fft.next_fast_len(max(side, 1), real=True) for side in binned.shape)
    detail = _laplacian(binned, _near_cells(cells.runs, *binned.shape), height, width)
    return Background(detail, fft.rfft2(detail))


def match_backgrounds(before: Background, after: Background) -> Match | None:
    """The shift of what both backgrounds show, or None if they have nothing in common."""
    surface = fft.irfft2(before.spectrum.conj() * after.spectrum, before.detail.shape)
    noise = 1.48 * float(np.median(np.abs(surface[::5, ::5])))
    match = _verify(before, after, surface, noise)
    if match is not None and (match.moved or match.textured):
        return match
    # Whatever stands still correlates equally at s and -s. Taking one from the other removes
    # dust, with the ridges of scratches, and leaves the peak of anything fainter that moved.
    moving = surface - np.roll(surface[::-1, ::-1], 1, axis=(0, 1))
    fainter = _verify(before, after, moving, np.sqrt(2) * noise)
    return fainter if fainter is not None and fainter.moved else match


def _verify(before: Background, after: Background, surface: Floats, noise: float) -> Match | None:
    """The surface's highest peak, unless noise or one drifting object could explain it."""
    y, x = np.unravel_index(surface.argmax(), surface.shape)
    height, width = surface.shape
    dy, dx = (y + height // 2) % height - height // 2, (x + width // 2) % width - width // 2
    products, agreement = _compare(before.detail, after.detail, dy, dx)
    row, column = np.unravel_index(products.argmax(), products.shape)
    strongest = products[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2].sum()
    if surface[y, x] - strongest <= max(SIGNIFICANT * noise, surface[y, x] / 4):
        return None
    shift = np.array([dy + _vertex(surface[:, x], int(y)), dx + _vertex(surface[y], int(x))])
    return Match(BIN * shift, textured=agreement > 0.25)


def _vertex(values: Floats, peak: int) -> float:
    """The top of the parabola through a peak and its two neighbours, from the peak."""
    left, top, right = values.take([peak - 1, peak, peak + 1], mode="wrap")
    return float((right - left) / (4 * top - 2 * left - 2 * right)) if left != right else 0.0


@fast_kernel
def _bin(image: Floats) -> Floats:
    binned = np.empty((image.shape[0] // BIN, image.shape[1] // BIN), np.float32)
    for y in range(binned.shape[0]):
        upper, lower = image[2 * y], image[2 * y + 1]
        for x in range(binned.shape[1]):
            binned[y, x] = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
    return binned


@kernel
def _near_cells(runs: Ints, height: int, width: int) -> Bools:
    """Which bins are within a halo of a cell."""
    widened = np.zeros((height + 1, width), np.bool_)
    for r in range(len(runs)):
        start, stop = max(runs[r, 1] - HALO_PX, 0), runs[r, 2] + HALO_PX + 1
        widened[runs[r, 0] // BIN, start // BIN : stop // BIN] = True
    near = np.zeros((height, width), np.bool_)
    for y in range(height):
        for other in range(max(y - HALO_PX // BIN, 0), min(y + HALO_PX // BIN, height) + 1):
            for x in range(width):
                near[y, x] |= widened[other, x]
    return near


@fast_kernel
def _laplacian(binned: Floats, hidden: Bools, height: int, width: int) -> Floats:
    """Zero-padded to (height, width). Hidden bins and those that are not finite stay zero."""
    detail = np.zeros((height, width), np.float32)
    for y in range(REACH, binned.shape[0] - REACH):
        above, row, below = binned[y - REACH], binned[y], binned[y + REACH]
        for x in range(REACH, binned.shape[1] - REACH):
            value = (row[x] + row[x]) * 2 - (above[x] + below[x] + row[x - REACH] + row[x + REACH])
            detail[y, x] = value if np.isfinite(value) & ~hidden[y, x] else 0
    return detail


@fast_kernel
def _compare(before: Floats, after: Floats, dy: int, dx: int) -> tuple[Floats, float]:
    """At one shift: the correlation tile by tile, and the mean sign of the bins' products."""
    height, width = before.shape
    left, right = max(-dx, 0), min(width - dx, width)
    products = np.zeros((TILES, TILES))
    signs = 0
    for y in range(max(-dy, 0), min(height - dy, height)):
        for tile in range(TILES):
            start, stop = max(tile * width // TILES, left), min((tile + 1) * width // TILES, right)
            if start < stop:
                a, b = before[y, start:stop], after[y + dy, start + dx : stop + dx]
                total = np.float32(0)
                for x in range(len(a)):
                    total += a[x] * b[x]
                    signs += np.int32(a[x] * b[x] > 0) - np.int32(a[x] * b[x] < 0)
                products[y * TILES // height, tile] += total
    return products, signs / (height * width)
