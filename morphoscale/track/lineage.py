"""The `lineage` tracker's second pass: why each tracklet starts and ends, from the whole movie.

A start is a daughter, a cell that was missed or hidden in another's mask, a piece of a split mask,
or a newcomer. These explanations compete for the same starts and ends, in one assignment.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from morphoscale.arrays import Floats, Ints
from morphoscale.track import mistakes
from morphoscale.track.assignment import best_events, event_shares
from morphoscale.track.costs import Costs, Cues, Events
from morphoscale.track.divisions import (
    has_evidence,
    least_gain,
    log_odds,
    propose_divisions,
    without_repeats,
)
from morphoscale.track.events import squared_length
from morphoscale.track.tracklets import Tracklets

BEYOND_DOUBT = 0.5
"""The share that a division needs, against all other explanations together."""
REAL_DOUBT = 2.0
"""Against real lineages, the odds of a wrong link are about this many times those in the fit."""


@dataclass(frozen=True)
class Explained:
    """The events of one kind that were chosen."""

    rows: Ints
    share: Floats


def propose_explanations(cells: Tracklets, max_gap_frames: int) -> dict[str, Events]:
    return {
        "gap": mistakes.propose_gaps(cells, max_gap_frames),
        "merge": mistakes.propose_merges(cells),
        "split": mistakes.propose_splits(cells),
        "division": propose_divisions(cells),
    }


def explain(cells: Tracklets, max_gap_frames: int, costs: Costs) -> dict[str, Explained]:
    """The likeliest gaps, merges, splits and divisions."""
    events = propose_explanations(cells, max_gap_frames)
    gains = {kind: costs[kind](each.cues) for kind, each in events.items()}
    gains["division"] = np.maximum(gains["division"], least_gain(cells, events["division"]))
    gain = np.concatenate([*gains.values()])
    members = np.concatenate([each.members for each in events.values()])
    members[:, :2] = np.unique(members[:, :2], return_inverse=True)[1].reshape(-1, 2)
    share, chosen = event_shares(members, gain), np.zeros(len(gain), bool)
    worthwhile = np.flatnonzero(gain > 0)
    chosen[worthwhile[best_events(members[worthwhile], gain[worthwhile])]] = True
    cuts = np.cumsum([len(each.rows) for each in events.values()])[:-1]
    return {
        kind: Explained(events[kind].rows[taken], shares[taken])
        for kind, taken, shares in zip(
            events, np.split(chosen, cuts), np.split(share, cuts), strict=True
        )
    }


def join_tracklets(
    cells: Tracklets, explained: dict[str, Explained], max_gap_frames: int
) -> tuple[Ints, Floats]:
    """Each cell's parent, and the share of the event that gave it one: 1 within a tracklet."""
    parent, share = cells.parent.copy(), np.ones(len(cells.parent))
    gaps, merges, splits = (explained[kind] for kind in ("gap", "merge", "split"))
    for each in (gaps, merges):
        end, start = each.rows.T
        brief = cells.frame[start] - cells.frame[end] <= max_gap_frames + 1
        parent[start[brief]], share[start[brief]] = end[brief], each.share[brief]
    # The first pass may have followed the wrong one of two masks.
    crossed = np.greater(*mistakes.mismatches(cells, *merges.rows.T))
    for start in np.append(merges.rows[crossed, 1], splits.rows[splits.rows[:, 2] == 0, 1]):
        pair = np.array([start, cells.child[cells.source[start]]])
        parent[pair], share[pair] = parent[pair[::-1]], share[pair[::-1]]

    divisions = sure_divisions(cells, explained["division"], parent)
    mother, _, other = divisions.rows.T
    parent[other], share[other] = mother, divisions.share
    return parent, share


def sure_divisions(cells: Tracklets, divisions: Explained, parent: Ints) -> Explained:
    """Those that leave no doubt, given the other links."""
    sure = (divisions.share > BEYOND_DOUBT) & (parent[divisions.rows[:, 1]] == divisions.rows[:, 0])
    sure[sure] = has_evidence(cells, divisions.rows[sure, 0], divisions.share[sure])
    rows, shares = divisions.rows[sure], divisions.share[sure]
    kept = without_repeats(rows, shares, cells.frame, parent)
    return Explained(rows[kept], shares[kept])


def link_cues(cells: Tracklets, parent: Ints, share: Floats) -> Cues:
    """What bears on whether a link is right, for each cell that has a parent."""
    new = np.flatnonzero(parent >= 0)
    old = parent[new]
    step = squared_length(cells.place[new] - cells.place[old])
    linked = np.bincount(cells.frame, cells.parent >= 0)
    in_frame = np.bincount(cells.frame, cells.share) / linked.clip(min=1)
    cues: Cues = {
        "share": log_odds(cells.share[new]),
        "joined": log_odds(share[new]),
        "in_tracklet": 1.0 * (cells.parent[new] == old),
        "share_before": log_odds(cells.share[old]),
        "share_after": log_odds(cells.share[cells.child[new]] * (cells.child[new] >= 0)),
        "forked": log_odds(cells.forked[new]),
        "children": 1.0 * np.bincount(old)[old],
        "frames": np.log(cells.frame[new] - cells.frame[old]),
        "step": np.log1p(step / cells.variance[old] / 4),
        "step_in_cells": np.log1p(step / cells.area[old]),
        "size_ratio": np.log(cells.area[new] / cells.area[old]),
        "size": cells.size[new],
        "exposure": cells.exposure[new],
        # Where many links are in doubt, so are those that seem clear.
        "share_in_frame": log_odds(in_frame[cells.frame[new]]),
        "crowding": np.log(cells.variance[old] / cells.scales.spacing_px**2),
    }
    return cues | cells.past(old) | cells.future(new) | cells.context


def link_probability(cells: Tracklets, parent: Ints, share: Floats, costs: Costs) -> Floats:
    """The chance that each cell is its parent or her daughter. NaN without a parent."""
    probability = np.full(len(parent), np.nan, np.float32)
    fitted = costs["right"](link_cues(cells, parent, share))
    probability[parent >= 0] = expit(fitted - np.log(REAL_DOUBT))
    return probability
