"""Within one task: frames are read, and a GPU is fed, while other frames are being worked on."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from dask.system import CPU_COUNT

from morphoscale.engine.task import device

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 12
_MOST_PIXELS_IN_WORK = 2**25


def overlapped(
    work: Callable[[Item], Result], items: Iterable[Item], shape: tuple[int, int]
) -> Iterator[Result]:
    """`work` on each of the `items`, in order. `shape` is that of one's image.

    Most of a frame's time beside a GPU is the CPU's work around the network, so a task that holds
    one uses the machine's cores.
    """
    threads = 1 if device() == "cpu" else min(CPU_COUNT, _MOST_THREADS)
    threads = max(1, min(threads, _MOST_PIXELS_IN_WORK // max(1, shape[0] * shape[1])))
    coming: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            coming.append(pool.submit(copy_context().run, work, item))
            if len(coming) > threads:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
