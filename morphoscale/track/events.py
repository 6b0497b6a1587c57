"""What could have become of each cell between two frames, and the cues that speak for it.

Cues are ratios to the calibrated scales, so that the costs serve cells of any size and pace.
"""

from dataclasses import dataclass

import numpy as np

from morphoscale.arrays import Floats, Ints, kernel
from morphoscale.track.cells import FrameCells, overlap
from morphoscale.track.costs import Cues, Events, cues_of
from morphoscale.track.settings import TrackScales

OUTLIERS = 0.05
"""The share of cells whose size or shape says nothing, as when a mask is wrong."""
REACH = 5.0
"""A cell is no candidate if another is expected this many times nearer to it."""
SISTERS_AMONG = 5
"""Daughters are sought among this many of the cells nearest to their mother."""


@dataclass(frozen=True)
class Forecast:
    """Where the earlier cells are expected, one row each."""

    cells: FrameCells
    centre: Floats
    velocity: Floats
    """(n, 2): the further step that a cell takes if it keeps its course."""
    variance: Floats
    """Of its step along each axis."""


@dataclass(frozen=True)
class Candidates:
    """The pairs of an earlier and a later cell that are worth a look, by earlier cell and step."""

    old: Ints
    new: Ints
    shared: Floats
    """The pixels that they share, with the earlier one where it is expected."""
    sisters: Ints
    """(n, 2): two of the pairs that have the same earlier cell."""


def find_candidates(old: Forecast, new: FrameCells, near: Ints) -> Candidates:
    """Of the cells `near` each earlier one: those that it overlaps or has a fair claim to."""
    steps = new.centre[near] - old.centre[:, None]
    # A rod's daughters are farther from her centre than her neighbours are.
    order = _stretched(steps, old.variance[:, None], old.cells.moments[:, None]).argsort(axis=1)
    near = np.take_along_axis(near, order, 1)
    squared = np.take_along_axis(squared_length(steps), order, 1)
    shared = _shared_pixels(old.cells, old.centre - old.cells.centre, new, near)
    claim = np.full(len(new.area), np.inf)
    # The view has NumPy's own float type. With one from Numba's cache, `at` is 40 times slower.
    np.minimum.at(claim, near.ravel(), squared.ravel().view(float))
    kept = squared < REACH**2 * (claim[near] + old.variance[:, None])
    kept |= 10 * shared > np.minimum(old.cells.area[:, None], new.area[near])
    kept[:, 0] = True
    i, p = np.nonzero(kept)
    second = [
        np.flatnonzero((i[step:] == i[:-step]) & (p[step:] < SISTERS_AMONG)) + step
        for step in range(1, SISTERS_AMONG)
    ]
    first = [later - step for step, later in enumerate(second, 1)]
    sisters = np.column_stack([np.concatenate(first), np.concatenate(second)])
    return Candidates(i, near[i, p], shared[i, p], sisters)


def propose_events(
    old: Forecast,
    new: FrameCells,
    pairs: Candidates,
    about: tuple[dict[str, Floats], dict[str, Floats]],
    scales: TrackScales,
) -> dict[str, Events]:
    """Each `link` (old, new, -1) and `fork` (old, new, new). `about` has each cell's own cues."""
    i, j, (a, b) = pairs.old, pairs.new, pairs.sisters.T
    before = about[0] | {
        "covered": np.bincount(i, pairs.shared, len(old.centre)) / old.cells.area,
        "pace": np.log(old.variance / scales.spacing_px**2),
    }
    after = about[1] | {"covered": np.bincount(j, pairs.shared, len(new.area)) / new.area}
    link = _link_cues(old, new, pairs, scales)
    context = _scale_cues(scales)
    links, forks = np.column_stack([i, j, np.full(len(i), -1)]), np.column_stack([i[a], j[a], j[b]])
    fork = _fork_cues(old, new, forks, scales) | cues_of("old", before, i[a]) | context
    fork |= cues_of("near", link, a) | cues_of("near_cell", after, j[a])
    fork |= cues_of("far", link, b) | cues_of("far_cell", after, j[b])
    whole = cues_of("pair", link) | cues_of("old", before, i) | cues_of("new", after, j) | context
    # Earlier cells are counted after the later ones.
    offset = np.array([len(new.area), 0, 0])
    return {
        "link": Events(links, links + offset, whole),
        "fork": Events(forks, forks + offset, fork),
    }


def _scale_cues(scales: TrackScales) -> Cues:
    """What kind of movie this is."""
    logged = ("size_change", "size_spread", "shape_change", "division_rate", "loss_rate")
    cues: Cues = {name: np.log(getattr(scales, name)) for name in (*logged, "arrival_rate")}
    return cues | {"cover": scales.cover, "growth": scales.growth}


def likeness(
    old: FrameCells, i: Ints, new: FrameCells, j: Ints, scales: TrackScales
) -> tuple[Floats, Floats]:
    """The odds from size, and from shape, that cells i and j are one and not two strangers."""
    size = np.log(new.area[j] / old.area[i])
    shape = squared_length(new.elongation[j] - old.elongation[i])
    by_size = _t1(size - scales.growth, scales.size_change) / _t1(size, scales.size_spread)
    by_shape = _t2(shape, scales.shape_change**2) / _t2(shape, scales.shape_spread**2)
    return OUTLIERS + (1 - OUTLIERS) * by_size, OUTLIERS + (1 - OUTLIERS) * by_shape


def squared_length(vectors: Floats) -> Floats:
    squared: Floats = vectors[..., 0] ** 2 + vectors[..., 1] ** 2
    return squared


def _link_cues(
    old: Forecast, new: FrameCells, pairs: Candidates, scales: TrackScales
) -> dict[str, Floats]:
    i, j = pairs.old, pairs.new
    step, variance = new.centre[j] - old.centre[i], old.variance[i]
    by_size, by_shape = likeness(old.cells, i, new, j, scales)
    return {
        "step": np.log1p(squared_length(step) / variance / 4),
        "swerve": np.log1p(squared_length(step - old.velocity[i]) / variance / 4),
        "lurch": _stretched(step, variance, old.cells.moments[i]),
        "size": np.log(new.area[j] / old.cells.area[i]),
        "like_size": np.log(by_size),
        "like_shape": np.log(by_shape),
        "contrast": np.abs(new.contrast[j] - old.cells.contrast[i]),
        "of_old": pairs.shared / old.cells.area[i],
        "of_new": pairs.shared / new.area[j],
    }


def _fork_cues(old: Forecast, new: FrameCells, rows: Ints, scales: TrackScales) -> Cues:
    """Daughters have half their mother's size, straddle her place and lie along her long axis."""
    i, j, k = rows.T
    a, b, variance = new.area[j], new.area[k], old.variance[i]
    apart = new.centre[k] - new.centre[j]
    step = new.centre[j] + apart * (b / (a + b))[:, None] - old.centre[i]
    return {
        "step": np.log1p(squared_length(step) / variance / 4),
        "lurch": _stretched(step, variance, old.cells.moments[i]),
        "apart": np.log1p(squared_length(apart) / (a + b)),
        "apart_in_steps": np.log1p(squared_length(apart) / variance / 4),
        "off_axis": _stretched(apart, variance, old.cells.moments[i]),
        "size": np.log((a + b) / old.cells.area[i]) - scales.growth,
        "unequal": np.abs(np.log(a / b)),
        "unlike": np.abs(new.contrast[j] - new.contrast[k]),
    }


def _stretched(step: Floats, variance: Floats, moments: Floats) -> Floats:
    """The log of a step's squared length, in units of a cell's pace plus its own extent."""
    yy, yx, xx = variance + moments[..., 0], moments[..., 1], variance + moments[..., 2]
    dy, dx = step[..., 0], step[..., 1]
    length: Floats = np.log1p((xx * dy**2 - 2 * yx * dy * dx + yy * dx**2) / (yy * xx - yx**2))
    return length


def _t1(value: Floats, scale: float) -> Floats:
    """In proportion to Student's t with four degrees of freedom."""
    base = 1 + (value / scale) ** 2 / 4
    density: Floats = 1 / (scale * base * base * np.sqrt(base))
    return density


def _t2(squared: Floats, variance: float) -> Floats:
    """The same in the plane."""
    base = 1 + squared / variance / 4
    density: Floats = 1 / (variance * base * base * base)
    return density


@kernel
def _shared_pixels(old: FrameCells, moved: Floats, new: FrameCells, near: Ints) -> Floats:
    shared = np.empty(near.shape)
    for i in range(near.shape[0]):
        for p in range(near.shape[1]):
            shared[i, p] = overlap(old, i, new, near[i, p], moved[i, 0], moved[i, 1])
    return shared
