"""A well's profile: the mean, over its snippets, of a few numbers that describe each snippet.

A mean has the same expectation in a well of ten cells as in one of a thousand, and its sums can be
taken field by field. No label, map or state has a part in it.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from morphoscale.arrays import Floats, Ints, kernel
from morphoscale.dynamics.density import ratio
from morphoscale.dynamics.steps import lineage_roots
from morphoscale.embed.scaling import Scaling
from morphoscale.embed.snippets import Cells, history_rows
from morphoscale.screen.columns import feature_lags
from morphoscale.screen.timing import Timing

TAIL = (2.0, 4.0)
"""In standard deviations from its field's mean: where a snippet counts as 0, and as 1."""


@dataclass(frozen=True)
class ProfileSums:
    """Sums over lineages, which stand in for independent cells. `a + b` describes both.

    Below, a lineage has m snippets, whose descriptions add up to the vector t.
    """

    m: Floats
    """(periods)."""
    t: Floats
    """(periods, columns)."""
    mm: Floats
    mt: Floats
    tt: Floats

    @classmethod
    def empty(cls, periods: int, columns: int) -> Self:
        by_period = np.zeros(periods), np.zeros((periods, columns))
        return cls(*by_period, np.zeros(()), *np.zeros((2, columns)))

    def __add__(self, other: Self) -> Self:
        names = (field.name for field in fields(self))
        return type(self)(*(getattr(self, name) + getattr(other, name) for name in names))


@dataclass(frozen=True)
class Profiler:
    """Describes each snippet by the `PARTS` of each component, and by its features' means.

    The parts are its mean level, its mean distance from the run's average cell, the mean size of
    its change from frame to frame, the size and the sign of its change from first frame to last,
    how far it is in either tail of its field's snippets, and its squared distance from their mean.
    """

    scaling: Scaling
    length: int
    timing: Timing
    spread: Floats
    """For each component, the standard deviation of snippets within a field."""

    def sum(self, cells: Cells, frame: Ints) -> ProfileSums:
        """One field's sums. After a dosing time, they are of changes from the frames before it."""
        timing, ends = self.timing, cells.ends(self.length)
        ends = ends[(frame[ends] >= timing.edges[0]) & (frame[ends] < timing.edges[-1])]
        roots, n = lineage_roots(cells.previous), timing.n_periods
        period = np.searchsorted(timing.edges, frame[ends], side="right") - 1
        described = self._describe(cells, _Snippets(ends, self.length, cells.previous, frame))
        lineages, lineage = np.unique(roots[ends], return_inverse=True)
        if timing.n_before:
            described -= self._baseline(cells, frame, roots, lineages)[lineage]
            if np.isnan(described).any():
                return ProfileSums.empty(n, described.shape[1])
        m, t = np.bincount(lineage).astype(float), _sum_rows(described, lineage, len(lineages))
        by_period = np.bincount(period, minlength=n).astype(float), _sum_rows(described, period, n)
        return ProfileSums(*by_period, m @ m, m @ t, np.sum(t**2, axis=0))

    def _baseline(self, cells: Cells, frame: Ints, roots: Ints, wanted: Ints) -> Floats:
        """For each of the `wanted` lineages, its mean before dosing, or else the field's."""
        length = min(self.length, self.timing.n_before)
        ends = cells.ends(length)
        ends = ends[frame[ends] < self.timing.n_before]
        seen, lineage = np.unique(roots[ends], return_inverse=True)
        described = self._describe(cells, _Snippets(ends, length, cells.previous, frame))
        m, t = np.bincount(lineage)[:, None], _sum_rows(described, lineage, len(seen))
        means = np.vstack([t / m, ratio(t.sum(axis=0), m.sum(axis=0))]).astype(np.float32)
        return np.asarray(means[np.where(np.isin(wanted, seen), np.searchsorted(seen, wanted), -1)])

    def _describe(self, cells: Cells, snippets: "_Snippets") -> Floats:
        """(snippets, columns)."""
        scaling, lags = self.scaling, self.scaling.lags
        values = np.ascontiguousarray(scaling.components(cells.values))
        steps = values - values[cells.previous]
        level, distance = snippets.mean(values, lags), snippets.mean(np.abs(values), lags)
        step = snippets.mean(np.abs(steps), lags + 1)
        net = snippets.mean(steps, lags + 1) * (snippets.length - 1 - lags)
        apart = snippets.from_peers(level)
        high, low = (np.interp(sign * apart / self.spread, TAIL, (0, 1)) for sign in (1, -1))
        scores = scaling.fences.tame(cells.values) - scaling.mean.astype(np.float32)
        scores /= np.where(scaling.sd > 0, scaling.sd, np.inf).astype(np.float32)
        features = snippets.mean(scores, feature_lags(scaling))
        parts = level, distance, step, np.abs(net), net, high, low, apart**2, features
        return np.concatenate(parts, axis=1, dtype=np.float32)


def snippet_variance(cells: Cells, frame: Ints, scaling: Scaling, length: int) -> Floats:
    """Of each component's level, among a field's snippets; NaN if no two end in one frame."""
    ends = cells.ends(length)
    ends = ends[np.bincount(frame[ends])[frame[ends]] > 1]
    snippets = _Snippets(ends, length, cells.previous, frame)
    apart = snippets.from_peers(snippets.mean(scaling.components(cells.values), scaling.lags))
    return ratio(np.sum(apart**2, axis=0), np.array(len(ends)))


@dataclass(frozen=True)
class _Snippets:
    ends: Ints
    """The row of each one's last cell."""
    length: int
    previous: Ints
    frame: Ints
    """Like `previous`, for each of the field's cells."""

    def mean(self, values: Floats, lags: Ints) -> Floats:
        """Over the frames in which a column reads nothing from before the snippet; 0 with none."""
        frames = self.length - lags.astype(np.int64)
        sums = np.zeros((len(self.ends), len(frames)), np.float32)
        _sum_latest(np.ascontiguousarray(values, np.float32), self._rows, frames, sums)
        sums /= np.maximum(frames, 1).astype(np.float32)
        return sums

    @cached_property
    def _rows(self) -> Ints:
        return history_rows(self.previous, self.ends, self.length)

    def from_peers(self, levels: Floats) -> Floats:
        """Less the mean of the snippets that end in that frame, with the variance that it took."""
        last = self.frame[self.ends].astype(np.int64)
        counts = np.bincount(last)
        n = counts[last, None]
        apart = levels - _sum_rows(levels, last, len(counts))[last] / n
        return np.asarray(apart * np.sqrt(n / np.maximum(n - 1, 1)))


@kernel
def _sum_latest(values: Floats, rows: Ints, frames: Ints, sums: Floats) -> None:
    """Each column over the last of its `frames` among each snippet's `history_rows`."""
    for snippet in range(len(sums)):
        own = sums[snippet]
        for back in range(len(rows)):
            cell = values[rows[len(rows) - 1 - back, snippet]]
            for column in range(len(frames)):
                own[column] += cell[column] if back < frames[column] else np.float32(0)


@kernel
def _sum_rows(values: Floats, group: Ints, n_groups: int) -> Floats:
    sums = np.zeros((n_groups, values.shape[1]))
    for row in range(len(values)):
        for column in range(values.shape[1]):
            sums[group[row], column] += values[row, column]
    return sums
