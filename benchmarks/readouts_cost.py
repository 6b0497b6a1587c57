"""What the readouts add to a run: CPU time as a share of it, and memory against more cells."""

import json
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import morphoscale as ms
from benchmarks.runs import simulated
from benchmarks.tracking_data import data_folder
from benchmarks.walkers import walks
from morphoscale.analysis.cell_tables import CellTables
from morphoscale.analysis.frame_times import FrameTimes
from morphoscale.analysis.readouts.readout_tables import describe_readouts
from morphoscale.design.wells import well_name
from morphoscale.keys import FieldKey
from morphoscale.report.blocks import Chart
from morphoscale.report.sections.readouts import readouts
from morphoscale.report.style import to_svg
from morphoscale.simulate.settings import ScreenSpec


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _describe(read: Callable[..., pd.DataFrame], keys: list[FieldKey], *about: Any) -> None:
    def each(work: Mapping[FieldKey, Any], _: object) -> Iterator[Any]:
        return (job(key, read(key)) for key, job in work.items())

    describe_readouts(CellTables(keys, each), *about, None)


def _draw(run: ms.Run) -> None:
    for block in readouts(run._data).blocks:
        if isinstance(block, Chart):
            to_svg(block.draw)


def share_of_run(source: Path, plate_map: Path, control: str) -> dict[str, float]:
    """Against the CPU time of the command and its worker."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "morphoscale", "run", source, "-o", out, "--workers", "1"]
        command += ["--plate-map", plate_map, "--control", control]
        start = os.times()
        subprocess.run(command, check=True, capture_output=True)
        whole, run = sum(os.times()[2:4]) - sum(start[2:4]), ms.open(out)
        design = ms.PlateDesign(run.table("wells"), control)
        times = FrameTimes(np.arange(run.table("frames")["frame"].max() + 1.0), 1)
        tables = _seconds(lambda: _describe(run.field_cells, sorted(run.fields), design, times))
        report = _seconds(lambda: _draw(run))
    return {
        "run_s": whole,
        "tables_s": tables,
        "report_s": report,
        "share": (tables + report) / whole,
    }


def plate(fields: int) -> dict[str, float]:
    """Four wells, whose fields have 500 cells in 97 frames."""
    cells, wells = walks(np.random.default_rng(0), 500, 97), [well_name(0, n) for n in range(4)]
    design = ms.PlateDesign(pd.DataFrame({"plate": "1", "well": wells, "condition": "control"}))
    keys = [FieldKey("1", well, field + 1) for well in wells for field in range(fields)]
    about = (lambda _: cells), keys, design, FrameTimes(np.arange(97.0), 1)
    seconds = _seconds(lambda: _describe(*about))
    tracemalloc.start()
    _describe(*about)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"seconds_per_field": seconds / len(keys), "peak_mb": peak / 1e6}


def measure() -> Iterator[tuple[str, dict[str, float]]]:
    plate(1)  # Compiles.
    for fields in (1, 10):
        yield f"{4 * fields} fields", plate(fields)
    table = data_folder() / "screens/mcf10a_ligands"
    yield "table", share_of_run(table / "tracks.csv.gz", table / "plate_map.csv", "PBS")
    with simulated(ScreenSpec(wells=4, fields=1, frames=24, cells=60, size=(512, 640))) as screen:
        yield "images", share_of_run(screen / "images", screen / "plate_map.csv", "control")


if __name__ == "__main__":
    for name, figures in measure():
        print(name, json.dumps(figures), flush=True)
