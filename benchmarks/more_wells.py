"""Time and peak memory of a whole run, when a simulated plate has ten times the wells."""

import json
from typing import Any

from benchmarks.runs import run_command, simulated
from morphoscale.simulate.settings import ScreenSpec


def measure() -> dict[str, Any]:
    runs = {}
    for wells in (4, 40):
        with simulated(ScreenSpec(wells=wells, fields=1, frames=24, size=(512, 512))) as screen:
            runs[wells] = run_command(screen, "--workers", "2")
    compared = ("seconds", "driver_peak_gb", "worker_peak_gb")
    ratios = {name: runs[40][name] / runs[4][name] for name in compared}
    return {"4_wells": runs[4], "40_wells": runs[40], "ratios": ratios}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
