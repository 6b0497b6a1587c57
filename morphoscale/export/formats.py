"""Which files each format makes of a run. Nothing is overwritten, or left half written."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from morphoscale.api.run_folder import Run
from morphoscale.errors import InputError
from morphoscale.export.h5ad import write_anndata
from morphoscale.export.lineages import write_ctc, write_geff
from morphoscale.export.movie import write_movie
from morphoscale.export.old_zarr import write_ome_zarr_04
from morphoscale.export.tables import write_csv
from morphoscale.keys import FieldKey
from morphoscale.store.field import plate_folder

_ALL_FIELDS_TOGETHER = {"anndata": (write_anndata, "anndata"), "csv": (write_csv, "cells.csv")}
_FIELD_BY_FIELD = {
    "ctc": (write_ctc, "_RES"),
    "geff": (write_geff, ".geff"),
    "movie": (write_movie, ".gif"),
    "ome-zarr-0.4": (write_ome_zarr_04, ".ome.zarr"),
}


def export(run: Run, format: str, keys: Sequence[FieldKey], folder: Path) -> Iterator[Path]:
    """Write these fields into a folder, and yield each file or subfolder when it is whole."""
    run.require("track")
    writers = _writers(run, format, keys)
    if taken := [folder / name for name in writers if (folder / name).exists()]:
        raise InputError(f"{taken[0]} exists already. Remove it, or choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, write in writers.items():
        with TemporaryDirectory(prefix=".", dir=folder) as scratch:
            write(Path(scratch) / name)
            yield (Path(scratch) / name).rename(folder / name)


def _writers(run: Run, format: str, keys: Sequence[FieldKey]) -> dict[str, Callable[[Path], None]]:
    if format in _ALL_FIELDS_TOGETHER:
        write_all, name = _ALL_FIELDS_TOGETHER[format]
        return {name: partial(write_all, run, keys)}
    if format not in _FIELD_BY_FIELD:
        known = ", ".join(sorted(_ALL_FIELDS_TOGETHER | _FIELD_BY_FIELD))
        raise InputError(f'There is no format "{format}". Choose from {known}.')
    write, suffix = _FIELD_BY_FIELD[format]
    return {
        f"{plate_folder(key.plate)}_{key.well}_{key.field}{suffix}": partial(write, run, key)
        for key in keys
    }
