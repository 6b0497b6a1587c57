"""How far the image moved between its cells, by FFT cross-correlation."""

from dataclasses import dataclass
from functools import cache
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from morphoscale.arrays import Bools, Floats, Image, Ints, fast_kernel, kernel
from morphoscale.features.light import as_pixels
from morphoscale.track.cells import FrameCells

BIN = 2
REACH = 2
"""Of the Laplacian, in bins. Correlation peaks closer together than this run into one."""
HALO_PX = 10
"""Phase contrast rings a cell with a halo that moves with it."""
LOUDEST = 20.0
"""Detail is clipped at this many times its mean, so that one speck cannot outvote many."""
TEXTURED = 0.25
"""The mean sign of two backgrounds' product, above which they share more than dust."""
MIN_TEXTURE_BINS = 2000
TILES = 12
SIGNIFICANT = 6.0
"""In standard deviations: above the highest of a million values of noise."""


@dataclass(frozen=True)
class Background:
    """A binned image's fine detail, zero on and around its cells."""

    detail: Floats
    spectrum: NDArray[np.complex64]
    open_bins: int
    """How many bins are clear of cells."""


class Match(NamedTuple):
    """How the background moved from one frame to the next."""

    shift: Floats
    textured: bool
    """Much of the background agrees, so that this is more than dust or scratches."""

    @property
    def moved(self) -> bool:
        """The shift is too large to come from anything that is fixed to the optics."""
        return bool(np.abs(self.shift).max() > BIN * REACH)


def find_background(image: Image, cells: FrameCells) -> Background:
    """Prepare a frame for `match_backgrounds`."""
    binned = _bin(as_pixels(image))
    height, width = (fft.next_fast_len(max(side, 1), real=True) for side in binned.shape)
    hidden = _near_cells(cells.runs, *binned.shape)
    detail = _laplacian(binned, hidden, height, width)
    open_bins = max(hidden.size - int(np.count_nonzero(hidden)), 1)
    limit = np.abs(detail).sum() * (LOUDEST / open_bins)
    return Background(detail, fft.rfft2(detail.clip(-limit, limit, out=detail)), open_bins)


def hidden_digest(cells: FrameCells) -> str:
    """Of all that `find_background` takes from the cells."""
    hidden = _near_cells(cells.runs, cells.shape[0] // BIN, cells.shape[1] // BIN)
    return blake2b(np.packbits(hidden).data, digest_size=12).hexdigest()


def match_backgrounds(before: Background, after: Background) -> Match | None:
    """The shift of what both backgrounds show, or None if they have nothing in common."""
    surface = fft.irfft2(before.spectrum.conj() * after.spectrum, before.detail.shape)
    match = _match_texture(before, after, *_peak(surface)) or _match_specks(before, after, surface)
    if match is not None and (match.moved or match.textured):
        return match
    # Whatever stands still correlates equally at s and -s. Taking one from the other removes
    # dust, with the ridges of scratches, and leaves the peak of anything fainter that moved.
    moving = surface - np.roll(surface[::-1, ::-1], 1, axis=(0, 1))
    fainter = _match_texture(before, after, *_peak(moving)) or _match_specks(before, after, moving)
    return fainter if fainter is not None and (fainter.moved or fainter.textured) else match


def _peak(surface: Floats) -> tuple[int, int]:
    """The shift, in bins, at which a circular correlation is highest."""
    height, width = surface.shape
    y, x = divmod(int(surface.argmax()), width)
    return (y + height // 2) % height - height // 2, (x + width // 2) % width - width // 2


def _match_texture(before: Background, after: Background, dy: int, dx: int) -> Match | None:
    """Climb from a peak to where most bins agree in sign, which dust has no weight in."""
    bins = max(min(before.open_bins, after.open_bins), MIN_TEXTURE_BINS)

    @cache
    def agreement(y: int, x: int) -> float:
        return _summed_signs(before.detail, after.detail, y, x) / bins

    if agreement(dy, dx) < TEXTURED / 4:
        return None
    for _ in range(2 * REACH):
        cross = [(dy, dx), (dy - 1, dx), (dy + 1, dx), (dy, dx - 1), (dy, dx + 1)]
        # The sine turns a correlation of signs back into one of values, whose peak is round.
        values = np.sin(np.pi / 2 * np.array([agreement(*place) for place in cross]))
        if values.argmax() == 0 and agreement(dy, dx) > TEXTURED:
            return Match(_refine(dy, dx, values), textured=True)
        dy, dx = cross[values.argmax()]
    return None


def _match_specks(before: Background, after: Background, surface: Floats) -> Match | None:
    """The surface's highest peak, unless noise, chance or one drifting object could explain it."""
    dy, dx = _peak(surface)
    tiles, noise = _tiled_products(before.detail, after.detail, dy, dx)
    row, column = divmod(int(tiles.argmax()), TILES)
    strongest = tiles[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2].sum()
    if surface[dy, dx] - strongest <= max(SIGNIFICANT * noise, surface[dy, dx] / 4):
        return None
    y, x = np.array([0, -1, 1, 0, 0]) + dy, np.array([0, 0, 0, -1, 1]) + dx
    values = surface[y % surface.shape[0], x % surface.shape[1]]
    match = Match(_refine(dy, dx, values), textured=False)
    # Among many specks a few line up by chance at some shift, and nearly as many at another.
    return None if match.moved and 2 * _runner_up(surface, dy, dx) > surface[dy, dx] else match


def _runner_up(surface: Floats, dy: int, dx: int) -> float:
    """The highest value away from a peak, its mirror image and zero."""
    rest, around = surface.copy(), np.arange(-3 * REACH, 3 * REACH + 1)
    for sign in (-1, 0, 1):
        rest[np.ix_((sign * dy + around) % len(rest), (sign * dx + around) % rest.shape[1])] = 0
    return float(rest.max())


def _refine(dy: int, dx: int, values: Floats) -> Floats:
    """A peak in pixels, from parabolas through its value and those above, below, left and right."""
    top, lower, upper = float(values[0]), values[1::2], values[2::2]
    curvature = np.maximum(4.0 * top - 2 * lower - 2 * upper, 1e-30)
    shift: Floats = BIN * (np.array([dy, dx]) + (upper - lower) / curvature)
    return shift


@fast_kernel
def _bin(image: Image) -> Floats:
    binned = np.empty((image.shape[0] // BIN, image.shape[1] // BIN), np.float32)
    for y in range(binned.shape[0]):
        upper, lower = image[2 * y], image[2 * y + 1]
        for x in range(binned.shape[1]):
            left, right = np.uint64(2 * x), np.uint64(2 * x + 1)
            binned[y, x] = upper[left] + upper[right] + lower[left] + lower[right]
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
            line, of_other = near[y], widened[other]
            for x in range(width):
                line[x] |= of_other[x]
    return near


@fast_kernel
def _laplacian(binned: Floats, hidden: Bools, height: int, width: int) -> Floats:
    """Zero-padded to (height, width). Hidden bins and those that are not finite stay zero."""
    detail = np.zeros((height, width), np.float32)
    for y in range(REACH, binned.shape[0] - REACH):
        # Slices, since a loop whose indices could be negative is not vectorised.
        above, below = binned[y - REACH, REACH:], binned[y + REACH, REACH:]
        left, row, right = binned[y], binned[y, REACH:], binned[y, 2 * REACH :]
        out, covered = detail[y, REACH:], hidden[y, REACH:]
        for x in range(len(right)):
            value = (row[x] + row[x]) * 2 - (above[x] + below[x] + left[x] + right[x])
            out[x] = value if (abs(value) < np.inf) & ~covered[x] else 0
    return detail


@fast_kernel
def _summed_signs(before: Floats, after: Floats, dy: int, dx: int) -> int:
    """At one shift: the bins that agree in sign, less those that disagree."""
    height, width = before.shape
    signs = 0
    for y in range(max(-dy, 0), min(height - dy, height)):
        a, b = before[y, max(-dx, 0) :], after[y + dy, max(dx, 0) :]
        for x in range(width - abs(dx)):
            signs += int(a[x] * b[x] > 0) - int(a[x] * b[x] < 0)
    return signs


@fast_kernel
def _tiled_products(before: Floats, after: Floats, dy: int, dx: int) -> tuple[Floats, float]:
    """At one shift: the correlation tile by tile, and its total's spread if all were noise."""
    height, width = before.shape
    tiles = np.zeros((TILES, TILES))
    power_a = power_b = bins = 0.0
    for y in range(max(-dy, 0), min(height - dy, height)):
        row_a, row_b = before[y, max(-dx, 0) :], after[y + dy, max(dx, 0) :]
        for tile in range(TILES):
            start, stop = tile * (width - abs(dx)) // TILES, (tile + 1) * (width - abs(dx)) // TILES
            a, b, total = row_a[start:stop], row_b[start:stop], 0.0
            for x in range(len(a)):
                both = a[x] * b[x] != 0
                total += a[x] * b[x]
                power_a += both * a[x] * a[x]
                power_b += both * b[x] * b[x]
                bins += both
            tiles[y * TILES // height, tile] += total
    # The Laplacian ties neighbouring bins, which widens the spread of white noise by 1.3.
    return tiles, 1.3 * np.sqrt(power_a * power_b / max(bins, 1.0))
