"""False hits and power with artefacts: `python -m benchmarks.artefacts SCREENS.py [SEEDS]`.

SCREENS.py defines the simulated scenarios. The real plates need MORPHOSCALE_DATA.
"""

import os
import runpy
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import morphoscale as ms
from benchmarks.usual_hits import usual_scores
from benchmarks.well_profiles import compared, measure_wells
from morphoscale.design.wells import well_position
from morphoscale.keys import FieldKey
from morphoscale.sources.tracks.steps import find_drift

CASES: dict[str, tuple[str, dict[str, Any]]] = {
    **{name: (name, {}) for name in ("null", "edge", "edge_with_hit", "jitter", "stage_shake")},
    **{name: (name, {}) for name in ("short_movie", "subpopulation", "two_lines")},
    "one line": ("two_lines", {"line_gap": (0, 0, 0, 0)}),
    "subpopulation, twice the wells": ("subpopulation", {"rows": 8, "replicates": 6}),
}


def simulated(screens: dict[str, Any], case: str, seed: int) -> pd.DataFrame:
    """One screen's `hits`, with the truth and the usual way's scores."""
    name, changes = CASES[case]
    spec, rng = replace(screens["SCENARIOS"][name], **changes), np.random.default_rng(seed)
    wells = screens["_lay_out"](spec, rng).assign(plate="1")
    fields = {
        FieldKey("1", well.well, 1): _linked(screens["_film"](spec, well, rng), spec)
        for well in wells.itertuples()
    }
    sums = measure_wells(fields, screens["FEATURES"])
    hits = compared(sums, ms.PlateDesign(wells[["plate", "well", "condition", "cell_line"]])).hits()
    usual = usual_scores(wells, sums.profiles(wells).values[:, sums.columns["feature"]])
    real = hits["condition"].isin(wells["condition"][wells["is_hit"]])
    return hits.join(usual, on="condition").assign(real=real, case=case, seed=seed)


def summary(hits: pd.DataFrame) -> Iterator[str]:
    """The usual way's thresholds let through our share of false screens, or 5% if that is more."""
    for case, rows in hits.groupby("case", sort=False):
        idle = (
            rows[~rows["real"]].groupby("seed")[["hit", "mahalanobis", "average_precision"]].max()
        )
        real, rate = rows[rows["real"]], max(idle["hit"].mean(), 0.05)
        found = real.groupby("condition")["hit"].mean().round(2).to_dict()
        usual = {
            name: round(float(np.mean(real[name] > idle[name].quantile(1 - rate))), 2)
            for name in idle.columns[1:]
            if len(real)
        }
        yield f"{case}: a false hit in {idle['hit'].sum()} of {len(idle)}; found {found}; {usual}"


def real_plates(data: Path, seeds: int) -> Iterator[str]:
    """One plate's control wells, dealt out to made-up conditions by row or by neighbourhood."""
    for name, plates in _control_wells(data / "screens").items():
        for by_row in (True, False):
            counts = np.zeros(2, int)
            for seed in range(seeds):
                wells = plates[seed % len(plates)]
                dealt = wells[["plate", "well"]].assign(condition=_deal(wells, by_row, seed))
                designs = (ms.PlateDesign(dealt, position=on) for on in (True, False))
                counts += [ms.call_well_hits(wells, design)["hit"].any() for design in designs]
            how = "row" if by_row else "neighbourhood"
            yield f"{name} by {how}: any hit in {counts[0]} of {seeds}; {counts[1]} if ignored"


def _control_wells(folder: Path) -> dict[str, list[pd.DataFrame]]:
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


def _deal(wells: pd.DataFrame, by_row: bool, seed: int) -> list[str]:
    """Groups are rows, or the wells nearest to random ones. A quarter of them are the control."""
    rng, places = np.random.default_rng(seed), np.array(list(map(well_position, wells["well"])))
    centres = rng.permutation(places)[: len(places) // 3]
    nearest = np.linalg.norm(places[:, None] - centres, axis=2).argmin(axis=1)
    groups = np.unique(places[:, 0] if by_row else nearest, return_inverse=True)[1]
    ranks = rng.permutation(groups.max() + 1)[groups]
    return ["control" if rank <= groups.max() // 4 else f"c{rank}" for rank in ranks]


def _linked(table: pd.DataFrame, spec: Any) -> pd.DataFrame:
    """With links, and the drift that the reader of tables finds. Every cell is in every frame."""
    frame, label = table["frame"].to_numpy(), table["track"].to_numpy()
    parent = np.where(frame > 0, np.arange(len(frame)) - spec.cells, -1)
    drift = find_drift(table[["y", "x"]].to_numpy(), parent, frame, spec.frames)[frame]
    links = {"label": label, "parent_frame": frame - 1, "parent_label": label * (frame > 0)}
    added = pd.DataFrame(links | {"drift_y": drift[:, 0], "drift_x": drift[:, 1]}, table.index)
    return pd.concat([table, added], axis=1)


if __name__ == "__main__":
    defined, n_seeds = runpy.run_path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 100
    every = pd.concat(simulated(defined, case, seed) for case in CASES for seed in range(n_seeds))
    print(*summary(every), sep="\n")
    if data_folder := os.environ.get("MORPHOSCALE_DATA"):
        print(*real_plates(Path(data_folder), n_seeds), sep="\n")
