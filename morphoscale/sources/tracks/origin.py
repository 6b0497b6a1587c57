"""Where rows came from, and reading their numbers so that a fault is named with its row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from morphoscale.errors import InputError
from morphoscale.sources.files import MAX_FILES
from morphoscale.sources.images.stored_image import MAX_FRAMES
from morphoscale.sources.sheets import parse_numbers, set_option
from morphoscale.sources.tracks.columns import Columns
from morphoscale.sources.tracks.headers import is_image_number
from morphoscale.sources.tracks.table import as_text
from morphoscale.sources.tracks.units import in_um


@dataclass(frozen=True, eq=False)
class Origin:
    """What is remembered of a table once it has been read."""

    path: str
    row_noun: str
    columns: Columns
    semicolons: bool
    has_edges: bool
    pixel_size_um: float | None
    interval_min: float | None

    def where(self, row: int) -> str:
        return f"{self.path}, {self.row_noun} {row}"

    def unit_um(self, axis: str) -> float | None:
        return in_um(self.columns.units[axis])


def has_number(values: pd.Series) -> pd.Series:
    if values.dtype.kind in "iuf":
        return values.notna()
    return as_text(values).str.match(r"\W{0,2}\d[^a-df-z]*$", case=False)


def read_numbers(values: pd.Series, origin: Origin, decimal: str | None) -> pd.Series:
    """NaN where a column is blank or infinite."""

    def where(row: int) -> str:
        return f"{origin.where(row)}, column {origin.columns.names[column]}"

    column = values.name
    if values.dtype.kind not in "iuf":
        values = parse_numbers(as_text(values), decimal, origin.semicolons, where)
    values = values.astype(np.float64).mask(np.isinf)
    if (huge := values.abs() > np.finfo(np.float32).max).any():
        raise InputError(f"{where(huge.idxmax())}: {values[huge.idxmax()]} is not a usable number.")
    return values


def check_moments(cells: pd.DataFrame, chunk: pd.DataFrame, origin: Origin) -> None:
    roles = origin.columns.roles
    if "frame" not in cells:
        if (blank := cells["time"].isna()).any():
            raise InputError(f"{origin.where(blank.idxmax())}: the time is blank.")
        return
    name = origin.columns.names[roles["frame"]]
    limit = MAX_FILES if is_image_number(name) else MAX_FRAMES - 1
    if (bad := ~cells["frame"].between(0, limit) | (cells["frame"] % 1 != 0)).any():
        row = bad.idxmax()
        raise InputError(
            f'{origin.where(row)}: the frame is "{as_text(chunk[roles["frame"]])[row]}". Frames '
            f"are whole numbers from 0 to {limit:,}. If the column holds times, say so: "
            f"{set_option('table.columns.time', name)}."
        )


def check_units(chunk: pd.DataFrame, origin: Origin) -> None:
    for at, unit in origin.columns.unit_columns.items():
        if (other := ~as_text(chunk[at]).isin([unit, ""])).any():
            raise InputError(
                f"{origin.where(other.idxmax())}: {origin.columns.names[at]} is not {unit}, as in "
                "the first row. Give all rows in one unit."
            )
