"""The cell table with each cell's condition, map position and state; and the CSV export."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from morphoscale.api.run_folder import Run
from morphoscale.keys import WELL, FieldKey
from morphoscale.spreadsheet import disarmed

_FROM_SNIPPETS = {"umap_1": np.nan, "umap_2": np.nan, "microstate": -1, "state": 0}
"""What a cell gets from the snippet that ends in it, and what it gets if none does.

Since format 2, cells have a state of their own.
"""


def annotated_cells(run: Run, keys: Sequence[FieldKey]) -> Iterator[tuple[FieldKey, pd.DataFrame]]:
    """A field at a time, so that a whole plate is never in memory."""
    wells = run.table("wells").set_index(WELL)[["condition", "dose", "excluded"]].to_dict("index")
    for key in keys:
        cells = run.field_cells(key)
        snippets = run.field_snippets(key) if run.has_snippets(key) else cells.iloc[:0]
        snippets = snippets.reindex(columns=["frame", "label", *_FROM_SNIPPETS])
        placed = cells[["frame", "label"]].merge(snippets, "left", on=["frame", "label"])
        added = {
            name: placed[name].astype(float).fillna(absent).astype(type(absent))
            for name, absent in _FROM_SNIPPETS.items()
            if name not in cells
        }
        yield key, pd.concat([cells, pd.DataFrame(wells[key[:2]] | added, cells.index)], axis=1)


def write_csv(run: Run, keys: Sequence[FieldKey], file: Path) -> None:
    """By Arrow, which writes numbers several times as fast as pandas."""
    with file.open("wb") as stream:
        for number, (_, cells) in enumerate(annotated_cells(run, keys)):
            table = pa.Table.from_pandas(disarmed(cells), preserve_index=False, nthreads=1)
            columns = [
                pc.if_else(column, "True", "False") if column.type == pa.bool_() else column
                for column in table.columns
            ]
            options = csv.WriteOptions(include_header=number == 0)
            csv.write_csv(pa.table(columns, table.column_names), stream, options)
