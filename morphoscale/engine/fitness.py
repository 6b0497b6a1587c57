"""Whether a cluster's workers can do a run, asked before any work."""

from morphoscale.engine.monitor import Monitor
from morphoscale.engine.progress import Progress
from morphoscale.engine.settings import ClusterSettings
from morphoscale.engine.task import WorkerRequirements, verify
from morphoscale.engine.workers import GPU
from morphoscale.errors import InputError


def check_workers(monitor: Monitor, needs: WorkerRequirements) -> None:
    """Refuse a cluster with a worker that could not do the run."""
    for address, problem in monitor.run_on(monitor.workers.offering(None), verify, needs).items():
        if isinstance(problem, InputError):
            raise problem
        if problem is not None:
            raise InputError(f"The worker at {address} cannot run morphoscale: {problem}")


def gpu_workers_device(monitor: Monitor, settings: ClusterSettings, progress: Progress) -> str:
    """The torch device of the workers that offer the GPU resource, which is only a label."""
    has_cuda: dict[str, object] = {}
    while not has_cuda:
        monitor.wait_for(GPU)
        has_cuda = monitor.run_on(monitor.workers.offering(GPU), _has_cuda)
    blind = [address for address, found in has_cuda.items() if found is not True]
    if not blind:
        return "cuda"
    problem = f'The worker at {blind[0]} offers the resource "GPU", but torch finds no GPU there.'
    if settings.needs_gpu or len(blind) < len(has_cuda):
        raise InputError(f"{problem} Check its driver and CUDA_VISIBLE_DEVICES.")
    progress.say(f"{problem} Networks will run on its CPU; cluster.device=gpu refuses that.")
    return "cpu"


def _has_cuda() -> bool:
    import torch

    return torch.cuda.is_available()
