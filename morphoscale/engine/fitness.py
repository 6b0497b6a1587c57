"""Whether a cluster's workers can do a run, asked before any work."""

from morphoscale.engine.monitor import Monitor
from morphoscale.engine.progress import Progress
from morphoscale.engine.settings import ClusterSettings
from morphoscale.engine.task import WorkerRequirements, verify
from morphoscale.engine.workers import GPU
from morphoscale.errors import InputError
from morphoscale.gpu import gpu_device


def check_workers(monitor: Monitor, needs: WorkerRequirements) -> None:
    """Refuse a cluster with a worker that could not do the run."""
    for address, problem in monitor.run_on(monitor.workers.offering(None), verify, needs).items():
        if isinstance(problem, InputError):
            raise problem
        if problem is not None:
            raise InputError(f"The worker at {address} cannot run morphoscale: {problem}")


def gpu_workers_device(
    monitor: Monitor, settings: ClusterSettings, progress: Progress
) -> str | None:
    """The torch device of the workers that offer the GPU resource, which is only a label.

    None if none of them has a GPU that works.
    """
    found: dict[str, object] = {}
    while not found:
        monitor.wait_for(GPU)
        found = monitor.run_on(monitor.workers.offering(GPU), gpu_device)
    blind = [address for address, answer in found.items() if isinstance(answer, Exception)]
    if not blind:
        return str(next(iter(found.values())))
    cause = str(found[blind[0]]).partition("\n")[0]
    problem = f'The worker at {blind[0]} offers the resource "GPU", but cannot use one: {cause}.'
    if settings.needs_gpu or len(blind) < len(found):
        raise InputError(problem)
    progress.say(f"{problem} Networks will run on all the CPUs; cluster.device=gpu refuses that.")
    return None
