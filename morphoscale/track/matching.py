"""Explaining one frame by the cells seen before it: forecast, assign, and learn the local flow."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.track.assignment import best_events
from morphoscale.track.cells import Cells
from morphoscale.track.events import Forecast, Model, division_gains, link_gains, merge_gains
from morphoscale.track.settings import TrackScales

CANDIDATES = 10
MERGERS_AMONG = 4
NEIGHBOURS = 8
ROUNDS = 3
RETURN_RATE = 0.2
LOC = 0.3
OWN = 0.3
SHR = 1


@dataclass(frozen=True)
class Ends:
    """The cells that a later one may descend from, one row each."""

    cells: Cells
    move: Floats
    """(n, 2): how far drift and flow have carried a cell since it was seen."""
    velocity: Floats
    """(n, 2): its last step, apart from drift and flow."""
    variance: Floats
    """Of its recent steps along each axis."""
    age: Ints
    """Frames since it was seen."""
    lost: Bools
    """It has been looked for and not found."""
    partner: Ints
    """The cell with which it lately shared one mask, or -1."""


@dataclass(frozen=True)
class Matching:
    """Rows of the earlier and the later cells, by event."""

    links: Ints
    """(n, 2): earlier, later."""
    divisions: Ints
    """(n, 3): mother, daughter, daughter."""
    merges: Ints
    """(n, 3): earlier, earlier, later."""
    move: Floats
    """(earlier cells, 2): `Ends.move` with this frame's flow."""


def fresh_ends(cells: Cells, shift: Floats, scales: TrackScales) -> Ends:
    """Cells of the frame just before, with no history."""
    n = len(cells.label)
    return Ends(
        cells,
        move=np.tile(shift, (n, 1)),
        velocity=np.zeros((n, 2)),
        variance=np.full(n, scales.step_px**2),
        age=np.ones(n, np.int64),
        lost=np.zeros(n, bool),
        partner=np.full(n, -1),
    )


def match_cells(ends: Ends, cells: Cells, shift: Floats, scales: TrackScales) -> Matching:
    """The likeliest events between `ends` and a frame's cells. Neither may be empty."""
    model = Model(*(getattr(scales, name) for name in Model._fields))
    tree = KDTree(cells.centre)
    exposure = np.maximum(
        _exposure(cells.centre, cells, scales), _exposure(cells.centre - shift, cells, scales)
    )
    arrival = np.log(np.maximum(scales.arrival_rate, exposure) / scales.spacing_px**2)
    flow, local = np.zeros_like(ends.move), scales.step_px**2
    for left in reversed(range(ROUNDS)):
        move = ends.move + flow
        expected = ends.cells.centre + move
        loss = np.maximum(scales.loss_rate, _exposure(expected, ends.cells, scales))
        survival = np.where(ends.lost, np.log(RETURN_RATE), -np.log(loss))
        variance = (
            (1 - LOC - OWN) * scales.step_px**2 + OWN * ends.variance + LOC * local
        ) * ends.age
        forecast = Forecast(ends.cells, move, ends.velocity, variance, survival, ends.partner)
        matching = _assign(forecast, cells, tree, arrival, model)
        if left:
            flow, local = _local_flow(ends, cells, matching, scales)
    return matching


def _exposure(points: Floats, cells: Cells, scales: TrackScales) -> Floats:
    """The chance that a cell at each point crosses the image's edge in one frame."""
    inside = np.minimum(points, np.array(cells.shape) - points).min(axis=1).clip(min=0)
    exposure: Floats = np.exp(-inside / (scales.step_px + np.sqrt(cells.area) / 3))
    return exposure


def _nearest(tree: KDTree, points: Floats, count: int) -> Ints:
    near: Ints = tree.query(points, range(1, min(count, tree.n) + 1))[1]
    return near


def _assign(old: Forecast, new: Cells, tree: KDTree, arrival: Floats, model: Model) -> Matching:
    expected = old.cells.centre + old.move
    first = len(expected)
    ahead = _nearest(tree, expected, CANDIDATES)
    behind = _nearest(KDTree(expected), new.centre, MERGERS_AMONG)
    link = link_gains(old, new, ahead, arrival, model)
    division = division_gains(old, new, ahead, arrival, model)
    merge = merge_gains(old, new, behind, arrival, model)

    i, p = np.nonzero(link > 0)
    links = np.column_stack([i, first + ahead[i, p], np.full(len(i), -1)])
    among = link[:, : division.shape[1]].clip(min=0)
    m, a, b = np.nonzero(division > np.maximum(among[:, :, None], among[:, None, :]))
    divisions = np.column_stack([m, first + ahead[m, a], first + ahead[m, b]])
    j, c, d = np.nonzero(merge > 0)
    merges = np.column_stack([behind[j, c], behind[j, d], first + j])
    members = np.concatenate([links, divisions, merges])
    gain = np.concatenate([link[i, p], division[m, a, b], merge[j, c, d]])
    chosen = members[best_events(members, gain)]
    is_link, is_merge = chosen[:, 2] < 0, chosen[:, 1] < first
    return Matching(
        links=chosen[is_link, :2] - [0, first],
        divisions=chosen[~is_link & ~is_merge] - [0, first, first],
        merges=chosen[is_merge] - [0, 0, first],
        move=old.move,
    )


def _local_flow(ends, cells, matching, scales):
    i, j = matching.links.T
    m, a, b = matching.divisions.T
    w = (cells.area[a] / (cells.area[a] + cells.area[b]))[:, None]
    source = np.concatenate([i, m])
    target = np.concatenate([cells.centre[j], w * cells.centre[a] + (1 - w) * cells.centre[b]])
    expected = ends.cells.centre + ends.move
    if len(source) <= 3:
        return np.zeros_like(ends.move), scales.step_px**2
    steps = target - expected[source]
    near = _nearest(KDTree(expected[source]), expected, NEIGHBOURS + 1)
    near = np.where(source[near[:, :1]] == np.arange(len(near))[:, None], near[:, 1:], near[:, :-1])
    around = steps[near]
    flow = np.median(around, axis=1)
    for _ in range(2):
        sq = ((around - flow[:, None]) ** 2).sum(axis=2)
        local = np.median(sq, axis=1) / 1.66
        wt = 1 / (4 * (local[:, None] + 0.25) + sq) / (np.arange(near.shape[1]) + 3)
        flow = (wt[:, :, None] * around).sum(axis=1) / wt.sum(axis=1)[:, None]
    power = (flow**2).sum(axis=1)
    shrink = power / (power + SHR * 2 * (local + 0.01) / near.shape[1] * 1.5)
    return flow * shrink[:, None], local
