"""Planning how to undo the merges, splits and misses that the whole movie shows up."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import TypeVar

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from morphoscale.arrays import Floats, Ints
from morphoscale.track.cells import FrameCells, runs_of
from morphoscale.track.costs import load_costs
from morphoscale.track.edits import Box, Cut, Edits, Join, Search
from morphoscale.track.first_pass import find_tracklets, match_frames
from morphoscale.track.lineage import explain, sure_divisions
from morphoscale.track.mistakes import mismatches, onward, partners
from morphoscale.track.rounding import LATEST_PARTING, backward, last_rounding
from morphoscale.track.settings import TrackScales, TrackSettings
from morphoscale.track.stretch import Stretch, cell_offsets
from morphoscale.track.tracklets import Tracklets, walk

MENDING = TrackSettings()
"""How a movie is observed and linked for mending, so that labels do not change with the tracker."""
BRIEF = 10
"""The most frames that a merge or split may last and be undone."""

Edit = TypeVar("Edit")


def plan_mending(movie: Stretch, scales: TrackScales) -> list[Edits]:
    """The edits for each frame of a whole movie, for `mend_frame` to make."""
    if not any(cells and len(cells.label) for cells in movie.cells):
        return [Edits()] * len(movie.cells)
    costs, gap = load_costs(), MENDING.max_gap_frames
    offsets = cell_offsets(movie.all_shifts(scales))
    steps = match_frames(movie.cells, offsets, scales, gap, costs, movie.memos)
    cells = find_tracklets(steps, scales)
    explained, masks = explain(cells, gap, costs), _Masks(movie.cells, cells)
    merged = _cuts(cells, _brief(cells, explained["merge"].rows), masks)
    divisions = sure_divisions(cells, explained["division"], cells.parent).rows
    cuts = _by_frame(chain(merged, _late_daughters(cells, divisions, masks)))
    joins = _by_frame(_joins(cells, _brief(cells, explained["split"].rows), masks))
    searches = _by_frame(_searches(cells, explained["gap"].rows, masks, offsets))
    return [Edits(cuts[t], joins[t], searches[t]) for t in range(len(movie.cells))]


def _brief(cells: Tracklets, mistakes: Ints) -> Ints:
    end, start = cells.frame[mistakes[:, :2]].T
    brief: Ints = mistakes[np.abs(start - 1 - end) <= BRIEF]
    return brief


def _by_frame(edits: Iterator[tuple[int, Edit]]) -> defaultdict[int, list[Edit]]:
    frames = defaultdict(list)
    for frame, edit in edits:
        frames[frame].append(edit)
    return frames


class _Masks:
    """The outlines of a movie's rows, and the labels that its frames have to spare."""

    def __init__(self, frames: Sequence[FrameCells | None], cells: Tracklets) -> None:
        self._frames = {t: each for t, each in enumerate(frames) if each and len(each.label)}
        self._cells = cells
        self._spare = {t: _unused(each.label) for t, each in self._frames.items()}

    def has_cells(self, frame: int) -> bool:
        return frame in self._frames

    def new_label(self, frame: int) -> int:
        return next(self._spare[frame])

    def runs(self, row: int) -> Ints:
        return runs_of(*self._find(row))

    def box(self, row: int) -> Box:
        frame, (index,) = self._find(row)
        top, bottom, left, right = frame.box[index].tolist()
        return np.s_[top:bottom, left:right]

    def cut(self, row: int, part: Floats) -> Cut:
        """The edit that gives a `_part` of this mask to a new cell."""
        label, area = int(self._cells.label[row]), part[2] * self._cells.area[row]
        return Cut(label, self.box(row), part[:2], area, self.new_label(self._cells.frame[row]))

    def _find(self, row: int) -> tuple[FrameCells, Ints]:
        frame = self._frames[self._cells.frame[row]]
        return frame, np.searchsorted(frame.label, self._cells.label[[row]])


def _unused(labels: Ints) -> Iterator[int]:
    used = set(labels.tolist())
    yield from (label for label in count(1) if label not in used)


def _cuts(cells: Tracklets, merges: Ints, masks: _Masks) -> Iterator[tuple[int, Cut]]:
    """A hidden cell's side and share of its host go evenly from what they were to what they are."""
    end, start = merges.T
    before, after = partners(cells, end, start)
    crossed = np.greater(*mismatches(cells, end, start))
    own, other = np.where(crossed, after, start), np.where(crossed, start, after)
    was = _part(cells, cells.host[end], end, before)
    becomes = _part(cells, cells.source[start], own, other)
    for merge, hosts in enumerate(walk(onward(cells), cells.host[end], BRIEF)):
        first, last = cells.frame[end[merge]], cells.frame[start[merge]]
        for host in hosts[(hosts >= 0) & (cells.frame[hosts] < last)]:
            frame = cells.frame[host]
            part = was[merge] + (frame - first) / (last - first) * (becomes[merge] - was[merge])
            yield frame, masks.cut(host, part)


def _late_daughters(cells: Tracklets, divisions: Ints, masks: _Masks) -> Iterator[tuple[int, Cut]]:
    """A daughter is cut out of the mask that hid her, back to when her mother was last round."""
    rounding = last_rounding(cells, divisions[:, 0])
    late = rounding.is_mitosis & (cells.source[divisions[:, 2]] >= 0)
    daughter, since = divisions[late, 2], cells.frame[rounding.row[late]]
    source = cells.source[daughter]
    parts = _part(cells, source, daughter, cells.child[source])
    paths = walk(backward(cells), source, LATEST_PARTING)
    for part, hosts, first in zip(parts, paths, since, strict=True):
        for host in hosts[(hosts >= 0) & (cells.frame[hosts] > first)]:
            yield cells.frame[host], masks.cut(host, part)


def _part(cells: Tracklets, whole: Ints, piece: Ints, rest: Ints) -> Floats:
    """(n, 3): the direction that best tells a piece from the rest, and its share of the whole."""
    other = np.where(rest >= 0, rest, whole)
    yy, yx, xx = (cells.moments[piece] + cells.moments[other]).T
    dy, dx = (cells.place[piece] - cells.place[other]).T
    direction = np.column_stack([xx * dy - yx * dx, yy * dx - yx * dy])
    direction /= np.linalg.norm(direction, axis=1, keepdims=True) + 1e-9
    total = np.maximum(cells.area[whole], cells.area[piece] + cells.area[rest] * (rest >= 0))
    return np.column_stack([direction, cells.area[piece] / total])


def _joins(cells: Tracklets, splits: Ints, masks: _Masks) -> Iterator[tuple[int, Join]]:
    """Pieces of pieces go to the cell that holds them all."""
    start = splits[:, 1]
    pieces = walk(cells.child, start, BRIEF)
    wholes = walk(cells.child, cells.child[cells.source[start]], BRIEF)
    both = (pieces >= 0) & (wholes >= 0)
    pairs = np.column_stack([pieces[both], wholes[both]])
    groups = DisjointSet(pairs.ravel().tolist())
    for piece, whole in pairs.tolist():
        groups.merge(whole, piece)
    for group in groups.subsets():
        whole, *rest = sorted(group, key=lambda row: (-cells.area[row], row))
        for piece in rest:
            label = int(cells.label[piece])
            yield cells.frame[piece], Join(label, masks.box(piece), int(cells.label[whole]))


def _searches(
    cells: Tracklets, gaps: Ints, masks: _Masks, offsets: Floats
) -> Iterator[tuple[int, Search]]:
    """A missed cell is sought on the line between its two sightings, in the nearer one's shape."""
    for end, start in gaps:
        first, last = cells.frame[end], cells.frame[start]
        for frame in filter(masks.has_cells, range(first + 1, last)):
            gone = (frame - first) / (last - first)
            model = end if gone <= 0.5 else start
            place = cells.place[end] + gone * (cells.place[start] - cells.place[end])
            moved = place + offsets[frame] - cells.place[model] - offsets[cells.frame[model]]
            rows, columns = masks.box(model)
            outline = np.zeros((rows.stop - rows.start, columns.stop - columns.start), bool)
            for y, left, right in masks.runs(model) - (rows.start, columns.start, columns.start):
                outline[y, left:right] = True
            corner = np.rint(np.add(moved, (rows.start, columns.start))).astype(int)
            reach = 2 + round(2 * np.sqrt(cells.variance[end]))
            texture = min(cells.texture[end], cells.texture[start])
            yield frame, Search(outline, corner, reach, texture, masks.new_label(frame))
