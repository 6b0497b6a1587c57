"""A movie's cells as unbranched pieces of track. Rows count through the movie, and -1 is none."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morphoscale.arrays import Floats, Ints
from morphoscale.track.costs import Cues
from morphoscale.track.links import history_lengths
from morphoscale.track.settings import TrackScales

LONG_LIFE = 16
"""Frames beyond which a tracklet's length says no more."""
FRAMES_APART_PX = 1e7


@dataclass(frozen=True)
class Tracklets:
    """One row per cell."""

    frame: Ints
    label: Ints
    area: Floats
    place: Floats
    """(n, 2): the centre, less the cells' common movement."""
    moments: Floats
    texture: Floats
    size: Floats
    """This and the next three are the cell's `own_cues`."""
    elongation: Floats
    raggedness: Floats
    contrast: Floats
    exposure: Floats
    """The chance that it is leaving or entering the image."""
    variance: Floats
    parent: Ints
    child: Ints
    share: Floats
    """How sure the link to its parent is."""
    source: Ints
    """The mask of the frame before that covers most of it."""
    host: Ints
    """The same in the frame after."""
    in_source: Floats
    """How much of it that mask covers."""
    in_host: Floats
    forks: Ints
    """(m, 3): a cell, its child, and a cell without a parent that could be its other child."""
    fork_odds: Floats
    """(m, 3): each fork's share, its gain, and that less the gain of the link alone."""
    scales: TrackScales

    @cached_property
    def points(self) -> Floats:
        """(n, 3): frame and place, such that one tree can search every frame on its own."""
        return np.column_stack([self.frame * FRAMES_APART_PX, self.place])

    @cached_property
    def lived(self) -> Ints:
        """The cells of its tracklet up to and including this one."""
        return history_lengths(self.parent)

    @cached_property
    def lasts(self) -> Ints:
        """The same from this one on."""
        backwards = np.where(self.child < 0, -1, len(self.child) - 1 - self.child)[::-1]
        return history_lengths(backwards)[::-1]

    @cached_property
    def forked(self) -> Floats:
        """How sure it is that the cell came out of a fork."""
        daughters, share = self.forks[:, 1:].ravel(), self.fork_odds[:, 0].repeat(2)
        return np.bincount(daughters, share, len(self.area)).astype(float)

    @cached_property
    def counts(self) -> dict[str, int]:
        """How many masks, clear of the edge, come, go and run into each other."""
        ends = (self.child < 0) & (self.frame < self.frame[-1])
        starts = (self.parent < 0) & (self.frame > self.frame[0])
        merged = ends & (self.in_host > 0.6) & (self.area[self.host] > 1.4 * self.area)
        brief = starts & (self.lasts < 4) & (self.frame + self.lasts <= self.frame[-1])
        inner = self.exposure < 0.05
        parted = starts & (self.in_source > 0.6) & (self.area[self.source] > 1.4 * self.area)
        orphans = starts & (self.forked < 0.1)
        seen = {
            "ends": ends,
            "orphans": orphans,
            "merged": merged,
            "parted": parted,
            "brief": brief,
        }
        return {name: int(np.sum(each & inner)) for name, each in seen.items()} | {
            "all": int(inner.sum())
        }

    @cached_property
    def context(self) -> Cues:
        """What kind of movie this is."""
        count = {name: n + 0.5 for name, n in self.counts.items() if name != "all"}
        return {
            **{
                f"rate_of_{name}": np.log(n / (self.counts["all"] + 100))
                for name, n in count.items()
            },
            # Masks part by mistake as often as they merge. Only what is left over can be divisions.
            "merged_per_parted": np.log(count["merged"] / count["parted"]).clip(-3, 0),
            "size_change": np.log(self.scales.size_change),
            "size_spread": np.log(self.scales.size_spread),
            "cover": self.scales.cover,
            "has_contrast": float(self.contrast.any()),
        }

    def past(self, rows: Ints) -> dict[str, Floats]:
        """How long each cell has been there, and whether that is since the movie began."""
        lived = np.minimum(self.lived[rows], LONG_LIFE) * (rows >= 0)
        whole = self.frame[rows] - self.lived[rows] < self.frame[0]
        return {"lived": np.log1p(lived), "from_the_start": 1.0 * (whole & (lived < LONG_LIFE))}

    def future(self, rows: Ints) -> dict[str, Floats]:
        """How long each cell lasts, and whether that is until the movie ends."""
        lasts = np.minimum(self.lasts[rows], LONG_LIFE) * (rows >= 0)
        whole = self.frame[rows] + self.lasts[rows] > self.frame[-1]
        return {"lasts": np.log1p(lasts), "to_the_end": 1.0 * (whole & (lasts < LONG_LIFE))}


def walk(onward: Ints, rows: Ints, length: int) -> Ints:
    """(rows, length): each row, and those that `onward` leads to from it. Then -1."""
    path = np.empty((len(rows), length), np.int64)
    for step in range(length):
        path[:, step] = rows
        rows = np.where(rows >= 0, onward[rows], -1)
    return path
