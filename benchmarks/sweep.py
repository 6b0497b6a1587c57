"""The sweep's curves, on real tracks and on a simulated condition that changes only rates.

    python -m benchmarks.sweep [simulated] [leukocytes] [musc]

Each takes a few minutes. The real tracks are read from MORPHOSCALE_DATA.
"""

import json
import os
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

import pandas as pd

import morphoscale as ms
from benchmarks.embedding_cells import LAGS, as_cells, measured_tables
from morphoscale.embed.curves import merge_folds, pair_table
from morphoscale.embed.held_out import Data, FoldFit, fit_fold
from morphoscale.embed.settings import EmbedSettings
from morphoscale.embed.validation_set import FOLDS, assemble
from morphoscale.simulate.conditions import CONTROL
from morphoscale.simulate.plate import Well
from morphoscale.simulate.settings import ScreenSpec

REAL = {
    "leukocytes": ("leukocytes/tracks.csv.gz", "donor"),
    "musc": ("heteromotility/musc.csv.gz", "experiment"),
}
"""Each table, and the column that stands for the plate."""


def measure(*names: str) -> dict[str, Any]:
    return {
        name: _real(*REAL[name]) if name in REAL else {f"{n}x": _faster(n) for n in (4, 10)}
        for name in names or ("simulated", *REAL)
    }


def _faster(factor: float) -> list[dict[str, Any]]:
    """Three control wells against three whose cells switch state `factor` times as often."""
    conditions = [CONTROL, replace(CONTROL, switching=factor * CONTROL.switching)]
    wells = [Well(row, column, conditions[row]) for row in range(2) for column in range(3)]
    fields = [as_cells(*item) for item in measured_tables(ScreenSpec(), wells).items()]
    rows = {cells.key[:2]: well.row for cells, well in zip(fields, wells, strict=True)}
    panel = assemble(fields, rows, frames=9)
    trials = [FoldFit(*values) for values in product([1, 8], [2], get_args(Data), range(FOLDS))]
    scores = {trial: fit_fold(trial, panel, LAGS, EmbedSettings(), 8, seed=0) for trial in trials}
    return _records(pair_table(merge_folds(scores), panel, seed=0))


def _real(table: str, plate: str) -> dict[str, Any]:
    settings = {"table.columns.plate": plate, "sweep.enabled": True, "sweep.dimensions": 2}
    path = Path(os.environ["MORPHOSCALE_DATA"]) / table
    with TemporaryDirectory() as out:
        run = ms.run(path, out, settings=settings, until="analyze", workers=1, progress=False)
        tables = {name: _records(run.table(name)) for name in ("sweep", "sweep_pairs")}
        return {"notes": run.manifest.notes["sweep"], **tables}


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return list(json.loads(table.to_json(orient="records", double_precision=3)))


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:]), indent=2))
