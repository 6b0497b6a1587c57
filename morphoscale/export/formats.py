"""Which files each format makes of a run. Nothing is overwritten, or left half written."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

from morphoscale.api.run_folder import Run
from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.store.field import plate_folder

# By name, so that a format imports only its own libraries.
_ALL_FIELDS_TOGETHER = {
    "anndata": ("h5ad:write_anndata", "anndata"),
    "csv": ("tables:write_csv", "cells.csv"),
}
_FIELD_BY_FIELD = {
    "ctc": ("lineages:write_ctc", "_RES"),
    "geff": ("lineages:write_geff", ".geff"),
    "movie": ("movie:write_movie", ".gif"),
    "ome-zarr-0.4": ("old_zarr:write_ome_zarr_04", ".ome.zarr"),
}
FORMATS = sorted(_ALL_FIELDS_TOGETHER | _FIELD_BY_FIELD)
_MOST_THREADS = 4
"""Each holds a field's cells, and for a GIF all of its frames."""


def export(run: Run, format: str, keys: Sequence[FieldKey], folder: Path) -> Iterator[Path]:
    """Write these fields into a folder, and yield each file or subfolder when it is whole."""
    run.require("track")
    writers = _writers(run, format, keys)
    if taken := [folder / name for name in writers if (folder / name).exists()]:
        raise InputError(f"{taken[0]} exists already. Remove it, or choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)

    def write(name: str) -> Path:
        with TemporaryDirectory(prefix=".", dir=folder) as scratch:
            writers[name](Path(scratch) / name)
            return (Path(scratch) / name).rename(folder / name)

    if len(writers) == 1:  # In this thread, where Ctrl-C stops it at once.
        yield from map(write, writers)
        return
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
        yield from threads.map(write, writers)


def _writers(run: Run, format: str, keys: Sequence[FieldKey]) -> dict[str, Callable[[Path], None]]:
    if format not in FORMATS:
        raise InputError(f'There is no format "{format}". Choose from {", ".join(FORMATS)}.')
    writer, name = (_ALL_FIELDS_TOGETHER | _FIELD_BY_FIELD)[format]
    write = resolve_name(f"{__package__}.{writer}")
    if format in _ALL_FIELDS_TOGETHER:
        return {name: partial(write, run, keys)}
    return {
        f"{plate_folder(key.plate)}_{key.well}_{key.field}{name}": partial(write, run, key)
        for key in keys
    }
