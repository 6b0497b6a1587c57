"""Calibration and power of the hit calls, on real and simulated wells: `python -m benchmarks.hits`.

Each well is profiled once. A relabelling deals wells out to treatments within their plates, and
calls hits as a run would. The real tracks need MORPHOSCALE_DATA.
"""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.hits_usual import power_at_one_rate, scored_hits
from benchmarks.well_profiles import compared, measure_wells, real_fields, simulated_fields
from morphoscale.analysis.hits.sums import ScreenSums
from morphoscale.design.plate_design import PlateDesign
from morphoscale.design.wells import well_name
from morphoscale.keys import FieldKey
from morphoscale.screen.dose import dose_response
from morphoscale.simulate.conditions import CONTROL, DOSE_SERIES, EC50, RATES_ONLY, Condition
from morphoscale.simulate.plate import Well
from morphoscale.simulate.settings import ScreenSpec
from morphoscale.track.names import MOTION

SEED = 2000
RELABELLINGS = 100
SPEED_UP = 2.0
NOISE_PX = 1.0
DOSE_PLATES = 30
PLATES = [str(SEED + k) for k in range(4)]


@dataclass(frozen=True)
class Pool:
    """Wells that were all treated alike, and for each, a well with an effect to take its place."""

    sums: ScreenSums
    stand_ins: dict[int, int]
    """By their places in `sums.wells`."""

    def deal(
        self, plates: Mapping[str, Sequence[str]], rng: np.random.Generator
    ) -> tuple[ScreenSums, pd.DataFrame]:
        """Each plate's conditions given to wells drawn from it, and scattered over a new plate."""
        rows, names = [], [("", str(row)) for row in range(len(self.sums.wells))]
        for plate, conditions in plates.items():
            alike = [row for row in self.stand_ins if self.sums.wells[row][0] == plate]
            across = int(np.ceil(np.sqrt(1.5 * len(conditions))))
            drawn = zip(rng.permutation(alike), rng.permutation(conditions), strict=False)
            for place, (row, name) in enumerate(drawn):
                key = plate, well_name(*divmod(place, across))
                names[self.stand_ins[row] if name == "planted" else row] = key
                rows.append((*key, str(name)))
        wells = pd.DataFrame(rows, columns=["plate", "well", "condition"])
        return replace(self.sums, wells=names), wells

    def call(self, plates: Mapping[str, Sequence[str]], rng: np.random.Generator) -> pd.DataFrame:
        sums, wells = self.deal(plates, rng)
        return compared(sums, PlateDesign(wells)).hits().set_index("condition")


def measure() -> dict[str, Any]:
    results = {"simulated": _simulated(simulated_pool(384, 96, 96, 96)), "simulated_ec50": _ec50()}
    pool = simulated_pool(48)
    results["beside_the_usual_way"] = {n: _beside_the_usual_way(pool, n) for n in (3, 6)}
    if data := os.environ.get("MORPHOSCALE_DATA"):
        results |= {"musc": _musc(Path(data)), "leukocytes": leukocytes(Path(data))}
    return results


def simulated_pool(*sizes: int) -> Pool:
    """Plates of so many controls. The effect is `rates_only`: switching ten times as often."""
    fields: dict[FieldKey, pd.DataFrame] = {}
    stand_ins: dict[int, int] = {}
    for plate, controls in zip(PLATES, sizes, strict=False):
        first = len(fields)
        stand_ins |= {first + k: first + controls + k % 48 for k in range(controls)}
        fields |= simulated_fields(
            _spec(int(plate)), _wells(controls * [CONTROL] + 48 * [RATES_ONLY])
        )
    return Pool(measure_wells(fields), stand_ins)


def _simulated(pool: Pool) -> dict[str, Any]:
    designs = {
        "a pair on each of 3 plates": {plate: ["control", "0"] for plate in PLATES[:3]},
        "4 conditions on each of 4 plates": {plate: ["control", *"012"] for plate in PLATES},
        "4 conditions x 3 on a plate": {PLATES[0]: 3 * ["control", *"012"]},
        "352 singles, 32 controls": {PLATES[0]: _singles(32, range(352))},
        "the same over 4 plates": {
            plate: _singles(8, range(88 * k, 88 * k + 88)) for k, plate in enumerate(PLATES)
        },
        "92 singles, 4 controls": {PLATES[0]: _singles(4, range(92))},
    }
    return {name: _relabel(pool, design) for name, design in designs.items()}


def _beside_the_usual_way(pool: Pool, replicates: int) -> dict[str, float]:
    """On a plate with twice as many controls, the planted condition and five idle ones."""
    rng, names = (
        np.random.default_rng(SEED),
        replicates * ["control", "control", "planted", *"01234"],
    )
    deals = (pool.deal({PLATES[0]: names}, rng) for _ in range(RELABELLINGS))
    screens = pd.concat(
        scored_hits(wells, sums).assign(screen=k) for k, (sums, wells) in enumerate(deals)
    )
    return power_at_one_rate(screens.assign(real=screens["condition"] == "planted"))


def _musc(data: Path) -> dict[str, Any]:
    """The planted effect stretches a well's tracks, so that its cells move faster.

    Noise that is planted in the same way should not be found.
    """
    fields, wells = real_fields(data / "heteromotility" / "musc.csv.gz", plate="experiment")
    untreated, rng = wells[wells["condition"] == "noFGF2"], np.random.default_rng(SEED)
    kept = set(untreated[["plate", "well"]].itertuples(index=False))
    fields = {key: cells for key, cells in fields.items() if key[:2] in kept}

    def with_copies(change: Callable[[pd.Series], Any]) -> Pool:
        copies = {
            key._replace(well=f"{key.well} copy"): cells.drop(
                columns=[*MOTION], errors="ignore"
            ).assign(y=change(cells["y"]), x=change(cells["x"]))
            for key, cells in fields.items()
        }
        # Wells are sorted by name, so each is followed by its copy.
        sums = measure_wells(fields | copies, ())
        return Pool(sums, {2 * k: 2 * k + 1 for k in range(len(kept))})

    faster = with_copies(lambda places: places * SPEED_UP)
    noisier = with_copies(lambda places: rng.normal(places, NOISE_PX))
    counts = untreated["plate"].value_counts().sort_index()
    designs = {
        "halves": {plate: n // 2 * ["control", "0"] for plate, n in counts.items()},
        "4 conditions": {plate: (n * ["control", *"012"])[:n] for plate, n in counts.items()},
        "a pair on each of 3 plates": {plate: ["control", "0"] for plate in counts.index},
    }
    return {
        name: _relabel(faster, design) | {"noise_found": _found(noisier, design)}
        for name, design in designs.items()
    }


def leukocytes(data: Path) -> dict[str, Any]:
    fields, wells = real_fields(data / "leukocytes" / "tracks.csv.gz", plate="donor")
    table = compared(measure_wells(fields, ()), PlateDesign(wells, "pbs")).details()
    table = table.set_index("condition")
    return dict(table[["effect", "effect_low", "effect_high", "q_value"]].T.to_dict())


def _ec50() -> dict[str, Any]:
    """Plates of six controls and six doses in triplicate."""
    wells, curves = _wells(6 * [CONTROL] + 3 * list(DOSE_SERIES)), []
    labels = pd.DataFrame(
        [(well.name, well.condition.name, well.condition.dose) for well in wells],
        columns=["well", "condition", "dose"],
    )
    for plate in range(DOSE_PLATES):
        sums = measure_wells(simulated_fields(_spec(SEED + 100 + plate), wells))
        design = PlateDesign(labels.assign(plate=sums.wells[0][0]), position=False)
        curves.append(dose_response(design, compared(sums, design).parts[0].calls)[0])
    table = pd.concat(curves)
    return {
        "plates": len(table),
        "fitted": int(table["status"].eq("fit").sum()),
        "within_twofold": int(table["ec50"].between(EC50 / 2, EC50 * 2).sum()),
        "interval_holds_truth": int(((table["low"] <= EC50) & (table["high"] >= EC50)).sum()),
        "median_ec50": float(table["ec50"].median()),
    }


def _relabel(pool: Pool, design: Mapping[str, Sequence[str]]) -> dict[str, float]:
    """Without an effect, and then with one."""
    rng = np.random.default_rng(SEED)
    nulls = [pool.call(design, rng) for _ in range(_relabellings(design))]
    return {
        "relabellings": len(nulls),
        "with_any_hit": sum(int(table["hit"].any()) for table in nulls),
        "p_below_0.05": round(float(np.mean(pd.concat(nulls)["p_value"] < 0.05)), 3),
        "planted_found": _found(pool, design),
    }


def _found(pool: Pool, design: Mapping[str, Sequence[str]]) -> float:
    """How often the condition "0" is a hit, when stand-ins take the place of its wells."""
    rng = np.random.default_rng(SEED + 1)
    design = {
        plate: ["planted" if name == "0" else name for name in names]
        for plate, names in design.items()
    }
    hits = [pool.call(design, rng).loc["planted", "hit"] for _ in range(_relabellings(design))]
    return float(np.mean(hits))


def _relabellings(design: Mapping[str, Sequence[str]]) -> int:
    """Fewer for large screens, each of which gives many p-values and takes long."""
    return RELABELLINGS // 5 if sum(map(len, design.values())) > 50 else RELABELLINGS


def _spec(seed: int) -> ScreenSpec:
    return ScreenSpec(fields=1, frames=48, cells=100, seed=seed)


def _wells(conditions: Sequence[Condition]) -> list[Well]:
    return [Well(*divmod(place, 24), condition) for place, condition in enumerate(conditions)]


def _singles(controls: int, names: range) -> list[str]:
    return controls * ["control"] + list(map(str, names))


if __name__ == "__main__":
    print(json.dumps(measure(), indent=1))
