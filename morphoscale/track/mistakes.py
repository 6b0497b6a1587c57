"""Mistakes in the masks that would explain why one tracklet ends and another starts.

Each event uses up one start and one end. A start is counted as its row, and an end as its row plus
the number of rows.
"""

import numpy as np
from scipy.spatial import KDTree

from morphoscale.arrays import Floats, Ints
from morphoscale.track.costs import Cues, Events, cues_of
from morphoscale.track.events import squared_length
from morphoscale.track.tracklets import FRAMES_APART_PX, Tracklets, walk

LONGEST = 20
"""The most frames that a merge or a split may last and still be recognised."""
GAP_CANDIDATES = 3


def propose_gaps(cells: Tracklets, max_gap_frames: int) -> Events:
    """Rows of (end, start): a cell that was missed in between."""
    ends, starts = np.flatnonzero(cells.child < 0), np.flatnonzero(cells.parent < 0)
    points = cells.points
    tree, pairs = KDTree(points[starts]), [np.empty((0, 2), np.int64)]
    for apart in range(2, max_gap_frames + 2):
        later = points[ends] + (apart * FRAMES_APART_PX, 0, 0)
        distance, near = tree.query(later, GAP_CANDIDATES, distance_upper_bound=FRAMES_APART_PX / 2)
        reach = 2 * np.sqrt(cells.area[ends]) + 8 * np.sqrt(apart * cells.variance[ends])
        end, rank = np.nonzero(distance < reach[:, None])
        pairs.append(np.column_stack([ends[end], starts[near[end, rank]]]))
    rows = np.concatenate(pairs)
    end, start = rows.T
    apart = cells.frame[start] - cells.frame[end]
    step, variance = cells.place[start] - cells.place[end], cells.variance[end] * apart
    course = (_step(cells, cells.parent[end], end) + _step(cells, start, cells.child[start])) / 2
    cues: Cues = {
        "frames": np.log(apart),
        "step": np.log1p(squared_length(step) / variance / 4),
        "swerve": np.log1p(squared_length(step - course * apart[:, None]) / variance / 4),
        "step_in_cells": np.log1p(squared_length(step) / cells.area[end]),
        "pace": np.log(variance / cells.scales.spacing_px**2),
        "in_host": cells.in_host[end],
        "in_source": cells.in_source[start],
        "forked": cells.forked[start],
        "exposure": np.maximum(cells.exposure[end], cells.exposure[start]),
        "size": cells.size[end],
        **{
            f"unlike_{name}": np.abs(column[start] - column[end])
            for name in ("size", "elongation", "contrast")
            for column in [getattr(cells, name)]
        },
    }
    cues |= cells.past(end) | cells.future(start) | cells.context
    return Events(rows, _members(cells, start, end), cues)


def propose_merges(cells: Tracklets) -> Events:
    """Rows of (end, start): a cell that lay within another's mask in between."""
    ends = np.flatnonzero((cells.child < 0) & (cells.host >= 0))
    starts = np.flatnonzero((cells.parent < 0) & (cells.source >= 0))
    starts = starts[np.argsort(cells.source[starts], kind="stable")]
    hosts, sources = walk(onward(cells), cells.host[ends], LONGEST), cells.source[starts]
    low, high = (np.searchsorted(sources, hosts.ravel(), side) for side in ("left", "right"))
    place = np.repeat(np.arange(hosts.size), high - low)
    start = starts[low[place] + np.arange(len(place)) - np.searchsorted(place, place)]
    end = ends[place // LONGEST]
    straight, crossed = mismatches(cells, end, start)
    merged = np.where(np.arange(LONGEST) <= (place % LONGEST)[:, None], hosts[place // LONGEST], -1)
    cues = _junction_cues(cells, end, start) | {
        "mismatch": np.minimum(straight, crossed),
        "mean_size": np.mean(cells.size[merged], axis=1, where=merged >= 0),
        "least_size": np.min(cells.size[merged], axis=1, where=merged >= 0, initial=np.inf),
    }
    return Events(np.column_stack([end, start]), _members(cells, start, end), cues)


def propose_splits(cells: Tracklets) -> Events:
    """Rows of (end, start, 1 if the start's own tracklet ends): two masks that were one cell."""
    starts = np.flatnonzero((cells.parent < 0) & (cells.source >= 0))
    starts = starts[cells.child[cells.source[starts]] >= 0]
    own = walk(cells.child, starts, LONGEST)
    other = walk(cells.child, cells.child[cells.source[starts]], LONGEST)
    both, after = (own >= 0) & (other >= 0), onward(cells)
    piece, last = np.nonzero(both & (after[own] == after[other]) & (after[own] >= 0))
    own, other, both, index = own[piece], other[piece], both[piece], np.arange(len(piece))
    own_ends = cells.child[own[index, last]] < 0
    start, end = starts[piece], np.where(own_ends, own[index, last], other[index, last])
    area = cells.area[own] + cells.area[other]
    apart = np.log1p(squared_length(cells.place[own] - cells.place[other]) / area)
    cues = _junction_cues(cells, end, start) | {
        "apart": np.max(apart, axis=1, where=both, initial=0),
        "mean_size": np.mean(np.logaddexp(cells.size[own], cells.size[other]), axis=1, where=both),
    }
    return Events(np.column_stack([end, start, own_ends]), _members(cells, start, end), cues)


def onward(cells: Tracklets) -> Ints:
    """Each cell's child, or else the mask that it went into."""
    return np.where(cells.child >= 0, cells.child, cells.host)


def partners(cells: Tracklets, end: Ints, start: Ints) -> tuple[Ints, Ints]:
    """The cell that each end runs together with, and that each start parts from."""
    return cells.parent[cells.host[end]], cells.child[cells.source[start]]


def mismatches(cells: Tracklets, end: Ints, start: Ints) -> tuple[Floats, Floats]:
    """How ill the start of a merge suits its end, and how ill the cell that it parts from does."""
    before, after = partners(cells, end, start)
    was = cells.place[end] - cells.place[cells.host[end]]

    def mismatch(rows: Ints) -> Floats:
        lies = cells.place[rows] - cells.place[cells.source[start]]
        moved = squared_length(lies - was) / cells.area[end]
        return np.asarray(np.log1p(4 * moved + np.log(cells.area[rows] / cells.area[end]) ** 2))

    return mismatch(start), np.where((before >= 0) & (after >= 0), mismatch(after), np.inf)


def _junction_cues(cells: Tracklets, end: Ints, start: Ints) -> Cues:
    """Of two masks running into one at `end`, and of one coming apart at `start`."""
    before, after = partners(cells, end, start)
    host, source = cells.host[end], cells.source[start]
    cues: Cues = {
        "frames": np.log(np.abs(cells.frame[source] - cells.frame[end])),
        "in_host": cells.in_host[end],
        "in_source": cells.in_source[start],
        "forked": cells.forked[start],
        "exposure": np.maximum(cells.exposure[end], cells.exposure[start]),
    }
    cues |= cues_of("joining", _sizes(cells, host, end, before))
    cues |= cues_of("parting", _sizes(cells, source, start, after))
    for role, rows in {"end": end, "before": before, "source": source}.items():
        cues |= cues_of(role, cells.past(rows))
    for role, rows in {"start": start, "after": after, "host": host}.items():
        cues |= cues_of(role, cells.future(rows))
    return cues | cells.context


def _sizes(cells: Tracklets, whole: Ints, piece: Ints, rest: Ints) -> dict[str, Floats]:
    a, b = cells.area[piece], cells.area[rest] * (rest >= 0)
    return {
        "sum": np.log((a + b) / cells.area[whole]),
        "rest": b / cells.area[whole],
        "whole": cells.size[whole],
        "piece": cells.size[piece],
        "elongation": cells.elongation[whole],
        "raggedness": cells.raggedness[whole],
        "contrast": cells.contrast[piece],
    }


def _step(cells: Tracklets, before: Ints, after: Ints) -> Floats:
    known = (before >= 0) & (after >= 0)
    step: Floats = (cells.place[after] - cells.place[before]) * known[:, None]
    return step


def _members(cells: Tracklets, start: Ints, end: Ints) -> Ints:
    return np.column_stack([start, len(cells.frame) + end, np.full(len(end), -1)])
