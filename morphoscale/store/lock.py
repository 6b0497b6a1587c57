"""One run at a time in a folder, with a lock that a killed run gives up by itself."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from filelock import FileLock, Timeout

from morphoscale.errors import InputError
from morphoscale.store.location import Location

LOCK = ".lock"
_BEAT_S = 2.0
_SILENT_BEATS = 8


def lock(root: Location) -> AbstractContextManager[None]:
    return _file_lock(root) if root.is_local else _lease(root)


def _in_use(root: Location) -> InputError:
    return InputError(f"Another run is writing to {root}. Wait for it, or choose another folder.")


@contextmanager
def _file_lock(root: Location) -> Iterator[None]:
    """The operating system drops this lock when its process ends, however it ends."""
    try:
        held = FileLock((root / LOCK).url).acquire(timeout=0.5)
    except Timeout:
        raise _in_use(root) from None
    with held:
        yield


@contextmanager
def _lease(root: Location) -> Iterator[None]:
    """Object stores have no locks, so the holder keeps rewriting a file.

    A newcomer takes over once the file has stopped changing, which needs no shared clock.
    """
    file = root / LOCK
    if file.exists():
        _wait_until_silent(root)
        file.remove()
    try:
        file.fs.pipe_file(file.url, uuid.uuid4().bytes, mode="create")
    except FileExistsError:
        raise _in_use(root) from None
    released = threading.Event()

    def beat() -> None:
        while not released.wait(_BEAT_S):
            with suppress(OSError):  # one lost beat must not end the lease
                file.write_bytes(uuid.uuid4().bytes)

    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield
    finally:
        released.set()
        heart.join()
        file.remove()


def _wait_until_silent(root: Location) -> None:
    with suppress(FileNotFoundError):
        seen = (root / LOCK).read_bytes()
        for _ in range(_SILENT_BEATS):
            time.sleep(_BEAT_S)
            if (root / LOCK).read_bytes() != seen:
                raise _in_use(root)
