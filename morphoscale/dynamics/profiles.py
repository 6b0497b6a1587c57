"""What the cells of each state look like, from sums that can be merged."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from morphoscale.arrays import Floats, Ints


def sum_by(groups: Ints, rows: Floats, n_groups: int) -> Floats:
    """(groups, columns) sums of `rows`."""
    places = (groups, np.arange(len(groups)))
    return np.asarray(
        sparse.csr_array((np.ones(len(groups)), places), (n_groups, len(rows))) @ rows
    )


@dataclass(frozen=True)
class Profiles:
    """Sums of features over the cells of each group."""

    counts: Floats
    sums: Floats
    """(groups, features)."""
    products: Floats
    """(features, features), over all groups."""

    @classmethod
    def of(cls, values: Floats, groups: Ints, n_groups: int) -> "Profiles":
        """`values` should be roughly centred, or their variance is lost to rounding."""
        rows = values.astype(np.float64)
        counts = np.bincount(groups, minlength=n_groups).astype(np.float64)
        return cls(counts, sum_by(groups, rows, n_groups), rows.T @ rows)

    def __add__(self, other: "Profiles") -> "Profiles":
        return Profiles(
            self.counts + other.counts, self.sums + other.sums, self.products + other.products
        )

    def regrouped(self, groups: Ints, n_groups: int) -> "Profiles":
        counts = np.bincount(groups, self.counts, n_groups).astype(np.float64)
        return Profiles(counts, sum_by(groups, self.sums, n_groups), self.products)

    @property
    def means(self) -> Floats:
        return self.sums / np.maximum(self.counts, 1)[:, None]

    def contrasts(self) -> Floats:
        """Each group's mean minus the other cells', in standard deviations of all; else NaN."""
        n, total = self.counts.sum(), self.sums.sum(axis=0)
        sd = np.sqrt(np.maximum(np.diag(self.products) / n - (total / n) ** 2, 0))
        others = np.where((self.counts > 0) & (self.counts < n), n - self.counts, np.nan)
        differences = self.means - (total - self.sums) / others[:, None]
        return np.asarray(differences / np.where(sd > 0, sd, np.nan))

    def discriminant(self) -> "Discriminant":
        """Fisher's linear discriminant. Every group is taken to be as likely as any other."""
        within = (self.products - self.means.T @ self.sums) / self.counts.sum()
        weights = np.linalg.pinv(within, hermitian=True) @ self.means.T
        offsets = -np.sum(self.means.T * weights, axis=0) / 2
        return Discriminant(weights, np.where(self.counts > 0, offsets, -np.inf))


@dataclass(frozen=True)
class Discriminant:
    """Tells a cell's state from one frame."""

    weights: Floats
    offsets: Floats

    def classify(self, values: Floats) -> Ints:
        return np.asarray(np.argmax(values @ self.weights + self.offsets, axis=1))
