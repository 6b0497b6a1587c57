"""btrack's HDF5 files, as tables of tracked cells."""

from dataclasses import replace
from typing import Any

import h5py
import numpy as np
import pandas as pd

from morphoscale.errors import InputError
from morphoscale.sources.tracks.formats import open_unpacked
from morphoscale.sources.tracks.table import Table, table_of
from morphoscale.wording import counted, some


def is_btrack(path: str) -> bool:
    with open_unpacked(path) as stream, h5py.File(stream) as file:
        return "tracks" in file


def open_btrack(path: str) -> Table:
    try:
        with open_unpacked(path) as stream, h5py.File(stream) as file:
            kind, *others = file["tracks"]
            if others or "f_expr" in file["tracks"][kind].attrs:
                raise InputError(
                    f"{path} has filtered objects, or several kinds ({some([kind, *others])}). "
                    "Export the tracks to analyse with btrack.io.export_CSV."
                )
            return _table(path, file["objects"][kind], file["tracks"][kind])
    except (KeyError, IndexError, ValueError) as error:
        raise InputError(f"{path} does not hold btrack's objects and tracks ({error}).") from None


def _table(path: str, objects: Any, tracks: Any) -> Table:
    """`map` gives each track its part of `tracks`: rows of the objects, or below 0 for dummies."""
    coordinates, rows = objects["coords"][:], tracks["tracks"][:]
    lineage = np.repeat(tracks["LBEPR"][:], np.diff(tracks["map"][:].astype(int)).ravel(), axis=0)
    properties = {n: v[:] for n, v in objects.get("properties", {}).items() if v.ndim == 1}
    cells = pd.DataFrame(properties | dict(zip("txyz", coordinates.T, strict=False)))
    real = rows >= 0
    cells = cells.iloc[rows[real]].assign(track=lineage[real, 0], parent=lineage[real, 3])
    n_left = len(coordinates) - len(cells)
    notes = [f"Left out {counted(n_left, 'object')} in none of btrack's tracks."] if n_left else []
    return replace(table_of(path, cells), notes=notes, row_noun="object")
