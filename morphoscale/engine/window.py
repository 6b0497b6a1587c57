"""The graphs that are on the cluster, from their submission to their outcomes."""

import errno
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any, Generic, Self, TypeVar

from distributed import Client, Future, KilledWorker

from morphoscale.engine.calls import start_call
from morphoscale.engine.monitor import scheduler_lost
from morphoscale.engine.task import Task
from morphoscale.errors import InputError, MorphoscaleError

Key = TypeVar("Key")

_FETCH_S = 10


@dataclass(eq=False)
class Outcome(Generic[Key]):
    """What became of one graph: its last task's result, or the first error."""

    key: Key
    tasks: Sequence[Task]
    pending: dict[Future[Any], Task] = field(default_factory=dict)
    result: Any = None
    error: BaseException | None = None


class Window(Generic[Key]):
    """`count` is given each task that succeeds, with its seconds. Leaving cancels the rest."""

    def __init__(
        self,
        client: Client,
        submit: Callable[[Sequence[Task]], list[Future[Any]]],
        count: Callable[[Task, float], None],
    ) -> None:
        self.open = 0
        """How many graphs have yet to end."""
        self._client, self._submit, self._count = client, submit, count
        self._running: dict[Future[Any], Outcome[Key]] = {}
        self._finished: SimpleQueue[Future[Any]] = SimpleQueue()
        self._has_news = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cancel()

    def add(self, outcome: Outcome[Key]) -> None:
        self._start(outcome, outcome.tasks)
        self.open += 1

    def resubmit(self) -> None:
        """Take back every task that has not ended, so that the scheduler places it afresh."""
        outcomes = dict.fromkeys(self._running.values())
        self._cancel()
        for outcome in outcomes:
            self._start(outcome, list(outcome.pending.values()))

    def is_quiet(self) -> bool:
        """Whether no task has ended since this was last asked."""
        had_news, self._has_news = self._has_news, False
        return not had_news and self._finished.empty()

    def collect(self, timeout_s: float) -> Outcome[Key] | None:
        """Wait for one task to end. Gives its graph's outcome, if it was the last."""
        try:
            future = self._finished.get(timeout=timeout_s)
        except Empty:
            return None
        if not (outcome := self._running.get(future)):  # it was taken back
            return None
        self._has_news = True
        if not self._fetch(future, outcome):
            future.add_done_callback(self._finished.put)
            return None
        del self._running[future], outcome.pending[future]
        if outcome.pending:
            return None
        self.open -= 1
        return outcome

    def _start(self, outcome: Outcome[Key], tasks: Sequence[Task]) -> None:
        outcome.pending = dict(zip(self._submit(tasks), tasks, strict=True))
        for future in outcome.pending:
            self._running[future] = outcome
            future.add_done_callback(self._finished.put)

    def _cancel(self) -> None:
        if self._running and self._client.status == "running":
            start_call(self._client, self._client.cancel, list(self._running))
        self._running = {}

    def _fetch(self, future: Future[Any], outcome: Outcome[Key]) -> bool:
        """Take in a task's result. False if its worker is slow to give it, or has just died."""
        task = outcome.pending[future]
        try:
            result, seconds = future.result(timeout=_FETCH_S)
        except Exception as error:
            if future.cancelled():
                raise scheduler_lost("it has dropped the run's tasks") from error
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
        self._count(task, seconds)
        return True
