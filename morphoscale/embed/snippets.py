"""Snippets: a cell's last L frames, gathered from the parent links.

A snippet reads its own L frames and no other. A motion feature that looks k frames back is
therefore left out of its first k frames, and a snippet of one frame is a true snapshot.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol, TypeAlias, TypeVar

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.embed.linear import by_column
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


def history_rows(previous: Ints, ends: Ints, length: int) -> Ints:
    """(length, ends) rows, oldest first. Those before a history's start mean nothing."""
    rows = np.empty((length, len(ends)), dtype=np.int64)
    rows[-1] = ends
    for frame in range(length - 1, 0, -1):
        rows[frame - 1] = previous[rows[frame]]
    return rows


def gather(components: Floats, lags: Ints, previous: Ints, ends: Ints, length: int) -> Floats:
    """The snippets that end at the rows `ends`: components frame by frame, oldest first."""
    rows, columns = history_rows(previous, ends, length), by_column(components)
    numbers = np.argwhere(lags <= np.arange(length)[:, None])
    snippets = np.empty((len(numbers), len(ends)), dtype=np.float32)
    for (frame, component), number in zip(numbers, snippets, strict=True):
        columns[component].take(rows[frame], out=number, mode="wrap")
    return snippets.T
