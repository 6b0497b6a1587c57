"""The cell table with each cell's condition, map position and state; and the CSV export."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from morphoscale.api.run_folder import Run
from morphoscale.keys import WELL, FieldKey
from morphoscale.spreadsheet import spreadsheet_csv

_FROM_SNIPPETS = {"umap_1": np.nan, "umap_2": np.nan, "microstate": -1, "state": 0}
"""What a cell gets from the snippet that ends in it, and what it gets if none does.

Since format 2, cells have a state of their own.
"""


def annotated_cells(run: Run, keys: Sequence[FieldKey]) -> Iterator[tuple[FieldKey, pd.DataFrame]]:
    """A field at a time, so that a whole plate is never in memory."""
    wells = run.table("wells")[[*WELL, "condition", "dose", "excluded"]]
    for key in keys:
        cells = run.field_cells(key).merge(wells, on=WELL)
        snippets = run.field_snippets(key) if run.has_snippets(key) else cells.iloc[:0]
        snippets = snippets.reindex(columns=["frame", "label", *_FROM_SNIPPETS])
        placed = cells[["frame", "label"]].merge(snippets, "left", on=["frame", "label"])
        added = {
            name: placed[name].astype(float).fillna(absent).astype(type(absent))
            for name, absent in _FROM_SNIPPETS.items()
            if name not in cells
        }
        yield key, pd.concat([cells, pd.DataFrame(added)], axis=1)


def write_csv(run: Run, keys: Sequence[FieldKey], file: Path) -> None:
    with file.open("wb") as stream:
        for number, (_, cells) in enumerate(annotated_cells(run, keys)):
            stream.write(spreadsheet_csv(cells, header=number == 0))
