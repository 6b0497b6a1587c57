"""One table of tracks, opened in any format and not yet read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from morphoscale.arrays import Floats
from morphoscale.sources.sheets import TEXT, tidy

HEAD_ROWS = 2000
CHUNK_CELLS = 2_000_000
"""About how many values are in memory at once while a table is read."""


@dataclass(frozen=True)
class Table:
    """Its columns are numbered from 0, and its rows are indexed as a user would count them."""

    path: str
    """The file, and the sheet if it has several."""
    names: Sequence[str]
    head: pd.DataFrame
    """The first rows, as text."""
    chunks: Callable[[set[int], set[int]], Iterable[pd.DataFrame]]
    """From the columns wanted as numbers and as text, all rows. Numbers may come as text."""
    notes: Sequence[str] = ()
    row_noun: str = "row"
    semicolons: bool = False
    edges: Floats | None = None
    """(links, 2): the ids of the spots that are linked, in either order."""
    pixel_size_um: float | None = None
    interval_min: float | None = None


def table_of(path: str, cells: pd.DataFrame) -> Table:
    """A table that is in memory already."""
    numbered = cells.set_axis(range(cells.shape[1]), axis=1)
    head = numbered.head(HEAD_ROWS).apply(as_text)
    return Table(path, list(cells.columns), head, lambda *_: [numbered])


def as_text(values: pd.Series) -> pd.Series:
    """A column of any type as text, with nothing for a missing value."""
    texts = pa.array(values, from_pandas=True).cast(pa.large_string()).fill_null("")
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        distinct = pc.unique(texts)
        tidied = pa.array(map(tidy, distinct.to_pylist()), pa.large_string())
        texts = tidied.take(pc.index_in(texts, distinct))
    return pd.Series(pc.utf8_trim_whitespace(texts), values.index, dtype=TEXT)
