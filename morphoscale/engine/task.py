"""A unit of work, and what happens around it on the worker."""

import pickle
import socket
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

from distributed import get_worker

import morphoscale
from morphoscale.engine.workers import GPU
from morphoscale.errors import InputError
from morphoscale.store.location import Location

_DEVICE = ContextVar("device", default="cpu")


@dataclass(frozen=True, eq=False)
class Task:
    """A call that reads and writes the store itself, and returns something small."""

    stage: str
    call: Callable[[], Any]
    units: int = 1
    """How far it moves its stage's progress bar."""
    unit: str = "fields"
    after: tuple["Task", ...] = ()
    gpu: bool = False
    """Whether it goes to a GPU worker, in a run that uses GPUs. It then asks `device()`."""
    cpus_too: bool = False
    """Whether such a task may go to any other worker as well."""

    @property
    def pinned(self) -> bool:
        return self.gpu and not self.cpus_too


@dataclass(frozen=True)
class WorkerRequirements:
    """What a worker must have to take part in a run."""

    paths: tuple[str, ...] = ()
    version: str = morphoscale.__version__


@cache
def verify(needs: WorkerRequirements) -> None:
    """Raise if this process could not do a run's tasks, or would write them somewhere else."""
    worker = f"A worker on {socket.gethostname()}"
    if needs.version != morphoscale.__version__:
        raise InputError(
            f"{worker} has morphoscale {morphoscale.__version__}, and this run has "
            f"{needs.version}. Install the same version everywhere."
        )
    for path in needs.paths:
        if not Location.of(path).exists():
            raise InputError(
                f"{worker} cannot see {path}. The input and the output must be on storage that "
                "every worker reaches under the same name."
            )


def device() -> str:
    """The running task's torch device: "cuda" if it holds its worker's GPU, else "cpu"."""
    return _DEVICE.get()


def execute(
    call: bytes, needs: WorkerRequirements, on: str, *_finished: object
) -> tuple[Any, float]:
    """Run a pickled call: its result, and the seconds it took.

    It is unpickled here and not by Dask, so that its imports neither stall the worker's event
    loop nor, if they fail, take the worker down. Workers that join late are checked here too.
    """
    verify(needs)
    _DEVICE.set(on if get_worker().state.total_resources.get(GPU) else "cpu")
    function = pickle.loads(call)
    start = time.perf_counter()
    return function(), time.perf_counter() - start
