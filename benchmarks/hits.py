"""Calibration and power of the hit calls, on real and simulated wells: `python -m benchmarks.hits`.

Each well is profiled once. A relabelling deals wells out to treatments within their plates, and
calls hits as a run would. The real tracks need MORPHOSCALE_DATA.
"""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.well_profiles import Measured, measure_wells, simulated_fields
from morphoscale.design.plate_design import PlateDesign
from morphoscale.keys import FieldKey
from morphoscale.screen.dose import dose_response
from morphoscale.screen.hits import Calls, call_hits
from morphoscale.screen.profile import column_aspects
from morphoscale.simulate.conditions import CONTROL, DOSE_SERIES, EC50, RATES_ONLY, Condition
from morphoscale.simulate.plate import Well
from morphoscale.simulate.settings import ScreenSpec
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.tracks.read import read_tracks
from morphoscale.sources.tracks.settings import TableSettings

SEED = 2000
RELABELLINGS = 200
SPEED_UP = 2.0
DOSE_PLATES = 30


@dataclass(frozen=True)
class Pool:
    """Wells that were all treated alike, and for each, a well with an effect to take its place."""

    measured: Measured
    stand_ins: dict[int, int]
    """By their rows in `measured`."""

    def call(self, plates: Mapping[str, Sequence[str]], rng: np.random.Generator) -> pd.DataFrame:
        """The treatments' verdicts, with each plate's conditions given to wells drawn from it."""
        wells, alike = self.measured.wells, np.array(list(self.stand_ins))
        rows, conditions = [], [name for names in plates.values() for name in names]
        for plate, names in plates.items():
            drawn = rng.permutation(alike[wells["plate"].to_numpy()[alike] == plate])
            pairs = zip(drawn[: len(names)], names, strict=True)
            rows += [self.stand_ins[row] if name == "planted" else row for row, name in pairs]
        labelled = wells.loc[rows].assign(condition=conditions, dose=np.nan)
        design, calls = _call(self.measured, labelled, "control")
        return calls.table.set_index(design.treatments["condition"]).iloc[1:]


def measure() -> dict[str, Any]:
    results = {"simulated": _simulated(), "simulated_ec50": _ec50()}
    if data := os.environ.get("MORPHOSCALE_DATA"):
        results |= {"musc": _musc(Path(data)), "leukocytes": leukocytes(Path(data))}
    return results


def _simulated() -> dict[str, Any]:
    """The planted effect is `rates_only`: the control's looks, switching ten times as often."""
    plates = [str(SEED + k) for k in range(4)]
    fields: dict[FieldKey, pd.DataFrame] = {}
    stand_ins: dict[int, int] = {}
    for plate, controls in zip(plates, (384, 96, 96, 96), strict=True):
        first = len(fields)
        stand_ins |= {first + k: first + controls + k % 48 for k in range(controls)}
        fields |= simulated_fields(
            _spec(int(plate)), _wells(controls * [CONTROL] + 48 * [RATES_ONLY])
        )
    pool = Pool(measure_wells(fields), stand_ins)
    designs = {
        "a pair on each of 3 plates": {plate: ["control", "0"] for plate in plates[:3]},
        "4 conditions on each of 4 plates": {plate: ["control", *"012"] for plate in plates},
        "4 conditions x 3 on a plate": {plates[0]: 3 * ["control", *"012"]},
        "352 singles, 32 controls": {plates[0]: _singles(32, range(352))},
        "the same over 4 plates": {
            plate: _singles(8, range(88 * k, 88 * k + 88)) for k, plate in enumerate(plates)
        },
        "92 singles, 4 controls": {plates[0]: _singles(4, range(92))},
    }
    return {name: _relabel(pool, design) for name, design in designs.items()}


def _musc(data: Path) -> dict[str, Any]:
    """The planted effect stretches a well's tracks, so that its cells move faster."""
    fields, wells = _tracks(data / "heteromotility" / "musc.csv.gz", "experiment")
    untreated = wells[wells["condition"] == "noFGF2"]
    kept = set(untreated[["plate", "well"]].itertuples(index=False))
    fields = {key: cells for key, cells in fields.items() if key[:2] in kept}
    faster = {
        key._replace(well=f"{key.well} faster"): cells.assign(
            y=cells.y * SPEED_UP, x=cells.x * SPEED_UP
        )
        for key, cells in fields.items()
    }
    # Wells are sorted by name, so each is followed by its faster copy.
    pool = Pool(measure_wells(fields | faster, ()), {2 * k: 2 * k + 1 for k in range(len(kept))})
    counts = untreated["plate"].value_counts().sort_index()
    designs = {
        "halves": {plate: n // 2 * ["control", "0"] for plate, n in counts.items()},
        "4 conditions": {plate: (n * ["control", *"012"])[:n] for plate, n in counts.items()},
        "a pair on each of 3 plates": {plate: ["control", "0"] for plate in counts.index},
    }
    return {name: _relabel(pool, design) for name, design in designs.items()}


def leukocytes(data: Path) -> dict[str, Any]:
    fields, wells = _tracks(data / "leukocytes" / "tracks.csv.gz", "donor")
    measured = measure_wells(fields, ())
    design, calls = _call(measured, measured.wells.merge(wells, on=["plate", "well"]), "pbs")
    table = calls.table.set_index(design.treatments["condition"]).iloc[1:]
    return dict(table[["effect", "effect_low", "effect_high", "q_value"]].T.to_dict())


def _ec50() -> dict[str, Any]:
    """Plates of six controls and six doses in triplicate."""
    wells, curves = _wells(6 * [CONTROL] + 3 * list(DOSE_SERIES)), []
    labels = pd.DataFrame(
        [(well.name, well.condition.name, well.condition.dose) for well in wells],
        columns=["well", "condition", "dose"],
    )
    for plate in range(DOSE_PLATES):
        measured = measure_wells(simulated_fields(_spec(SEED + 100 + plate), wells))
        curves.append(dose_response(*_call(measured, measured.wells.merge(labels), "control"))[0])
    table = pd.concat(curves)
    return {
        "plates": len(table),
        "fitted": int(table["status"].eq("fit").sum()),
        "within_twofold": int(table["ec50"].between(EC50 / 2, EC50 * 2).sum()),
        "interval_holds_truth": int(((table["low"] <= EC50) & (table["high"] >= EC50)).sum()),
        "median_ec50": float(table["ec50"].median()),
    }


def _relabel(pool: Pool, design: Mapping[str, Sequence[str]]) -> dict[str, float]:
    """Without an effect, and then with one planted in the wells of the condition "0"."""
    rng = np.random.default_rng(SEED)
    nulls = [pool.call(design, rng) for _ in range(RELABELLINGS)]
    design = {
        plate: ["planted" if name == "0" else name for name in names]
        for plate, names in design.items()
    }
    found = [pool.call(design, rng).loc["planted", "hit"] for _ in range(RELABELLINGS)]
    return {
        "with_any_hit": sum(int(table["hit"].any()) for table in nulls),
        "p_below_0.05": round(float(np.mean(pd.concat(nulls)["p_value"] < 0.05)), 3),
        "planted_found": float(np.mean(found)),
    }


def _call(measured: Measured, wells: pd.DataFrame, control: str) -> tuple[PlateDesign, Calls]:
    """`wells` has conditions and doses, and is indexed by the rows of the profiles."""
    design = PlateDesign(wells, control)
    profiles = measured.profiles.of_wells(wells.index.to_numpy())
    return design, call_hits(design.model, profiles, column_aspects(measured.scaling))


def _tracks(file: Path, plate: str) -> tuple[dict[FieldKey, pd.DataFrame], pd.DataFrame]:
    tracks = read_tracks(str(file), TableSettings(columns={"plate": plate}), InputSettings())
    return tracks.fields, tracks.plate_map


def _spec(seed: int) -> ScreenSpec:
    return ScreenSpec(fields=1, frames=48, cells=100, seed=seed)


def _wells(conditions: Sequence[Condition]) -> list[Well]:
    return [Well(*divmod(place, 24), condition) for place, condition in enumerate(conditions)]


def _singles(controls: int, names: range) -> list[str]:
    return controls * ["control"] + list(map(str, names))


if __name__ == "__main__":
    print(json.dumps(measure(), indent=1))
