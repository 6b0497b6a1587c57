"""`morphoscale export`."""

from pathlib import Path
from typing import Annotated

import typer

from morphoscale.api import runs
from morphoscale.cli import options
from morphoscale.errors import InputError


def export(
    run_folder: options.RunFolder,
    format: Annotated[
        str, typer.Option(metavar="NAME", help="anndata, csv, ctc, geff, movie or ome-zarr-0.4.")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FOLDER", help="Where to write.")],
    plate: Annotated[str | None, typer.Option(metavar="NAME", help="Only this plate.")] = None,
    well: Annotated[str | None, typer.Option(metavar="NAME", help="Only this well.")] = None,
    field: Annotated[int | None, typer.Option(metavar="N", help="Only this field.")] = None,
) -> None:
    """Write a run's cells, tracks or movies in another tool's format."""
    from morphoscale.design.wells import parse_well
    from morphoscale.export import formats

    run = runs.open(run_folder)
    wanted = plate, well and (parse_well(well) or well), field
    keys = [
        key
        for key in run.fields
        if all(choice in (None, part) for choice, part in zip(wanted, key, strict=True))
    ]
    if not keys:
        raise InputError(f"{run.path} has no such field. results/frames.csv lists those it has.")
    for path in formats.export(run, format, keys, out):
        typer.echo(path)
