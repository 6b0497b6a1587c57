"""`morphoscale run` and `morphoscale resume`."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from morphoscale.api import runs
from morphoscale.cli import options
from morphoscale.errors import InputError, MorphoscaleError

if TYPE_CHECKING:
    from morphoscale.api.run_folder import Run

Control = Annotated[
    str | None,
    typer.Option(metavar="NAME", help='The condition to compare with. Default: "control".'),
]
PositiveControl = Annotated[
    str | None, typer.Option(metavar="NAME", help="A condition known to have an effect.")
]
PixelSize = Annotated[
    float | None, typer.Option("--pixel-size", metavar="UM", help="Micrometres per pixel.")
]
Interval = Annotated[
    float | None, typer.Option("--interval", metavar="MINUTES", help="Time between frames.")
]
Until = Annotated[
    str,
    typer.Option(
        metavar="STAGE",
        help="Stop after ingest, calibrate, segment, measure, track, encode, embed or analyze.",
    ),
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Go ahead even if finished image work is discarded.")
]
Share = Annotated[
    str | None,
    typer.Option(
        metavar="K/N", help="For a job array: the image stages of one share of the fields."
    ),
]
Watch = Annotated[
    bool, typer.Option("--watch", help="Follow the input as files arrive, until Ctrl-C.")
]


def run(
    input: options.Input,
    out: Annotated[str, typer.Option("--out", "-o", metavar="OUT", help="The run folder.")],
    plate_map: options.PlateMap = None,
    control: Control = None,
    positive_control: PositiveControl = None,
    masks: options.Masks = None,
    channel: options.Channel = None,
    pixel_size_um: PixelSize = None,
    interval_min: Interval = None,
    segmenter: options.Segmenter = None,
    preset: options.Preset = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    until: Until = "report",
    seed: options.Seed = None,
    overwrite: Overwrite = False,
    share: Share = None,
    watch: Watch = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Analyse a screen. Run it again to redo only what a change affects."""
    _call(runs.run, **locals())


def resume(
    out: options.RunFolder,
    plate_map: options.PlateMap = None,
    control: Control = None,
    positive_control: PositiveControl = None,
    masks: options.Masks = None,
    channel: options.Channel = None,
    pixel_size_um: PixelSize = None,
    interval_min: Interval = None,
    segmenter: options.Segmenter = None,
    preset: options.Preset = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    until: Until = "report",
    seed: options.Seed = None,
    overwrite: Overwrite = False,
    share: Share = None,
    watch: Watch = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Go on with a run as it was made. Any options are changes on top."""
    _call(runs.resume, **locals())


@contextmanager
def resumable() -> Iterator[None]:
    """Turn Ctrl-C into a message."""
    try:
        yield
    except KeyboardInterrupt:
        raise MorphoscaleError(
            "Interrupted. Finished work is kept: run the same command to go on."
        ) from None


def _call(
    function: Callable[..., "Run"], assignments: list[str] | None, share: str | None, **given: Any
) -> None:
    with resumable():
        from morphoscale.config import parse_assignments

        settings = parse_assignments(assignments or [])
        done = function(settings=settings, share=_parse_share(share), **given)
    if share:
        typer.echo(f"Share {share} is done. After the last: morphoscale resume {done.path}")
    elif given["until"] == "report":
        typer.echo(f"Report: {done.path}/report.html")
    else:
        typer.echo(f"Done: {done.path}")


def _parse_share(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d+)/(\d+)", text.strip())):
        raise InputError(f'--share "{text}": write K/N, as in 3/20 for the third of twenty.')
    return int(match[1]), int(match[2])
