"""Explaining one frame by the one before it: forecast, assign, learn the flow, repeat."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from morphoscale.arrays import Floats, Ints
from morphoscale.track.assignment import best_events
from morphoscale.track.cells import FrameCells
from morphoscale.track.costs import Costs, Events
from morphoscale.track.events import (
    Candidates,
    Forecast,
    find_candidates,
    likeness,
    propose_events,
    squared_length,
)
from morphoscale.track.flow import NEIGHBOURS, fit_flow, guess_flow
from morphoscale.track.settings import TrackScales

CANDIDATES = 10
REFITS = 2
"""How often, at most, the flow is fitted to the links, and the links are made again."""
MEMORY = 0.6
"""The weight of a cell's earlier steps and sizes, against its last."""
LONG_AGO = 30
"""Frames after which a fork no longer says anything about a cell."""


class History(NamedTuple):
    """What the past of a frame's cells says of their future, one row each."""

    velocity: Floats
    """(n, 2): its last step, apart from drift and flow."""
    variance: Floats
    """Of its recent steps along each axis."""
    trend: Floats
    """Its log size over that of its recent past."""
    seen: Ints
    """How many earlier frames it was followed through."""
    age: Ints
    """Frames since it came out of a fork, up to `LONG_AGO`."""

    @classmethod
    def blank(cls, cells: FrameCells, scales: TrackScales) -> "History":
        n = len(cells.label)
        variance, age = np.full(n, scales.step_px**2), np.full(n, LONG_AGO)
        return cls(np.zeros((n, 2)), variance, np.zeros(n), np.zeros(n, np.int64), age)


@dataclass(frozen=True)
class Matching:
    """What became of the earlier cells."""

    links: Ints
    """(n, 2): the rows of an earlier and a later cell."""
    forks: Ints
    """(n, 3): an earlier cell and two later ones. The whole movie tells if it divided."""
    forecast: Forecast
    pairs: Candidates
    events: dict[str, Events]
    """All the links and forks that were considered."""
    gains: dict[str, Floats]
    """Their log odds against their earlier cells vanishing and their later ones arriving."""


def match_cells(
    old: FrameCells,
    past: History,
    new: FrameCells,
    shift: Floats,
    frames: int,
    scales: TrackScales,
    costs: Costs,
) -> Matching:
    """The likeliest events on the way to a frame, `frames` later, that has moved by `shift`.

    Neither frame may be empty.
    """
    tree, start = KDTree(new.centre), old.centre + shift
    neighbours = _nearest(KDTree(start), start, NEIGHBOURS + 1)
    near = _nearest(tree, start, CANDIDATES)
    before = _cell_cues(old, shift, scales) | {
        "room": np.log1p(squared_length(start[neighbours[:, :4][:, -1]] - start) / old.area),
        "trend": past.trend,
        "seen": np.minimum(past.seen, 3.0),
        "age": np.log1p(past.age),
    }
    about = before, _cell_cues(new, -shift, scales)

    def assign(flow: Floats, scatter: Floats | float) -> Matching:
        # A treatment may change the pace, so a cell's past and its neighbours have a say in it.
        variance = (scales.step_px**2 + past.variance + scatter) / 3 * frames
        forecast = Forecast(old, start + flow, past.velocity, variance)
        carried, around = squared_length(flow) > (scales.spacing_px / 4) ** 2, near.copy()
        if carried.any():
            around[carried] = _nearest(tree, forecast.centre[carried], CANDIDATES)
        pairs = find_candidates(forecast, new, around)
        return _assign(forecast, pairs, propose_events(forecast, new, pairs, about, scales), costs)

    flow = _first_flow(old, start, new, near, neighbours, scales)
    matching, fitted = assign(flow, scales.step_px**2), np.empty(0)
    for _ in range(REFITS):
        steps = _destinations(matching, new) - start
        if np.array_equal(steps, fitted, equal_nan=True):
            break
        matching, fitted = assign(*fit_flow(steps, neighbours, scales.step_px**2)), steps
    return matching


def carry_on(
    old: History, cells: FrameCells, matching: Matching, frames: int, scales: TrackScales
) -> History:
    """The later cells' history. Those out of a fork keep their pace, and no course or trend."""
    new, links, forks = History.blank(cells, scales), matching.links, matching.forks
    i, j = np.concatenate([links, forks[:, [0, 1]], forks[:, [0, 2]]]).T
    step = (cells.centre[j] - matching.forecast.centre[i]) / frames
    # Capped, so that one wrong link does not open a track to many more.
    last = np.minimum(squared_length(step) / 2, 9 * old.variance[i] + scales.step_px**2)
    new.variance[j] = MEMORY * old.variance[i] + (1 - MEMORY) * last
    new.seen[j], new.age[j] = old.seen[i] + 1, 0
    i, j = links.T
    new.velocity[j] = step[: len(links)]
    new.trend[j] = MEMORY * old.trend[i] + np.log(cells.area[j] / matching.forecast.cells.area[i])
    new.age[j] = np.minimum(old.age[i] + frames, LONG_AGO)
    return new


def exposure(cells: FrameCells, shift: Floats, scales: TrackScales) -> Floats:
    """The chance that each cell is out of the image, now or `shift` further on."""
    scale = scales.step_px + np.sqrt(cells.area) / 6
    chance: Floats = np.exp(np.minimum(-_inside(cells, shift) / scale - np.log(2), 0))
    return chance


def own_cues(cells: FrameCells) -> dict[str, Floats]:
    """How each cell looks beside the others of its frame."""
    yy, yx, xx = cells.moments.T
    # No shape has less spread for its area than an ellipse.
    ragged = np.log(np.abs(4 * np.pi * np.sqrt(yy * xx - yx**2) / cells.area - 1) + 0.01)
    return {
        "size": np.log(cells.area / np.median(cells.area)),
        "elongation": np.sqrt(squared_length(cells.elongation)),
        "raggedness": ragged - np.median(ragged),
        "contrast": cells.contrast,
    }


def _cell_cues(cells: FrameCells, shift: Floats, scales: TrackScales) -> dict[str, Floats]:
    return own_cues(cells) | {
        "exposure": exposure(cells, shift, scales),
        "inside": (_inside(cells, shift) / np.sqrt(cells.area)).clip(-1, 2.5),
    }


def _inside(cells: FrameCells, shift: Floats) -> Floats:
    """How far each centre is from the image's edge, now or `shift` further on."""
    low, high = np.maximum(-shift, 0), cells.shape - np.maximum(shift, 0)
    inside: Floats = np.minimum(*np.minimum(cells.centre - low, high - cells.centre).T)
    return inside


def _nearest(tree: KDTree, points: Floats, count: int) -> Ints:
    near: Ints = tree.query(points, min(count, tree.n))[1].reshape(len(points), -1)
    return near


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
    odds = np.multiply(*likeness(old, np.arange(len(near))[:, None], new, near, scales))
    odds *= scales.spacing_px**2 / (2 * np.pi * variance)
    return guess_flow(new.centre[near] - start[:, None], odds, neighbours, variance)


def _assign(old: Forecast, pairs: Candidates, events: dict[str, Events], costs: Costs) -> Matching:
    gains = {kind: costs[kind](each.cues) for kind, each in events.items()}
    # A fork's network says how much better it is than the better of its two links.
    rival = np.maximum(*gains["link"][pairs.sisters].T)
    gains["fork"] = gains["fork"] + rival
    worthwhile = np.append(gains["link"] > 0, gains["fork"] > rival.clip(min=0))
    rows = np.concatenate([each.rows for each in events.values()])[worthwhile]
    members = np.concatenate([each.members for each in events.values()])[worthwhile]
    chosen = rows[best_events(members, np.concatenate([*gains.values()])[worthwhile])]
    is_link = chosen[:, 2] < 0
    return Matching(chosen[is_link, :2], chosen[~is_link], old, pairs, events, gains)


def _destinations(matching: Matching, cells: FrameCells) -> Floats:
    """Where each earlier cell went: to its cell, to the middle of its two, or NaN."""
    went = np.full_like(matching.forecast.centre, np.nan)
    went[matching.links[:, 0]] = cells.centre[matching.links[:, 1]]
    went[matching.forks[:, 0]] = cells.centre[matching.forks[:, 1:]].mean(axis=1)
    return went
