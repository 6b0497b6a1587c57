"""`morphoscale layout` and `morphoscale power`: planning the next experiment."""

from pathlib import Path
from typing import Annotated

import typer

from morphoscale.cli import options
from morphoscale.errors import InputError
from morphoscale.wording import counted


def layout(
    out: Annotated[Path, typer.Argument(metavar="MAP.csv", help="The plate map to write.")],
    conditions: Annotated[
        list[str] | None, typer.Argument(metavar="[CONDITION]...", help="The treatments.")
    ] = None,
    like: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also those of this plate map, with doses.")
    ] = None,
    control: Annotated[str, typer.Option(metavar="NAME", help="The control's name.")] = "control",
    replicates: Annotated[int, typer.Option(metavar="N", min=1, help="Wells for each.")] = 3,
    controls: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Control wells on a plate. Default: all that are left."
        ),
    ] = None,
    wells: Annotated[int, typer.Option(metavar="N", help="The plate's format.")] = 96,
    margin: Annotated[
        int, typer.Option(metavar="N", min=0, help="Outer rings to leave empty.")
    ] = 0,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Seeds the layout.")] = 0,
) -> None:
    """Write a randomised plate map, balanced over rows, columns, the edge and plates."""
    import pandas as pd

    from morphoscale.design.layout import lay_out
    from morphoscale.design.plate_design import PlateDesign
    from morphoscale.spreadsheet import spreadsheet_csv

    if out.exists():
        raise InputError(f"{out} exists. Give another name, or remove it.")
    named = [pd.DataFrame({"condition": conditions or []}, dtype=str)]
    if like:
        given = PlateDesign.read(like).wells
        named.append(
            given[["condition", "dose", "dose_unit"]].rename(columns={"dose_unit": "unit"})
        )
    treatments = pd.concat(named).drop_duplicates()
    treatments = treatments[~treatments["condition"].str.casefold().isin(["", control.casefold()])]
    if treatments.empty:
        raise InputError("Name a condition besides the control, or give a plate map with --like.")
    table = lay_out(
        treatments,
        control,
        replicates=replicates,
        controls=controls,
        wells=wells,
        margin=margin,
        seed=seed,
    )
    out.write_bytes(spreadsheet_csv(table))
    plates = counted(table["plate"].nunique(), "plate")
    typer.echo(f"Wrote {out}: {counted(len(table), 'well')} on {plates}.")


def power(
    pilot: options.RunFolder,
    effect: Annotated[
        float, typer.Option(metavar="SD", help="The change to find, in SD of all cells.")
    ] = 0.5,
    feature: Annotated[
        str | None, typer.Option(metavar="NAME", help="In this feature. Default: a typical one.")
    ] = None,
    cells: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Cells in a well. May be repeated.")
    ] = None,
    conditions: Annotated[int, typer.Option(metavar="N", help="Conditions in the screen.")] = 1,
    chance: Annotated[float, typer.Option(metavar="P", help="Of finding the effect.")] = 0.8,
) -> None:
    """Say from a pilot run how many wells and cells an effect of a given size needs."""
    import morphoscale as ms

    table = ms.wells_needed(
        ms.open(pilot),
        effect,
        feature=feature,
        cells=cells or (),
        conditions=conditions,
        chance=chance,
    )
    for row in table.itertuples():
        typer.echo(
            f"With {counted(row.cells, 'cell')} in a well: {counted(row.wells, 'well')} of each "
            f"condition and {row.control_wells} controls find it {row.power:.0%} of the time."
        )
