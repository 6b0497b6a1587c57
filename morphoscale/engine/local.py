"""A cluster on this machine: a worker for each core and one for each GPU, on loopback only."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

import dask.config
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster
from distributed.system import MEMORY_LIMIT

from morphoscale.engine.nanny import PersistentNanny
from morphoscale.engine.processes import (
    AFTER_SPAWNING,
    BEFORE_SPAWNING,
    ONE_THREAD,
    prepare_workers,
    spawning,
)
from morphoscale.engine.settings import ClusterSettings
from morphoscale.errors import InputError

_WORKER_BYTES = 2 * 2**30

# Compiling and pystackreg hold the GIL for long, and Dask would take that silence for death.
PATIENT_SCHEDULER: dict[str, object] = {
    "distributed.scheduler.worker-ttl": None,
    "distributed.comm.timeouts.connect": "300s",
}


def visible_gpus(settings: ClusterSettings) -> list[str]:
    """The GPUs that torch can use here, as values for CUDA_VISIBLE_DEVICES."""
    # Importing torch takes seconds, which a machine with no NVIDIA driver is spared.
    if settings.device == "cpu" or (settings.device == "auto" and not shutil.which("nvidia-smi")):
        return []
    import torch

    # The count alone includes cards whose driver is too old for this torch.
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = listed.split(",")[:count] if listed else [str(index) for index in range(count)]
    if settings.device == "gpu" and not gpus:
        raise InputError(f'cluster.device is "gpu", but {_why_no_gpu()}')
    return gpus


def unused_gpu(settings: ClusterSettings) -> str | None:
    """For a run on this machine that has found no GPU: why, if the machine seems to have one."""
    if settings.device == "auto" and settings.is_local and shutil.which("nvidia-smi"):
        return f"Networks will run on the CPU: {_why_no_gpu()}"
    return None


def _why_no_gpu() -> str:
    import torch

    if torch.version.cuda is None:
        return (
            "torch finds no GPU on this machine, since it was built without CUDA, as the default "
            "for Windows is. Install a CUDA build from pytorch.org."
        )
    return (
        "torch finds no GPU on this machine. If there is one, check CUDA_VISIBLE_DEVICES, and "
        f"that its driver supports CUDA {torch.version.cuda}."
    )


@contextmanager
def local_client(settings: ClusterSettings) -> Iterator[Client]:
    gpus = visible_gpus(settings)
    affordable = min(CPU_COUNT, MEMORY_LIMIT // _WORKER_BYTES) - len(gpus)
    config = PATIENT_SCHEDULER | {
        "distributed.worker.multiprocessing-method": prepare_workers(),
        "distributed.nanny.pre-spawn-environ": BEFORE_SPAWNING | ONE_THREAD,
        # Short tasks may be queued behind a long one, and Dask would move them once a second.
        "distributed.scheduler.work-stealing-interval": "50ms",
        # Every process would otherwise wake 50 times a second, only to time its event loop.
        "distributed.admin.tick.interval": "1s",
        "distributed.worker.profile.enabled": bool(settings.performance_report),
        # Under load, a replacement may take longer to start than the 15 s that Dask allows it.
        "distributed.deploy.lost-worker-timeout": "1h",
    }
    with (
        spawning(ONE_THREAD),
        dask.config.set(config),
        LocalCluster(
            n_workers=settings.workers or max(1, affordable),
            threads_per_worker=1,
            worker_class=PersistentNanny,
            env=AFTER_SPAWNING,
            # Results live in the store, so there is nothing to spill, and a fit may use more
            # than an even share of memory.
            memory_limit=0,
            # The dashboard's default address would listen on every interface.
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
            # A terminal sends Ctrl-C to the workers too. It is the driver that closes them.
            preload=["import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"],
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        add_gpu_workers(cluster, gpus)
        client.wait_for_workers(len(cluster.worker_spec), timeout=settings.patience_s)
        yield client


def add_gpu_workers(cluster: LocalCluster, gpus: list[str]) -> None:
    for gpu in gpus:
        pinned = {"resources": {"GPU": 1}, "env": AFTER_SPAWNING | {"CUDA_VISIBLE_DEVICES": gpu}}
        options = {**cluster.new_spec["options"], **pinned}
        cluster.worker_spec[f"gpu-{gpu}"] = {**cluster.new_spec, "options": options}
    cluster.scale(len(cluster.worker_spec))
