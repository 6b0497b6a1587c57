"""`morphoscale view`."""

from contextlib import suppress
from typing import Annotated

import typer

from morphoscale.cli import options


def view(
    out: options.RunFolder,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="Default: any that is free.")
    ] = 0,
    at: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Start at the view that someone sent you.")
    ] = "",
) -> None:
    """Look at a run's wells, movies and cells in a browser. Safe while it is running."""
    from morphoscale.store.location import Location
    from morphoscale.viewer import memory
    from morphoscale.viewer.server import Viewer

    memory.keep_little()
    viewer = Viewer(Location.of(out), port)
    tunnel = f"ssh -L {viewer.port}:127.0.0.1:{viewer.port} THIS_MACHINE"
    typer.echo(f"Open {viewer.url}{''.join(at.partition('#')[1:])}")
    typer.echo(f"From another machine, first run: {tunnel}")
    typer.echo("Press Ctrl+C to stop.")
    with suppress(KeyboardInterrupt):
        viewer.serve()
