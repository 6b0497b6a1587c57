"""Peak memory of `embed` and `analyze` on ten million simulated cell rows, with one worker.

    python -m benchmarks.out_of_core [ROWS]

It writes about 5 GB to a temporary folder, and takes several minutes.
"""

import json
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.embedding_cells import measured_tables
from morphoscale.config import Settings
from morphoscale.engine.engine import Engine
from morphoscale.engine.progress import Progress
from morphoscale.engine.settings import ClusterSettings
from morphoscale.features.names import FEATURES
from morphoscale.keys import FieldKey
from morphoscale.pipeline.analyze.stage import analyze
from morphoscale.pipeline.context import Context
from morphoscale.pipeline.embed import embed
from morphoscale.pipeline.frames import frames_results
from morphoscale.pipeline.likelihood import likelihood
from morphoscale.pipeline.screen.stage import screen
from morphoscale.pipeline.tracks_in import store_tracks
from morphoscale.simulate.plate import lay_out
from morphoscale.simulate.settings import ScreenSpec
from morphoscale.sources.plate_maps.conditions import assign_conditions
from morphoscale.sources.tracks.read import TrackTable
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location
from morphoscale.store.manifest import Manifest

SPEC = ScreenSpec(frames=97, cells=400, size=(1020, 1280))
FIELDS_PER_WELL = 4


def measure(rows: int = 10_000_000) -> dict[str, float]:
    settings = Settings(cluster=ClusterSettings(workers=1, device="cpu"))
    with (
        TemporaryDirectory() as out,
        Progress(show=False, report=lambda _: None) as progress,
        Engine(settings.cluster, progress) as engine,
    ):
        folder = RunFolder(Location.of(out))
        with ProcessPoolExecutor(1) as pool:  # so that filming is no part of the driver's peak
            digests, written = pool.submit(_write_cells, folder, rows).result()
        wells, _ = assign_conditions(digests, None)
        wells["condition"] = np.resize(["control", "a", "b", "c"], len(wells))
        context = Context(folder, settings, engine, Manifest(), wells, digests, FEATURES)
        frames = frames_results(context.fields, tracked=True, segmented=False)
        context.results("frames", "", lambda: frames)
        results = {"rows": float(written)}
        for step in (embed, analyze, likelihood, screen):
            start = time.perf_counter()
            step(context)
            results[f"{step.__name__}_seconds"] = time.perf_counter() - start
        (worker,) = engine.client.run(_peak_gb).values()
    return results | {"driver_peak_gb": _peak_gb(), "worker_peak_gb": worker}


def _write_cells(folder: RunFolder, rows: int) -> tuple[dict[FieldKey, str], int]:
    """Copies of one crowded movie, each with its own noise, until there are enough rows."""
    (cells,) = measured_tables(SPEC, lay_out(1)).values()
    cells = cells.assign(track_id=cells["label"])
    values, rng = cells[list(FEATURES)], np.random.default_rng(0)
    spread = 0.3 * values.std().to_numpy(np.float32)
    times_h = {"1": tuple(np.arange(SPEC.frames) / 2)}
    digests: dict[FieldKey, str] = {}
    for well in lay_out(-(-rows // (FIELDS_PER_WELL * len(cells)))):
        for field in range(1, FIELDS_PER_WELL + 1):
            noisy = values + spread * rng.standard_normal(values.shape, dtype=np.float32)
            table = pd.concat([cells.drop(columns=list(FEATURES)), noisy], axis=1)
            fields = {FieldKey("1", well.name, field): table}
            digests |= store_tracks(
                folder, TrackTable(fields, FEATURES, None, times_h, None, 30, ())
            )
    return dict(sorted(digests.items())), len(digests) * len(cells)


def _peak_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:])), indent=2))
