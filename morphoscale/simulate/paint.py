"""From the numbers that describe cells to their masks, and to how they bend the light."""

import math
from collections.abc import Mapping
from functools import cache

import numpy as np
from scipy import ndimage

from morphoscale.arrays import Floats, Ints, Labels, fast_kernel, kernel
from morphoscale.simulate.culture import HARMONICS, Snapshot
from morphoscale.simulate.settings import ScreenSpec

_SHEET_PX = 256
_SPECTRUM = np.array([0.5, 1.0, 0.9, 0.8, 0.55, 0.4])
"""How an outline's roughness is shared between the harmonics."""
_TAPER = 0.05
"""Long cells end in points: the fourth harmonic grows by this much for each unit of aspect."""
_MAX_RIPPLE = 0.45


def paint(snapshot: Snapshot, spec: ScreenSpec) -> tuple[Labels, Floats, Floats]:
    """The label image, the cells' own light and shade, and their optical thickness."""
    cells, size, edge = snapshot.columns, spec.culture_size, spec.surround_px
    cells = cells | {"y": cells["y"] + edge, "x": cells["x"] + edge}
    labels, level = draw_outlines(cells, snapshot.outline, size)
    shade, thickness = np.zeros(size, np.float32), np.zeros(size, np.float32)
    optics = np.column_stack(
        [cells["thickness"], cells["granularity"], cells["glow"], snapshot.grain]
    )
    _shade(labels, level, _pose(cells), optics, _granules(), shade, thickness)
    view = np.s_[edge : size[0] - edge, edge : size[1] - edge]
    return labels[view].copy(), shade[view].copy(), thickness[view].copy()


def draw_outlines(
    cells: Mapping[str, Floats], outline: Floats, size: tuple[int, int]
) -> tuple[Labels, Floats]:
    """Labels from 1, and each pixel's level: 0 at its cell's centre and 1 on the outline.

    `cells` has `y` and `x`, within the image, and `angle`, `radius_px`, `aspect` and `roughness`.
    Where outlines overlap, a pixel goes to the cell that it lies deepest in.
    """
    pose = _pose(cells)
    waves = outline.reshape(-1, HARMONICS, 2) * _SPECTRUM[:, None]
    waves *= cells["roughness"][:, None, None] / np.linalg.norm(_SPECTRUM)
    waves[:, 2, 0] += _TAPER * (cells["aspect"] - 1)
    claims, level = np.zeros(size, np.uint32), np.ones(size, np.float32)
    swell = 1 + np.minimum(np.linalg.norm(waves, axis=2).sum(axis=1), _MAX_RIPPLE)
    _claim(pose, waves, swell, claims, level)
    labels = np.zeros(size, np.uint32)
    stack = np.empty((8 * math.ceil(pose[:, 4:].max(initial=1)) ** 2, 2), int)
    _keep_connected(pose, claims, labels, stack)
    return labels, level


def _pose(cells: Mapping[str, Floats]) -> Floats:
    """Rows of y, x, the sine and cosine of the long axis, and the two half axes."""
    angle, radius, stretch = cells["angle"], cells["radius_px"], np.sqrt(cells["aspect"])
    return np.column_stack(
        [cells["y"], cells["x"], np.sin(angle), np.cos(angle), radius * stretch, radius / stretch]
    )


@cache
def _granules() -> Floats:
    """A sheet of fine texture that wraps around, with a few large dark granules. Its SD is 1."""
    noise = np.random.default_rng(0).standard_normal((2, _SHEET_PX, _SHEET_PX))
    fine = ndimage.gaussian_filter(noise[0], 0.9, mode="wrap")
    coarse = ndimage.gaussian_filter(noise[1], 1.5, mode="wrap")
    sheet = fine / fine.std() - 2.5 * np.maximum(coarse / coarse.std() - 1.2, 0)
    return np.asarray((sheet - sheet.mean()) / sheet.std())


@fast_kernel
def _turn(dy: float, dx: float, sin: float, cos: float) -> tuple[float, float]:
    """An offset from a cell's centre, along and across its long axis."""
    return dy * sin + dx * cos, dy * cos - dx * sin


@fast_kernel
def _claim(pose: Floats, waves: Floats, swell: Floats, claims: Labels, level: Floats) -> None:
    """`level` runs from 0 at the centre of the claiming cell to 1 on its outline.

    No outline reaches beyond its ellipse enlarged by `swell`.
    """
    height, width = claims.shape
    for cell in range(len(pose)):
        centre_y, centre_x, sin, cos, length, breadth = pose[cell]
        rise = swell[cell] * math.hypot(length * sin, breadth * cos)
        run = swell[cell] * math.hypot(length * cos, breadth * sin)
        for y in range(max(int(centre_y - rise), 0), min(int(centre_y + rise) + 1, height)):
            for x in range(max(int(centre_x - run), 0), min(int(centre_x + run) + 1, width)):
                along, across = _turn(y - centre_y, x - centre_x, sin, cos)
                u, v = along / length, across / breadth
                radius = math.sqrt(u * u + v * v) + 1e-9
                if radius < swell[cell]:
                    here = radius / (1 + _ripple(waves, cell, u / radius, v / radius))
                    if here < level[y, x]:
                        level[y, x], claims[y, x] = here, cell + 1


@fast_kernel
def _ripple(waves: Floats, cell: int, cos: float, sin: float) -> float:
    """The outline's Fourier series in one direction."""
    ripple, cos_k, sin_k = 0.0, cos, sin
    for k in range(HARMONICS):
        cos_k, sin_k = cos_k * cos - sin_k * sin, sin_k * cos + cos_k * sin
        ripple += waves[cell, k, 0] * cos_k + waves[cell, k, 1] * sin_k
    return min(max(ripple, -_MAX_RIPPLE), _MAX_RIPPLE)


@kernel
def _keep_connected(pose: Floats, claims: Labels, labels: Labels, stack: Ints) -> None:
    """Flood each cell from its centre, which drops any tip that a neighbour has cut off."""
    height, width = claims.shape
    for cell in range(len(pose)):
        stack[0, 0], stack[0, 1] = round(pose[cell, 0]), round(pose[cell, 1])
        labels[stack[0, 0], stack[0, 1]] = cell + 1
        waiting = 1
        while waiting:
            waiting -= 1
            row, column = stack[waiting, 0], stack[waiting, 1]
            for y, x in (
                (row - 1, column),
                (row + 1, column),
                (row, column - 1),
                (row, column + 1),
            ):
                if (
                    0 <= y < height
                    and 0 <= x < width
                    and claims[y, x] == cell + 1
                    and not labels[y, x]
                ):
                    labels[y, x] = cell + 1
                    stack[waiting, 0], stack[waiting, 1] = y, x
                    waiting += 1


@fast_kernel
def _shade(
    labels: Labels,
    level: Floats,
    pose: Floats,
    optics: Floats,
    granules: Floats,
    shade: Floats,
    thickness: Floats,
) -> None:
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            if not labels[y, x]:
                continue
            cell = int(labels[y, x]) - 1
            density, granularity, glow = optics[cell, 0], optics[cell, 1], optics[cell, 2]
            along, across = _turn(
                y - pose[cell, 0], x - pose[cell, 1], pose[cell, 2], pose[cell, 3]
            )
            row, column = int(along + optics[cell, 3]), int(across + optics[cell, 4])
            grain = granularity * granules[row % _SHEET_PX, column % _SHEET_PX]
            outward = level[y, x]
            if glow > 0:
                thickness[y, x] = density
                shade[y, x] = _rounded(outward, glow) - density + grain
            else:
                thickness[y, x] = density * (1 - 0.25 * outward**2)
                nucleus = _nucleus(along, across, pose[cell, 4], pose[cell, 5])
                shade[y, x] = nucleus - 1.22 * thickness[y, x] + grain * (1.2 - 0.7 * outward)
            if _meets_another(labels, y, x):
                shade[y, x] = -0.45 * density


@fast_kernel
def _rounded(outward: float, glow: float) -> float:
    """A ball of a cell: a grey core inside a bright ring, and a thin dark rim."""
    return glow * (0.2 + max(1 - ((outward - 0.68) / 0.27) ** 2, 0.0))


@fast_kernel
def _nucleus(along: float, across: float, length: float, breadth: float) -> float:
    """A paler ellipse in a dark envelope, with a dark nucleolus off its centre."""
    u, v = along / (4 + 0.18 * length), across / (3 + 0.17 * breadth)
    squared = u * u + v * v
    if (u - 0.25) ** 2 + (v - 0.15) ** 2 < 0.09:
        return -0.3
    return 0.08 if squared < 0.8 else -0.1 if squared < 1.4 else 0.0


@kernel
def _meets_another(labels: Labels, y: int, x: int) -> bool:
    """Cells are thin where they meet, which shows as a bright line."""
    height, width = labels.shape
    for other in (
        labels[max(y - 1, 0), x],
        labels[min(y + 1, height - 1), x],
        labels[y, max(x - 1, 0)],
        labels[y, min(x + 1, width - 1)],
    ):
        if other and other != labels[y, x]:
            return True
    return False
