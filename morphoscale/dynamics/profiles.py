"""What the cells of each state look like, from sums that can be merged."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from morphoscale.arrays import Floats, Ints


def sum_by(groups: Ints, rows: Floats, n_groups: int) -> Floats:
    """(groups, columns) sums of `rows`."""
    members = np.ones(len(groups)), groups, np.arange(len(groups) + 1)
    return np.asarray(sparse.csc_array(members, (n_groups, len(rows))) @ rows)


@dataclass(frozen=True)
class Profiles:
    """Sums of features over the cells of each group."""

    counts: Floats
    sums: Floats
    """(groups, features)."""
    squares: Floats
    """Of each feature, over all groups."""

    @classmethod
    def of(cls, values: Floats, groups: Ints, n_groups: int) -> "Profiles":
        """`values` should be roughly centred, or their variance is lost to rounding."""
        rows = np.asarray(values, np.float64)
        members = (groups == np.arange(n_groups)[:, None]).astype(np.float64)
        return cls(members.sum(axis=1), members @ rows, np.einsum("ij,ij->j", rows, rows))

    def __add__(self, other: "Profiles") -> "Profiles":
        return Profiles(
            self.counts + other.counts, self.sums + other.sums, self.squares + other.squares
        )

    @property
    def means(self) -> Floats:
        return self.sums / np.maximum(self.counts, 1)[:, None]

    def contrasts(self) -> Floats:
        """Each group's mean minus the other cells', in standard deviations of all; else NaN."""
        n, total = self.counts.sum(), self.sums.sum(axis=0)
        sd = np.sqrt(np.maximum(self.squares / n - (total / n) ** 2, 0))
        others = np.where((self.counts > 0) & (self.counts < n), n - self.counts, np.nan)
        differences = self.means - (total - self.sums) / others[:, None]
        return np.asarray(differences / np.where(sd > 0, sd, np.nan))
