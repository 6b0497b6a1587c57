"""What the readouts add to a run: CPU time as a share of it, and memory against more cells."""

import json
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from distributed import Client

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


def shares(client: Client, source: Path, plate_map: Path, control: str) -> dict[str, float]:
    """The cluster is threads of this process, so that its CPU time is all there is."""
    with tempfile.TemporaryDirectory() as out:
        options = {"plate_map": plate_map, "control": control, "client": client, "progress": False}
        whole = _seconds(lambda: ms.run(source, out, **options))
        run = ms.open(out)
        design, n_frames = ms.PlateDesign(run.table("wells"), control), run.table("frames")["frame"]
        times = FrameTimes(np.arange(n_frames.max() + 1.0), 1)
        tables = _seconds(lambda: _describe(run.field_cells, sorted(run.fields), design, times))
        section = lambda: readouts(run._data).blocks  # noqa: E731
        charts = _seconds(lambda: [to_svg(b.draw) for b in section() if isinstance(b, Chart)])
    return {
        "run_s": whole,
        "tables_s": tables,
        "report_s": charts,
        "share": (tables + charts) / whole,
    }


def plate(fields: int) -> dict[str, float]:
    """Four wells, whose fields have 500 cells in 97 frames."""
    cells, wells = walks(np.random.default_rng(0), 500, 97), [well_name(0, n) for n in range(4)]
    design = ms.PlateDesign(pd.DataFrame({"plate": "1", "well": wells, "condition": "control"}))
    keys = [FieldKey("1", well, field + 1) for well in wells for field in range(fields)]
    about = lambda _: cells, keys, design, FrameTimes(np.arange(97.0), 1)
    seconds = _seconds(lambda: _describe(*about))
    tracemalloc.start()
    _describe(*about)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"seconds_per_field": seconds / len(keys), "peak_mb": peak / 1e6}


def measure() -> dict[str, dict[str, float]]:
    table = data_folder() / "screens/mcf10a_ligands"
    spec = ScreenSpec(wells=4, fields=1, frames=24, cells=60, size=(512, 640))
    options = {"processes": False, "n_workers": 1, "threads_per_worker": 1}
    with Client(dashboard_address=None, **options) as client, simulated(spec) as screen:
        of_table = client, table / "tracks.csv.gz", table / "plate_map.csv", "PBS"
        shares(*of_table)  # Compiles and imports.
        found = {
            "table": shares(*of_table),
            "images": shares(client, screen / "images", screen / "plate_map.csv", "control"),
        }
    return found | {f"{4 * fields} fields": plate(fields) for fields in (1, 10)}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
