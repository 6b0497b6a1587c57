"""`morphoscale inspect`: what an input holds, before any work is done."""

from pathlib import Path
from typing import Annotated

import typer

from morphoscale.cli import options


def inspect(
    source: options.Input,
    plate_map: options.PlateMap = None,
    masks: options.Masks = None,
    channel: options.Channel = None,
    control: Annotated[
        str | None, typer.Option(metavar="NAME", help="The control, to check the layout.")
    ] = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    write_samples: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Write a sheet of the movies or wells, to fill in."),
    ] = None,
) -> None:
    """Show how INPUT is understood: channels, times, unused files, and each plate's holes."""
    from morphoscale.analysis.hits.notes import planned_notes
    from morphoscale.sources import overview
    from morphoscale.sources.blank_sheet import write_blank_sheet
    from morphoscale.sources.experiment import examine_experiment

    settings = options.settings(
        config, assignments, {"input.channel": channel, "screen.control": control}
    )
    experiment = examine_experiment(source, masks, plate_map, settings.input, settings.table)
    typer.echo("\n".join(overview.lines(experiment)))
    for note in planned_notes(experiment.wells, settings.screen):
        typer.echo(f"\n{note}")
    if write_samples:
        write_blank_sheet(experiment, source, write_samples)
        typer.echo(f"\nFill in {write_samples}, and give it with --plate-map.")
