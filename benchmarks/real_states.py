"""States of real FUCCI cells, found with no labels, beside their authors' cell-cycle phases.

`python -m benchmarks.real_states FOLDER`, which holds rpe_fucci/ and fucci_positions/.
"""

import json
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.state_screens import flat_embedding
from morphoscale import find_states

SETS = {"rpe_fucci": ["red", "green", "blue"], "fucci_positions": ["gfp", "mcherry", "area"]}
CYCLE = {("G1", "S"), ("S", "G2"), ("G2", "G1")}


def read_cells(folder: Path) -> pd.DataFrame:
    """With links and `phase`. The label M is left out: it is a classifier's flicker."""
    names = {"track": str, "parent": str}
    tracks, phases = (
        pd.read_csv(folder / f"{n}.csv.gz", dtype=names) for n in ("tracks", "phases")
    )
    cells = tracks.merge(phases.query("phase != 'M'"), how="left").sort_values(["well", "frame"])
    cells = cells.assign(label=pd.factorize(cells["track"])[0] + 1).reset_index(drop=True)
    by_track = cells.groupby(["well", "track"])[["frame", "label"]]
    mothers = cells[["well", "parent"]].join(by_track.last(), on=["well", "parent"])
    mothers = mothers[["frame", "label"]].where(mothers["frame"] < cells["frame"])
    parents = by_track.shift().fillna(mothers).fillna({"frame": -1, "label": 0}).astype(int)
    return cells.join(parents.add_prefix("parent_"))


def measure(folder: Path) -> dict[str, Any]:
    return {name: _score(read_cells(folder / name), features) for name, features in SETS.items()}


def _score(cells: pd.DataFrame, features: list[str]) -> dict[str, Any]:
    model = flat_embedding(cells, features)
    three, default = (find_states(cells, model, labels="phase", count=n) for n in (3, None))
    labels = three.table("state_labels")
    phase = labels.loc[labels.groupby("state")["n_cells"].idxmax()].set_index("state")["value"]
    moves = three.table("transitions").query("condition == '(all)' and from_state != to_state")
    steps = list(zip(phase[moves["from_state"]], phase[moves["to_state"]], strict=True))
    return {
        "adjusted_rand_index": labels["adjusted_rand_index"][0],
        "switches": dict(zip(map(" > ".join, steps), moves["count"], strict=True)),
        "share_forwards": moves["count"] @ [step in CYCLE for step in steps] / moves["count"].sum(),
        "default": [default.model and default.model.basis, len(default.table("states"))],
    }


if __name__ == "__main__":
    print(json.dumps(measure(Path(sys.argv[1])), indent=2))
