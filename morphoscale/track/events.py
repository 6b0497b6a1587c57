"""What could have become of each cell between two frames, and how likely it is.

An event is a link, a division or a merge. Its gain is its log odds against all its earlier cells
vanishing and all its later ones arriving. Every spread is Student's t with two degrees of
freedom, so that no one cue can veto an event that the others support.
"""

from typing import NamedTuple

import numpy as np

from morphoscale.arrays import Floats, Ints, kernel
from morphoscale.track.cells import Cells, overlap

KAPPA = 0.0
WOV = 4
WSH = 1
DK = 0.1
DSZ = 0.2
DB = 0
PM = 1
OUT = 0.05
WOD = 4
VEL = 0.5

SISTERS_AMONG = 6
"""Daughters are sought among this many of the cells nearest to their mother."""


class Model(NamedTuple):
    """The scales that the kernels read. See `TrackScales`."""

    growth: float
    size_change: float
    size_spread: float
    shape_change: float
    shape_spread: float
    division_rate: float
    loss_rate: float


class Forecast(NamedTuple):
    """Where the earlier cells are expected, one row each."""

    cells: Cells
    move: Floats
    """(n, 2): from where a cell was seen to where it is expected."""
    velocity: Floats
    """(n, 2): the further step that it takes if it keeps its course."""
    variance: Floats
    """Of its step along each axis."""
    survival: Floats
    """The log odds that it is seen again."""
    partner: Ints
    """The cell with which it lately shared one mask, or -1."""


@kernel
def link_gains(old: Forecast, new: Cells, near: Ints, arrival: Floats, model: Model) -> Floats:
    """The gain of linking each earlier cell i to each of its candidates `near[i]`."""
    gains = np.empty(near.shape)
    for i in range(near.shape[0]):
        area = old.cells.area[i]
        for place in range(near.shape[1]):
            j = near[i, place]
            dy = new.centre[j, 0] - old.cells.centre[i, 0] - old.move[i, 0]
            dx = new.centre[j, 1] - old.cells.centre[i, 1] - old.move[i, 1]
            odds = _step_density(old, i, dy, dx, KAPPA)
            odds *= _size_odds(np.log(new.area[j] / area), 0.0, model.size_change, model)
            odds *= _shape_odds(old.cells.moments[i], new.moments[j], model) ** WSH
            shared = overlap(old.cells, i, new, j, old.move[i, 0], old.move[i, 1])
            cover = shared / (area + new.area[j] - shared)
            gains[i, place] = np.log(odds) + WOV * cover + old.survival[i] - arrival[j]
    return gains


@kernel
def division_gains(old: Forecast, new: Cells, near: Ints, arrival: Floats, model: Model) -> Floats:
    """The gain of each cell i dividing into its candidates `near[i, p]` and `near[i, q]`, q < p."""
    among = min(near.shape[1], SISTERS_AMONG)
    gains = np.full((len(near), among, among), -np.inf)
    shared = np.empty(among)
    # Sizes that hardly differ between cells, such as markers of one radius, do not halve.
    halving = min(np.log(2), 6 * (model.size_spread - 0.03))
    scale = np.hypot(model.size_change, DSZ * halving)
    for i in range(len(near)):
        area, moments = old.cells.area[i], old.cells.moments[i]
        for p in range(among):
            j = near[i, p]
            shared[p] = overlap(old.cells, i, new, j, old.move[i, 0], old.move[i, 1])
            for q in range(p):
                k = near[i, q]
                total = new.area[j] + new.area[k]
                apart_y, apart_x = (
                    new.centre[j, 0] - new.centre[k, 0],
                    new.centre[j, 1] - new.centre[k, 1],
                )
                dy = (
                    new.centre[k, 0]
                    + apart_y * new.area[j] / total
                    - old.cells.centre[i, 0]
                    - old.move[i, 0]
                )
                dx = (
                    new.centre[k, 1]
                    + apart_x * new.area[j] / total
                    - old.cells.centre[i, 1]
                    - old.move[i, 1]
                )
                odds = 2 * model.division_rate * _step_density(old, i, dy, dx, DK)
                odds *= _density(apart_y, apart_x, 2 * old.variance[i], moments, 3.0)
                odds *= _size_odds(np.log(total / 2 / area), -halving, scale, model)
                odds *= _size_odds(
                    np.log(new.area[j] / new.area[k]), -model.growth, 1.4 * scale, model
                )
                both = shared[p] + shared[q]
                cover = both / (area + total - both)
                gains[i, p, q] = (
                    np.log(odds) + WOD * cover + DB + old.survival[i] - arrival[j] - arrival[k]
                )
    return gains


@kernel
def merge_gains(old: Forecast, new: Cells, near: Ints, arrival: Floats, model: Model) -> Floats:
    """The gain of one mask j covering the earlier cells `near[j, p]` and `near[j, q]`, q < p."""
    gains = np.full((len(near), near.shape[1], near.shape[1]), -np.inf)
    shared = np.empty(near.shape[1])
    cells = old.cells
    for j in range(len(near)):
        for p in range(near.shape[1]):
            i = near[j, p]
            shared[p] = overlap(cells, i, new, j, old.move[i, 0], old.move[i, 1])
            for q in range(p):
                k = near[j, q]
                if min(shared[p] / cells.area[i], shared[q] / cells.area[k]) < 0.3:
                    continue
                total = cells.area[i] + cells.area[k]
                w = cells.area[i] / total
                dy = (
                    new.centre[j, 0]
                    - w * (cells.centre[i, 0] + old.move[i, 0])
                    - (1 - w) * (cells.centre[k, 0] + old.move[k, 0])
                )
                dx = (
                    new.centre[j, 1]
                    - w * (cells.centre[i, 1] + old.move[i, 1])
                    - (1 - w) * (cells.centre[k, 1] + old.move[k, 1])
                )
                odds = 0.5 if old.partner[i] == k else PM * model.loss_rate
                odds *= _step_density(old, i if w > 0.5 else k, dy, dx, KAPPA)
                odds *= _size_odds(np.log(new.area[j] / total), 0.0, model.size_change, model)
                both = min(shared[p] + shared[q], new.area[j])
                cover = both / (total + new.area[j] - both)
                gains[j, p, q] = (
                    np.log(odds) + WOV * cover + old.survival[i] + old.survival[k] - arrival[j]
                )
    return gains


@kernel
def _step_density(old: Forecast, i: int, dy: float, dx: float, slack: float) -> float:
    """Of cell i ending (dy, dx) from its forecast: it wanders, keeps its course, or lurches."""
    variance, moments = old.variance[i], old.cells.moments[i]
    wander = _density(dy, dx, variance, moments, slack)
    course = _density(dy - old.velocity[i, 0], dx - old.velocity[i, 1], variance, moments, slack)
    lurch = _density(dy, dx, variance, moments, 1.0)
    return (1 - OUT) * ((1 - VEL) * wander + VEL * course) + OUT * lurch


@kernel
def _density(dy: float, dx: float, variance: float, moments: Floats, weight: float) -> float:
    """Student's t in the plane, with a scale matrix of variance + weight * moments."""
    yy, yx, xx = variance + weight * moments[0], weight * moments[1], variance + weight * moments[2]
    determinant = yy * xx - yx * yx
    squared = (xx * dy * dy - 2 * yx * dy * dx + yy * dx * dx) / determinant
    return 1 / (2 * np.pi * np.sqrt(determinant) * (1 + squared / 4) ** 3)


@kernel
def _size_odds(change: float, expected: float, scale: float, model: Model) -> float:
    """How much likelier this change in size is for the same cell than for a stranger."""
    same = (1 + ((change - expected - model.growth) / scale) ** 2 / 4) ** -2.5 / scale
    stranger = (1 + (change / model.size_spread) ** 2 / 4) ** -2.5 / model.size_spread
    return OUT + (1 - OUT) * same / stranger


@kernel
def _shape_odds(a: Floats, b: Floats, model: Model) -> float:
    """The same for the change in elongation between two cells' moments."""
    along = (b[0] - b[2]) / (b[0] + b[2]) - (a[0] - a[2]) / (a[0] + a[2])
    across = 2 * b[1] / (b[0] + b[2]) - 2 * a[1] / (a[0] + a[2])
    squared = along * along + across * across
    same = (1 + squared / model.shape_change**2 / 4) ** -3 / model.shape_change**2
    stranger = (1 + squared / model.shape_spread**2 / 4) ** -3 / model.shape_spread**2
    return OUT + (1 - OUT) * same / stranger
