"""Which condition is in which well.

The plate fills in one fixed order, so a larger screen holds every well of a smaller one. It is a
checkerboard of 4 x 4 blocks: Latin squares of the four main conditions, and blocks that hold the
dose series twice. Every row and every column of a block has one control.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from string import ascii_uppercase

from morphoscale.simulate.conditions import (
    CONTROL,
    DOSE_SERIES,
    RATES_ONLY,
    SHIFTED,
    TOXIC,
    Condition,
)

_BLOCK = 4


@dataclass(frozen=True)
class Well:
    """A place on the plate, counted from 0, and its treatment."""

    row: int
    column: int
    condition: Condition

    @property
    def name(self) -> str:
        """As in tables: "B02"."""
        return f"{ascii_uppercase[self.row]}{self.column + 1:02d}"

    @property
    def incucyte_name(self) -> str:
        """As in an Incucyte's file names: "B2"."""
        return f"{ascii_uppercase[self.row]}{self.column + 1}"


def lay_out(wells: int) -> list[Well]:
    """The first `wells` wells of the plate. At least a quarter of them are controls."""
    return list(islice(_fill_plate(), wells))


def _fill_plate() -> Iterator[Well]:
    # The six blocks of a 96-well plate come before the rest of a 384-well one.
    blocks = sorted(product(range(4), range(6)), key=lambda block: block[0] >= 2 or block[1] >= 3)
    for (down, across), row in product(blocks, range(_BLOCK)):
        if (down + across) % 2 == 0:
            treated: tuple[Condition, ...] = (SHIFTED, RATES_ONLY, TOXIC)
        else:
            treated = DOSE_SERIES[(row + down + across // 2) % 2 :: 2]
        for place, condition in enumerate((CONTROL, *treated)):
            column = (place + row + down) % _BLOCK
            yield Well(_BLOCK * down + row, _BLOCK * across + column, condition)
