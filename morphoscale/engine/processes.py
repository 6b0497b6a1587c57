"""How local worker processes come to be. The driver calls this before it has imported Dask.

A spawned worker spends seconds on imports, after the driver has spent as long on the same. So the
command starts a fork server, which imports while the driver does, and forks each worker ready for
work. A program has only one such server, so a run from Python leaves it alone, and spawns.
"""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.machinery import ModuleSpec

BEFORE_SPAWNING = {
    # Dask's own malloc setting hands every frame-sized temporary back to the system, and the
    # page faults that follow make array code two to five times slower.
    "MALLOC_TRIM_THRESHOLD_": str(256 * 2**20),
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_ARENA_MAX": "1",
}
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
"""Whatever the user's shell says: there is a worker for each core."""
# Dask also sets those above in this process, where Numba would fail on seeing its own change.
AFTER_SPAWNING = {"NUMBA_NUM_THREADS": "1"}
WORKER_ENVIRONMENT = BEFORE_SPAWNING | ONE_THREAD | AFTER_SPAWNING

_may_fork = False


def allow_forking() -> None:
    """For a program that is ours alone. Windows cannot fork, and macOS's libraries may crash."""
    global _may_fork
    _may_fork = sys.platform == "linux"


def prepare_workers(*modules: str) -> str:
    """Start the fork server, if there is to be one. Gives multiprocessing's start method.

    It also imports these `modules`, which not every run needs.
    """
    if not _may_fork:
        return "spawn"
    from multiprocessing import forkserver

    forkserver.set_forkserver_preload(["morphoscale.cli.preload", *modules])
    # As for a worker that Dask spawns: the user's variables win, and hashes are seeded.
    variables = {"PYTHONHASHSEED": "6640", **BEFORE_SPAWNING, **os.environ}
    variables |= ONE_THREAD | AFTER_SPAWNING
    # The server would otherwise import from the working folder, and not from this program's path.
    variables |= {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"}
    try:
        with spawning(variables):
            forkserver.ensure_running()
    except OSError:  # It listens on a socket in TMPDIR, whose path may be too long for one.
        return "spawn"
    return "forkserver"


@contextmanager
def spawning(variables: Mapping[str, str]) -> Iterator[None]:
    """Keep the start of processes, with these `variables`, from touching the caller's program.

    Dask too copies the workers' environment into this process, so all of it is restored. And
    multiprocessing runs the caller's script again in each worker, unless the main module is
    named "__main__" in its spec: with that, a script needs no `if __name__` guard.
    """
    main = sys.modules["__main__"]
    environment, spec = dict(os.environ), main.__spec__
    main.__spec__ = ModuleSpec("__main__", None)
    os.environ.update(variables)
    try:
        yield
    finally:
        main.__spec__ = spec
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
