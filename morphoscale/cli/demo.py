"""`morphoscale demo`."""

from pathlib import Path
from typing import Annotated

import typer

from morphoscale.api import runs
from morphoscale.cli.run import resumable
from morphoscale.engine.processes import prepare_workers
from morphoscale.errors import InputError
from morphoscale.simulate.settings import INTERVAL_MIN, ScreenSpec

SCREEN = ScreenSpec(wells=12, fields=1, frames=48, size=(448, 576))


def demo(
    out: Annotated[Path, typer.Option("--out", "-o", metavar="OUT", help="The run folder.")] = Path(
        "demo"
    ),
) -> None:
    """Simulate a small screen, and analyse it from its images."""
    with resumable():
        prepare_workers("torch")  # while the simulator compiles
        screen = _simulate_into(out)
        done = runs.run(
            screen / "images", out, plate_map=screen / "plate_map.csv", interval_min=INTERVAL_MIN
        )
    typer.echo(f"Report: {done.path}/report.html")


def _simulate_into(out: Path) -> Path:
    """Put the simulated screen inside the run folder, unless an earlier demo left it there."""
    import tempfile

    from morphoscale.simulate.screen import write_screen
    from morphoscale.store.folder import RunFolder
    from morphoscale.store.location import Location

    folder = RunFolder(Location.of(out))
    screen = Path(folder.root.url) / "simulated"
    with folder.claim() as (manifest, _):
        if not screen.exists():
            if manifest.input:
                raise InputError(f"{out} holds a run of {manifest.input}. Choose another folder.")
            typer.echo(f"Simulating {SCREEN.wells} wells of {SCREEN.frames} frames.", err=True)
            with tempfile.TemporaryDirectory(dir=screen.parent) as scratch:
                write_screen(Path(scratch) / "screen", SCREEN)
                (Path(scratch) / "screen").rename(screen)
    return screen
