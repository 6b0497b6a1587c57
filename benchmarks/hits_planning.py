"""A planned power beside that of simulated screens: `python -m benchmarks.hits_planning`."""

import json
from dataclasses import replace
from typing import Any

from benchmarks.hits_plates import Plate
from benchmarks.well_profiles import compared
from morphoscale.design.plate_design import PlateDesign
from morphoscale.screen.power import well_noise, wells_needed

SEEDS = range(100, 140)
EFFECT, CONDITIONS, CELLS = 0.5, 6, (40,)


def measure() -> list[dict[str, Any]]:
    """A pilot of 24 wells gives each plan, and screens are then made to it."""
    wells, sums = Plate().measure(SEEDS.stop)
    noise = well_noise(compared(sums, PlateDesign(wells)).parts[0].calls, sums.scaling)
    plans = wells_needed(
        noise, EFFECT, feature="size", cells=CELLS, conditions=CONDITIONS, power=0.8
    )
    drug = Plate(planted=("drug",), effect=(EFFECT * float(sums.scaling.sd[0]), 0, 0, 0))
    results = []
    for plan in plans.itertuples(index=False):
        sets = -(-plan.control_wells // plan.wells)
        shape = {"rows": plan.wells, "columns": CONDITIONS + sets, "replicates": plan.wells}
        plate = replace(drug, **shape, controls=sets, cells=plan.cells)
        found = sum(_is_found(plate, plan.control_wells, seed) for seed in SEEDS)
        results.append(plan._asdict() | {"found": found / len(SEEDS)})
    return results


def _is_found(plate: Plate, controls: int, seed: int) -> bool:
    wells, sums = plate.measure(seed)
    wells = wells.drop(wells.index[wells["condition"] == "control"][controls:])
    return "drug" in set(compared(sums, PlateDesign(wells)).hits().query("hit")["condition"])


if __name__ == "__main__":
    print(json.dumps(measure(), indent=1))
