"""The time that the image stages spend waiting for the disk to confirm their files."""

import json
import os
import time
from typing import Any

import morphoscale as ms
from benchmarks.runs import FULL_FRAME, simulated, warm_cluster
from morphoscale.simulate.settings import ScreenSpec


def measure() -> dict[str, Any]:
    spec = ScreenSpec(wells=2, fields=1, frames=49, cells=300, size=FULL_FRAME)
    with simulated(spec) as screen, warm_cluster() as client:
        os.sync()
        _time_syncs()
        client.run(_time_syncs)
        start = time.perf_counter()
        ms.run(screen / "images", screen / "out", until="track", client=client, progress=False)
        seconds = time.perf_counter() - start
        waits = [*_waits(), *(wait for each in client.run(_waits).values() for wait in each)]
    return {"seconds": seconds, "syncs": len(waits), "share": sum(waits) / seconds}


def _time_syncs() -> None:
    fsync, waits = os.fsync, []

    def timed(descriptor: int) -> None:
        start = time.perf_counter()
        fsync(descriptor)
        waits.append(time.perf_counter() - start)

    timed.waits = waits
    os.fsync = timed


def _waits() -> list[float]:
    return os.fsync.waits


if __name__ == "__main__":
    print(json.dumps(measure(), indent=1))
