"""A 384-well plate of tiny simulated frames, where scheduling weighs most."""

import json
import sys
import time
from typing import Any

import morphoscale as ms
from benchmarks.runs import left_behind, simulated, warm_cluster
from morphoscale.simulate.settings import ScreenSpec

SPEC = ScreenSpec(wells=384, fields=1, frames=12, cells=8, size=(160, 160))


def measure(scheduler: str | None = None) -> dict[str, Any]:
    with simulated(SPEC) as screen, warm_cluster(2, scheduler) as client:
        # A local scheduler shares its thread with the client, whose messaging is counted too.
        cpu_before, tasks_before = client.run_on_scheduler(_load)
        start = time.perf_counter()
        plate_map = screen / "plate_map.csv"
        ms.run(screen / "images", screen / "out", plate_map=plate_map, client=client)
        seconds = time.perf_counter() - start
        cpu_after, tasks_after = client.run_on_scheduler(_load)
        return {
            "seconds": seconds,
            "tasks": tasks_after - tasks_before,
            "scheduler_cpu_seconds": cpu_after - cpu_before,
            "scheduler_share": (cpu_after - cpu_before) / seconds,
            "report_mb": (screen / "out/report.html").stat().st_size / 1e6,
            **left_behind(screen / "out"),
        }


def _load(dask_scheduler: Any) -> tuple[float, int]:
    return time.thread_time(), dask_scheduler.n_tasks


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:]), indent=2))
