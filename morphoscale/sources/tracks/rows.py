"""Checking the rows of tables a chunk at a time, and sorting them to disk by their place."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from morphoscale.errors import InputError
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.sheets import (
    BLANKS,
    decimal_mark,
    is_total,
    tidy,
)
from morphoscale.sources.tracks.columns import NUMBERS, PLACE, Columns, choose_columns
from morphoscale.sources.tracks.formats import check_rows
from morphoscale.sources.tracks.origin import (
    Origin,
    check_moments,
    check_units,
    has_number,
    read_numbers,
)
from morphoscale.sources.tracks.settings import TableSettings
from morphoscale.sources.tracks.spill import Spill, to_arrow
from morphoscale.sources.tracks.table import Table, as_text
from morphoscale.sources.tracks.units import in_minutes
from morphoscale.wording import counted

MAX_PLACES = 500_000
OWN = "own "
"""Before the name of a feature or an annotation, which may be any."""

_PLAIN_NUMBER = r"[+-]?((0|[1-9]\d{0,14})([.]\d*)?|[.]\d+)([eE][+-]?\d+)?"
_LEFT_OUT = {
    "text": "Left out {} of text or totals.",
    "absent": "Left out {} without a position: those cells are absent from their frames.",
    "dummy": "Left out {} that btrack marks as dummy.",
}


class Place(NamedTuple):
    """Rows of one table that agree in plate, well, field and all that is said about wells."""

    origin: Origin
    first_row: int
    key: dict[str, str]
    design: dict[str, str]


class SortedRows:
    """`spill` holds each place's rows under its number in `places`, and edges under their table."""

    def __init__(self, settings: TableSettings, input: InputSettings) -> None:
        self.spill = Spill()
        self.places: list[Place] = []
        self.numeric = set(settings.annotations)
        """The annotations that hold only numbers."""
        self._notes: dict[str, None] = {}
        self._left_out = Counter[str]()
        self._n_rows = 0
        self._settings, self._input = settings, input

    @property
    def notes(self) -> list[str]:
        counts = [_LEFT_OUT[why].format(counted(n, "row")) for why, n in (+self._left_out).items()]
        return [*self._notes, *counts]

    def add(self, table: Table, named: Mapping[str, str]) -> None:
        """`named` is what the file's name says, for where its columns do not."""
        path, has_edges = table.path, table.edges is not None
        columns = choose_columns(
            path, table.names, table.head, self._settings, self._input, has_edges=has_edges
        )
        calibration = table.pixel_size_um, table.interval_min
        origin = Origin(path, table.row_noun, columns, table.semicolons, has_edges, *calibration)
        if (origin.unit_um("x") is None) != (origin.unit_um("y") is None):
            raise InputError(f"{path}: x and y are in different units. Give both in one.")
        self._notes |= dict.fromkeys([*columns.notes(), *table.notes])
        if table.edges is not None:
            self.spill.add(origin, pa.table(list(table.edges.T), ["one", "other"]))
        # The positions show the decimal mark for every column.
        positions = pd.concat([table.head[columns.roles[axis]] for axis in "xy"])
        decimal = self._input.decimal or decimal_mark(positions)
        # Readers parse plain numbers fastest, but would take the thousands in 1.250 for decimals.
        doubtful = columns.numbers if table.semicolons or decimal == "," else set()
        known: dict[tuple[str, ...], int] = {}
        for chunk in table.chunks(columns.numbers, columns.texts | doubtful):
            self._n_rows += len(chunk)
            check_rows(path, self._n_rows)
            chunk = self._without_text(chunk, columns)
            cells = self._cells(chunk, origin, decimal)
            if len(cells):
                self._sort(cells, chunk.loc[cells.index], origin, named, known)

    def _without_text(self, chunk: pd.DataFrame, columns: Columns) -> pd.DataFrame:
        """Repeated headers, empty rows and remarks have no number for a position or a time."""
        roles = columns.roles.keys() & {"x", "y", "frame", "time"}
        keep = pd.concat([has_number(chunk[columns.roles[r]]) for r in roles], axis=1).any(axis=1)
        if keep.any():
            last = keep[::-1].idxmax()
            keep[last] = not is_total(chunk.loc[[last]].apply(as_text).iloc[0])
        if keep.all():
            return chunk
        self._left_out["text"] += int(chunk[~keep].apply(as_text).ne("").any(axis=1).sum())
        return chunk[keep]

    def _cells(self, chunk: pd.DataFrame, origin: Origin, decimal: str | None) -> pd.DataFrame:
        """The rows that have a position. `moment` is the frame, or else the time."""
        columns = origin.columns
        roles = {role: at for role, at in columns.roles.items() if role in NUMBERS}
        cells = pd.DataFrame(
            {r: read_numbers(chunk[at], origin, decimal) for r, at in roles.items()}
        )
        present = cells["x"].notna() & cells["y"].notna()
        real = cells.pop("dummy") != 1 if "dummy" in cells else pd.Series(True, cells.index)
        self._left_out.update(absent=int((~present).sum()), dummy=int((present & ~real).sum()))
        cells, chunk = cells[present & real], chunk[present & real]
        check_moments(cells, chunk, origin)
        check_units(chunk, origin)
        times = cells.pop("time") if "time" in cells else np.nan
        cells["moment"] = cells.pop("frame") if "frame" in cells else times
        cells["minutes"] = times * (in_minutes(columns.units.get("time", "")) or np.nan)
        if "object" in cells:
            for own in ("", "parent_"):
                cells[f"{own}spot"] = cells.pop(f"{own}image") * 2**24 + cells.pop(f"{own}object")
        for role in columns.roles.keys() & {"track", "parent"}:
            cells[role] = as_text(chunk[columns.roles[role]])
        for name, at in columns.features.items():
            cells[OWN + name] = read_numbers(chunk[at], origin, decimal).astype(np.float32)
        for name, at in columns.annotations.items():
            cells[OWN + name] = self._annotation(name, as_text(chunk[at]), decimal)
        return cells.assign(row=cells.index)

    def _annotation(self, name: str, texts: pd.Series, decimal: str | None) -> pd.Series:
        """It is kept as text until every row is known to be a number. 007 is a name."""
        is_number = texts.str.fullmatch(_PLAIN_NUMBER.replace("[.]", f"[{decimal or '.'}]"))
        if not (is_number | texts.str.lower().isin(BLANKS)).all():
            self.numeric.discard(name)
        return texts.mask(is_number, texts.str.replace(",", ".")) if decimal == "," else texts

    def _sort(
        self,
        cells: pd.DataFrame,
        chunk: pd.DataFrame,
        origin: Origin,
        named: Mapping[str, str],
        known: dict[tuple[str, ...], int],
    ) -> None:
        key = {role: at for role, at in origin.columns.roles.items() if role in PLACE}
        design = origin.columns.design
        used = sorted({*key.values(), *design.values()})
        group = chunk.groupby(used or np.zeros(len(chunk)), sort=False, dropna=False, observed=True)
        order = np.argsort(codes := group.ngroup().to_numpy(), kind="stable")
        starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
        firsts = chunk.iloc[order[starts]][used]
        texts = {at: [tidy(text) for text in as_text(firsts[at])] for at in used}
        rows = to_arrow(cells).take(order)
        for i, (start, end) in enumerate(zip(starts, [*starts[1:], len(order)], strict=True)):
            values = tuple(texts[at][i] for at in used)
            if values not in known:
                known[values] = len(self.places)
                own, said = ({n: texts[at][i] for n, at in c.items()} for c in (key, design))
                self.places.append(Place(origin, firsts.index[i], {**named, **own}, said))
            self.spill.add(known[values], rows.slice(start, end - start))
        if len(self.places) > MAX_PLACES:
            raise InputError(
                f"{origin.path} has over {MAX_PLACES:,} fields. Run fewer plates at once."
            )
