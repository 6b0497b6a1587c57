"""A well's profile: the mean, over its snippets, of a few numbers that describe each snippet.

A mean has the same expectation in a well of ten cells as in one of a thousand, and its sums can be
taken field by field. No label, map or state has a part in it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy import sparse

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.density import ratio
from morphoscale.dynamics.steps import lineage_roots
from morphoscale.embed.scaling import Scaling
from morphoscale.embed.snippets import Cells
from morphoscale.track.names import MOTION as MOTION_LAGS

LOOKS, FEATURES, MOTION, CHANGE = "looks", "features", "motion", "change"
ASPECTS = (LOOKS, FEATURES, MOTION, CHANGE)
"""The parts of a profile that are tested apart. The first two can be seen in single frames."""

_NEEDS_COMPANY = "neighbour_alignment"
"""Always 0 for a lone cell, so anything but its level would tell sparse wells from full ones."""


@dataclass(frozen=True)
class ProfileSums:
    """Sums over lineages, which stand in for independent cells. `a + b` describes both.

    Below, a lineage has m snippets, whose descriptions add up to the vector t.
    """

    m: Floats
    mm: Floats
    t: Floats
    mt: Floats
    tt: Floats

    @classmethod
    def empty(cls, columns: int) -> Self:
        return cls(np.zeros(()), np.zeros(()), *np.zeros((3, columns)))

    def __add__(self, other: Self) -> Self:
        names = (field.name for field in fields(self))
        return type(self)(*(getattr(self, name) + getattr(other, name) for name in names))


@dataclass(frozen=True)
class Profiles:
    """A row for each well. Wells without snippets hold NaN."""

    values: Floats
    sampling: Floats
    """The variance that each value owes to the draw of cells; NaN with a single lineage."""
    n_snippets: Floats
    n_lineages: Floats
    """The effective number: lower where a few lineages hold most of the snippets."""

    @classmethod
    def of(cls, wells: Sequence[ProfileSums]) -> Self:
        m, mm, t, mt, tt = (
            np.array([np.atleast_1d(getattr(well, field.name)) for well in wells])
            for field in fields(ProfileSums)
        )
        mean = ratio(t, m)
        scatter = (tt - 2 * mean * mt + mean**2 * mm).clip(min=0)
        return cls(mean, ratio(scatter, m**2 - mm), m[:, 0], ratio(m**2, mm)[:, 0])

    def of_wells(self, rows: Ints) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


def column_aspects(scaling: Scaling) -> list[str]:
    """The aspect of each column of a profile. The last are the features' own means, in order.

    A column that is not to be tested has the aspect "".
    """
    kept, lags = scaling.sd > 0, _feature_lags(scaling)
    of_levels = [MOTION if lag else LOOKS for lag in scaling.lags]
    moves = np.array(scaling.features)[kept & (lags > 0)]
    is_own = [True] * of_levels.count(LOOKS) + [name != _NEEDS_COMPANY for name in moves]
    others = np.where(is_own, [of_levels, *3 * [[CHANGE] * len(of_levels)]], "")
    # Features are tested only if they say more than their components.
    looks = kept & (lags == 0)
    of_features = np.where(looks & (looks.sum() > of_levels.count(LOOKS)), FEATURES, "")
    return [*of_levels, *others.ravel().tolist(), *of_features.tolist()]


def sum_snippets(cells: Cells, scaling: Scaling, length: int) -> ProfileSums:
    """One field's sums. For each component, a snippet is described by five numbers.

    They are its mean level, its mean distance from the run's average cell, the mean size of its
    change from frame to frame, and the size and the sign of its change from first frame to last.
    The features' own means follow, in standard deviations of all cells.
    """
    windows = _Windows.of(cells, length)
    components = scaling.components(cells.values)
    scores = scaling.fences.tame(cells.values) - scaling.mean.astype(np.float32)
    scores /= np.where(scaling.sd > 0, scaling.sd, np.inf).astype(np.float32)
    described = np.zeros((windows.n_lineages, 5, len(scaling.lags)))
    for columns, frames in _frames_defined(scaling.lags, length):
        described[..., columns] = windows.describe(components[:, columns], frames)
    means = np.zeros((windows.n_lineages, scores.shape[1]))
    for columns, frames in _frames_defined(_feature_lags(scaling), length):
        means[:, columns] = windows.mean(frames) @ scores[:, columns]
    t = np.hstack([described.reshape(len(means), 5 * len(scaling.lags)), means])
    m = np.bincount(windows.lineage).astype(float)
    return ProfileSums(m.sum(), m @ m, t.sum(axis=0), m @ t, (t**2).sum(axis=0))


@dataclass(frozen=True)
class _Windows:
    rows: Ints
    """(length, snippets): each snippet's cells, the latest first."""
    lineage: Ints
    n_lineages: int
    previous: Ints

    @classmethod
    def of(cls, cells: Cells, length: int) -> Self:
        rows = [cells.ends(length)]
        while len(rows) < length:
            rows.append(cells.previous[rows[-1]])
        roots, lineage = np.unique(lineage_roots(cells.previous)[rows[0]], return_inverse=True)
        return cls(np.array(rows), lineage, len(roots), cells.previous)

    def mean(self, frames: int) -> sparse.csr_array:
        """(lineages, cells): averages over each snippet's last frames, and sums by lineage."""
        rows = self.rows[:frames].ravel()
        weights = np.full(len(rows), 1 / max(frames, 1))
        shape = self.n_lineages, len(self.previous)
        return sparse.csr_array((weights, (np.tile(self.lineage, frames), rows)), shape)

    def describe(self, values: Floats, frames: int) -> Floats:
        """(lineages, 5, columns), for values that are defined in a snippet's last `frames`."""
        net = np.zeros_like(values)
        net[self.rows[0]] = values[self.rows[0]] - values[self.rows[frames - 1]]
        window, last = self.mean(frames), self.mean(1)
        step = self.mean(frames - 1) @ np.abs(values - values[self.previous])
        parts = window @ values, window @ np.abs(values), step, last @ np.abs(net), last @ net
        return np.stack(parts, axis=1)


def _frames_defined(lags: Ints, length: int) -> Iterator[tuple[Ints, int]]:
    """Columns, and in how many frames of a snippet they read nothing from before it."""
    for lag in np.unique(lags[lags < length]):
        yield np.flatnonzero(lags == lag), length - int(lag)


def _feature_lags(scaling: Scaling) -> Ints:
    return np.array([MOTION_LAGS.get(name, 0) for name in scaling.features])
