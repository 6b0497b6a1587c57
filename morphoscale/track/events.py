"""What could have become of each cell between two frames, and how likely it is.

An event's gain is its log odds against all its earlier cells vanishing and all its later ones
arriving. Spreads are Student's t with four degrees of freedom and allow for outliers, so that no
one cue can veto an event that the others support.
"""

from typing import NamedTuple

import numpy as np

from morphoscale.arrays import Floats, Ints, kernel
from morphoscale.track.cells import FrameCells, overlap

OUTLIERS = 0.05
"""The share of cells for which a cue says nothing, as when a mask is wrong."""
LEAPS = 0.002
"""The share of cells that leap into the space around them. It grows with that space."""
COVER_WEIGHT = 3.0
"""The log odds between a cell that its partners cover wholly and one that they miss."""
HALVING_SPREAD = 0.14
"""How far daughters' sizes stray from half their mother's, beyond the usual change."""
SISTERS_AMONG = 6
"""Daughters are sought among this many of the cells nearest to their mother."""
PIXEL_NOISE = 0.03
"""Sizes and elongations differ by about this much from pixelation alone."""


class Model(NamedTuple):
    """The `TrackScales` that the kernels read."""

    spacing_px: float
    growth: float
    size_change: float
    size_spread: float
    shape_change: float
    shape_spread: float
    cover: float
    division_rate: float
    arrival_rate: float


class Forecast(NamedTuple):
    """Where the earlier cells are expected, one row each."""

    cells: FrameCells
    centre: Floats
    velocity: Floats
    """(n, 2): the further step that a cell takes if it keeps its course."""
    variance: Floats
    """Of its step along each axis."""
    survival: Floats
    """The log odds that it is seen again."""
    room: Floats
    """How many times the usual area it has to itself: at least 1."""


@kernel
def shared_pixels(old: Forecast, new: FrameCells, near: Ints) -> Floats:
    """What each earlier cell i, where it is expected, shares with each candidate `near[i]`."""
    shared = np.empty(near.shape)
    for i in range(near.shape[0]):
        dy, dx = (
            old.centre[i, 0] - old.cells.centre[i, 0],
            old.centre[i, 1] - old.cells.centre[i, 1],
        )
        for p in range(near.shape[1]):
            shared[i, p] = overlap(old.cells, i, new, near[i, p], dy, dx)
    return shared


@kernel
def likeness(old: FrameCells, new: FrameCells, near: Ints, model: Model) -> Floats:
    """The odds from size and shape alone that each candidate `near[i]` is the earlier cell i."""
    odds = np.empty(near.shape)
    for i in range(near.shape[0]):
        for p in range(near.shape[1]):
            j = near[i, p]
            size = np.log(new.area[j] / old.area[i])
            shape = (new.elongation[j, 0] - old.elongation[i, 0]) ** 2
            shape += (new.elongation[j, 1] - old.elongation[i, 1]) ** 2
            odds[i, p] = _size_odds(size, model.growth, model.size_change, model.size_spread)
            odds[i, p] *= _cue(_t2(shape, model.shape_change**2), _t2(shape, model.shape_spread**2))
    return odds


@kernel
def link_gains(
    old: Forecast, new: FrameCells, near: Ints, shared: Floats, arrival: Floats, model: Model
) -> Floats:
    """The gain of each earlier cell i going on as its candidate `near[i, p]`."""
    alike, gains = likeness(old.cells, new, near, model), np.empty(near.shape)
    leap_variance = (model.spacing_px / 4) ** 2
    for i in range(near.shape[0]):
        for p in range(near.shape[1]):
            j = near[i, p]
            dy, dx = new.centre[j, 0] - old.centre[i, 0], new.centre[j, 1] - old.centre[i, 1]
            odds = _step_density(old, i, dy, dx, 0.0)
            of_old, of_new = shared[i, p] / old.cells.area[i], shared[i, p] / new.area[j]
            odds *= _cover_odds(of_old + of_new, 2, model)
            odds += LEAPS * _t2((dy * dy + dx * dx) / old.room[i], leap_variance)
            odds *= alike[i, p]
            # A merged or split mask is off in every cue at once, but holds the other or fits in it.
            lurch = _stretched_t2(dy, dx, old.variance[i], old.cells, i, 1.0)
            odds += 2 * model.arrival_rate * max(of_old, of_new) ** 2 * lurch
            gains[i, p] = np.log(odds) + old.survival[i] - arrival[j]
    return gains


@kernel
def division_gains(
    old: Forecast, new: FrameCells, near: Ints, shared: Floats, arrival: Floats, model: Model
) -> Floats:
    """The gain of each cell i dividing into its candidates `near[i, p]` and `near[i, q]`, q < p.

    Daughters have half their mother's size and lie along her long axis. They straddle her place
    or, as often, one of them keeps it.
    """
    among = min(near.shape[1], SISTERS_AMONG)
    gains, stays = np.full((len(near), among, among), -np.inf), np.empty(among)
    change = model.growth - np.log(2) * _outlined(model)
    scale, spread = (
        np.hypot(model.size_change, HALVING_SPREAD * _outlined(model)),
        model.size_spread,
    )
    for i in range(len(near)):
        area = old.cells.area[i]
        for p in range(among):
            j = near[i, p]
            dy, dx = new.centre[j, 0] - old.centre[i, 0], new.centre[j, 1] - old.centre[i, 1]
            stays[p] = _step_density(old, i, dy, dx, 0.0)
            for q in range(p):
                k = near[i, q]
                a, b = new.area[j], new.area[k]
                to_y, to_x = (
                    new.centre[k, 0] - new.centre[j, 0],
                    new.centre[k, 1] - new.centre[j, 1],
                )
                straddles = _step_density(
                    old, i, dy + to_y * b / (a + b), dx + to_x * b / (a + b), 0.1
                )
                odds = model.division_rate * (straddles + (stays[p] + stays[q]) / 2)
                odds *= _stretched_t2(to_y, to_x, 4 * old.variance[i], old.cells, i, 3.0)
                odds *= _size_odds(np.log((a + b) / 2 / area), change, scale, spread)
                odds *= _size_odds(np.log(a / b), 0.0, np.sqrt(2) * scale, spread)
                cover = shared[i, p] / a + shared[i, q] / b + (shared[i, p] + shared[i, q]) / area
                odds *= _cover_odds(cover, 3, model)
                gains[i, p, q] = np.log(odds) + old.survival[i] - arrival[j] - arrival[k]
    return gains


@kernel
def merge_odds(old: Forecast, new: FrameCells, triples: Ints, model: Model) -> Floats:
    """For rows (i, k, j): how much better cells i and k together explain mask j than i alone."""
    odds = np.empty(len(triples))
    for row in range(len(triples)):
        i, k, j = triples[row, 0], triples[row, 1], triples[row, 2]
        a, b = old.cells.area[i], old.cells.area[k]
        dy, dx = new.centre[j, 0] - old.centre[i, 0], new.centre[j, 1] - old.centre[i, 1]
        pull_y = (old.centre[k, 0] - old.centre[i, 0]) * b / (a + b)
        pull_x = (old.centre[k, 1] - old.centre[i, 1]) * b / (a + b)
        together = _step_density(old, i, dy - pull_y, dx - pull_x, 0.0)
        together *= _t1(np.log(new.area[j] / (a + b)) - model.growth, model.size_change)
        alone = _step_density(old, i, dy, dx, 0.0)
        alone *= _t1(np.log(new.area[j] / a) - model.growth, model.size_change)
        odds[row] = together / alone
    return odds


@kernel
def _step_density(old: Forecast, i: int, dy: float, dx: float, slack: float) -> float:
    """Of cell i ending (dy, dx) from its forecast.

    It wanders, keeps its course or, rarely, lurches by twice its pace and its own extent.
    """
    variance, vy, vx = old.variance[i], old.velocity[i, 0], old.velocity[i, 1]
    wander = _stretched_t2(dy, dx, variance, old.cells, i, slack)
    course = _stretched_t2(dy - vy, dx - vx, variance, old.cells, i, slack)
    lurch = _stretched_t2(dy, dx, 4 * variance, old.cells, i, 1.0)
    return (1 - OUTLIERS) * (wander + course) / 2 + OUTLIERS * lurch


@kernel
def _stretched_t2(
    dy: float, dx: float, variance: float, cells: FrameCells, i: int, stretch: float
) -> float:
    """With a scale matrix of `variance` plus `stretch` times the moments of cell i."""
    yy, xx = variance + stretch * cells.moments[i, 0], variance + stretch * cells.moments[i, 2]
    yx = stretch * cells.moments[i, 1]
    root = np.sqrt(yy * xx - yx * yx)
    return _t2((xx * dy * dy - 2 * yx * dy * dx + yy * dx * dx) / root, root)


@kernel
def _outlined(model: Model) -> float:
    """Near 1 if cells differ lastingly in size, and near 0 if they are points drawn as discs.

    Discs do not halve, and their overlap only repeats their distance.
    """
    lasting = max(model.size_spread**2 - model.size_change**2, 0.0)
    return lasting / (lasting + 4 * PIXEL_NOISE**2)


@kernel
def _cover_odds(shares: float, cells: int, model: Model) -> float:
    """From the summed shares of an event's cells that their partners cover."""
    return float(np.exp(COVER_WEIGHT * _outlined(model) * (shares - cells * model.cover)))


@kernel
def _size_odds(change: float, expected: float, scale: float, spread: float) -> float:
    return _cue(_t1(change - expected, scale), _t1(change, spread))


@kernel
def _cue(if_related: float, if_strangers: float) -> float:
    return OUTLIERS + (1 - OUTLIERS) * if_related / if_strangers


@kernel
def _t1(value: float, scale: float) -> float:
    base = 1 + (value / scale) ** 2 / 4
    return float(3 / (8 * scale * base * base * np.sqrt(base)))


@kernel
def _t2(squared_length: float, variance: float) -> float:
    return 1 / (2 * np.pi * variance * (1 + squared_length / variance / 4) ** 3)
