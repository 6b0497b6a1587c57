"""Jobs that are mostly start-up, timed through the command from its start to its exit.

    python -m benchmarks.small_jobs [--beside CHECKOUT] [--rounds N]

With another checkout of the product, the two take turns. Each is copied and byte-compiled, as pip
leaves it, and starts each round with no cache of Numba's or matplotlib's. The inputs are simulated.
"""

import argparse
import compileall
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.walkers import walks

WELLS, TRACKS, FRAMES = 6, 70, 48
_NEW_MAP = "run demo/simulated/images -o demo --interval 30 --plate-map changed.csv"
_TABLE = "run tracks.csv --set table.features=[area,roundness] -o"


def measure(beside: Path | None, rounds: int) -> dict[str, dict[str, float]]:
    """The median seconds of each job."""
    checkouts = {"seconds": Path(__file__).parents[1]}
    checkouts |= {"baseline_seconds": beside} if beside else {}
    times = [(name, _round(path)) for _ in range(rounds) for name, path in checkouts.items()]
    table = pd.DataFrame([jobs for _, jobs in times], [name for name, _ in times])
    return table.groupby(level=0).median().round(2).to_dict()


def _round(checkout: Path) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        package = Path(scratch) / "morphoscale"
        shutil.copytree(checkout / package.name, package, ignore=lambda *_: ["__pycache__"])
        compileall.compile_dir(package, quiet=1)
        caches = f"{scratch}/caches"
        environment = os.environ | dict.fromkeys(("NUMBA_CACHE_DIR", "MPLCONFIGDIR"), caches)

        def seconds(arguments: str) -> float:
            # With -m, the copy in the working folder comes before any other.
            command = [sys.executable, "-m", "morphoscale", *arguments.split()]
            start = time.perf_counter()
            subprocess.run(command, cwd=scratch, env=environment, check=True, stdout=sys.stderr)
            return time.perf_counter() - start

        times = {"first_demo": seconds("demo")}
        plate_map = pd.read_csv(f"{scratch}/demo/simulated/plate_map.csv")
        plate_map.loc[:1, "condition"] = plate_map["condition"].to_numpy()[[1, 0]]
        plate_map.to_csv(f"{scratch}/changed.csv", index=False)
        times["changed_plate_map"] = seconds(_NEW_MAP)
        tracks().to_csv(f"{scratch}/tracks.csv", index=False)
        times["first_table"], times["table"] = seconds(f"{_TABLE} a"), seconds(f"{_TABLE} b")
        return times | {"help": seconds("--help"), "status": seconds("status demo")}


def tracks() -> pd.DataFrame:
    """About 20,000 rows. Treated cells are faster, and all switch between two sizes."""
    rng, wells = np.random.default_rng(0), []
    for well in range(WELLS):
        cells = walks(rng, TRACKS, FRAMES, speed=3 + well % 2)
        switches = rng.random((FRAMES, TRACKS)) < np.r_[0.5, [0.03] * (FRAMES - 1)][:, None]
        large = switches.cumsum(axis=0).ravel() % 2
        wells.append(
            cells[["frame", "x", "y"]].assign(
                track=cells["label"],
                well=f"A{well + 1:02d}",
                condition="drug" if well % 2 else "control",
                area=rng.normal(300 + 150 * large, 40),
                roundness=rng.normal(0.8 - 0.2 * large, 0.07),
            )
        )
    return pd.concat(wells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path)
    parser.add_argument("--rounds", type=int, default=1)
    print(json.dumps(measure(**vars(parser.parse_args())), indent=2))
