"""Where wells lie on their plates, and the patterns in which plates are known to vary."""

from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Self

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints

EDGE, TREND, ROWS, COLUMNS, NEIGHBOURS = "edge", "trend", "rows", "columns", "neighbourhood"
PATTERNS = (EDGE, TREND, ROWS, COLUMNS, NEIGHBOURS)

_EDGE_REACHES = (1.0, 3.0)
"""In wells. Evaporation marks the outermost ring, and cooling reaches further in."""
_WAVES = 8
"""Along each side of a plate, for the smooth pattern."""


@dataclass(frozen=True)
class Places:
    """An entry for each well. Its plate ends at the outermost wells that were imaged."""

    plate: Ints
    """-1 where the well is on no real plate, or on too small a part of one to show a pattern."""
    row: Ints
    column: Ints
    n_rows: Ints
    n_columns: Ints
    dose_rank: Ints
    """A dose series often runs along the plate, so only like doses may speak of position."""

    def __getitem__(self, wells: Ints | Bools) -> Self:
        return type(self)(*(getattr(self, field.name)[wells] for field in fields(self)))

    @property
    def plates(self) -> list[Ints]:
        """The wells of each plate that has a layout."""
        return [np.flatnonzero(self.plate == p) for p in np.unique(self.plate[self.plate >= 0])]

    @property
    def on_edge(self) -> Bools:
        return np.asarray(_depth(self.row, self.column, self.n_rows, self.n_columns) == 0)

    def pattern(self, name: str) -> Floats:
        """(wells, terms) for one plate. With standard normal weights, the sum varies by 1."""
        terms = plate_patterns(int(self.n_rows[0]), int(self.n_columns[0]))[name]
        return terms[self.row * self.n_columns + self.column]

    def terms(self, variances: dict[str, float]) -> Floats:
        """(wells, terms): each plate's own patterns, and those that plates of one size share."""
        sizes = np.where(self.plate >= 0, self.n_rows * 1000 + self.n_columns, -1)
        alike = [np.flatnonzero(sizes == size) for size in np.unique(sizes[sizes >= 0])]
        groups = self.plates + [wells for wells in alike if np.ptp(self.plate[wells]) > 0]
        blocks = [
            (wells, np.sqrt(variance) * self[wells].pattern(name))
            for wells in groups
            for name, variance in variances.items()
        ]
        return _weightiest(blocks, len(self.plate))


def _weightiest(blocks: list[tuple[Ints, Floats]], n_wells: int, most: int = 1000) -> Floats:
    """The blocks' columns side by side. A fit's time grows with the square of their number."""
    columns = [(wells, column) for wells, block in blocks for column in block.T]
    columns = sorted(columns, key=lambda entry: -entry[1] @ entry[1])[:most]
    terms = np.zeros((n_wells, len(columns)))
    for place, (wells, column) in enumerate(columns):
        terms[wells, place] = column
    return terms


def _depth(row: Ints, column: Ints, n_rows: Ints | int, n_columns: Ints | int) -> Ints:
    return np.asarray(np.min([row, column, n_rows - 1 - row, n_columns - 1 - column], axis=0))


@lru_cache(maxsize=16)
def plate_patterns(n_rows: int, n_columns: int) -> dict[str, Floats]:
    row, column = np.divmod(np.arange(n_rows * n_columns), n_columns)
    depth = _depth(row, column, n_rows, n_columns)
    y, x = (row + 0.5) / n_rows - 0.5, (column + 0.5) / n_columns - 0.5
    edges = [depth == 0, *(np.exp(-depth / reach) for reach in _EDGE_REACHES)]
    down, across = np.indices((min(n_rows, _WAVES), min(n_columns, _WAVES))).reshape(2, -1)
    waves = np.cos(np.pi * np.outer(y + 0.5, down)) * np.cos(np.pi * np.outer(x + 0.5, across))
    frequency = np.hypot(down / n_rows, across / n_columns) * max(n_rows, n_columns) / 4
    patterns = {
        EDGE: np.column_stack([_scaled(edge[:, None].astype(float)) for edge in edges]),
        TREND: np.column_stack([y, x, 2 * y**2, 2 * x**2, 2 * x * y]),
        # A dispenser with half as many tips as there are rows fills every second row at a time.
        ROWS: np.column_stack([np.eye(n_rows)[row], row % 2 * (n_rows > 8)]),
        COLUMNS: np.column_stack([np.eye(n_columns)[column], column % 2 * (n_columns > 12)]),
        NEIGHBOURS: waves / (1 + frequency**2),
    }
    return {name: _scaled(terms) for name, terms in patterns.items()}


def _scaled(terms: Floats) -> Floats:
    centred = terms - terms.mean(axis=0)
    return np.asarray(centred / max(np.sqrt(centred.var(axis=0).sum()), 1e-6))
