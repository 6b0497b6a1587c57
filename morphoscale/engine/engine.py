"""Runs lazy graphs on a cluster, a bounded window of them at a time."""

import errno
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, count
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

import cloudpickle
from dask.base import annotate
from dask.delayed import Delayed, delayed
from distributed import Client, Future, KilledWorker

from morphoscale.engine.connect import connect, profiled
from morphoscale.engine.progress import Progress
from morphoscale.engine.settings import ClusterSettings
from morphoscale.engine.task import Task, WorkerRequirements, execute
from morphoscale.engine.workers import (
    CPU,
    GPU,
    Workers,
    check_workers,
    gpu_workers_device,
    wait_for_workers,
)
from morphoscale.errors import InputError, MorphoscaleError

Key = TypeVar("Key")
Item = TypeVar("Item")
Result = TypeVar("Result")

_RETRIES = 1
_POLL_S = 1.0
_FETCH_S = 30


@dataclass
class Outcome(Generic[Key]):
    """What became of one graph: its last task's result, or the first error."""

    key: Key
    tasks: Sequence[Task]
    pending: set[Future[Any]] = field(default_factory=set)
    result: Any = None
    error: BaseException | None = None


class Engine:
    """The cluster starts on first use, so a run with nothing to do never starts one."""

    def __init__(
        self,
        settings: ClusterSettings,
        progress: Progress,
        needs: WorkerRequirements = WorkerRequirements(),  # noqa: B008 - frozen
        client: Client | None = None,
        *,
        watch: Callable[[], None] = lambda: None,
    ) -> None:
        """`watch` is called about once a second while tasks run. What it raises ends them."""
        self._watch = watch
        self.settings = settings
        self.progress = progress
        self.seconds: Counter[str] = Counter()
        self.device: str | None = None
        """Where networks run, once a task has needed one."""
        self._needs = needs
        self._given_client = client
        self._exit = ExitStack()
        self._warm_up: Future[Any] | None = None
        self._asked_for: set[str | None] = set()
        # Earlier graphs go first. Among equals, a worker takes the newest and starves the oldest.
        self._priorities = count(0, -1)

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *_: object) -> None:
        self._warm_up = None
        self._exit.close()

    @cached_property
    def client(self) -> Client:
        try:
            client = self._given_client or self._exit.enter_context(connect(self.settings))
        except RuntimeError as error:
            raise MorphoscaleError(f"The cluster did not start: {error} Try again.") from error
        wait_for_workers(client, self.settings, self.progress)
        check_workers(client, self._needs)
        if file := self.settings.performance_report:
            self._exit.enter_context(profiled(client, file))
        return client

    @cached_property
    def has_gpu(self) -> bool:
        """Whether GPU tasks go to GPU workers. Decided once, so a run never changes device."""
        found = self.settings.device != "cpu" and bool(Workers.of(self.client).gpu)
        self.device = (
            gpu_workers_device(self.client, self.settings, self.progress) if found else "cpu"
        )
        return found

    def map(
        self,
        stage: str,
        function: Callable[..., Result],
        items: Iterable[Item],
        *shared: object,
        unit: str = "fields",
        gpu: bool = False,
    ) -> Iterator[Result]:
        """Yield `function(item, *shared)` for each item, in the items' order.

        Nothing runs until the results are asked for. `shared` travels with every task, so keep
        it small: a task reads a model from the store.
        """
        graphs = {
            index: [Task(stage, partial(function, item, *shared), unit=unit, gpu=gpu)]
            for index, item in enumerate(items)
        }
        ahead: dict[int, Result] = {}
        wanted = 0
        for outcome in self.run(graphs):
            if outcome.error:
                raise outcome.error
            ahead[outcome.key] = outcome.result
            while wanted in ahead:
                yield ahead.pop(wanted)
                wanted += 1

    def call(
        self, stage: str, function: Callable[..., Result], *args: object, gpu: bool = False
    ) -> Result:
        """Run one task on a worker and return its result."""
        task = Task(stage, partial(function, *args), unit="steps", gpu=gpu)
        (outcome,) = self.run({stage: [task]})
        if outcome.error:
            raise outcome.error
        return outcome.result  # type: ignore[no-any-return]

    def warm_up(self, function: Callable[[], object]) -> None:
        """Start compiling on one worker, beside the work that comes next."""
        resources = self._ask_for(Workers.of(self.client), gpu=False)
        call = self._remote(function, gpu=False)
        self._warm_up = self.client.submit(call, pure=False, priority=1, resources=resources)

    def wait_until_warm(self) -> None:
        """Let `warm_up` finish, so that nothing is compiled twice."""
        while self._warm_up and not self._warm_up.done() and Workers.of(self.client).threads:
            time.sleep(0.2)

    def run(self, graphs: Mapping[Key, Sequence[Task]]) -> Iterator[Outcome[Key]]:
        """Run graphs, each a list in dependency order, and yield each when it has ended.

        An error ends its own graph. Refused input and a full disk end them all, and are raised.
        """
        waiting = [Outcome(key, tasks) for key, tasks in reversed(list(graphs.items())) if tasks]
        if not waiting:
            return
        workers, checked = Workers.of(self.client), time.monotonic()
        for task in chain.from_iterable(graphs.values()):
            self.progress.expect(task.stage, task.units, task.unit)
        running: dict[Future[Any], tuple[Outcome[Key], Task]] = {}
        finished: SimpleQueue[Future[Any]] = SimpleQueue()
        n_open, stranded_since = 0, None
        self._asked_for.clear()
        try:
            while waiting or running:
                if time.monotonic() - checked >= _POLL_S:
                    self._watch()
                    workers, checked = Workers.of(self.client), time.monotonic()
                    stranded_since = self._stranded(workers, stranded_since)
                while waiting and n_open < workers.window:
                    outcome = waiting.pop()
                    for future, task in self._submit(outcome.tasks, workers):
                        running[future] = outcome, task
                        outcome.pending.add(future)
                        future.add_done_callback(finished.put)
                    n_open += 1
                with suppress(Empty):
                    future = finished.get(timeout=_POLL_S)
                    outcome, task = running[future]
                    if not self._collect(future, task, outcome):
                        future.add_done_callback(finished.put)
                        continue
                    del running[future]
                    outcome.pending.remove(future)
                    if not outcome.pending:
                        n_open -= 1
                        yield outcome
        finally:
            if running and self.client.status == "running":
                self.client.cancel(list(running))

    def _submit(
        self, tasks: Sequence[Task], workers: Workers
    ) -> Iterable[tuple[Future[Any], Task]]:
        # Annotated `delayed` objects keep their resources; fused array graphs lose them.
        nodes: dict[Task, Delayed] = {}
        priority = next(self._priorities)
        for task in tasks:
            gpu = task.gpu and self.has_gpu
            call, resources = self._remote(task.call, gpu=gpu), self._ask_for(workers, gpu=gpu)
            with annotate(retries=_RETRIES, priority=priority, resources=resources):
                nodes[task] = delayed(call, task.stage)(
                    *(nodes[earlier] for earlier in task.after),
                    dask_key_name=f"{task.stage}-{uuid.uuid4().hex}",
                )
        futures = self.client.compute(list(nodes.values()), optimize_graph=False)
        return zip(futures, tasks, strict=True)

    def _ask_for(self, workers: Workers, *, gpu: bool) -> dict[str, float]:
        resource = workers.resource_for(gpu=gpu)
        if resource == CPU and CPU not in self._asked_for:
            workers.tag_plain_workers(self.client)
        self._asked_for.add(resource)
        return {resource: 1} if resource else {}

    def _remote(self, call: Callable[[], Any], *, gpu: bool) -> Callable[..., Any]:
        return partial(
            execute, cloudpickle.dumps(call), self._needs, (gpu and self.device) or "cpu"
        )

    def _collect(self, future: Future[Any], task: Task, outcome: Outcome[Key]) -> bool:
        """Take in a task's result. False if it has just been lost with its worker."""
        try:
            result, seconds = future.result(timeout=_FETCH_S)
        except Exception as error:
            if isinstance(error, TimeoutError) and future.status != "error":
                return False
            is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
            if is_full or isinstance(error, InputError):
                raise
            if isinstance(error, KilledWorker):
                reason = f"Every worker that tried to {task.stage} died, probably out of memory."
                error = MorphoscaleError(reason)
            outcome.error = outcome.error or error
            return True
        if task is outcome.tasks[-1]:
            outcome.result = result
        self.seconds[task.stage] += seconds
        self.progress.advance(task.stage, task.units)
        return True

    def _stranded(self, workers: Workers, since: float | None) -> float | None:
        """Since when tasks have had no worker to take them. Dask alone would wait for ever."""
        if CPU in self._asked_for:
            workers.tag_plain_workers(self.client)
        lacking = [resource for resource in self._asked_for if not workers.offering(resource)]
        if not lacking:
            return None
        since = since or time.monotonic()
        if time.monotonic() - since > self.settings.patience_s:
            wanted = {GPU: "GPU worker", CPU: "CPU worker", None: "worker"}[lacking[0]]
            raise MorphoscaleError(
                f"The cluster has had no {wanted} for {self.settings.patience_s:g} s. "
                "Start one, and run the same command to go on."
            )
        return since
