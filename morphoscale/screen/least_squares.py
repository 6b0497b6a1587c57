"""Weighted least squares for treatments, fixed blocks and random terms.

The treatments' means are taken out first, so only blocks and terms are left to solve for, and a
thousand treatments cost little more than ten.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from morphoscale.arrays import Floats, Ints


@dataclass(frozen=True)
class LeastSquares:
    """Arrays have a row for each well."""

    treatment: Ints
    n_treatments: int
    weight: Floats
    block: Ints
    terms: Floats
    """Each has a coefficient with a prior variance of 1."""
    unit: Ints | None
    """If given, only the mean of each unit's wells speaks of blocks and terms."""

    def coefficients(self, values: Floats) -> Floats:
        """(blocks and terms, columns)."""
        return np.asarray(self._inverse[0] @ ((self._centred.T * self.weight) @ values))

    @cached_property
    def nuisance(self) -> Floats:
        """(wells, blocks and terms)."""
        return np.hstack([np.eye(self.block.max() + 1)[self.block], self.terms])

    @cached_property
    def averaging(self) -> sparse.csr_array:
        """(treatments, wells)."""
        return _averaging(self.treatment, self.weight, self.n_treatments)

    @property
    def block_df(self) -> int:
        """The degrees of freedom that the blocks take."""
        return int(self._inverse[1] - self.terms.shape[1])

    @cached_property
    def leverage(self) -> Floats:
        own = np.sum(self._centred @ self._inverse[0] * self._centred, axis=1)
        return np.asarray(self.weight * (1 / self._totals[self.treatment] + own))

    def variance_of(self, contrasts: sparse.csr_array) -> Floats:
        apart = contrasts @ self._shares
        own = contrasts.power(2) @ (1 / self._totals)
        return np.asarray(own + np.sum(apart @ self._inverse[0] * apart, axis=1))

    def of_units(self, values: Floats) -> Floats:
        """Each well's values replaced by the mean of its unit."""
        if self.unit is None:
            return values
        return np.asarray((_averaging(self.unit, self.weight) @ values)[self.unit])

    @cached_property
    def _totals(self) -> Floats:
        totals = np.bincount(self.treatment, self.weight, self.n_treatments)
        return np.where(totals > 0, totals, 1.0)

    @cached_property
    def _shares(self) -> Floats:
        """(treatments, blocks and terms): how each treatment's weight is spread over them."""
        return np.asarray(self.averaging @ self.nuisance)

    @cached_property
    def _centred(self) -> Floats:
        return self.of_units(self.nuisance) - self._shares[self.treatment]

    @cached_property
    def _inverse(self) -> tuple[Floats, int]:
        """The pseudo-inverse of the information, and its rank."""
        information = (self._centred.T * self.weight) @ self._centred
        is_term = np.arange(len(information)) > self.block.max()
        sizes, axes = np.linalg.eigh(information + np.diag(is_term))
        kept = sizes > 1e-10 * max(sizes[-1], 1)
        return axes[:, kept] / sizes[kept] @ axes[:, kept].T, int(kept.sum())


def _averaging(groups: Ints, weight: Floats, count: int = 0) -> sparse.csr_array:
    """(groups, wells): takes each group's weighted mean."""
    totals = np.bincount(groups, weight, count)
    shares = weight / np.where(totals > 0, totals, 1)[groups]
    return sparse.csr_array((shares, (groups, np.arange(len(groups)))), (len(totals), len(groups)))
