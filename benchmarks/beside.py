"""One frame, the paper's screen and a plate's fields, here and in another checkout, in turn.

    python -m benchmarks.beside CHECKOUT [frame] [paper_screen] [plate]

The inputs are simulated, and the same for both.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks import paper_screen
from benchmarks.frames import benchmark_frame
from benchmarks.runs import FULL_FRAME, run_command, simulated
from morphoscale.engine.processes import WORKER_ENVIRONMENT
from morphoscale.simulate.settings import ScreenSpec

PLATE_FRAMES = 384 * 4 * 97
PLATE_FIELDS = ScreenSpec(wells=4, fields=1, frames=97, cells=430, size=FULL_FRAME)
SMALL = ScreenSpec(wells=4, fields=1, frames=24, size=(256, 256))
INSTRUCTIONS = {"all": {}, "avx2": {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}}

_TIME_A_FRAME = """
import sys, time, timeit, numpy as np
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
image, segmenter = np.load(sys.argv[1]), NetworkSegmenter(BUILTIN_WEIGHTS)
segment = lambda: segmenter.segment([image], 30.0)
print(np.median(timeit.repeat(segment, timer=time.process_time, repeat=15, number=1)))
"""


def frame(checkouts: dict[str, Path]) -> dict[str, Any]:
    """Seconds for `builtin`, all included, with all of this CPU's instructions and with AVX2."""
    seconds = {}
    with TemporaryDirectory() as scratch:
        np.save(file := Path(scratch, "frame.npy"), benchmark_frame()[0])
        for limit, variables in INSTRUCTIONS.items():
            command = [sys.executable, "-c", _TIME_A_FRAME, file]
            environment = os.environ | WORKER_ENVIRONMENT | variables
            seconds[limit] = {
                name: float(subprocess.check_output(command, cwd=checkout, env=environment))
                for name, checkout in checkouts.items()
            }
    return seconds


def whole_screen(checkouts: dict[str, Path]) -> dict[str, Any]:
    return _runs(checkouts, paper_screen.SPEC)


def plate(checkouts: dict[str, Path]) -> dict[str, Any]:
    """Core-hours for a plate's image stages, projected from a few of its fields."""
    runs = _runs(checkouts, PLATE_FIELDS, "--until", "track")
    return {
        name: {"cells_a_frame": run["cells"] / run["frames"]}
        | {
            stage: seconds / run["frames"] * PLATE_FRAMES / 3600
            for stage, seconds in run["task_seconds"].items()
            if stage != "calibrate"
        }
        for name, run in runs.items()
    }


def _runs(checkouts: dict[str, Path], spec: ScreenSpec, *arguments: str) -> dict[str, Any]:
    """Each after a small run, which compiles."""
    results = {}
    with simulated(SMALL) as small, simulated(spec) as large:
        for name, checkout in checkouts.items():
            for screen in (small, large):
                results[name] = run_command(screen, "--workers", "2", *arguments, checkout=checkout)
                shutil.rmtree(screen / "out")
    return results


JOBS = {"frame": frame, "paper_screen": whole_screen, "plate": plate}

if __name__ == "__main__":
    both = {"ours": Path(__file__).parents[1], "baseline": Path(sys.argv[1])}
    for job in sys.argv[2:] or JOBS:
        print(json.dumps({job: JOBS[job](both)}, indent=2), flush=True)
