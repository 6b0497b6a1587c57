"""SIGKILL a worker or the whole run in every stage, and compare the rerun with an unbroken run."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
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
    "embed": "records/results/embed.json",
    "analyze": "tables/snippets/*/*.parquet",
    "report": "results/hits.csv",
}
"""For each stage, a file that appears as it is about to begin."""


def kill_once(arguments: list[str], out: Path, victim: str, stage: str, delay_s: float) -> bool:
    """Start a run, and kill it or one of its workers. Returns whether the blow landed."""
    command = [sys.executable, "-m", "morphoscale", "run", *arguments, "-o", str(out)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None and not (any(out.glob(STARTED[stage])) and _workers(run.pid)):
            time.sleep(0.005)
        time.sleep(delay_s)
        if run.poll() is not None:
            return False
        workers = _workers(run.pid)
        if victim == "run":
            run.kill()
            return not psutil.wait_procs(workers, timeout=60)[1]
        os.kill(workers[0].pid, signal.SIGKILL)
    if run.returncode:
        raise RuntimeError(f"a run did not survive the loss of a worker in {stage}")
    return True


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
    rng = np.random.default_rng(seed)
    landed = []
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
        for number in range(kills):
            stage = list(STARTED)[number % len(STARTED)]
            victim = "worker" if number // len(STARTED) % 3 == 2 else "run"
            out = Path(scratch) / str(number)
            if kill_once(arguments, out, victim, stage, delay_s=rng.uniform(0, 0.3)):
                landed.append((victim, stage, differences(finish(out), expected)))
    return {
        "kills": len(landed),
        "of_the_whole_run": sum(victim == "run" for victim, _, _ in landed),
        "stages": sorted({stage for _, stage, _ in landed}),
        "reruns_that_differ": [kill for kill in landed if kill[2]],
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=1))
