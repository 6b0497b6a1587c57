"""`morphoscale run`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from morphoscale import api
from morphoscale.cli import options
from morphoscale.errors import MorphoscaleError


def run(
    input: options.Input,
    out: Annotated[str, typer.Option("--out", "-o", metavar="OUT", help="The run folder.")],
    plate_map: options.PlateMap = None,
    control: Annotated[
        str | None,
        typer.Option(metavar="NAME", help='The condition to compare with. Default: "control".'),
    ] = None,
    positive_control: Annotated[
        str | None, typer.Option(metavar="NAME", help="A condition known to have an effect.")
    ] = None,
    masks: options.Masks = None,
    channel: options.Channel = None,
    pixel_size: Annotated[
        float | None, typer.Option(metavar="UM", help="Micrometres per pixel.")
    ] = None,
    interval: Annotated[
        float | None, typer.Option(metavar="MINUTES", help="Time between frames.")
    ] = None,
    segmenter: options.Segmenter = None,
    preset: options.Preset = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    until: Annotated[
        str,
        typer.Option(
            metavar="STAGE",
            help="Stop after ingest, calibrate, segment, measure, track, encode, embed or analyze.",
        ),
    ] = "report",
    seed: options.Seed = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Analyse a screen. Run it again to resume, or to redo only what a change affects."""
    with resumable():
        from morphoscale.config import parse_assignments

        done = api.run(
            input,
            out,
            plate_map=plate_map,
            control=control,
            positive_control=positive_control,
            masks=masks,
            channel=channel,
            pixel_size_um=pixel_size,
            interval_min=interval,
            segmenter=segmenter,
            preset=preset,
            config=config,
            settings=parse_assignments(assignments or []),
            until=until,
            seed=seed,
            workers=workers,
            scheduler=scheduler,
        )
    typer.echo(f"Report: {done.path}/report.html" if until == "report" else f"Done: {done.path}")


@contextmanager
def resumable() -> Iterator[None]:
    """Turn Ctrl-C into a message."""
    try:
        yield
    except KeyboardInterrupt:
        raise MorphoscaleError(
            "Interrupted. Finished work is kept: run the same command to go on."
        ) from None
