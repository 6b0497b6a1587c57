"""A cluster of Slurm jobs, with separate CPU and GPU workers.

The scheduler runs beside the driver and must be reachable from other nodes. Whoever can talk to
a scheduler can run code as its owner, so it only speaks TLS, with a key made for this one run.
"""

import logging
import shlex
import shutil
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask.config
from distributed import Client, Scheduler, Security, SpecCluster

from morphoscale.engine.local import PATIENT_SCHEDULER
from morphoscale.engine.processes import WORKER_ENVIRONMENT
from morphoscale.engine.settings import SlurmSettings
from morphoscale.engine.slurm_queue import JOB_NAME, SlurmJobs
from morphoscale.errors import InputError


class SlurmCluster(SpecCluster):
    """A scheduler, with the jobs that are to bring its workers."""

    def __init__(self, scheduler: dict[str, Any], security: Security) -> None:
        self.jobs = SlurmJobs()
        SpecCluster.__init__(
            self, scheduler=scheduler, security=security, silence_logs=logging.CRITICAL
        )


@contextmanager
def slurm_client(settings: SlurmSettings) -> Iterator[Client]:
    if not (find_spec("dask_jobqueue") and find_spec("cryptography")):
        raise InputError('Slurm needs an extra. Run: pip install "morphoscale[slurm]"')
    if not shutil.which("sbatch"):
        raise InputError("cluster.slurm asks for jobs, but there is no sbatch on this machine.")
    security = Security.temporary()
    address = (
        {"interface": settings.interface} if settings.interface else {"host": socket.getfqdn()}
    )
    options = {"protocol": "tls", "security": security, "port": 0, **address}
    scheduler = {"cls": Scheduler, "options": options | {"dashboard_address": "127.0.0.1:0"}}
    with ExitStack() as stack:
        # Jobs read the key from the home folder, which nodes share; the subfolder is private.
        keys = stack.enter_context(TemporaryDirectory(prefix=".morphoscale-", dir=Path.home()))
        stack.enter_context(dask.config.set(PATIENT_SCHEDULER))
        cluster = stack.enter_context(SlurmCluster(scheduler, security))
        for job in jobs(settings, cluster.scheduler_address, _save_key(security, Path(keys))):
            try:
                cluster.sync(job.start)
            except RuntimeError as error:
                reason = str(error).rpartition("stderr:")[2].strip()
                raise InputError(f"Slurm refused a job: {reason}") from None
            stack.callback(cluster.sync, job.close)
            cluster.jobs.add(job.job_id, gpu=job.name.startswith("gpu"))
        yield stack.enter_context(Client(cluster, set_as_default=False))


def jobs(settings: SlurmSettings, scheduler: str, tls_arguments: list[str]) -> list[Any]:
    """Every job, unsubmitted. dask-jobqueue pastes text into scripts, so paths are quoted here."""
    from dask_jobqueue.slurm import SLURMJob

    common = {
        "job_name": JOB_NAME,
        "account": settings.account,
        "walltime": settings.walltime,
        "interface": settings.interface,
        "protocol": "tls",
        "python": shlex.quote(sys.executable),
        "job_script_prologue": [f"export {k}={v}" for k, v in WORKER_ENVIRONMENT.items()],
    }
    arguments = [*map(shlex.quote, tls_arguments), "--dashboard-address", "127.0.0.1:0"]
    # Slurm holds a job to its memory, which its workers share. Under a limit of Dask's own, a
    # worker would pause for good at 80% of its even part.
    arguments += ["--memory-limit", "0"]
    cpu = common | {
        "queue": settings.partition,
        "cores": settings.cores,
        "processes": settings.cores,
        "memory": f"{settings.memory_gb * settings.cores}GiB",
        "worker_extra_args": arguments,
    }
    # Slurm sets the job's CUDA_VISIBLE_DEVICES to the one GPU that it was given.
    gpu = common | {
        "queue": settings.gpu_partition or settings.partition,
        "cores": 1,
        "job_cpu": min(settings.cores, 4),  # They prepare and decode its frames.
        "processes": 1,
        "memory": f"{settings.gpu_memory_gb}GiB",
        "job_extra_directives": [f"--gres={settings.gres}"],
        "worker_extra_args": [*arguments, "--resources", "GPU=1"],
    }
    kinds = [("cpu", cpu, settings.cpu_jobs), ("gpu", gpu, settings.gpu_jobs)]
    return [
        SLURMJob(scheduler, name=f"{kind}-job{number}", **options)
        for kind, options, count in kinds
        for number in range(count)
    ]


def _save_key(security: Security, folder: Path) -> list[str]:
    """Write the workers' TLS files, and return the arguments that name them."""
    pems = security.get_tls_config_for_role("worker")
    arguments = []
    for name in ("ca_file", "cert", "key"):
        (folder / name).write_text(pems[name])
        arguments += [f"--tls-{name.replace('_', '-')}", str(folder / name)]
    return arguments
