"""`morphoscale status`."""

import time
from datetime import timedelta

import typer

from morphoscale.cli import options


def status(out: options.RunFolder) -> None:
    """Show how far a run has come, and what failed. Safe while it is running."""
    from morphoscale.engine.progress import Bar
    from morphoscale.store.folder import RunFolder
    from morphoscale.store.location import Location
    from morphoscale.store.manifest import STAGES

    folder = RunFolder(Location.of(out))
    manifest = folder.manifest()
    saved = folder.record("progress.json").read_json() or {}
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
    for field, error in manifest.failures.items():
        typer.echo(f"Failed: {field}: {error}")
    for notes in manifest.notes.values():
        for note in notes:
            typer.echo(f"Note: {note}")
