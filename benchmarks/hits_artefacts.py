"""False hits and power on simulated plates: `python -m benchmarks.hits_artefacts [NAME ...]`."""

import json
import sys
from collections.abc import Iterable
from typing import Any

import pandas as pd

from benchmarks.hits_plates import PLATES, Plate
from benchmarks.hits_usual import power_at_one_rate, scored_hits

SEEDS = range(100)


def measure(plate: Plate, seeds: Iterable[int] = SEEDS) -> dict[str, Any]:
    """In how many screens anything idle is a hit, and each true hit is found in each line."""
    screens = pd.concat(scored_hits(*plate.measure(seed)).assign(screen=seed) for seed in seeds)
    screens["real"] = screens["condition"].isin(plate.true_hits)
    real, idle = screens[screens["real"]], screens[~screens["real"]]
    results: dict[str, Any] = {"with_a_false_hit": idle.query("hit")["screen"].nunique()}
    if len(real):
        found = real.groupby(real.columns.intersection(["condition", "cell_line"]).tolist())["hit"]
        results["found"] = {str(name): count for name, count in found.sum().items()}
        results["found_in_any_line"] = real.query("hit")["screen"].nunique()
        results["at_one_rate"] = power_at_one_rate(screens)
    return results


if __name__ == "__main__":
    for chosen in sys.argv[1:] or PLATES:
        print(chosen, json.dumps(measure(PLATES[chosen])), flush=True)
