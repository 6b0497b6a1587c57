"""Runs that are killed, lose files, and meet failing reads and full disks, on a real cluster.

    python -m benchmarks.faults [TRIALS]

Each seeded trial disturbs a run of a small simulated screen once or twice, with a random mix of
those faults. After one more run, its tables must equal those of an undisturbed run.
"""

import errno
import json
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from distributed import Client

import morphoscale as ms
from benchmarks.runs import warm_cluster
from morphoscale.simulate.screen import write_screen
from morphoscale.simulate.settings import ScreenSpec
from morphoscale.sources.images import planes
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location
from morphoscale.store.verify import find_faults

SCREEN = ScreenSpec(wells=3, fields=1, frames=8, cells=8, size=(160, 160))
SETTINGS = {"cluster.block_frames": 4, "embed.length": 3}
_PATCHES = ExitStack()


@dataclass
class Faults:
    """What goes wrong in each process that they are injected into."""

    failing_reads: dict[str, int] = field(default_factory=dict)
    """How often the input files whose paths hold each text fail to open."""
    read_error: str = "EIO"
    full_after: int | None = None
    """Writes after which the disk is full."""
    killed_after: int | None = None
    """Writes after which the process is killed, in the middle of the next."""
    log: Path | None = None
    """A file that gets a line for each fault that strikes."""


def inject(faults: Faults) -> None:
    open_reader, write_bytes = planes.open_reader, Location.write_bytes
    reads, writes = Counter[str](), Counter[str]()

    def strike(kind: str) -> None:
        if faults.log:
            with faults.log.open("a") as log:
                print(kind, file=log)

    def failing_open(path: str, masks: bool) -> Any:
        reads[path] += 1
        if any(text in path and reads[path] <= n for text, n in faults.failing_reads.items()):
            strike("failed read")
            code = getattr(errno, faults.read_error)
            raise OSError(code, os.strerror(code), path)
        return open_reader(path, masks)

    def failing_write(file: Location, data: bytes, **options: bool) -> None:
        writes["all"] += 1
        if faults.killed_after is not None and writes["all"] > faults.killed_after:
            strike("kill")
            Path(file.url).parent.mkdir(parents=True, exist_ok=True)
            Path(file.url).with_name(".half-written.partial").write_bytes(data[: len(data) // 2])
            os.kill(os.getpid(), signal.SIGKILL)
        if faults.full_after is not None and writes["all"] > faults.full_after:
            strike("full disk")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), file.url)
        write_bytes(file, data, **options)

    _PATCHES.enter_context(mock.patch.object(planes, "open_reader", failing_open))
    _PATCHES.enter_context(mock.patch.object(Location, "write_bytes", failing_write))


def heal() -> None:
    _PATCHES.close()


@contextmanager
def injected(client: Client, faults: Faults) -> Iterator[None]:
    """Into the cluster's workers."""
    client.run(inject, faults)
    try:
        yield
    finally:
        client.wait_for_workers(1)
        client.run(heal)


def differences(run: ms.Run, expected: ms.Run) -> list[str]:
    """The names of the tables and label movies that are not exactly equal."""
    differing = sorted(set(run.tables) ^ set(expected.tables))
    differing += [
        n for n in expected.tables if n in run.tables and not run.table(n).equals(expected.table(n))
    ]
    for name in ("cells", "snippets") if "embed" in expected.manifest.completed else ("cells",):
        if not getattr(run, name)().compute().equals(getattr(expected, name)().compute()):
            differing.append(name)
    for key in expected.fields:
        if (run.labels(key.well, key.field) != expected.labels(key.well, key.field)).any():
            differing.append(f"labels of {key}")
    return differing


@dataclass(frozen=True)
class Bench:
    screen: Path
    client: Client
    until: str = "analyze"

    def run(self, out: Path, **where: Any) -> ms.Run:
        return _run(self.screen, out, self.until, **where or {"client": self.client})

    def trial(self, seed: int, expected: ms.Run) -> dict[str, Any]:
        rng, out = np.random.default_rng(seed), self.screen / f"trial-{seed}"
        (log := self.screen / f"trial-{seed}.log").touch()
        for _ in range(rng.integers(1, 3)):
            self._disturbed_run(out, rng, log)
            files = sorted(file for file in out.rglob("*") if file.is_file())
            for file in rng.permutation(files)[: rng.integers(0, 9)]:
                deleted = rng.random() < 0.5
                file.unlink() if deleted else file.write_bytes(b"")
                with log.open("a") as lines:
                    print("deleted file" if deleted else "emptied file", file=lines)
        run = self.run(out)
        unsound = find_faults(RunFolder(Location.of(out)), run.manifest)
        differing = differences(run, expected) + [fault.file for fault in unsound]
        return {"seed": seed, "faults": log.read_text().splitlines(), "differing": differing}

    def _disturbed_run(self, out: Path, rng: np.random.Generator, log: Path) -> None:
        """Its driver is a process of its own, so that it can be killed."""
        names = sorted(file.name for file in (self.screen / "images").iterdir())

        def sometimes(chance: float, most_writes: int) -> int | None:
            return int(rng.integers(most_writes)) if rng.random() < chance else None

        failing = {
            str(name): int(rng.choice([1, 2, 99])) for name in rng.choice(names, rng.integers(3))
        }
        error = str(rng.choice(["EIO", "ENOENT", "EINVAL"]))
        of_worker = Faults(failing, error, sometimes(0.15, 40), sometimes(0.12, 40), log)
        of_driver = Faults({}, error, sometimes(0.15, 200), sometimes(0.4, 200), log)
        job = self.screen, out, self.until, self.client.scheduler.address, of_driver
        processes = multiprocessing.get_context("forkserver")
        processes.set_forkserver_preload([__name__, "morphoscale.pipeline.run"])
        with injected(self.client, of_worker):
            (driver := processes.Process(target=_drive, args=job)).start()
            driver.join()
            if driver.exitcode not in (0, -signal.SIGKILL):
                raise RuntimeError(f"a disturbed run of {out} ended with a traceback")
            while any(self.client.processing().values()):
                time.sleep(0.05)


def _run(screen: Path, out: Path, until: str, **where: Any) -> ms.Run:
    options = {"plate_map": screen / "plate_map.csv", "settings": SETTINGS, "progress": False}
    return ms.run(screen / "images", out, until=until, **options, **where)


def _drive(screen: Path, out: Path, until: str, scheduler: str, faults: Faults) -> None:
    inject(faults)
    # The command shows these as messages. Any other would be a traceback.
    with suppress(ms.MorphoscaleError, OSError):
        _run(screen, out, until, scheduler=scheduler)


def measure(trials: int = 100) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch, warm_cluster() as client:
        write_screen(screen := Path(scratch) / "screen", SCREEN)
        bench = Bench(screen, client)
        expected, done = bench.run(screen / "undisturbed"), []
        for seed in range(trials):
            done.append(bench.trial(seed, expected))
            print(json.dumps(done[-1]), file=sys.stderr)
    return {
        "trials": trials,
        "trials_with": Counter(kind for trial in done for kind in set(trial["faults"])),
        "trials_that_differ": [trial for trial in done if trial["differing"]],
    }


if __name__ == "__main__":
    # By its own name, so that the workers and the drivers can import what they are sent.
    from benchmarks import faults

    print(json.dumps(faults.measure(*map(int, sys.argv[1:])), indent=1))
