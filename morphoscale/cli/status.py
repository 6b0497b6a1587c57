"""`morphoscale status`."""

import time
from datetime import timedelta
from typing import Annotated

import typer

from morphoscale.cli import options
from morphoscale.errors import MorphoscaleError
from morphoscale.wording import counted, some


def status(
    out: options.RunFolder,
    verify: Annotated[
        bool, typer.Option("--verify", help="Read every file, and list those missing or damaged.")
    ] = False,
) -> None:
    """Show how far a run has come, and what failed. Safe while it is running."""
    from morphoscale.engine.progress import Bar
    from morphoscale.store.folder import RunFolder
    from morphoscale.store.location import Location
    from morphoscale.store.manifest import STAGES
    from morphoscale.store.published import earlier, outdated
    from morphoscale.store.verify import find_faults

    folder = RunFolder(Location.of(out))
    manifest = folder.manifest()
    saved = folder.progress.read_json() or {}
    bars = {stage: Bar(**bar) for stage, bar in saved.items()}
    typer.echo(f"{folder.root}: {len(manifest.fields):,} fields from {manifest.input}")
    for stage in STAGES:
        state = "complete" if stage in manifest.completed else bars.get(stage, "not started")
        if stage == "encode" and stage not in {*bars, *manifest.task_seconds}:
            continue  # it is optional
        seconds = manifest.task_seconds.get(stage)
        cost = f" ({timedelta(seconds=round(seconds))} of worker time)" if seconds else ""
        typer.echo(f"  {stage:<10}{state}{cost}")
    if bars and "report" not in manifest.completed:
        quiet_s = time.time() - max(bar.updated for bar in bars.values())
        typer.echo(f"The last task ended {timedelta(seconds=round(quiet_s))} ago.")
    if old := outdated(folder, manifest):
        typer.echo(f"Out of date: {some(old)}. They belong to {earlier(manifest)}.")
    for field, error in manifest.failures.items():
        typer.echo(f"Failed: {field}: {error}")
    for notes in manifest.notes.values():
        for note in notes:
            typer.echo(f"Note: {note}")
    if verify:
        faults = find_faults(folder, manifest)
        for fault in faults:
            typer.echo(f"{fault.fault.capitalize()}: {fault.file}")
        if faults:
            raise MorphoscaleError(
                f"{counted(len(faults), 'file')} missing or damaged. Delete any that is "
                "damaged, and `morphoscale resume` will make them anew."
            )
        typer.echo("Every file is there and whole.")
