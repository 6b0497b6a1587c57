"""The image stages on full frames: their rates, more workers, and where a worker's time goes."""

import json
import sys
import threading
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path
from types import FrameType
from typing import Any

from distributed import Client

import morphoscale as ms
from benchmarks.runs import FULL_FRAME, cpu_seconds, left_behind, simulated, warm_cluster
from morphoscale.simulate.settings import ScreenSpec

STAGES = ("ingest", "segment", "measure", "track")
_KINDS = dict.fromkeys(["segment", "features", "track"], "kernels and networks")
_KINDS |= dict.fromkeys(["sources", "store"], "input and output")


def measure(scheduler: str | None = None) -> dict[str, Any]:
    """With a `scheduler`, that cluster takes the place of the two local workers."""
    with warm_cluster(2, scheduler) as client:
        n_workers = len(client.nthreads())
        spec = ScreenSpec(
            wells=min(4 * n_workers, 384), fields=1, frames=24, cells=300, size=FULL_FRAME
        )
        with simulated(spec) as screen:
            many_s = _seconds(screen, "many", client)
            written = left_behind(screen / "many")
            result = {"workers": n_workers, "seconds": many_s, **written}
            if not scheduler:
                with warm_cluster(1) as alone:
                    result["cpu_ms_per_frame"] = [_frame_costs(n, alone) for n in (110, 450)]
                    alone.run(_start_sampling)
                    one_s = _seconds(screen, "one", alone)
                    (samples,) = alone.run(lambda dask_worker: dask_worker.samples).values()
                result |= {
                    "one_worker_seconds": one_s,
                    "speedup_of_two_workers": one_s / many_s,
                    "worker_time": _shares(samples, screen / "one"),
                    **left_behind(screen / "one"),
                }
    seconds = {stage: result["task_seconds"][stage] for stage in STAGES}
    seconds["all"] = sum(seconds.values())
    for unit in ("frames", "cells"):
        result[f"{unit}_per_core_second"] = {name: result[unit] / s for name, s in seconds.items()}
    return result


def _frame_costs(cells: int, client: Client) -> dict[str, float]:
    """Of one field's stages apart from the network, each beyond a run with nothing left to do."""
    spec = ScreenSpec(wells=1, fields=1, frames=49, cells=cells, size=FULL_FRAME)
    with simulated(spec) as screen:

        def run(until: str, mend: bool = True) -> float:
            start, how = cpu_seconds(client), {"client": client, "progress": False}
            ms.run(
                screen / "images", screen / "out", until=until, settings={"track.mend": mend}, **how
            )
            return (cpu_seconds(client) - start) * 1000 / spec.frames

        costs = {"ingest": run("ingest") - run("ingest")}
        run("segment", mend=False)
        for name, stage in {"mend": "segment", "measure": "measure", "track": "track"}.items():
            costs[name] = run(stage) - run(stage)
        return {"cells": left_behind(screen / "out")["cells"] / spec.frames, **costs}


def _seconds(screen: Path, name: str, client: Client) -> float:
    ms.run(screen / "images", screen / name, until="track", client=client, progress=False)
    start, end = span(screen / name)
    return end - start


def span(out: Path) -> tuple[float, float]:
    """From the first ingest task to the last links. Calibration, a fixed cost, precedes it."""
    bars = json.loads((out / "records/progress.json").read_text())
    return bars["ingest"]["started"], bars["track"]["updated"]


def _start_sampling(dask_worker: Any) -> None:
    """Note every 10 ms what the worker's task thread is doing."""
    dask_worker.samples = []

    def sample() -> None:
        while True:
            stacks = sys._current_frames()
            busy = [_kind(stacks[thread]) for thread in list(dask_worker.active_threads)]
            dask_worker.samples.append((time.time(), busy[0] if busy else "between tasks"))
            time.sleep(0.01)

    threading.Thread(target=sample, daemon=True).start()


def _kind(frame: FrameType | None) -> str:
    """By the innermost of our packages on the stack."""
    while frame:
        package, _, module = frame.f_globals.get("__name__", "").partition(".")
        if package == "morphoscale":
            return _KINDS.get(module.partition(".")[0], "the pipeline's own code")
        frame = frame.f_back
    return "between tasks"


def _shares(samples: list[tuple[float, str]], out: Path) -> dict[str, float]:
    start, end = span(out)
    seconds: Counter[str] = Counter()
    # Code that holds the GIL delays the sample after it, so each counts for the gap before it.
    for (before, _), (when, kind) in pairwise(samples):
        if start <= when <= end:
            seconds[kind] += when - before
    return {kind: spent / seconds.total() for kind, spent in seconds.items()}


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:]), indent=2))
