"""Watches a cluster whenever a run waits for it, so that no wait is endless or silent."""

import time
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import wait
from typing import Any

from distributed import Client
from distributed.comm.core import CommClosedError

from morphoscale.engine.calls import start_call
from morphoscale.engine.progress import Progress
from morphoscale.engine.settings import ClusterSettings
from morphoscale.engine.silence import SilentWorkers
from morphoscale.engine.slurm import SlurmCluster
from morphoscale.engine.workers import CPU, GPU, Worker, Workers
from morphoscale.errors import InputError, MorphoscaleError

POLL_S = 1.0
_SCHEDULER_PATIENCE_S = 300
_KINDS = {GPU: 'worker with the resource "GPU"', CPU: "CPU worker", None: "worker"}


class Monitor:
    def __init__(
        self,
        client: Client,
        settings: ClusterSettings,
        progress: Progress,
        watch: Callable[[], None],
    ) -> None:
        self.workers = Workers()
        """The cluster as it was at the last poll."""
        self.client, self._settings, self._progress = client, settings, progress
        self._watch = watch
        self._jobs = client.cluster.jobs if isinstance(client.cluster, SlurmCluster) else None
        self._silent = SilentWorkers(client, progress, settings.silence_s)
        self._lacking_since: dict[str | None, float] = {}
        self._named_as_paused: set[str] = set()
        self._has_started = False

    def poll(self, wanted: Collection[str | None] = ()) -> bool:
        """Look at the cluster: whether it has a worker for each resource that is wanted.

        Raises when it has long been without one, or never will have one.
        """
        self._watch()
        self._progress.tick()
        listed = self._ask_scheduler("identity", n_workers=-1)["workers"]
        self.workers = Workers(tuple(Worker.of(*entry) for entry in listed.items()))
        self._silent.review(self.workers)
        for worker in self.workers.listed:
            if worker.paused and worker.address not in self._named_as_paused:
                self._named_as_paused.add(worker.address)
                self._progress.say(worker.why_paused)
        for news in self._jobs.news() if self._jobs else ():
            self._progress.say(news)
        lacking = [resource for resource in wanted if not self.workers.able(resource)]
        self._lacking_since = {resource: self._bear_lack(resource) for resource in lacking}
        return not lacking

    def wait_for(self, resource: str | None) -> None:
        """Return once a worker offers it: a batch queue may take a while to start one."""
        while not self.poll([resource]):
            time.sleep(POLL_S / 5)
        self._has_started = True

    def is_idle(self) -> bool:
        """Whether the scheduler has given no task to any worker that would run it."""
        processing = self._ask_scheduler("processing")
        paused = {worker.address for worker in self.workers.listed if worker.paused}
        return not any(keys for address, keys in processing.items() if address not in paused)

    def run_on(
        self, addresses: Iterable[str], function: Callable[..., Any], *args: object
    ) -> dict[str, Any]:
        """Each worker's result or exception. A worker that dies meanwhile is left out."""
        calls = {
            address: start_call(
                self.client,
                self.client.run,
                function,
                *args,
                workers=[address],
                on_error="return",
            )
            for address in addresses
        }
        try:
            while wait([calls[a] for a in self.workers.offering(None) if a in calls], POLL_S)[1]:
                self.poll()
            answers = {a: call.result()[a] for a, call in calls.items() if call.done()}
        finally:
            for call in calls.values():
                call.cancel()
        return {a: one for a, one in answers.items() if not isinstance(one, CommClosedError)}

    def _bear_lack(self, resource: str | None) -> float:
        """Since when no worker has been able to take its tasks. Dask would wait for ever."""
        kind, patience_s = _KINDS[resource], self._settings.patience_s
        if self._jobs:
            self._jobs.check_hope(resource)
        if resource not in self._lacking_since:
            self._progress.say(f"Waiting up to {patience_s:g} s for a {kind}.")
            return time.monotonic()
        if time.monotonic() - self._lacking_since[resource] <= patience_s:
            return self._lacking_since[resource]
        if paused := [worker for worker in self.workers.listed if worker.suits(resource)]:
            raise MorphoscaleError(
                f"No {kind} has been able to take a task for {patience_s:g} s. "
                f"{paused[0].why_paused} Start the workers with a higher --memory-limit, or 0 for "
                "none, and run the same command to go on."
            )
        # A cluster that never had one was wrongly named or set up.
        raise (MorphoscaleError if self._has_started else InputError)(
            f"The cluster has had no {kind} for {patience_s:g} s. "
            "Start one or raise cluster.wait_s, and run the same command to go on."
        )

    def _ask_scheduler(self, question: str, **named: object) -> Any:
        client = self.client
        if client.status != "running" or not client.scheduler:
            raise scheduler_lost("the connection has closed")
        call = start_call(client, getattr(client.scheduler, question), **named)
        # Counted in polls, so that the time for which this process is suspended does not count.
        for poll in range(round(_SCHEDULER_PATIENCE_S / POLL_S)):
            if wait([call], POLL_S).done:
                if error := call.exception():
                    raise scheduler_lost(str(error)) from error
                return call.result()
            if poll == 10:
                self._progress.say("The Dask scheduler does not answer.")
            self._watch()
        raise scheduler_lost(f"it has not answered for {_SCHEDULER_PATIENCE_S} s")


def scheduler_lost(cause: str) -> MorphoscaleError:
    return MorphoscaleError(
        f"The Dask scheduler is lost: {cause}. Finished work is kept. Run the same command again."
    )
