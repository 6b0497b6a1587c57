"""A well's profile: the mean, over its snippets, of a few numbers that describe each snippet.

A mean has the same expectation in a well of ten cells as in one of a thousand, and its sums can be
taken field by field. No label, map or state has a part in it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy import sparse

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.density import ratio
from morphoscale.dynamics.steps import lineage_roots
from morphoscale.embed.scaling import Scaling
from morphoscale.embed.snippets import Cells
from morphoscale.screen.columns import PARTS, feature_lags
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
        keys, group = np.unique(roots[ends] * n + period, return_inverse=True)
        m = np.bincount(group).astype(float)
        t = self._describe(cells, _Windows.of(cells, frame, ends, self.length, group))
        if timing.n_before:
            t -= m[:, None] * self._baseline(cells, frame, roots, keys // n)
            if np.isnan(t).any():
                return ProfileSums.empty(n, t.shape[1])
        by_period, by_lineage = _adding(keys % n, n), _adding(_numbered(keys // n))
        sizes, totals = by_lineage @ m, by_lineage @ t
        squares = sizes @ sizes, sizes @ totals, np.sum(totals**2, axis=0)
        return ProfileSums(by_period @ m, by_period @ t, *squares)

    def _baseline(self, cells: Cells, frame: Ints, roots: Ints, wanted: Ints) -> Floats:
        """For each of the `wanted` lineages, its mean before dosing, or else the field's."""
        length = min(self.length, self.timing.n_before)
        ends = cells.ends(length)
        ends = ends[frame[ends] < self.timing.n_before]
        seen, group = np.unique(roots[ends], return_inverse=True)
        m = np.bincount(group)[:, None]
        t = self._describe(cells, _Windows.of(cells, frame, ends, length, group))
        means = np.vstack([t / m, ratio(t.sum(axis=0), m.sum(axis=0))])
        return np.asarray(means[np.where(np.isin(wanted, seen), np.searchsorted(seen, wanted), -1)])

    def _describe(self, cells: Cells, windows: "_Windows") -> Floats:
        """(groups, columns): the sums of the snippets' descriptions."""
        scaling, count = self.scaling, windows.adding.shape[0]
        components = scaling.components(cells.values)
        scores = scaling.fences.tame(cells.values) - scaling.mean.astype(np.float32)
        scores /= np.where(scaling.sd > 0, scaling.sd, np.inf).astype(np.float32)
        parts = np.zeros((count, len(PARTS), len(scaling.lags)))
        for columns, frames in _frames_defined(scaling.lags, len(windows.rows)):
            parts[..., columns] = windows.describe(
                components[:, columns], frames, self.spread[columns]
            )
        means = np.zeros((count, scores.shape[1]))
        for columns, frames in _frames_defined(feature_lags(scaling), len(windows.rows)):
            means[:, columns] = windows.adding @ windows.mean(frames) @ scores[:, columns]
        return np.hstack([parts.reshape(count, len(PARTS) * len(scaling.lags)), means])


def snippet_variance(cells: Cells, frame: Ints, scaling: Scaling, length: int) -> Floats:
    """Of each component's level, among a field's snippets; NaN if no two end in one frame."""
    ends = cells.ends(length)
    ends = ends[np.bincount(frame[ends])[frame[ends]] > 1]
    windows = _Windows.of(cells, frame, ends, length, np.zeros_like(ends))
    components, variance = scaling.components(cells.values), np.full(len(scaling.lags), np.nan)
    for columns, frames in _frames_defined(scaling.lags, length if len(ends) else 0):
        levels = windows.mean(frames) @ components[:, columns]
        variance[columns] = np.mean(windows.from_peers(levels) ** 2, axis=0)
    return variance


@dataclass(frozen=True)
class _Windows:
    rows: Ints
    """(length, snippets): each snippet's cells, the latest first."""
    last_frame: Ints
    adding: sparse.csr_array
    """(groups, snippets)."""
    previous: Ints

    @classmethod
    def of(cls, cells: Cells, frame: Ints, ends: Ints, length: int, group: Ints) -> Self:
        rows = [ends]
        while len(rows) < length:
            rows.append(cells.previous[rows[-1]])
        return cls(np.array(rows), frame[ends], _adding(group), cells.previous)

    def mean(self, frames: int) -> sparse.csr_array:
        """(snippets, cells): averages over each snippet's last frames."""
        rows, count = self.rows[:frames].T.ravel(), self.rows.shape[1]
        entries = np.full(len(rows), 1 / max(frames, 1)), rows, np.arange(count + 1) * frames
        return sparse.csr_array(entries, (count, len(self.previous)))

    def from_peers(self, levels: Floats) -> Floats:
        """Less the mean of the snippets that end in that frame, with the variance that it took."""
        n = np.bincount(self.last_frame)[self.last_frame, None]
        apart = levels - (_adding(self.last_frame) @ levels)[self.last_frame] / n
        return np.asarray(apart * np.sqrt(n / np.maximum(n - 1, 1)))

    def describe(self, values: Floats, frames: int, spread: Floats) -> Floats:
        """(groups, parts, columns), for values that are defined in a snippet's last `frames`."""
        window, net = self.mean(frames), values[self.rows[0]] - values[self.rows[frames - 1]]
        level, step = (
            window @ values,
            self.mean(frames - 1) @ np.abs(values - values[self.previous]),
        )
        apart = self.from_peers(level)
        high, low = (np.interp(sign * apart / spread, TAIL, (0, 1)) for sign in (1, -1))
        parts = level, window @ np.abs(values), step, np.abs(net), net, high, low, apart**2
        return np.stack([self.adding @ part for part in parts], axis=1)


def _adding(groups: Ints, count: int = 0) -> sparse.csr_array:
    """(groups, members): takes each group's sum."""
    shape = max(count, groups.max(initial=-1) + 1), len(groups)
    return sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))), shape)


def _numbered(labels: Ints) -> Ints:
    return np.unique(labels, return_inverse=True)[1]


def _frames_defined(lags: Ints, length: int) -> Iterator[tuple[Ints, int]]:
    """Columns, and in how many frames of a snippet they read nothing from before it."""
    for lag in np.unique(lags[lags < length]):
        yield np.flatnonzero(lags == lag), length - int(lag)
