"""Peak memory from a simulated table of tracks to its hits, with one worker.

    python -m benchmarks.out_of_core [ROWS] [FEATURES] [parquet|csv]

The table has fields of 97 frames and 336 cells, so 50 million rows are a 384-well plate. With
three features they take about 9 GB of temporary disk.
"""

import json
import resource
import sys
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import morphoscale as ms
from morphoscale.design.wells import well_name
from morphoscale.engine.connect import connect
from morphoscale.engine.settings import ClusterSettings

FRAMES, CELLS, FIELDS_PER_WELL = 97, 336, 4
CONDITIONS = ("control", "fast", "idle", "also idle")
WRITERS = {"parquet": pyarrow.parquet.ParquetWriter, "csv": pyarrow.csv.CSVWriter}


def measure(
    rows: int = 50_000_000, features: int = 3, format: str = "parquet"
) -> dict[str, object]:
    names = [f"feature_{number}" for number in range(features)]
    n_wells = -(-rows // (FIELDS_PER_WELL * FRAMES * CELLS))
    with (
        TemporaryDirectory() as scratch,
        connect(ClusterSettings(workers=1, device="cpu")) as client,
    ):
        path, fields = Path(scratch) / f"tracks.{format}", _fields(n_wells, names)
        first = next(fields)
        with WRITERS[format](path, first.schema) as writer:
            for field in chain([first], fields):
                writer.write_table(field)
        start = time.process_time()
        options = {"settings": {"table.features": names}, "interval_min": 30, "until": "analyze"}
        run = ms.run(path, Path(scratch) / "out", client=client, progress=False, **options)
        (worker,) = client.run(lambda: resource.getrusage(resource.RUSAGE_SELF)).values()
        return {
            "rows": int(run.table("frames")["n_cells"].sum()),
            "hits": run.table("hits").query("hit")["condition"].tolist(),
            "driver_cpu_seconds": time.process_time() - start,
            "worker_cpu_seconds": worker.ru_utime + worker.ru_stime,
            "driver_peak_gb": _gb(resource.getrusage(resource.RUSAGE_SELF)),
            "worker_peak_gb": _gb(worker),
        }


def _fields(n_wells: int, features: list[str]) -> Iterator[pa.Table]:
    """Cells that wander, each with looks of its own. Those in `fast` take longer steps."""
    rng = np.random.default_rng(0)
    track, frame = np.divmod(np.arange(CELLS * FRAMES), FRAMES)
    for well in range(n_wells):
        row, column = divmod(well, 24)
        condition = CONDITIONS[(row + column) % len(CONDITIONS)]
        for field in range(1, FIELDS_PER_WELL + 1):
            steps = rng.normal(0, 3 if condition == "fast" else 2, (2, CELLS, FRAMES))
            y, x = (rng.uniform(0, 1000, (2, CELLS, 1)) + steps.cumsum(axis=2)).reshape(2, -1)
            place = {"well": well_name(row, column), "field": field, "condition": condition}
            looks = rng.normal(size=(len(features), CELLS, 1)) + rng.normal(
                0, 0.3, (len(features), CELLS, FRAMES)
            )
            yield pa.table(
                {name: pa.repeat(value, len(track)) for name, value in place.items()}
                | {"track": track, "frame": frame, "y": y.round(2), "x": x.round(2)}
                | dict(
                    zip(
                        features,
                        looks.reshape(len(features), len(track)).astype(np.float32),
                        strict=True,
                    )
                )
            )


def _gb(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss * 1024 / 1e9


if __name__ == "__main__":
    arguments = [int(text) if text.isdecimal() else text for text in sys.argv[1:]]
    print(json.dumps(measure(*arguments), indent=2))
