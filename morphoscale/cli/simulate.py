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
    flatness: Annotated[
        float, typer.Option(metavar="0..1", help="How wide, thin and faint the cells are.")
    ] = _DEFAULT.flatness,
    sheets: Annotated[
        bool, typer.Option("--sheets", help="Cells grow in islands, with no gaps between them.")
    ] = _DEFAULT.sheets,
    mitosis_frames: Annotated[
        int, typer.Option(metavar="N", help="Frames that a mother takes to round up.")
    ] = _DEFAULT.mitosis_frames,
    debris: Annotated[
        float, typer.Option(metavar="N", help="Clumps of debris for every 100 x 100 pixels.")
    ] = _DEFAULT.debris,
    focus_drift_px: Annotated[
        float, typer.Option(metavar="PX", help="The greatest blur, as the focus wanders.")
    ] = _DEFAULT.focus_drift_px,
    open_edges: Annotated[
        bool, typer.Option("--open-edges", help="Cells enter and leave the field.")
    ] = _DEFAULT.open_edges,
) -> None:
    """Write a simulated phase-contrast screen, with its masks, plate map and true answers."""
    spec = ScreenSpec(
        wells=wells,
        fields=fields,
        frames=frames,
        cells=cells,
        size=size,
        seed=seed,
        flatness=flatness,
        sheets=sheets,
        mitosis_frames=mitosis_frames,
        debris=debris,
        focus_drift_px=focus_drift_px,
        open_edges=open_edges,
    )

    from morphoscale.simulate.screen import write_screen

    typer.echo(f"Simulating {wells * fields * frames:,} images...")
    write_screen(out, spec)
    typer.echo(f"Wrote images/, masks/, plate_map.csv and truth/ in {out}")
