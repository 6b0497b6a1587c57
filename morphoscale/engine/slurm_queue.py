"""What has become of a run's Slurm jobs, which dask-jobqueue submits and never asks about."""

import getpass
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from morphoscale.engine.workers import GPU
from morphoscale.errors import MorphoscaleError

JOB_NAME = "morphoscale"
_ASK_EVERY_S = 15
_REMIND_EVERY_S = 600
_GONE = "no longer listed"
_ENDINGS = {
    "TIMEOUT": "reached its time limit: raise cluster.slurm.walltime",
    "OUT_OF_MEMORY": "ran out of memory: raise cluster.slurm.memory_gb or gpu_memory_gb",
    "FAILED": "failed",
    "CANCELLED": "was cancelled",
    "PREEMPTED": "was preempted",
    "NODE_FAIL": "lost its node",
    "BOOT_FAIL": "got a node that did not start",
    "DEADLINE": "missed its deadline",
    "COMPLETED": "has ended",
    _GONE: "has ended",
}


@dataclass
class _Job:
    number: str
    gpu: bool
    state: str = "PENDING"
    reason: str = "None"

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDINGS

    @property
    def obituary(self) -> str:
        text = f"Slurm job {self.number} {_ENDINGS[self.state]}."
        log = Path(f"slurm-{self.number}.out").absolute()
        lines = log.read_text(errors="replace").strip().splitlines() if log.is_file() else []
        return f'{text} Its log, {log}, ends with "{lines[-1][-300:]}".' if lines else text


class SlurmJobs:
    def __init__(self) -> None:
        self._jobs: list[_Job] = []
        self._asked = time.monotonic()
        self._reminded = self._asked - _REMIND_EVERY_S

    def add(self, number: str, *, gpu: bool) -> None:
        self._jobs.append(_Job(number, gpu))

    def news(self) -> list[str]:
        """Jobs that have ended since the last call, and now and then why others still wait."""
        if time.monotonic() - self._asked < _ASK_EVERY_S:
            return []
        self._asked = time.monotonic()
        alive = [job for job in self._jobs if not job.has_ended]
        try:
            listed = _squeue()
        except (OSError, subprocess.SubprocessError) as error:
            return self._reminder(f"Slurm does not say how the jobs are doing: {error}")
        for job in alive:
            job.state, job.reason = listed.get(job.number, (_GONE, "None"))
        news = [job.obituary for job in alive if job.has_ended]
        if reasons := [job.reason for job in alive if job.state == "PENDING"]:
            count, why = f"{len(reasons)} of {len(self._jobs)}", ", ".join(sorted(set(reasons)))
            news += self._reminder(f"Slurm jobs in the queue: {count} ({why}).")
        return news

    def check_hope(self, resource: str | None) -> None:
        """Raise if every job that could bring a worker with this resource has ended."""
        jobs = [job for job in self._jobs if resource is None or job.gpu == (resource == GPU)]
        if jobs and all(job.has_ended for job in jobs):
            raise MorphoscaleError(
                f"No job is left to do the run's next tasks. {jobs[-1].obituary} "
                "Finished work is kept: run the same command to go on."
            )

    def _reminder(self, text: str) -> list[str]:
        if time.monotonic() - self._reminded < _REMIND_EVERY_S:
            return []
        self._reminded = time.monotonic()
        return [text]


def _squeue() -> dict[str, tuple[str, str]]:
    """Each job's state and its reason. Not asked by number, which fails for a forgotten job."""
    ours = [f"--user={getpass.getuser()}", f"--name={JOB_NAME}"]
    command = ["squeue", "--noheader", "--all", "--states=all", *ours, "--format=%i %T %r"]
    listing = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60)
    rows = (line.split(maxsplit=2) for line in listing.stdout.splitlines())
    return {row[0]: (row[1], row[2]) for row in rows if len(row) == 3}
