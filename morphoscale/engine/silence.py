"""Finds workers that have stopped, and tells them from those that are only busy.

A missing heartbeat proves nothing: a task that holds the GIL silences its worker too. So the
worker's nanny, a process beside it, is asked whether the worker still uses the processor.
"""

import time
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import psutil
from distributed import Client

from morphoscale.engine.calls import start_call
from morphoscale.engine.progress import Progress
from morphoscale.engine.workers import Worker, Workers

_QUIET_S = 10.0
"""Twice the longest pause between the heartbeats of a sound worker."""
_LEAST_PATIENCE_S = 60.0


@dataclass
class _Silence:
    last_seen: float
    seconds: float = 0.0
    """Since the worker's last sign of life."""
    cpu_s: float | None = None
    question: Future[Any] | None = None
    named: bool = False


class SilentWorkers:
    """Replaces a stopped worker at once, and one with no sign of life after `patience_s`."""

    def __init__(self, client: Client, progress: Progress, patience_s: float) -> None:
        self._client, self._progress = client, progress
        self._patience_s = max(patience_s, _LEAST_PATIENCE_S)
        self._silences: dict[str, _Silence] = {}
        self._reviewed = time.monotonic()

    def review(self, workers: Workers) -> None:
        # A long gap is this process's own, as after Ctrl-Z, and says nothing of the workers.
        now = time.monotonic()
        elapsed_s, self._reviewed = min(now - self._reviewed, _QUIET_S), now
        before, self._silences = self._silences, {}
        for worker in workers.listed:
            silence = before.get(worker.address)
            if not silence or silence.last_seen != worker.last_seen:
                silence = _Silence(worker.last_seen)
            elif trouble := self._trouble(worker, silence, elapsed_s):
                self._progress.say(f"The worker at {worker.address} {trouble}. It is let go.")
                self._let_go(worker)
                silence = _Silence(worker.last_seen)
            self._silences[worker.address] = silence

    def _let_go(self, worker: Worker) -> None:
        """Its tasks go elsewhere, and its nanny, if it has one that answers, starts another."""
        # The client's own method refuses a worker that has no nanny.
        scheduler: Any = self._client.scheduler
        start_call(
            self._client,
            scheduler.restart_workers,
            workers=[worker.address],
            wait_for_workers=False,
            on_error="return",
            stimulus_id=f"silent-{worker.address}",
        )

    def _trouble(self, worker: Worker, silence: _Silence, elapsed_s: float) -> str | None:
        silence.seconds += elapsed_s
        if silence.seconds < _QUIET_S:
            return None
        if worker.has_nanny and silence.question is None:
            silence.question = start_call(
                self._client, self._client.run, _vital_signs, workers=[worker.address], nanny=True
            )
            return None
        if silence.question and silence.question.done():
            question, silence.question = silence.question, None
            if not question.exception():
                ((status, cpu_s),) = question.result().values()
                if status == psutil.STATUS_STOPPED:
                    return "has been stopped by a signal"
                if cpu_s != silence.cpu_s or status == psutil.STATUS_RUNNING:
                    silence.cpu_s, silence.seconds = cpu_s, 0.0
                    return None
        if silence.seconds > self._patience_s:
            return f"has shown no sign of life for {self._patience_s:g} s"
        if not silence.named and silence.seconds > 3 * _QUIET_S:
            silence.named = True
            self._progress.say(f"The worker at {worker.address} does not answer.")
        return None


def _vital_signs(dask_worker: Any) -> tuple[str, float]:
    """On a nanny: the status of its worker's process, and the processor time that it has used."""
    process = psutil.Process(dask_worker.pid)
    return process.status(), sum(process.cpu_times()[:2])
