"""How many cells and snippets each field has, and what to do when there are none."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from morphoscale.embed.snippets import Cells, EachField
from morphoscale.errors import InputError
from morphoscale.keys import FieldKey


class NoSnippetsError(InputError):
    """The cells and their links allow no embedding at this length."""


@dataclass(frozen=True)
class Census:
    """How much one field has to offer."""

    key: FieldKey
    cells: int
    snippets: int
    longest: int
    """Frames in its longest possible snippet."""


def take_census(each: EachField, length: int) -> list[Census]:
    """Counts for snippets of `length` frames. It reads no features."""
    return list(each(partial(_count, length)))


def _count(length: int, cells: Cells) -> Census:
    histories = cells.histories()
    snippets, longest = int(np.sum(histories >= length)), int(histories.max(initial=0))
    return Census(cells.key, int(cells.usable.sum()), snippets, longest)


def require_snippets(census: list[Census], features: Mapping[str, int], length: int) -> None:
    """Raise `NoSnippetsError`, naming a length that would work, unless this one does."""
    longest = max((field.longest for field in census), default=0)
    shortest = 1 + min(features.values())
    if longest == 0:
        raise NoSnippetsError("No snippets: no well in the analysis has a cell clear of the edge.")
    if longest < shortest:
        raise NoSnippetsError(
            f"No snippets: motion is the only feature, and no cell was followed for the "
            f"{shortest} consecutive frames that it needs."
        )
    if length > longest:
        raise NoSnippetsError(
            f"No snippets of {length} frames: no cell was followed for more than {longest} in a "
            f"row. Use --set embed.length={longest}, or less to include more cells."
        )
    if length < shortest:
        raise NoSnippetsError(
            f"Snippets of {length} frame(s) are empty, as motion is the only feature. "
            f"Use --set embed.length={shortest} or more."
        )
