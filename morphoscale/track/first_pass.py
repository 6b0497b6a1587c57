"""The first pass over a movie: each frame is matched to the last, and the links make tracklets.

Where a mask forks, the likelier of the two carries the tracklet on and the other starts its own.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from morphoscale.arrays import Floats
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


@dataclass(frozen=True)
class Step:
    """A frame with cells."""

    frame: int
    offset: Floats
    """How far the cells have moved together since the movie began."""
    history: History
    matching: Matching | None
    """From the last frame with cells, unless that was too long ago."""


def match_frames(
    frames: Sequence[FrameCells | None],
    offsets: Floats,
    scales: TrackScales,
    max_gap_frames: int,
    costs: Costs,
) -> Iterator[Step]:
    """Match each frame that has cells to the last one that had."""
    last = None
    for frame, (cells, offset) in enumerate(zip(frames, offsets, strict=True)):
        if cells is None or not len(cells.label):
            continue
        if last is None or frame - last.frame > max_gap_frames + 1:
            last = Step(frame, offset, History.blank(cells, scales), None)
        else:
            old, apart = last.history, frame - last.frame
            matching = match_cells(old, cells, offset - last.offset, apart, scales, costs)
            last = Step(frame, offset, carry_on(old, cells, matching, apart, scales), matching)
        yield last


def find_tracklets(steps: Iterable[Step], scales: TrackScales) -> Tracklets:
    """There must be at least one step."""
    parts: list[Columns] = []
    first = 0
    for step in steps:
        part = _unlinked(step, scales)
        if step.matching is not None:
            _link(parts[-1], part, step.matching, first)
        parts.append(part)
        first += len(part["label"])
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Tracklets(**columns, scales=scales)


def _unlinked(step: Step, scales: TrackScales) -> Columns:
    cells = step.history.cells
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


def _link(old: Columns, new: Columns, matching: Matching, first: int) -> None:
    """Fill in the columns that join two frames. `first` is the later one's first row."""
    pairs, gain, n = matching.pairs, matching.gains["link"], len(old["label"])
    i, j, before = pairs.old, pairs.new, first - n
    members = np.concatenate([each.members for each in matching.events.values()])
    share, fork_share = np.split(
        event_shares(members, np.append(gain, matching.gains["fork"])), [len(gain)]
    )
    share += np.bincount(pairs.sisters.ravel(), fork_share.repeat(2), len(share))

    origin = np.full(len(new["label"]), -1)
    origin[matching.links[:, 1]] = matching.links[:, 0]
    origin[matching.forks[:, 1:]] = matching.forks[:, :1]
    made = np.flatnonzero(origin[j] == i)
    made = made[best_of_each(i[made], gain[made])]
    old["child"][i[made]], new["parent"][j[made]] = first + j[made], before + i[made]
    new["share"][j[made]] = share[made]

    best = best_of_each(i, pairs.shared)
    old["in_host"][i[best]] = pairs.shared[best] / old["area"][i[best]]
    old["host"][i[best]] = np.where(old["in_host"][i[best]] > COVERED, first + j[best], -1)
    best = best_of_each(j, pairs.shared)
    new["in_source"][j[best]] = pairs.shared[best] / new["area"][j[best]]
    new["source"][j[best]] = np.where(new["in_source"][j[best]] > COVERED, before + i[best], -1)

    sisters = np.concatenate([pairs.sisters, pairs.sisters[:, ::-1]])
    possible = np.flatnonzero(np.isin(sisters[:, 0], made) & (new["parent"][j[sisters[:, 1]]] < 0))
    (heir, other), fork = sisters[possible].T, possible % max(len(fork_share), 1)
    fork_gain = matching.gains["fork"][fork]
    new["forks"] = np.column_stack([before + i[heir], first + j[heir], first + j[other]])
    new["fork_odds"] = np.column_stack([fork_share[fork], fork_gain, fork_gain - gain[heir]])
