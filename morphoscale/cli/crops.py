"""`morphoscale crops`."""

from pathlib import Path
from typing import Annotated

import typer

from morphoscale.cli import options


def crops(
    run: options.RunFolder,
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="FOLDER", help="A new folder for the crops.")
    ],
    count: Annotated[
        int, typer.Option(metavar="N", min=1, max=100_000, help="How many cells to draw.")
    ] = 1000,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Seeds the draw.")] = 0,
) -> None:
    """Sample a run's cells as pictures, to sort into live/ and dead/ for `train`."""
    from morphoscale.commands.crops_to_sort import write_crops
    from morphoscale.store.folder import RunFolder
    from morphoscale.store.location import Location

    written = write_crops(RunFolder(Location.of(run)), out, count, seed)
    typer.echo(
        f"Wrote {written:,} crops to {out}. Judge the cell in the middle of each: move about 100 "
        f"into live/, and as many dead cells and debris as you find into dead/. Then:\n"
        f"  morphoscale train {out} -o dead.safetensors"
    )
