"""`morphoscale inspect`: what an input holds, before any work is done."""

import typer

from morphoscale.cli import options


def inspect(
    source: options.Input,
    plate_map: options.PlateMap = None,
    masks: options.Masks = None,
    channel: options.Channel = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Show how INPUT is understood: channels, times, unused files, and each plate's holes."""
    from morphoscale.sources import overview
    from morphoscale.sources.experiment import examine_experiment

    settings = options.settings(config, assignments, {"input.channel": channel})
    experiment = examine_experiment(source, masks, plate_map, settings.input, settings.table)
    typer.echo("\n".join(overview.lines(experiment)))
