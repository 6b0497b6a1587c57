"""States and switching rates on a simulated screen, from its masks, beside the truth.

`python -m benchmarks.states [FOLDER]` keeps the screen and the run in FOLDER, and reuses them.
A screen already simulated in FOLDER/screen is used in place of the default one.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import morphoscale as ms
from morphoscale.keys import KEY_COLUMNS
from morphoscale.simulate.screen import write_screen
from morphoscale.simulate.settings import ScreenSpec
from morphoscale.track.links import previous_rows

PAIR = ["condition", "dose", "from_state", "to_state"]


def measure(folder: Path | None = None) -> dict[str, Any]:
    if folder is None:
        with TemporaryDirectory() as temporary:
            return measure(Path(temporary))
    screen = folder / "screen"
    if not screen.exists():
        write_screen(screen, ScreenSpec())
    run = ms.run(
        screen / "images",
        folder / "run",
        masks=screen / "masks",
        plate_map=screen / "plate_map.csv",
        until="analyze",
        workers=1,
    )
    truth = read_truth(screen)
    cells = run.cells()[[*KEY_COLUMNS, "on_edge", "state"]].compute().merge(truth)
    cells = cells.merge(pd.read_csv(screen / "plate_map.csv"))
    return score(run, cells[cells["alive"] & ~cells["on_edge"]], read_rates(screen, truth))


def read_truth(screen: Path) -> pd.DataFrame:
    """Each cell's hidden state, and its parent's."""
    fields = []
    table = pd.read_parquet(screen / "truth" / "cells.parquet")
    for _, cells in table.groupby(["plate", "well", "field"]):
        previous, states = previous_rows(cells), cells["state"].to_numpy()
        alive = ~cells["dead"].to_numpy()
        before = np.where((previous >= 0) & alive, states[previous], -1)
        about = {"hidden": states, "hidden_before": before, "alive": alive}
        fields.append(cells[list(KEY_COLUMNS)].assign(**about))
    return pd.concat(fields)


def read_rates(screen: Path, truth: pd.DataFrame) -> pd.DataFrame:
    """The chain's rates, and those `counted` in the hidden states, which chance sets apart."""
    steps = truth[truth["hidden_before"] >= 0].merge(pd.read_csv(screen / "plate_map.csv"))
    steps = steps.rename(columns={"hidden_before": "from_state", "hidden": "to_state"})
    counted = steps.groupby(PAIR[:-1], dropna=False)["to_state"].value_counts(normalize=True)
    rates = pd.read_csv(screen / "truth" / "rates.csv").rename(columns={"probability": "true"})
    return rates.merge(counted.rename("counted").reset_index())


def score(run: ms.Run, cells: pd.DataFrame, true_rates: pd.DataFrame) -> dict[str, Any]:
    found_as = pd.crosstab(cells["hidden"], cells["state"]).idxmax(axis=1)
    moves = true_rates.query("from_state != to_state")
    renamed = moves.assign(**{end: moves[end].map(found_as) for end in ("from_state", "to_state")})
    rates = renamed.merge(run.table("transitions"), on=PAIR)
    errors = rates["rate_per_frame"] / rates["true"] - 1
    return {
        "states": len(run.table("states")),
        "adjusted_rand_index": {
            name: adjusted_rand_score(rows["hidden"], rows["state"])
            for name, rows in cells.groupby("condition")
        },
        "rates": len(errors),
        "rates_within_15_percent": int((errors.abs() <= 0.15).sum()),
        "largest_error_from_200_switches": errors[rates["count"] >= 200].abs().max(),
        "rates_inside_interval": int(rates["true"].between(rates["low"], rates["high"]).sum()),
        "largest_error_of_counting_the_truth": (rates["counted"] / rates["true"] - 1).abs().max(),
        "largest_error_against_counted": (rates["rate_per_frame"] / rates["counted"] - 1)
        .abs()
        .max(),
        "verdicts_passed": run.table("verdicts").query("passed")["topic"].tolist(),
    }


if __name__ == "__main__":
    print(json.dumps(measure(*map(Path, sys.argv[1:])), indent=2))
