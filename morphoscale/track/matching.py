"""Explaining one frame by the cells seen before it: forecast, assign, learn the flow, repeat."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from morphoscale.arrays import Floats, Ints
from morphoscale.track import events
from morphoscale.track.assignment import best_events
from morphoscale.track.cells import FrameCells
from morphoscale.track.events import Forecast, Model
from morphoscale.track.flow import NEIGHBOURS, fit_flow, guess_flow
from morphoscale.track.settings import TrackScales

CANDIDATES = 10
MAX_ROOM = 10
REFITS = 2
"""How often, at most, the flow is fitted to the links, and the links are made again."""


@dataclass(frozen=True)
class Ends:
    """The open ends of tracks: the cells that a later one may descend from, one row each."""

    cells: FrameCells
    centre: Floats
    """(n, 2): where drift and flow have carried a cell since it was seen."""
    velocity: Floats
    """(n, 2): its last step, apart from drift and flow."""
    variance: Floats
    """Of its recent steps along each axis."""
    age: Ints
    """Frames since it was seen."""
    credit: Floats
    """The chance that it is still there to be found: 1 for a cell that was just seen."""
    row: Ints
    """Its last mask, counted through the movie. Of ends with one mask, only one can go on."""


@dataclass(frozen=True)
class Matching:
    """What became of the ends, as rows of the ends and of the frame's cells."""

    links: Ints
    """(n, 2): end, cell."""
    divisions: Ints
    """(n, 3): end, daughter, daughter."""
    forecast: Forecast
    near: Ints
    """(ends, k): the cells that were considered for each end."""
    shared: Floats
    """(ends, k): the pixels that it shares with each of them."""


def fresh_ends(cells: FrameCells, scales: TrackScales) -> Ends:
    """A frame's cells, with no history, as the next frame will find them."""
    n = len(cells.label)
    return Ends(
        cells,
        cells.centre,
        velocity=np.zeros((n, 2)),
        variance=np.full(n, scales.step_px**2),
        age=np.ones(n, np.int64),
        credit=np.ones(n),
        row=np.arange(n),
    )


def as_model(scales: TrackScales) -> Model:
    """The scales in the form that kernels take."""
    return Model(*(float(getattr(scales, name)) for name in Model._fields))


def match_cells(ends: Ends, cells: FrameCells, shift: Floats, scales: TrackScales) -> Matching:
    """The likeliest events between the ends and a frame whose content has moved by `shift`.

    Neither the ends nor the frame may be empty.
    """
    model, tree, start = as_model(scales), KDTree(cells.centre), ends.centre + shift
    neighbours = _nearest(KDTree(start), start, NEIGHBOURS + 1)
    # Masks come and go mostly where cells touch, so a lone one that seems to has likely moved.
    room = _room(start, neighbours, scales)
    arrival = scales.arrival_rate / _room(cells.centre, _nearest(tree, cells.centre, 4), scales)
    arrival = np.maximum(arrival, exposure(cells, cells.centre, -shift, scales))
    arrival = np.log(arrival / scales.spacing_px**2)
    loss = np.maximum(scales.loss_rate / room, exposure(ends.cells, ends.centre, shift, scales))
    survival = np.log(ends.credit / (1 - ends.credit * (1 - loss)))
    mask = np.unique(ends.row, return_inverse=True)[1]

    def assign(flow: Floats, scatter: Floats | float) -> Matching:
        # A treatment may change the pace, so a cell's past and its neighbours have a say in it.
        variance = (scales.step_px**2 + ends.variance + scatter) / 3 * ends.age
        forecast = Forecast(ends.cells, start + flow, ends.velocity, variance, survival, room)
        near = _nearest(tree, forecast.centre, CANDIDATES)
        return _assign(forecast, mask, cells, near, arrival, model)

    flow = _first_flow(
        ends.cells, start, cells, _nearest(tree, start, CANDIDATES), neighbours, scales
    )
    matching, fitted = assign(flow, scales.step_px**2), np.empty(0)
    for _ in range(REFITS):
        steps = _destinations(matching, cells) - start
        if np.array_equal(steps, fitted, equal_nan=True):
            break
        matching, fitted = assign(*fit_flow(steps, neighbours, scales.step_px**2)), steps
    return matching


def exposure(cells: FrameCells, centre: Floats, shift: Floats, scales: TrackScales) -> Floats:
    """The chance that each cell is out of the image, at `centre` or `shift` further on."""
    both = np.hstack([centre, centre + shift])
    inside = np.minimum(both, np.tile(cells.shape, 2) - both).min(axis=1)
    scale = scales.step_px + np.sqrt(cells.area) / 6
    chance: Floats = np.exp(np.minimum(-inside / scale - np.log(2), 0))
    return chance


def _nearest(tree: KDTree, points: Floats, count: int) -> Ints:
    near: Ints = tree.query(points, min(count, tree.n))[1].reshape(len(points), -1)
    return near


def _room(points: Floats, neighbours: Ints, scales: TrackScales) -> Floats:
    """See `Forecast.room`. Measured, like the spacing, to the third neighbour."""
    third = points[neighbours[:, :4][:, -1]]
    room: Floats = np.sum((third - points) ** 2, axis=1) / scales.spacing_px**2
    return room.clip(1, MAX_ROOM)


def _first_flow(
    old: FrameCells,
    start: Floats,
    new: FrameCells,
    near: Ints,
    neighbours: Ints,
    scales: TrackScales,
) -> Floats:
    # Two cells' steps differ with twice the variance of one.
    variance = 2 * scales.step_px**2
    odds = events.likeness(old, new, near, as_model(scales))
    odds *= scales.spacing_px**2 / (2 * np.pi * variance)
    return guess_flow(new.centre[near] - start[:, None], odds, neighbours, variance)


def _assign(
    old: Forecast, mask: Ints, new: FrameCells, near: Ints, arrival: Floats, model: Model
) -> Matching:
    shared = events.shared_pixels(old, new, near)
    link = events.link_gains(old, new, near, shared, arrival, model)
    division = events.division_gains(old, new, near, shared, arrival, model)
    i, p = np.nonzero(link > 0)
    # A division that gains less than one of its own links can never be best.
    rival = link[:, : division.shape[1]].clip(min=0)
    m, q, r = np.nonzero(division > np.maximum(rival[:, :, None], rival[:, None, :]))
    links = np.column_stack([i, near[i, p], np.full(len(i), -1)])
    rows = np.concatenate([links, np.column_stack([m, near[m, q], near[m, r]])])
    members = np.column_stack([len(new.label) + mask[rows[:, 0]], rows[:, 1:]])
    chosen = rows[best_events(members, np.concatenate([link[i, p], division[m, q, r]]))]
    is_link = chosen[:, 2] < 0
    return Matching(chosen[is_link, :2], chosen[~is_link], old, near, shared)


def _destinations(matching: Matching, cells: FrameCells) -> Floats:
    """Where each end went: to its cell, to the middle of its daughters, or NaN."""
    went = np.full_like(matching.forecast.centre, np.nan)
    went[matching.links[:, 0]] = cells.centre[matching.links[:, 1]]
    went[matching.divisions[:, 0]] = cells.centre[matching.divisions[:, 1:]].mean(axis=1)
    return went
