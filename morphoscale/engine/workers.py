"""Which workers a cluster has, and where a task may go."""

import time
from dataclasses import dataclass
from typing import Any

from distributed import Client

from morphoscale.engine.progress import Progress
from morphoscale.engine.settings import ClusterSettings
from morphoscale.engine.task import WorkerRequirements, verify
from morphoscale.errors import InputError

GPU = "GPU"
CPU = "morphoscale-CPU"
"""A resource that we give the other workers of a cluster with GPUs, to keep CPU work on them.

Naming the workers instead would strand a task when they leave, or, if only as a preference, let
an idle GPU worker steal it.
"""


@dataclass(frozen=True)
class Workers:
    """A cluster at one moment. Workers may join and leave, so it is asked for again and again."""

    gpu: tuple[str, ...]
    """Addresses of the workers that offer the GPU resource."""
    plain: tuple[str, ...]
    """Addresses of the others."""
    threads: int
    offers: dict[str, dict[str, float]]

    @classmethod
    def of(cls, client: Client) -> "Workers":
        workers = client.scheduler_info(n_workers=-1)["workers"]
        offers = {address: worker["resources"] for address, worker in workers.items()}
        return cls(
            gpu=tuple(address for address, offer in offers.items() if offer.get(GPU)),
            plain=tuple(address for address, offer in offers.items() if not offer.get(GPU)),
            threads=sum(worker["nthreads"] for worker in workers.values()),
            offers=offers,
        )

    @property
    def window(self) -> int:
        """Graphs to keep submitted. Tasks with a resource skip the scheduler's own queue."""
        return 2 * self.threads + 2

    def offering(self, resource: str | None) -> tuple[str, ...]:
        return {GPU: self.gpu, CPU: self.plain, None: self.gpu + self.plain}[resource]

    def resource_for(self, *, gpu: bool) -> str | None:
        """What a task asks for. CPU work stays off GPU workers while there are others."""
        if gpu:
            return GPU
        return CPU if self.gpu and self.plain else None

    def tag_plain_workers(self, client: Client) -> None:
        if untagged := [address for address in self.plain if CPU not in self.offers[address]]:
            client.run(_offer_cpu, workers=untagged, on_error="ignore")
            client.run_on_scheduler(_wake_stranded_tasks)


async def _offer_cpu(dask_worker: Any) -> None:
    await dask_worker.set_resources(**{CPU: dask_worker.state.nthreads})


def _wake_stranded_tasks(dask_scheduler: Any) -> None:
    """The scheduler reconsiders them when a worker joins, but not when one gains a resource."""
    for worker in list(dask_scheduler.running):
        moves = dask_scheduler.bulk_schedule_unrunnable_after_adding_worker(worker)
        dask_scheduler.transitions(moves, "morphoscale-resources")


def wait_for_workers(client: Client, settings: ClusterSettings, progress: Progress) -> None:
    """Return once the cluster can do the run: a batch queue may take a while to start it."""
    resource = GPU if settings.needs_gpu else None
    wanted = 'worker with the resource "GPU"' if resource else "worker"
    if not Workers.of(client).offering(resource):
        progress.say(f"Waiting up to {settings.patience_s:g} s for a {wanted}.")
    deadline = time.monotonic() + settings.patience_s
    while not Workers.of(client).offering(resource):
        if time.monotonic() > deadline:
            raise InputError(
                f"The cluster has had no {wanted} for {settings.patience_s:g} s. "
                "Start one, or raise cluster.wait_s."
            )
        time.sleep(0.2)


def check_workers(client: Client, needs: WorkerRequirements) -> None:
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
