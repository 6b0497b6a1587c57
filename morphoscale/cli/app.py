"""The `morphoscale` command: its subcommands, and how errors become exit statuses."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from morphoscale import __version__
from morphoscale.cli.crops import crops
from morphoscale.cli.demo import demo
from morphoscale.cli.doctor import doctor
from morphoscale.cli.export import export
from morphoscale.cli.inspect import inspect
from morphoscale.cli.layout import layout, power
from morphoscale.cli.preview import preview
from morphoscale.cli.run import resume, run
from morphoscale.cli.simulate import simulate
from morphoscale.cli.status import status
from morphoscale.cli.train import train
from morphoscale.cli.view import view
from morphoscale.engine.processes import allow_forking
from morphoscale.errors import MorphoscaleError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
_COMMANDS = run, resume, inspect, preview, demo, simulate, status, export, crops, train, doctor
for command in (*_COMMANDS, layout, power, view):
    # Left to itself, the list of commands cuts each summary off at the line's end.
    app.command(short_help=str(command.__doc__).partition("\n")[0])(command)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"morphoscale {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Cell states, their dynamics and a hit list from label-free time-lapse screens."""


def run_command() -> None:
    """Exit with 0 when done, 2 if the input or settings were refused, and 1 for anything else."""
    try:
        app(prog_name="morphoscale")
    except (MorphoscaleError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(getattr(error, "exit_status", 1))


def main() -> None:
    """The command in a process of its own, which it may set up as it likes."""
    allow_forking()
    # Python would search all that is imported for garbage, again and again and then at its exit.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    run_command()
