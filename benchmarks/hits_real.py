"""False hits on real wells that were treated alike: `python -m benchmarks.hits_real`.

It needs MORPHOSCALE_DATA.
"""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import morphoscale as ms
from benchmarks.well_profiles import compared, measure_wells, real_fields
from morphoscale.design.wells import well_position

SEEDS = range(100)


def measure(data: Path) -> dict[str, Any]:
    results: dict[str, Any] = {"hl60": dishes(data)}
    for name, plates in control_wells(data / "screens").items():
        for how in ("row", "neighbourhood"):
            results[f"{name} by {how}"] = {
                "with_any_hit": dealt_out(plates, how, SEEDS),
                "without_position": dealt_out(plates, how, SEEDS, position=False),
            }
    return results


def dishes(data: Path) -> dict[str, Any]:
    """Two dishes of one knockdown as two conditions, whose wells are stage positions."""
    folder = data / "screens" / "hl60_crispri"
    sums = measure_wells(real_fields(folder / "tracks.csv.gz")[0], ())
    wells = pd.read_csv(folder / "plate_map.csv").assign(plate=sums.wells[0][0])
    twins = wells[wells["condition"] == "sgLAMTOR1"].assign(condition=wells["dish"])
    designs = {
        "twins by position": ms.PlateDesign(twins, "D"),
        "twins by dish": ms.PlateDesign(twins, "D", replicate="dish"),
        "knockdowns by default": ms.PlateDesign(wells, "sgControl"),
        "knockdowns by dish": ms.PlateDesign(wells, "sgControl", replicate="dish"),
    }
    shown = ["condition", "q_value", "reason"]
    return {n: compared(sums, d).hits()[shown].to_numpy().tolist() for n, d in designs.items()}


def control_wells(folder: Path) -> dict[str, list[pd.DataFrame]]:
    """For each screen, a table of wells for each plate."""
    counts = pd.read_csv(folder / "plates_hts007/counts.csv.gz").groupby(["plate", "well"])["count"]
    tables = {
        "plates_pearson": pd.read_csv(folder / "plates_pearson/wells.csv.gz"),
        "plates_hts007": np.log1p(counts.agg(["first", "median", "last"])).reset_index(),
    }
    found = {}
    for name, table in tables.items():
        mapped = pd.read_csv(folder / name / "plate_map.csv")
        controls = mapped.loc[mapped["condition"].isin(["DMSO", "control"]), ["plate", "well"]]
        found[name] = [wells for _, wells in table.merge(controls).groupby("plate")]
    return found


def dealt_out(
    plates: Sequence[pd.DataFrame], how: str, seeds: Iterable[int], *, position: bool = True
) -> int:
    """The screens with any hit. Each is one plate's wells, under made-up conditions."""
    count = 0
    for seed in seeds:
        wells = plates[seed % len(plates)]
        dealt = wells[["plate", "well"]].assign(condition=deal(wells, how, seed))
        count += int(
            ms.call_well_hits(wells, ms.PlateDesign(dealt, position=position))["hit"].any()
        )
    return count


def deal(wells: pd.DataFrame, how: str, seed: int) -> list[str]:
    """Groups are rows, or the wells nearest to random ones. A quarter of them are the control."""
    rng, places = np.random.default_rng(seed), np.array(list(map(well_position, wells["well"])))
    centres = rng.permutation(places)[: len(places) // 3]
    nearest = np.linalg.norm(places[:, None] - centres, axis=2).argmin(axis=1)
    groups = np.unique(places[:, 0] if how == "row" else nearest, return_inverse=True)[1]
    ranks = rng.permutation(groups.max() + 1)[groups]
    return ["control" if rank <= groups.max() // 4 else f"c{rank}" for rank in ranks]


if __name__ == "__main__":
    print(json.dumps(measure(Path(os.environ["MORPHOSCALE_DATA"])), indent=1))
