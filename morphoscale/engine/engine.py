"""Runs lazy graphs on a cluster, a bounded window of them at a time."""

import math
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from itertools import chain, count
from typing import Any, TypeVar

import cloudpickle
from dask.base import annotate
from dask.delayed import Delayed, delayed
from distributed import Client, Future

from morphoscale.engine.connect import connect, profiled
from morphoscale.engine.fitness import check_workers, gpu_workers_device
from morphoscale.engine.local import unused_gpu
from morphoscale.engine.monitor import POLL_S, Monitor
from morphoscale.engine.progress import Progress
from morphoscale.engine.settings import ClusterSettings
from morphoscale.engine.task import Task, WorkerRequirements, execute
from morphoscale.engine.window import Outcome, Window
from morphoscale.engine.workers import CPU, GPU, offer_cpu
from morphoscale.errors import MorphoscaleError

__all__ = ["Engine", "Outcome"]

Key = TypeVar("Key")
Item = TypeVar("Item")
Result = TypeVar("Result")

_RETRIES = 1
_STRANDED_POLLS = 5
_MOST_CALLS_IN_A_TASK = 12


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
        self._gpu_workers_are_plain = False
        self._needs = needs
        self._given_client = client
        self._exit = ExitStack()
        self._warm_up: Future[Any] | None = None
        self._started: dict[Task, list[Future[Any]]] = {}
        self._asked_for: set[str | None] = set()
        # Earlier graphs go first. Among equals, a worker takes the newest and starves the oldest.
        self._priorities = count(0, -1)

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *_: object) -> None:
        self._warm_up, self._started = None, {}
        self._exit.close()

    @property
    def client(self) -> Client:
        return self.monitor.client

    @cached_property
    def monitor(self) -> Monitor:
        """Of a cluster that has started, and whose workers can do the run."""
        try:
            client = self._given_client or self._exit.enter_context(connect(self.settings))
        except (RuntimeError, TimeoutError) as error:
            raise MorphoscaleError(f"The cluster did not start: {error}") from error
        monitor = Monitor(client, self.settings, self.progress, self._watch)
        monitor.wait_for(GPU if self.settings.needs_gpu else None)
        check_workers(monitor, self._needs)
        if file := self.settings.performance_report:
            self._exit.enter_context(profiled(client, file))
        return monitor

    @cached_property
    def has_gpu(self) -> bool:
        """Whether GPU tasks go to GPU workers. Decided once, so a run never changes device."""
        found = self.settings.device != "cpu" and bool(self.monitor.workers.offering(GPU))
        device = gpu_workers_device(self.monitor, self.settings, self.progress) if found else None
        self.device, self._gpu_workers_are_plain = device or "cpu", found and not device
        if not (found or self._given_client) and (note := unused_gpu(self.settings)):
            self.progress.say(note)
        return bool(device)

    def map(
        self,
        stage: str,
        function: Callable[..., Result],
        items: Iterable[Item],
        *shared: object,
        unit: str = "fields",
        gpu: bool = False,
        brief: bool = False,
    ) -> Iterator[Result]:
        """Yield `function(item, *shared)` for each item, in the items' order.

        Nothing runs until the results are asked for. `shared` travels with every task, so keep
        it small: a task reads a model from the store. `brief` calls share tasks, which cost
        the cluster several milliseconds each.
        """
        calls = [partial(function, item, *shared) for item in items]
        size = math.ceil(len(calls) / self.monitor.workers.window) if brief and calls else 1
        size = min(size, _MOST_CALLS_IN_A_TASK)
        batches = (calls[start : start + size] for start in range(0, len(calls), size))
        graphs = {
            index: [Task(stage, partial(_call_each, batch), len(batch), unit, gpu=gpu)]
            for index, batch in enumerate(batches)
        }
        ahead: dict[int, list[Result]] = {}
        wanted = 0
        for outcome in self.run(graphs):
            if outcome.error:
                raise outcome.error
            ahead[outcome.key] = outcome.result
            while wanted in ahead:
                yield from ahead.pop(wanted)
                wanted += 1

    def map_ahead(
        self, stage: str, function: Callable[[Item], Result], items: Iterable[Item], *, unit: str
    ) -> Iterator[Result]:
        """A `map` of a few items, which all start before their results are asked for."""
        tasks = [Task(stage, partial(function, item), unit=unit) for item in items]
        return map(self.finish, list(map(self.start, tasks)))

    def call(
        self, stage: str, function: Callable[..., Result], *args: object, gpu: bool = False
    ) -> Result:
        """Run one task on a worker and return its result."""
        task = Task(stage, partial(function, *args), unit="steps", gpu=gpu)
        return self.finish(task)  # type: ignore[no-any-return]

    def start(self, task: Task) -> Task:
        """Have a worker begin on a task, beside whatever is done before `finish` is called."""
        self._started[task] = self._submit([task])
        self.progress.expect(task.stage, task.units, task.unit)
        return task

    def finish(self, task: Task) -> Any:
        """The result of a task, whether or not it has been started."""
        (outcome,) = self.run({task.stage: [task]})
        if outcome.error:
            raise outcome.error
        return outcome.result

    def warm_up(self, function: Callable[[], object]) -> None:
        """Compile on one worker, after any earlier `warm_up`, beside the work that comes next.

        Other workers then find the kernels in Numba's cache, and do not each compile them.
        """
        call, resources = self._remote(function, gpu=False), self._ask_for(gpu=False)
        key = f"compile-{uuid.uuid4().hex}"
        self._warm_up = self.client.submit(
            call, self._warm_up, key=key, priority=1, resources=resources
        )

    def wait_until_warm(self) -> None:
        """Let `warm_up` finish, so that nothing is compiled twice."""
        while self._warm_up and not self._warm_up.done():
            self.monitor.poll()
            if self.monitor.is_idle():
                return
            with suppress(TimeoutError):
                self._warm_up.exception(timeout=POLL_S)

    def run(self, graphs: Mapping[Key, Sequence[Task]]) -> Iterator[Outcome[Key]]:
        """Run graphs, each a list in dependency order, and yield each when it has ended.

        An error ends its own graph. Refused input and a full disk end them all, and are raised.
        """
        waiting = [Outcome(key, tasks) for key, tasks in reversed(list(graphs.items())) if tasks]
        if not waiting:
            return
        units: Counter[tuple[str, str]] = Counter()
        for task in chain.from_iterable(graphs.values()):
            if task not in self._started:
                units[task.stage, task.unit] += task.units
        for (stage, unit), total in units.items():
            self.progress.expect(stage, total, unit)
        self._asked_for.clear()
        self.monitor.poll()
        polled, idle_polls = time.monotonic(), 0
        with Window[Key](self.client, self._submit, self._count) as window:
            while waiting or window.open:
                while waiting and window.open < self.monitor.workers.window:
                    window.add(waiting.pop())
                ended = window.collect(POLL_S)
                if time.monotonic() - polled >= POLL_S:
                    idle_polls = idle_polls + 1 if self._is_idle() and window.is_quiet() else 0
                    polled = time.monotonic()
                if idle_polls >= _STRANDED_POLLS:
                    window.resubmit()
                    idle_polls = 0
                if ended:
                    yield ended

    def _is_idle(self) -> bool:
        """Whether workers that could take the tasks have none.

        Dask leaves tasks with a worker that has paused, and does not look at those that wait for
        a resource when a worker gains it.
        """
        has_workers = self.monitor.poll(self._asked_for)
        if CPU in self._asked_for:
            self._tag_cpu_workers()
        return has_workers and self.monitor.is_idle()

    def _count(self, task: Task, seconds: float) -> None:
        self.seconds.update({task.stage: seconds})
        self.progress.advance(task.stage, task.units)

    def _submit(self, tasks: Sequence[Task]) -> list[Future[Any]]:
        """Those that a task comes after, if they are not among `tasks`, have been done."""
        if started := self._started.pop(tasks[0], None):
            return started
        # Annotated `delayed` objects keep their resources; fused array graphs lose them.
        nodes: dict[Task, Delayed] = {}
        priority = next(self._priorities)
        for task in tasks:
            gpu = task.gpu and self.has_gpu
            call = self._remote(task.call, gpu=gpu)
            # A GPU worker that is idle takes such tasks from the other workers' queues.
            resources = self._ask_for(gpu=gpu, anywhere=gpu and task.cpus_too)
            with annotate(retries=_RETRIES, priority=priority, resources=resources):
                nodes[task] = delayed(call, task.stage)(
                    *(nodes[earlier] for earlier in task.after if earlier in nodes),
                    dask_key_name=f"{task.stage}-{uuid.uuid4().hex}",
                )
        return list(self.client.compute(list(nodes.values()), optimize_graph=False))

    def _ask_for(self, *, gpu: bool, anywhere: bool = False) -> dict[str, float]:
        anywhere = anywhere or self._gpu_workers_are_plain
        resource = None if anywhere else self.monitor.workers.resource_for(gpu=gpu)
        if resource == CPU and CPU not in self._asked_for:
            self._tag_cpu_workers()
        self._asked_for.add(resource)
        return {resource: 1} if resource else {}

    def _tag_cpu_workers(self) -> None:
        self.monitor.run_on(self.monitor.workers.untagged, offer_cpu)

    def _remote(self, call: Callable[[], Any], *, gpu: bool) -> Callable[..., Any]:
        return partial(
            execute, cloudpickle.dumps(call), self._needs, (gpu and self.device) or "cpu"
        )


def _call_each(calls: Sequence[Callable[[], Result]]) -> list[Result]:
    return [call() for call in calls]
