"""The readouts' CPU time for a field, and their memory against more cells."""

import json
import time
import tracemalloc
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

import morphoscale as ms
from benchmarks.walkers import walks
from morphoscale.analysis.cell_tables import CellTables
from morphoscale.analysis.frame_times import FrameTimes
from morphoscale.analysis.readouts.readout_tables import describe_readouts
from morphoscale.design.wells import well_name
from morphoscale.keys import FieldKey


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _describe(read: Callable[..., pd.DataFrame], keys: list[FieldKey], *about: Any) -> None:
    def each(work: Mapping[FieldKey, Any], _: object) -> Iterator[Any]:
        return (job(key, read(key)) for key, job in work.items())

    describe_readouts(CellTables(keys, each), *about, None)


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


if __name__ == "__main__":
    for name, figures in measure():
        print(name, json.dumps(figures), flush=True)
