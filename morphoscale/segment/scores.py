"""How well label images agree with outlines, or with the nuclei of a stain."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints, Labels


@dataclass(frozen=True)
class MatchCounts:
    """Counts of cells, which add up over frames."""

    matched: int = 0
    found: int = 0
    expected: int = 0

    def __add__(self, other: "MatchCounts") -> "MatchCounts":
        return MatchCounts(
            self.matched + other.matched, self.found + other.found, self.expected + other.expected
        )

    @property
    def f1(self) -> float:
        return 2 * self.matched / max(1, self.found + self.expected)


def match_outlines(
    found: Labels, truth: Labels, known: Bools | Floats | None = None
) -> MatchCounts:
    """Match cells whose intersection over union is above 0.5, which pairs each at most once.

    A found cell without a match is not counted if most of it lies outside `known`.
    """
    ours, theirs = consecutive(found).ravel(), consecutive(truth).ravel()
    our_area, their_area = np.bincount(ours), np.bincount(theirs)
    both = (ours > 0) & (theirs > 0)
    pairs, shared = np.unique(
        ours[both].astype(np.int64) * len(their_area) + theirs[both], return_counts=True
    )
    our, their = np.divmod(pairs, len(their_area))
    matches = our[2 * shared > our_area[our] + their_area[their] - shared]
    counted = 2 * np.bincount(ours, None if known is None else known.ravel()) >= our_area
    counted[matches] = True
    return MatchCounts(len(matches), int(counted[1:].sum()), len(their_area) - 1)


def match_nuclei(found: Labels, nuclei: Ints) -> MatchCounts:
    """A cell is right if it holds exactly one of the (y, x) `nuclei`."""
    cells = consecutive(found)
    held = np.bincount(cells[tuple(nuclei.T)], minlength=1)[1:]
    return MatchCounts(int(np.sum(held == 1)), int(cells.max()), len(nuclei))


def median_diameter(labels: Iterable[Labels]) -> float | None:
    """The diameter in pixels of a disc with the median cell's area, or None without cells."""
    areas = [np.unique(frame[frame > 0], return_counts=True)[1] for frame in labels]
    if not any(len(some) for some in areas):
        return None
    return float(2 * np.sqrt(np.median(np.concatenate(areas)) / np.pi))


def consecutive(labels: Labels) -> Labels:
    """The same cells, numbered from 1 without gaps."""
    flat = labels.ravel()
    starts = np.flatnonzero(np.append(flat.size > 0, flat[1:] != flat[:-1]))
    numbers = np.searchsorted(np.union1d(flat[starts], [0]), flat[starts]).astype(np.uint32)
    return numbers.repeat(np.diff(starts, append=flat.size)).reshape(labels.shape)
