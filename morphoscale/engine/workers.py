"""Which workers a cluster has, and where a task may go."""

import time
from dataclasses import dataclass
from typing import Any

from distributed import Client

from morphoscale.engine.progress import Progress
from morphoscale.engine.settings import ClusterSettings
from morphoscale.engine.task import Needs, verify
from morphoscale.errors import InputError


@dataclass(frozen=True)
class Workers:
    """A cluster at one moment. Workers may join and leave, so it is asked for again and again."""

    gpu: tuple[str, ...]
    """Addresses of the workers that offer the GPU resource."""
    plain: tuple[str, ...]
    """Addresses of the others."""
    threads: int

    @classmethod
    def of(cls, client: Client) -> "Workers":
        workers = client.scheduler_info(n_workers=-1)["workers"]
        resources = {address: worker["resources"] for address, worker in workers.items()}
        plain = tuple(address for address, offer in resources.items() if not offer.get("GPU"))
        return cls(
            gpu=tuple(address for address, offer in resources.items() if offer.get("GPU")),
            plain=plain,
            threads=sum(worker["nthreads"] for worker in workers.values()),
        )

    @property
    def window(self) -> int:
        """Graphs to keep submitted. Tasks with a resource skip the scheduler's own queue."""
        return 2 * self.threads + 2

    def can_take(self, *, gpu: bool) -> bool:
        return bool(self.gpu) if gpu else self.threads > 0

    def placement(self, *, gpu: bool) -> dict[str, Any]:
        """Dask's restrictions for a task. CPU work stays off GPU workers while there are others."""
        if gpu:
            return {"resources": {"GPU": 1}}
        if self.gpu and self.plain:
            return {"workers": list(self.plain), "allow_other_workers": True}
        return {}


def wait_for_workers(client: Client, settings: ClusterSettings, progress: Progress) -> None:
    """Return once the cluster can do the run: a batch queue may take a while to start it."""
    gpu = settings.needs_gpu
    wanted = 'worker with the resource "GPU"' if gpu else "worker"
    if not Workers.of(client).can_take(gpu=gpu):
        progress.say(f"Waiting up to {settings.patience_s:g} s for a {wanted}.")
    deadline = time.monotonic() + settings.patience_s
    while not Workers.of(client).can_take(gpu=gpu):
        if time.monotonic() > deadline:
            raise InputError(
                f"The cluster has had no {wanted} for {settings.patience_s:g} s. "
                "Start one, or raise cluster.wait_s."
            )
        time.sleep(0.2)


def check_workers(client: Client, needs: Needs) -> None:
    """Refuse, before any work, a cluster with a worker that could not do it."""
    for address, problem in client.run(verify, needs, on_error="return").items():
        if isinstance(problem, InputError):
            raise problem
        if problem is not None:
            raise InputError(f"The worker at {address} cannot run morphoscale: {problem}")


def gpu_workers_device(client: Client, settings: ClusterSettings, progress: Progress) -> str:
    """The torch device of the workers that offer the GPU resource, which is only a label."""
    has_cuda = client.run(_has_cuda, workers=list(Workers.of(client).gpu))
    blind = [address for address, found in has_cuda.items() if not found]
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
