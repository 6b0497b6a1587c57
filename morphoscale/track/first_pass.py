"""The first pass over a movie: each frame is matched to the last, and the links make tracklets.

Where a mask forks, the likelier of the two carries the tracklet on and the other starts its own.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from morphoscale.arrays import Floats, Ints
from morphoscale.memo import Memo
from morphoscale.recalling import recall
from morphoscale.track.assignment import best_of_each, event_shares
from morphoscale.track.cells import FrameCells
from morphoscale.track.costs import Costs
from morphoscale.track.matching import (
    History,
    Matching,
    carry_on,
    exposure,
    match_cells,
    own_cues,
)
from morphoscale.track.settings import TrackScales
from morphoscale.track.tracklets import Tracklets

COVERED = 0.25
"""The share of a cell that a mask must cover to be taken for what it went into or came out of."""


Columns: TypeAlias = dict[str, NDArray[Any]]


class FrameLinks(NamedTuple):
    """The columns of `Tracklets` that join two frames. Rows count within each, and -1 is none."""

    child: Ints
    """This and the next two are of the earlier cells."""
    host: Ints
    in_host: Floats
    parent: Ints
    share: Floats
    source: Ints
    in_source: Floats
    forks: Ints
    fork_odds: Floats


@dataclass(frozen=True)
class Step:
    """A frame with cells."""

    frame: int
    offset: Floats
    """How far the cells have moved together since the movie began."""
    cells: FrameCells
    history: History
    links: FrameLinks | None = None
    """From the last frame with cells, unless that was too long ago."""
    matching: Callable[[], Matching] | None = None
    """All that was weighed in making them."""


def match_frames(
    frames: Sequence[FrameCells | None],
    offsets: Floats,
    scales: TrackScales,
    max_gap_frames: int,
    costs: Costs,
    memos: Sequence[Memo] = (),
) -> Iterator[Step]:
    """Match each frame that has cells to the last one that had. `memos` are a `Stretch`'s."""
    last = None
    for frame, (cells, offset) in enumerate(zip(frames, offsets, strict=True)):
        if cells is None or not len(cells.label):
            continue
        step = Step(frame, offset, cells, History.blank(cells, scales))
        if last and frame - last.frame <= max_gap_frames + 1:
            memo = memos[frame].about(max_gap_frames) if memos else None
            step = _matched(last, step, scales, costs, memo)
        yield (last := step)


def _matched(last: Step, step: Step, scales: TrackScales, costs: Costs, memo: Memo | None) -> Step:
    past, cells, apart = last.history, step.cells, step.frame - last.frame
    shift = step.offset - last.offset
    matching = cache(partial(match_cells, last.cells, past, cells, shift, apart, scales, costs))
    history = recall(memo, History, lambda: carry_on(past, cells, matching(), apart, scales))
    links = recall(memo, FrameLinks, lambda: _links(last.cells.area, cells.area, matching()))
    return replace(step, history=history, links=links, matching=matching)


def find_tracklets(steps: Iterable[Step], scales: TrackScales) -> Tracklets:
    """There must be at least one step."""
    parts: list[Columns] = []
    first = 0
    for step in steps:
        part = _unlinked(step, scales)
        if step.links:
            _link(parts[-1], part, step.links, first)
        parts.append(part)
        first += len(part["label"])
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Tracklets(**columns, scales=scales)


def _unlinked(step: Step, scales: TrackScales) -> Columns:
    cells = step.cells
    n = len(cells.label)
    return {
        "frame": np.full(n, step.frame),
        **{name: getattr(cells, name) for name in ("label", "area", "moments", "texture")},
        "place": cells.centre - step.offset,
        **own_cues(cells),
        "exposure": exposure(cells, np.zeros(2), scales),
        "variance": (step.history.variance + scales.step_px**2) / 2,
        **{name: np.full(n, -1) for name in ("parent", "child", "source", "host")},
        **{name: np.zeros(n) for name in ("share", "in_source", "in_host")},
        "forks": np.empty((0, 3), np.int64),
        "fork_odds": np.empty((0, 3)),
    }


def _link(old: Columns, new: Columns, links: FrameLinks, first: int) -> None:
    """Fill in the columns that join two frames. `first` is the later one's first row."""
    before = first - len(old["label"])
    for name in ("child", "host"):
        old[name] = np.where((rows := getattr(links, name)) >= 0, first + rows, -1)
    for name in ("parent", "source"):
        new[name] = np.where((rows := getattr(links, name)) >= 0, before + rows, -1)
    old["in_host"], new["in_source"], new["share"] = links.in_host, links.in_source, links.share
    new["forks"], new["fork_odds"] = links.forks + np.array([before, first, first]), links.fork_odds


def _links(old_area: Floats, new_area: Floats, matching: Matching) -> FrameLinks:
    pairs, gain = matching.pairs, matching.gains["link"]
    i, j = pairs.old, pairs.new
    members = np.concatenate([each.members for each in matching.events.values()])
    share, fork_share = np.split(
        event_shares(members, np.append(gain, matching.gains["fork"])), [len(gain)]
    )
    share += np.bincount(pairs.sisters.ravel(), fork_share.repeat(2), len(share))

    origin = np.full(len(new_area), -1)
    origin[matching.links[:, 1]] = matching.links[:, 0]
    origin[matching.forks[:, 1:]] = matching.forks[:, :1]
    made = np.flatnonzero(origin[j] == i)
    made = made[best_of_each(i[made], gain[made])]
    child, parent = np.full(len(old_area), -1), np.full(len(new_area), -1)
    child[i[made]], parent[j[made]] = j[made], i[made]

    sisters = np.concatenate([pairs.sisters, pairs.sisters[:, ::-1]])
    possible = np.flatnonzero(np.isin(sisters[:, 0], made) & (parent[j[sisters[:, 1]]] < 0))
    (heir, other), fork = sisters[possible].T, possible % max(len(fork_share), 1)
    fork_gain = matching.gains["fork"][fork]
    return FrameLinks(
        child,
        *_most_covering(old_area, i, j, pairs.shared),
        parent,
        np.bincount(j[made], share[made], len(new_area)).astype(float),
        *_most_covering(new_area, j, i, pairs.shared),
        forks=np.column_stack([i[heir], j[heir], j[other]]),
        fork_odds=np.column_stack([fork_share[fork], fork_gain, fork_gain - gain[heir]]),
    )


def _most_covering(area: Floats, own: Ints, other: Ints, shared: Floats) -> tuple[Ints, Floats]:
    """For each cell: the other frame's mask that covers most of it, if enough, and how much."""
    best = best_of_each(own, shared)
    mask, covered = np.full(len(area), -1), np.zeros(len(area))
    mask[own[best]], covered[own[best]] = other[best], shared[best] / area[own[best]]
    return np.where(covered > COVERED, mask, -1), covered
