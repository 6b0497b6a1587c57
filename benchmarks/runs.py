"""Whole runs, measured from outside: time, peak memory, and what they leave on disk."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from distributed import Client

import morphoscale as ms
from morphoscale.engine.connect import connect
from morphoscale.engine.settings import ClusterSettings
from morphoscale.simulate.screen import write_screen
from morphoscale.simulate.settings import ScreenSpec

FULL_FRAME = (1020, 1280)


@contextmanager
def simulated(spec: ScreenSpec) -> Iterator[Path]:
    """A screen in a temporary folder. For a cluster, point TMPDIR at shared storage."""
    with TemporaryDirectory() as scratch:
        write_screen(Path(scratch) / "screen", spec)
        yield Path(scratch) / "screen"


@contextmanager
def warm_cluster(workers: int = 1, scheduler: str | None = None) -> Iterator[Client]:
    """A cluster whose workers have imported and compiled what the image stages need."""
    where = ClusterSettings(scheduler=scheduler) if scheduler else ClusterSettings(workers=workers)
    with connect(where) as client:
        spec = ScreenSpec(wells=4 * len(client.nthreads()), fields=1, frames=4, size=(256, 256))
        with simulated(spec) as screen:
            ms.run(screen / "images", screen / "out", until="track", client=client, progress=False)
        yield client


def cpu_seconds(client: Client) -> float:
    """Of this process and the workers so far."""
    of_workers: dict[str, float] = client.run(time.process_time)
    return time.process_time() + sum(of_workers.values())


def run_command(screen: Path, *arguments: str, checkout: Path | None = None) -> dict[str, Any]:
    """`morphoscale run` on a simulated screen, from its images to its report.

    A `checkout` is the working folder, and so its product comes before the installed one.
    """
    out = screen / "out"
    command = [sys.executable, "-m", "morphoscale", "run", screen / "images", "-o", out]
    command += ["--plate-map", screen / "plate_map.csv", *arguments]
    driver = worker = total = 0
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=checkout) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                own, *others = (p.memory_info().rss for p in (parent, *parent.children(True)))
                driver, worker = max(driver, own), max([worker, *others])
                total = max(total, own + sum(others))
            time.sleep(0.25)
    if process.returncode:
        raise RuntimeError(f"the run ended with status {process.returncode}")
    return {
        "seconds": time.perf_counter() - start,
        "driver_peak_gb": driver / 1e9,
        "worker_peak_gb": worker / 1e9,
        "total_peak_gb": total / 1e9,
        **left_behind(out),
    }


def left_behind(out: Path) -> dict[str, Any]:
    run = ms.open(out)
    frames = run.table("frames")
    files = [file for file in out.rglob("*") if file.is_file()]
    return {
        "frames": len(frames),
        "cells": int(frames["n_cells"].sum()),
        "files": len(files),
        "gb_written": sum(file.stat().st_size for file in files) / 1e9,
        "task_seconds": run.manifest.task_seconds,
    }
