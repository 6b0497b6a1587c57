"""Measure each stage and the whole run beside its baseline, and write JSON and a figure.

    python -m benchmarks [NAME ...] [-o FOLDER] [--scheduler ADDRESS]

Each benchmark runs in a process of its own. Results are added to those already in the folder.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import morphoscale
from benchmarks.figure import draw
from morphoscale.engine.processes import ONE_THREAD

ONE_CORE = (
    "inputs",
    "movie_checks",
    "features",
    "drift",
    "tracking",
    "segmentation_speed",
    "arithmetic",
    "embedding",
)
WHOLE_RUNS = (
    "small_jobs",
    "linked_table",
    "stages",
    "gpu",
    "syncing",
    "api",
    "corrections",
    "more_wells",
    "watching",
    "full_plate",
    "out_of_core",
    "analysis_cost",
    "paper_screen",
    "viewer",
)
ON_A_CLUSTER = ("stages", "full_plate", "paper_screen")
NEED_REAL_DATA = ("movie_checks", "drift", "tracking", "arithmetic")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(ONE_CORE + WHOLE_RUNS)}")
    parser.add_argument("-o", "--out", type=Path, default=Path("out/benchmarks"))
    parser.add_argument("--scheduler", help=f"run {', '.join(ON_A_CLUSTER)} on this Dask cluster")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*ONE_CORE, *WHOLE_RUNS}:
        parser.error(f"there is no benchmark {min(unknown)}")
    file = arguments.out / "benchmarks.json"
    results = json.loads(file.read_text()) if file.exists() else {}
    results["machine"] = {
        "morphoscale": morphoscale.__version__,
        "python": platform.python_version(),
        "architecture": platform.machine(),
        "cores": os.cpu_count(),
    }
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.names or ONE_CORE + WHOLE_RUNS:
        if name in NEED_REAL_DATA and "MORPHOSCALE_DATA" not in os.environ:
            print(f"{name}: skipped, since MORPHOSCALE_DATA is not set")
            continue
        where = [arguments.scheduler] if arguments.scheduler and name in ON_A_CLUSTER else []
        command = [sys.executable, "-m", f"benchmarks.{name}", *where]
        results[name] = json.loads(subprocess.check_output(command, env=os.environ | ONE_THREAD))
        print(f"{name}: {json.dumps(results[name])}", flush=True)
        file.write_text(json.dumps(results, indent=1))
    draw(results).savefig(arguments.out / "benchmarks.png", dpi=110)


if __name__ == "__main__":
    main()
