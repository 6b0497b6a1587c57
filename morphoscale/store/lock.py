"""One run at a time in a folder, with a lock that a killed run gives up by itself.

The lock is a lease: a file that its holder keeps rewriting. A newcomer takes over once the file
has stopped changing, which needs no shared clock. The operating system's lock would not do alone:
object stores have none, and on a network disk it may be missing, or bind one machine only. Where
it works it is taken too, since it shows at once whether a holder on this machine is alive.
"""

import errno
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from morphoscale.errors import InputError, MorphoscaleError
from morphoscale.store.location import Location

LOCK = ".lock"
"""The name of every lock's files starts with this."""
_SYSTEM_LOCKS = f"{LOCK}s"
_NO_LOCK_SERVICE = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
_BEAT_S = 2.0
_SILENT_BEATS = 8
"""A lease that misses this many may be taken over."""
_OUTAGE_BEATS = 30
"""How long a holder waits for its store to come back."""


class InUseError(InputError):
    def __init__(self, root: Location) -> None:
        super().__init__(
            f"Another run is writing to {root}. Wait for it, or choose another folder."
        )


@contextmanager
def lock(root: Location, name: str = LOCK, *, wait: bool = False) -> Iterator[Callable[[], None]]:
    """Hold the lock `name` in `root`. If another run has it, refuse, or `wait` for its release.

    Yields a cheap check, which raises once the lock is lost. While that is in doubt, as when the
    store does not answer, the check holds its caller back.
    """
    while True:
        with ExitStack() as stack:
            try:
                alone_here = root.is_local and stack.enter_context(_system_lock(root, name))
                lease = stack.enter_context(_Lease(root, name, alone_here=alone_here))
            except InUseError:
                if not wait:
                    raise
            else:
                yield lease.check
                return
        time.sleep(_BEAT_S / 10)


@contextmanager
def _system_lock(root: Location, name: str) -> Iterator[bool]:
    """Whether the disk gave one. It is dropped when its process ends, however that ends."""
    held = FileLock((root / _SYSTEM_LOCKS / name).url, fallback_to_soft=False)
    try:
        held.acquire(timeout=0.5)
    except Timeout:
        raise InUseError(root) from None
    except OSError as error:
        if error.errno not in _NO_LOCK_SERVICE:
            raise
    try:
        yield held.is_locked
    finally:
        held.release()


class _Lease:
    """The file holds three lines: the holder's machine, the holder, and the number of its beat."""

    def __init__(self, root: Location, name: str, *, alone_here: bool) -> None:
        self._root, self._file, self._alone_here = root, root / name, alone_here
        self._machine = f"{socket.gethostname()}\n".encode()
        self._holder = self._machine + f"{uuid.uuid4().hex}\n".encode()
        self._renewed = time.monotonic()
        self._failure = "no answer"
        self._lost: str | None = None
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> "_Lease":
        self._clear_if_abandoned()
        try:
            self._create()
        except FileExistsError:
            raise InUseError(self._root) from None
        self._renewed = time.monotonic()
        self._heart.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._heart.join(_SILENT_BEATS * _BEAT_S)
        with suppress(Exception):  # a lease that stays behind runs out by itself
            if not self._lost and self._file.read_bytes().startswith(self._holder):
                self._file.remove()

    def check(self) -> None:
        outage_s = _OUTAGE_BEATS * _BEAT_S
        deadline = time.monotonic() + outage_s
        while not self._lost and self._missed_beats() > _SILENT_BEATS / 2:
            if time.monotonic() > deadline:
                self._lost = f"it could not be written for {outage_s:g} s ({self._failure})"
            time.sleep(_BEAT_S / 10)
        if self._lost:
            raise MorphoscaleError(
                f"This run has lost its lock on {self._root}: {self._lost}. It stops, so that two "
                "runs never write there at once. Finished work is kept."
            )

    def _missed_beats(self) -> float:
        return (time.monotonic() - self._renewed) / _BEAT_S

    def _read(self) -> bytes | None:
        try:
            return self._file.read_bytes()
        except FileNotFoundError:
            return None

    def _clear_if_abandoned(self) -> None:
        seen = self._read()
        if seen is None:
            return
        died_here = self._alone_here and (not seen or seen.startswith(self._machine))
        for _ in range(0 if died_here else _SILENT_BEATS):
            time.sleep(_BEAT_S)
            if (now := self._read()) is None:
                return
            if now != seen:
                raise InUseError(self._root)
        self._file.remove()

    def _create(self) -> None:
        if self._root.is_local:
            Path(self._root.url).mkdir(parents=True, exist_ok=True)
            # On a disk, fsspec looks and then writes, which two runs can do at once.
            with Path(self._file.url).open("xb") as file:
                file.write(self._holder)
        else:
            self._file.fs.pipe_file(self._file.url, self._holder, mode="create")

    def _beat(self) -> None:
        beats = 0
        while not self._released.wait(_BEAT_S) and not self._lost:
            beats += 1
            try:
                self._renew(beats)
            except Exception as error:  # each store's library has errors of its own
                self._failure = str(error) or type(error).__name__

    def _renew(self, beat: int) -> None:
        seen = self._read()
        if seen and not seen.startswith(self._holder):
            self._lost = "another run has taken it"
        elif not seen and self._missed_beats() > _SILENT_BEATS:
            self._lost = "it ran out, and another run may have used the folder since"
        else:
            self._file.write_bytes(self._holder + str(beat).encode())
            self._renewed = time.monotonic()
