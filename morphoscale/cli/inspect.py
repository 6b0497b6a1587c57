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
    """Show what INPUT holds: channels, times, and each plate's holes and unmatched wells."""
    from morphoscale.config import load_settings, parse_assignments
    from morphoscale.sources import overview
    from morphoscale.sources.images.masks import scan_masks
    from morphoscale.sources.images.scan import examine
    from morphoscale.sources.plate_maps.read import read_plate_map
    from morphoscale.sources.tracks.read import is_track_table, read_tracks

    values = parse_assignments(assignments or ()) | ({"input.channel": channel} if channel else {})
    settings = load_settings(config, values)
    conditions = read_plate_map(plate_map, settings.input) if plate_map else None
    if is_track_table(source):
        table = read_tracks(source, settings.table, settings.input)
        conditions = table.plate_map if conditions is None else conditions
        typer.echo("\n".join(overview.lines(overview.of_tracks(table), conditions)))
        return
    found = examine(source, settings.input)
    typer.echo("\n".join(overview.lines(overview.of_images(found), conditions)))
    if masks and not found.problems:
        scan_masks(masks, found.inventory, settings.input)
        typer.echo("\nEvery label-free image has its mask.")
