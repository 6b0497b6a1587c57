"""CPU time from tracked cells to hits, for each further cell: the slope between two sizes.

    python -m benchmarks.analysis_cost [FEWER_FIELDS] [MORE_FIELDS]

The cells are simulated, and have every image feature. A field is copies of a few small ones side
by side, each with noise of its own, up to about 500 cells in each of 97 frames.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from distributed import Client

import morphoscale as ms
from benchmarks.runs import cpu_seconds, simulated, warm_cluster
from morphoscale.design.wells import well_name
from morphoscale.features.names import FEATURES
from morphoscale.simulate.settings import ScreenSpec

SPEC = ScreenSpec(wells=4, fields=1, frames=97)
ROWS_PER_FIELD, FIELDS_PER_WELL = 48_500, 4
PLATE_ROWS = 384 * FIELDS_PER_WELL * ROWS_PER_FIELD


def measure(fewer: int = 16, more: int = 48) -> dict[str, object]:
    with warm_cluster() as client, TemporaryDirectory() as scratch:
        cells, runs = _simulated_cells(client), []
        for fields in (2, fewer, more):  # The first compiles.
            file = Path(scratch) / f"{fields}.parquet"
            _screen(cells, fields).to_parquet(file)
            runs.append(_analyse(file, client))
    _, small, large = runs
    slope = (large["cpu_seconds"] - small["cpu_seconds"]) / (large["rows"] - small["rows"])
    return {
        "runs": [small, large],
        "microseconds_per_row": 1e6 * slope,
        "projected_core_hours_per_plate": slope * PLATE_ROWS / 3600,
    }


def _simulated_cells(client: Client) -> pd.DataFrame:
    with simulated(SPEC) as screen:
        options = {"masks": screen / "masks", "until": "track", "progress": False}
        run = ms.run(screen / "images", screen / "out", client=client, **options)
        cells = run.cells().compute().sort_values(["well", "frame", "label"], ignore_index=True)
    track = cells.groupby(["well", "track_id"]).ngroup()
    x = cells["x"] + SPEC.size[1] * cells.groupby("well").ngroup()
    return cells[["frame", "y", *FEATURES]].assign(track=track, x=x)


def _screen(cells: pd.DataFrame, n_fields: int) -> pd.DataFrame:
    rng, names, fields = np.random.default_rng(0), list(FEATURES), []
    n_copies = -(-ROWS_PER_FIELD // len(cells))
    copies = pd.concat(
        cells.assign(track=cells["track"] + n * len(cells), y=cells["y"] + n * SPEC.size[0])
        for n in range(n_copies)
    )
    copies = copies.sort_values(["track", "frame"], ignore_index=True).head(ROWS_PER_FIELD)
    for number in range(n_fields):
        well, field = divmod(number, FIELDS_PER_WELL)
        noise = 0.1 * rng.standard_normal((len(copies), len(names)), np.float32)
        place = {"well": well_name(*divmod(well, 24)), "field": field + 1}
        condition = ("control", "treated")[well % 2]
        looks = (copies[names] + noise * copies[names].std().to_numpy()).astype(np.float32)
        fields.append(copies.drop(columns=names).assign(**place, condition=condition).join(looks))
    return pd.concat(fields, ignore_index=True)


def _analyse(file: Path, client: Client) -> dict[str, float]:
    """The CPU time of the driver, the scheduler and the worker."""

    def run_until(stage: str) -> float:
        start = cpu_seconds(client)
        options = {"settings": {"table.features": list(FEATURES)}, "interval_min": 30}
        ms.run(file, file.with_suffix(""), client=client, progress=False, until=stage, **options)
        return cpu_seconds(client) - start

    run_until("track")
    # Every run reads its table through, which a run from images does not.
    seconds = -run_until("track") + run_until("analyze")
    rows = int(ms.open(file.with_suffix("")).table("frames")["n_cells"].sum())
    return {"rows": rows, "cpu_seconds": seconds}


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:])), indent=2))
