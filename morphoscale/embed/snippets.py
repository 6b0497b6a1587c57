"""Snippets: a cell's last L frames, gathered from the parent links.

A snippet reads its own L frames and no other. A motion feature that looks k frames back is
therefore left out of its first k frames, and a snippet of one frame is a true snapshot.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol, TypeAlias, TypeVar

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints, kernel
from morphoscale.keys import FieldKey
from morphoscale.track.links import history_lengths

Result = TypeVar("Result")


@dataclass(frozen=True)
class Cells:
    """The cells of one field, in rows sorted by frame."""

    key: FieldKey
    values: Floats
    """(cells, features), NaN where a value is missing."""
    previous: Ints
    """The row of each cell's parent in the frame just before, or -1."""
    usable: Bools
    """False for cells that no snippet may hold, such as those cut by the image's edge."""

    def histories(self) -> Ints:
        """The length of the longest snippet that ends at each cell."""
        return history_lengths(self.previous, self.usable)

    def ends(self, length: int) -> Ints:
        """The rows at which a snippet of `length` frames ends."""
        return np.flatnonzero(self.histories() >= length)


Work: TypeAlias = Callable[[Cells], Result]


class EachField(Protocol):
    """Does picklable work on the cells of every field, and yields in the order of their keys.

    The work is one function, or one for each field. Fits are written against this, so the same
    code runs on a list and on a cluster.
    """

    def __call__(
        self, work: Work[Result] | Mapping[FieldKey, Work[Result]], /
    ) -> Iterable[Result]: ...


def in_memory(fields: Iterable[Cells]) -> EachField:
    """An `EachField` for cells that are already loaded."""
    ordered = sorted(fields, key=lambda cells: cells.key)
    return lambda work: (work_for(cells.key, work)(cells) for cells in ordered)


def work_for(key: FieldKey, work: Work[Result] | Mapping[FieldKey, Work[Result]]) -> Work[Result]:
    return work[key] if isinstance(work, Mapping) else work


def snippet_width(lags: Ints, length: int) -> int:
    """How many numbers a snippet holds, given the earlier frames that each component reads."""
    return int(np.maximum(length - lags, 0).sum())


def gather(components: Floats, lags: Ints, previous: Ints, ends: Ints, length: int) -> Floats:
    """The snippets that end at the rows `ends`: components frame by frame, oldest first."""
    snippets = np.empty((len(ends), snippet_width(lags, length)), dtype=np.float32)
    _gather(
        np.ascontiguousarray(components, dtype=np.float32),
        lags.astype(np.int64),
        np.ascontiguousarray(previous, dtype=np.int64),
        ends.astype(np.int64),
        length,
        snippets,
    )
    return snippets


@kernel
def _gather(
    components: Floats, lags: Ints, previous: Ints, ends: Ints, length: int, snippets: Floats
) -> None:
    # Links point back in time, so each snippet is filled from its end.
    for snippet in range(len(ends)):
        row, column = ends[snippet], snippets.shape[1]
        for frames_before in range(length - 1, -1, -1):
            for component in range(len(lags) - 1, -1, -1):
                if lags[component] <= frames_before:
                    column -= 1
                    snippets[snippet, column] = components[row, component]
            row = previous[row]
