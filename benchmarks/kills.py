"""SIGKILL a worker or the whole run in every stage, and compare the rerun with an unbroken run."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import morphoscale as ms
from benchmarks.runs import warm_cluster
from morphoscale.simulate.screen import write_screen
from morphoscale.simulate.settings import ScreenSpec

STARTED = {
    "calibrate": "run.json",
    "ingest": "plates/*/zarr.json",
    "segment": "records/*/*.image-0.json",
    "measure": "records/*/*.labels-0.json",
    "track": "tables/features/*/*.parquet",
    "embed": "records/steps/frames_table.json",
    "analyze": "tables/snippets/*/*.parquet",
    "report": "results/hits.csv",
}
"""For each stage, a file that appears as it is about to begin."""


def kill_once(
    arguments: list[str], out: Path, victim: str, stage: str, delay_s: float
) -> int | None:
    """Start a run, and kill it or one of its workers. Returns its exit status; None if too late."""
    command = [sys.executable, "-m", "morphoscale", "run", *arguments, "-o", str(out)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None and not (any(out.glob(STARTED[stage])) and _workers(run.pid)):
            time.sleep(0.005)
        time.sleep(delay_s)
        workers = _workers(run.pid)
        if run.poll() is not None or not workers:
            return None
        os.kill(run.pid if victim == "run" else workers[0].pid, signal.SIGKILL)
    if psutil.wait_procs(workers, timeout=60)[1]:
        raise RuntimeError("workers outlived their run")
    return run.returncode


def _workers(pid: int) -> list[psutil.Process]:
    try:
        children = psutil.Process(pid).children()
        return [child for child in children if "spawn_main" in " ".join(child.cmdline())]
    except psutil.Error:
        return []


def differences(run: ms.Run, expected: ms.Run) -> list[str]:
    """The names of the tables and label movies that are not exactly equal."""
    differing = sorted(set(run.tables) ^ set(expected.tables))
    differing += [
        n for n in expected.tables if n in run.tables and not run.table(n).equals(expected.table(n))
    ]
    for name in ("cells", "snippets"):
        if not getattr(run, name)().compute().equals(getattr(expected, name)().compute()):
            differing.append(name)
    for key in expected.fields:
        if (run.labels(key.well, key.field) != expected.labels(key.well, key.field)).any():
            differing.append(f"labels of {key}")
    return differing


def measure(kills: int = 24, seed: int = 0) -> dict[str, Any]:
    delays_s = np.random.default_rng(seed).uniform(0, 0.3, kills)
    with tempfile.TemporaryDirectory() as scratch, warm_cluster() as client:
        screen = Path(scratch) / "screen"
        write_screen(screen, ScreenSpec(wells=4, fields=1, frames=12, size=(256, 256)))
        settings = {"cluster.block_frames": 4, "embed.length": 4}
        arguments = [str(screen / "images"), "--plate-map", str(screen / "plate_map.csv")]
        arguments += ["--workers=1"]
        arguments += [f"--set={name}={value}" for name, value in settings.items()]

        def finish(out: Path) -> ms.Run:
            plate_map = screen / "plate_map.csv"
            return ms.run(
                screen / "images",
                out,
                plate_map=plate_map,
                settings=settings,
                client=client,
                progress=False,
            )

        expected = finish(Path(scratch) / "unbroken")

        def trial(number: int) -> dict[str, Any]:
            stage = list(STARTED)[number % len(STARTED)]
            victim = "worker" if number // len(STARTED) % 3 == 2 else "run"
            out = Path(scratch) / str(number)
            status = kill_once(arguments, out, victim, stage, delays_s[number])
            differing = differences(finish(out), expected)
            return {"victim": victim, "stage": stage, "status": status, "differing": differing}

        with ThreadPoolExecutor(2) as pool:
            landed = [kill for kill in pool.map(trial, range(kills)) if kill["status"] is not None]
    of_workers = [kill for kill in landed if kill["victim"] == "worker"]
    return {
        "kills": len(landed),
        "of_a_worker": len(of_workers),
        "runs_ended_by_losing_a_worker": [kill for kill in of_workers if kill["status"]],
        "stages": sorted({kill["stage"] for kill in landed}),
        "reruns_that_differ": [kill for kill in landed if kill["differing"]],
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=1))
