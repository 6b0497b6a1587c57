"""PCA from sums that can be merged, and linear maps that treat every row alike."""

from dataclasses import dataclass

import numpy as np

from morphoscale.arrays import Floats, Ints, kernel
from morphoscale.features.runs import for_kernels

NEGLIGIBLE_VARIANCE = 1e-10
"""Relative to the first axis. Less than this is float32 rounding."""


@dataclass(frozen=True)
class Moments:
    """The count, mean and scatter matrix of some rows. `a + b` describes the rows of both."""

    count: int
    mean: Floats
    scatter: Floats
    """The sum of the outer products of the rows' deviations from `mean`."""

    @classmethod
    def of(cls, rows: Floats) -> "Moments":
        mean = rows.sum(axis=0, dtype=np.float64) / max(len(rows), 1)
        deviations = rows - mean
        return cls(len(rows), mean, deviations.T @ deviations)

    def __add__(self, other: "Moments") -> "Moments":
        count = self.count + other.count
        share, gap = other.count / max(count, 1), other.mean - self.mean
        between = self.count * share * np.outer(gap, gap)
        return Moments(count, self.mean + share * gap, self.scatter + other.scatter + between)

    @property
    def covariance(self) -> Floats:
        return self.scatter / self.count


def principal_axes(covariance: Floats, most: int) -> tuple[Floats, Floats]:
    """Up to `most` leading axes that carry variance, as columns, and their variances."""
    variances, axes = np.linalg.eigh(covariance)
    kept = np.flatnonzero(variances > NEGLIGIBLE_VARIANCE * variances.max(initial=0))[::-1][:most]
    axes = axes[:, kept]
    for axis in axes.T:  # An eigenvector's sign is arbitrary, and would flip the map.
        axis *= np.sign(axis[np.abs(axis).argmax()])
    return axes, variances[kept]


def project(rows: Floats, centre: Floats, weights: Floats) -> Floats:
    """`(rows - centre) @ weights`, in float32. Unlike BLAS, it rounds a row alike in any batch."""
    projected = np.zeros((weights.shape[1], len(rows)), dtype=np.float32)
    _project(by_column(rows), np.array(centre, np.float32), by_column(weights), projected)
    return projected.T


def by_column(rows: Floats) -> Floats:
    """(columns, rows), as the one type of array that kernels are compiled for.

    Tables hold their values column by column, and so this seldom copies.
    """
    return for_kernels(np.ascontiguousarray(rows.T, np.float32))


def take_rows(values: Floats, rows: Ints) -> Floats:
    """`values[rows]`, still held column by column."""
    return by_column(values).take(rows, axis=1).T


@kernel
def _project(columns: Floats, centre: Floats, weights: Floats, projected: Floats) -> None:
    # In blocks that stay in the cache, with the rows innermost so that the loop vectorises.
    for start in range(0, columns.shape[1], 256):
        for column in range(len(columns)):
            values, middle = columns[column, start : start + 256], centre[column]
            for axis in range(len(weights)):
                sums, weight = projected[axis, start:], weights[axis, column]
                if weight != 0:
                    for row in range(len(values)):
                        sums[row] += (values[row] - middle) * weight
