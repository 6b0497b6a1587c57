"""States and switching rates on a simulated screen, from its masks, beside the truth.

`python -m benchmarks.states [FOLDER]` keeps the screen and the run in FOLDER, and reuses them.
A screen already simulated in FOLDER/screen is used in place of the default one.
"""

import json
import sys
from itertools import combinations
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

UMAP_SEEDS = (0, 1, 2)
LENGTH = 8
FASTEST_RATE = 0.02
PAIR = ["condition", "dose", "from_state", "to_state"]


def measure(folder: Path | None = None) -> dict[str, Any]:
    if folder is None:
        with TemporaryDirectory() as temporary:
            return measure(Path(temporary))
    screen = folder / "screen"
    if not screen.exists():
        write_screen(screen, ScreenSpec())
    truth, found, scores = read_truth(screen), [], []
    true_rates = read_rates(screen, truth)
    for seed in UMAP_SEEDS:
        run = ms.run(
            screen / "images",
            folder / "run",
            masks=screen / "masks",
            plate_map=screen / "plate_map.csv",
            settings={"embed.umap_seed": seed, "embed.length": LENGTH},
            until="analyze",
            workers=1,
        )
        snippets = run.snippets().compute().merge(truth, on=list(KEY_COLUMNS))
        found.append(snippets["state"])
        scores.append(score(run, snippets, true_rates))
    agreement = [adjusted_rand_score(a, b) for a, b in combinations(found, 2)]
    return {"by_umap_seed": scores, "agreement_between_seeds": agreement}


def read_truth(screen: Path) -> pd.DataFrame:
    """Each cell's hidden state, and whether it was alive and in it for a whole snippet."""
    fields = []
    table = pd.read_parquet(screen / "truth" / "cells.parquet")
    for _, cells in table.groupby(["plate", "well", "field"]):
        previous, states = previous_rows(cells), cells["state"].to_numpy()
        alive = ~cells["dead"].to_numpy()
        rows, within = previous, alive.copy()
        for _ in range(LENGTH - 1):
            within &= (rows >= 0) & (states[rows] == states)
            rows = previous[rows]
        before = np.where((previous >= 0) & alive, states[previous], -1)
        about = {"hidden": states, "hidden_before": before, "within_one": within}
        fields.append(cells[list(KEY_COLUMNS)].assign(**about))
    return pd.concat(fields)


def read_rates(screen: Path, truth: pd.DataFrame) -> pd.DataFrame:
    """The chain's rates, and those `counted` in the hidden states, which chance sets apart."""
    steps = truth[truth["hidden_before"] >= 0].merge(pd.read_csv(screen / "plate_map.csv"))
    steps = steps.rename(columns={"hidden_before": "from_state", "hidden": "to_state"})
    counted = steps.groupby(PAIR[:-1], dropna=False)["to_state"].value_counts(normalize=True)
    rates = pd.read_csv(screen / "truth" / "rates.csv").rename(columns={"probability": "true"})
    return rates.merge(counted.rename("counted").reset_index())


def score(run: ms.Run, snippets: pd.DataFrame, true_rates: pd.DataFrame) -> dict[str, Any]:
    pure = snippets[snippets["within_one"]]
    found_as = pd.crosstab(pure["hidden"], pure["state"]).idxmax(axis=1)
    slow = true_rates[true_rates["true"] <= FASTEST_RATE]
    renamed = slow.assign(**{end: slow[end].map(found_as) for end in ("from_state", "to_state")})
    rates = renamed.merge(run.table("transitions"), on=PAIR)
    errors = rates["rate_per_frame"] / rates["true"] - 1
    return {
        "states": len(run.table("states")),
        "adjusted_rand_index": adjusted_rand_score(pure["hidden"], pure["state"]),
        "rates_from": rates["rates_from"].iloc[0],
        "rates": len(errors),
        "rates_within_20_percent": int((errors.abs() <= 0.2).sum()),
        "rates_inside_interval": int(rates["true"].between(rates["low"], rates["high"]).sum()),
        "mean_rate_error": errors.mean(),
        "largest_rate_error": errors.abs().groupby(rates["condition"]).max().to_dict(),
        "largest_error_of_counting_the_truth": (rates["counted"] / rates["true"] - 1).abs().max(),
        "largest_error_against_counted": (rates["rate_per_frame"] / rates["counted"] - 1)
        .abs()
        .max(),
        "verdicts_passed": run.table("verdicts").query("passed")["topic"].tolist(),
    }


if __name__ == "__main__":
    print(json.dumps(measure(*map(Path, sys.argv[1:])), indent=2))
