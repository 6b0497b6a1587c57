"""Where the work runs. None of these settings changes a result."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from morphoscale.section import Section

Word = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.,:-]*$")]
"""Goes into a job script, where it must stay one word."""


class SlurmSettings(Section):
    """Workers as Slurm jobs, which `run` submits and cancels. Used when there are any jobs."""

    cpu_jobs: int = Field(0, ge=0, le=1000)
    """Jobs of CPU workers."""
    gpu_jobs: int = Field(0, ge=0, le=1000)
    """Jobs of one GPU worker each."""
    cores: int = Field(8, ge=1, le=512)
    """Cores in a CPU job, with a worker on each. A GPU job has up to four."""
    memory_gb: float = Field(3, gt=0)
    """Memory for each CPU worker."""
    gpu_memory_gb: float = Field(16, gt=0)
    """Main memory for each GPU worker."""
    partition: Word | None = None
    """The partition of the CPU jobs."""
    gpu_partition: Word | None = None
    """The partition of the GPU jobs. Default: the same."""
    gres: Word = "gpu:1"
    """What a GPU job asks for, such as `gpu:a100:1`."""
    account: Word | None = None
    """The account to charge."""
    walltime: Word = "12:00:00"
    """Each job's time limit. If the jobs end before the run does, run it again."""
    interface: Word | None = None
    """The network interface between the nodes, such as `ib0`. Default: that of the host name."""


class ClusterSettings(Section):
    workers: int | None = Field(None, ge=1, le=1024)
    """CPU worker processes to start on this machine. Default: one a core, as memory allows."""
    scheduler: str | None = None
    """The address or scheduler file of a running Dask cluster, used instead of a local one."""
    device: Literal["auto", "cpu", "gpu"] = "auto"
    """Where networks run. `auto` takes GPUs if the cluster has any; `gpu` fails if it has none."""
    tls_ca_file: str | None = None
    """For a `tls://` scheduler: the certificate of the cluster's authority."""
    tls_cert: str | None = None
    """For a `tls://` scheduler: this client's certificate."""
    tls_key: str | None = None
    """For a `tls://` scheduler: this client's key."""
    wait_s: float | None = Field(None, gt=0)
    """How long to wait for a worker, or for a silent one's sign of life (at least a minute).
    Default: five minutes, or a day for jobs in Slurm's queue."""
    block_frames: int = Field(49, ge=1, le=1024)
    """Frames in one task and one shard. Very large frames get fewer."""
    performance_report: str | None = None
    """An HTML file to save Dask's performance report in. Needs the `profile` extra."""
    slurm: SlurmSettings = SlurmSettings()

    @property
    def uses_slurm(self) -> bool:
        return self.slurm.cpu_jobs + self.slurm.gpu_jobs > 0

    @property
    def is_local(self) -> bool:
        return not (self.scheduler or self.uses_slurm)

    @property
    def needs_gpu(self) -> bool:
        return self.device == "gpu" or (self.device == "auto" and self.slurm.gpu_jobs > 0)

    @property
    def patience_s(self) -> float:
        return self.wait_s or (86_400 if self.uses_slurm else 300)

    @property
    def silence_s(self) -> float:
        return self.wait_s or 300

    @model_validator(mode="after")
    def _one_cluster(self) -> Self:
        if bool(self.workers) + bool(self.scheduler) + self.uses_slurm > 1:
            raise ValueError("give only one of local workers, a scheduler and Slurm jobs")
        if self.uses_slurm and self.device == "gpu" and not self.slurm.gpu_jobs:
            raise ValueError('device is "gpu", but slurm.gpu_jobs is 0')
        return self
