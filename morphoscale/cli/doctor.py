"""`morphoscale doctor`."""

import typer

from morphoscale.cli import options
from morphoscale.engine.processes import prepare_workers


def doctor(
    scheduler: options.Scheduler = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Check this installation or a cluster, and compare each GPU path with the CPU's."""
    settings = options.settings(config, assignments, {"cluster.scheduler": scheduler})
    if settings.cluster.is_local:
        prepare_workers()

    from morphoscale.commands.doctor import examine
    from morphoscale.engine.engine import Engine
    from morphoscale.engine.progress import Progress

    failed = False
    with Engine(settings.cluster, Progress(show=True)) as engine:
        for check in examine(settings, engine):
            typer.echo(f"{check.outcome:<8}{check.subject}: {check.detail}")
            failed |= check.outcome == "FAILED"
    raise typer.Exit(int(failed))
