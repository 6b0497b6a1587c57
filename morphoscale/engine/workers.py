"""Which workers a cluster has, and where a task may go."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

GPU = "GPU"
CPU = "morphoscale-CPU"
"""A resource that we give the other workers of a cluster with GPUs, to keep CPU work on them.

Naming the workers instead would strand a task when they leave, or, if only as a preference, let
an idle GPU worker steal it.
"""


@dataclass(frozen=True)
class Worker:
    """What the scheduler knows of one worker."""

    address: str
    threads: int
    resources: Mapping[str, float]
    last_seen: float
    """The time of its last heartbeat, on the scheduler's clock."""
    has_nanny: bool
    paused: bool
    """Dask has paused it for its memory, and it has no task under way whose end could free some."""
    memory_bytes: int
    limit_bytes: int

    @classmethod
    def of(cls, address: str, info: Mapping[str, Any]) -> "Worker":
        metrics = info["metrics"]
        return cls(
            address=address,
            threads=info["nthreads"],
            resources=info["resources"],
            last_seen=info["last_seen"],
            has_nanny=bool(info["nanny"]),
            paused=info["status"] == "paused" and not metrics["task_counts"].get("executing"),
            memory_bytes=metrics["memory"],
            limit_bytes=info["memory_limit"] or 0,
        )

    def suits(self, resource: str | None) -> bool:
        return resource is None or (resource == GPU) == bool(self.resources.get(GPU))

    @property
    def why_paused(self) -> str:
        return (
            f"The worker at {self.address} is paused, since it holds "
            f"{self.memory_bytes / 1e9:.2g} GB of memory and its limit is "
            f"{self.limit_bytes / 1e9:.2g} GB."
        )


@dataclass(frozen=True)
class Workers:
    """A cluster at one moment. Workers may join and leave, so it is asked for again and again."""

    listed: tuple[Worker, ...] = ()

    def offering(self, resource: str | None) -> tuple[str, ...]:
        return tuple(worker.address for worker in self.listed if worker.suits(resource))

    def able(self, resource: str | None) -> tuple[str, ...]:
        """Those that offer the resource, and are not paused."""
        return tuple(w.address for w in self.listed if w.suits(resource) and not w.paused)

    @property
    def untagged(self) -> tuple[str, ...]:
        """Those without a GPU that have yet to be given the CPU resource."""
        return tuple(w.address for w in self.listed if w.suits(CPU) and CPU not in w.resources)

    @property
    def window(self) -> int:
        """Graphs to keep submitted. Tasks with a resource skip the scheduler's own queue."""
        return 2 * sum(worker.threads for worker in self.listed) + 2

    def resource_for(self, *, gpu: bool) -> str | None:
        """What a task asks for. CPU work stays off GPU workers while there are others."""
        if gpu:
            return GPU
        return CPU if self.offering(GPU) and self.offering(CPU) else None


async def offer_cpu(dask_worker: Any) -> None:
    await dask_worker.set_resources(**{CPU: dask_worker.state.nthreads})
