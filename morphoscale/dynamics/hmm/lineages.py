"""What the model reads: each cell's looks, and who descends from whom."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints, fast_kernel
from morphoscale.dynamics.steps import lineage_roots


@dataclass(frozen=True)
class Lineages:
    """A parent's row comes before its children's."""

    looks: Floats
    """(dimensions, cells)."""
    seen: Bools
    """False where the looks mean nothing, as at the image's edge. The lineage runs on through."""
    parent: Ints
    """Its row, or -1."""
    gap: Ints
    """Frames since the parent."""

    @cached_property
    def family(self) -> Ints:
        """The number of each cell's lineage, from 0."""
        return np.asarray((np.cumsum(self.parent < 0) - 1)[lineage_roots(self.parent)])

    @cached_property
    def followed(self) -> Ints:
        """The rows that were seen, as was their parent one frame before."""
        linked = (self.parent >= 0) & (self.gap == 1)
        return np.flatnonzero(linked & self.seen & self.seen[self.parent])

    @cached_property
    def changes(self) -> Floats:
        """The squared distance of each cell's looks from its parent's; infinite if not followed."""
        steps = self.looks - self.looks.take(self.parent, axis=1)
        changes = np.full(len(self.parent), np.inf)
        changes[self.followed] = np.einsum("ij,ij->j", steps, steps)[self.followed]
        return changes

    def less(self, offsets: Floats) -> Floats:
        """The looks without the (lineages, dimensions) `offsets`."""
        return np.asarray(self.looks - offsets.T.take(self.family, axis=1))

    def sum_by_lineage(self, weights: Floats) -> tuple[Floats, Floats]:
        """Of (states, cells) `weights`: (lineages, states) sums, and those of weighted looks."""
        sums = np.zeros((int(np.sum(self.parent < 0)), len(weights), len(self.looks) + 1))
        _sum_by_lineage(self.looks, weights, self.family, sums)
        return sums[..., -1], sums[..., :-1]

    def count_steps(self, chances: Floats) -> Floats:
        """(from, to), given the (states, cells) `chances`."""
        return chances[:, self.parent[self.followed]] @ chances[:, self.followed].T

    def take(self, rows: Ints) -> "Lineages":
        """Those `rows`, in order. A cell whose parent is left out has none."""
        places = np.full(len(self.parent) + 1, -1)
        places[rows] = np.arange(len(rows))
        parent = places[self.parent[rows]]
        return Lineages(self.looks.take(rows, axis=1), self.seen[rows], parent, self.gap[rows])

    @classmethod
    def joined(cls, parts: Sequence["Lineages"]) -> "Lineages":
        starts = np.cumsum([0, *(len(part.parent) for part in parts)])
        parents = [
            np.where(part.parent < 0, -1, part.parent + start)
            for part, start in zip(parts, starts, strict=False)
        ]
        return cls(
            np.concatenate([part.looks for part in parts], axis=1),
            np.concatenate([part.seen for part in parts]),
            np.concatenate(parents),
            np.concatenate([part.gap for part in parts]),
        )


@fast_kernel
def _sum_by_lineage(looks: Floats, weights: Floats, family: Ints, sums: Floats) -> None:
    for row in range(len(family)):
        own = sums[family[row]]
        for state in range(len(weights)):
            weight = weights[state, row]
            if weight > 1e-6:
                own[state, len(looks)] += weight
                for axis in range(len(looks)):
                    own[state, axis] += weight * looks[axis, row]
