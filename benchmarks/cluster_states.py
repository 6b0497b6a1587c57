"""The preset upside on a simulated screen: hidden states, their transitions, a planted marker.

    python -m benchmarks.cluster_states [FOLDER]

The screen and its run are kept in FOLDER, if one is given.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import tifffile
from distributed import Client

import morphoscale as ms
from morphoscale.embed.settings import MAX_LENGTH
from morphoscale.engine.connect import connect
from morphoscale.engine.settings import ClusterSettings
from morphoscale.simulate.screen import write_screen
from morphoscale.simulate.settings import ScreenSpec

SPEC = ScreenSpec()
KEY = ["well", "field", "frame", "label"]
MARKED_STATE, LEVEL, MARKER_EVERY = 1, 300, 4
ROUNDED = -1
"""In place of the state of a dead or dividing cell, whose look hides it."""
COARSE_RESOLUTION = 0.1
SETTINGS = {
    "markers.gates.stained.above.green": LEVEL / 2,
    # To save time: snippets so long that few exist. Clusters do not use them.
    "embed.length": MAX_LENGTH,
}


def plant_marker(screen: Path, truth: pd.DataFrame) -> None:
    """A stain of one state in every fourth frame, with shot noise, on an uneven background."""
    rng, background = np.random.default_rng(0), np.linspace(200, 800, SPEC.size[1])
    files = sorted((screen / "masks").iterdir())
    for file, ((*_, frame), cells) in zip(files, truth.groupby(KEY[:3]), strict=True):
        if frame % MARKER_EVERY == 0:
            stained = cells.loc[cells["state"] == MARKED_STATE, "label"]
            light = rng.poisson(background + LEVEL * np.isin(tifffile.imread(file), stained))
            name = file.name.replace("phase", "green")
            tifffile.imwrite(screen / "images" / name, light.astype(np.uint16))


def run_preset(screen: Path, client: Client, until: str, settings: dict[str, Any]) -> ms.Run:
    return ms.run(
        screen / "images",
        screen / "out",
        masks=screen / "masks",
        plate_map=screen / "plate_map.csv",
        preset="upside",
        settings=SETTINGS | settings,
        until=until,
        client=client,
        progress=False,
    )


def true_states(run: ms.Run, truth: pd.DataFrame) -> pd.DataFrame:
    """The clustered cells, each with its state and, as `named`, its cluster's commonest."""
    cells = run.cells()[[*KEY, "cluster"]].compute().query("cluster > 0").merge(truth, on=KEY)
    cells["state"] = cells["state"].mask(cells["dead"] | cells["dividing"], ROUNDED)
    commonest = pd.crosstab(cells["cluster"], cells["state"]).idxmax(axis=1)
    return cells.assign(named=cells["cluster"].map(commonest))


def merges(cells: pd.DataFrame) -> list[list[int]]:
    """What a user who told the states apart without fail would give louvain.merge."""
    groups = cells.groupby("named")["cluster"].unique()
    return [sorted(group.tolist()) for group in groups if len(group) > 1]


def score(run: ms.Run, truth: pd.DataFrame, rates: pd.DataFrame) -> dict[str, Any]:
    """Of a run that has one cluster for each state."""
    cells = true_states(run, truth)
    live = cells[cells["state"] != ROUNDED]
    state_of = cells.groupby("cluster")["named"].first()
    moves = run.table("cluster_transitions")
    moves = moves.assign(
        from_state=moves["from_cluster"].map(state_of), to_state=moves["to_cluster"].map(state_of)
    )
    pair = ["condition", "from_state", "to_state"]
    found = rates.merge(moves.drop(columns="dose"), how="left", on=pair, suffixes=("_true", ""))
    errors = (found["probability"].fillna(0) - found["probability_true"]).abs()
    gate = run.table("marker_gates").query("condition == '(all)'").set_index("cluster")["share"]
    levels = run.table("marker_levels").query("condition == '(all)'").set_index("cluster")["mean"]
    return {
        "clusters": len(state_of),
        "live_cells": len(live),
        "state_accuracy": round(float((live["named"] == live["state"]).mean()), 4),
        "links": round(found["count"].sum()),
        "worst_transition_error": errors.groupby(found["condition"]).max().round(3).to_dict(),
        "gate_in_its_state": round(float(gate[state_of == MARKED_STATE].sum()), 4),
        "level_by_state": levels.rename(state_of).round(1).to_dict(),
    }


def measure_in(screen: Path) -> dict[str, Any]:
    if not screen.exists():
        write_screen(screen, SPEC)
        plant_marker(screen, pd.read_parquet(screen / "truth" / "cells.parquet"))
    truth = pd.read_parquet(screen / "truth" / "cells.parquet")
    rates, results = pd.read_csv(screen / "truth" / "rates.csv"), {}
    variants = {
        "preset": {},
        "all_cells_tracked": {"track.tracker": "lineage"},
        "coarse": {"track.tracker": "lineage", "louvain.resolution": COARSE_RESOLUTION},
    }
    with connect(ClusterSettings(workers=1)) as client:
        for name, settings in variants.items():
            cells = true_states(run_preset(screen, client, "encode", settings), truth)
            merged = run_preset(
                screen, client, "analyze", settings | {"louvain.merge": merges(cells)}
            )
            found = {"clusters_before_merging": cells["cluster"].nunique()}
            results[name] = found | score(merged, truth, rates)
    return results


def measure() -> dict[str, Any]:
    with TemporaryDirectory() as scratch:
        return measure_in(Path(scratch) / "screen")


if __name__ == "__main__":
    print(json.dumps(measure_in(Path(sys.argv[1])) if sys.argv[1:] else measure(), indent=1))
