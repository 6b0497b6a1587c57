"""`morphoscale simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from morphoscale.simulate.settings import ScreenSpec

_DEFAULT = ScreenSpec()


def simulate(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder.")],
    wells: Annotated[
        int, typer.Option(metavar="N", help="Up to 384. From 24, a whole dose series is included.")
    ] = _DEFAULT.wells,
    fields: Annotated[int, typer.Option(metavar="N", help="Fields in a well.")] = _DEFAULT.fields,
    frames: Annotated[
        int, typer.Option(metavar="N", help="Frames in a movie, 30 minutes apart.")
    ] = _DEFAULT.frames,
    cells: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Cells in a field's first frame.",
            show_default="one for every 64 x 64 pixels",
        ),
    ] = _DEFAULT.cells,
    size: Annotated[
        tuple[int, int], typer.Option(metavar="H W", help="Height and width, in pixels.")
    ] = _DEFAULT.size,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The same seed gives the same screen.")
    ] = _DEFAULT.seed,
) -> None:
    """Write a simulated phase-contrast screen, with its masks, plate map and true answers."""
    spec = ScreenSpec(wells=wells, fields=fields, frames=frames, cells=cells, size=size, seed=seed)

    from morphoscale.simulate.screen import write_screen

    typer.echo(f"Simulating {wells * fields * frames:,} images...")
    write_screen(out, spec)
    typer.echo(f"Wrote images/, masks/, plate_map.csv and truth/ in {out}")
