"""The Dask route through the Python API beside a run's image stages, on short and long movies.

    python -m benchmarks.api [FRAMES ...]

Both go from the same files to linked cells, calibration included, on a warm worker of their own.
"""

import json
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow.parquet as pq
from distributed import Client

import morphoscale as ms
from benchmarks.runs import cpu_seconds, simulated, warm_cluster
from morphoscale.simulate.settings import ScreenSpec

SIZE, DISTINCT_FRAMES = (512, 512), 20


def by_run(images: Path, client: Client) -> int:
    with TemporaryDirectory() as out:
        run = ms.run(images, out, until="track", client=client, progress=False)
        return int(run.table("frames")["n_cells"].sum())


def by_api(images: Path, client: Client) -> int:
    with client.as_current(), TemporaryDirectory() as out:
        movie = ms.read_movie(images)
        scale = ms.calibrate(movie)
        labels = ms.segment_cells(movie, scale=scale)
        features = ms.measure_cells(movie, labels, scale=scale)
        links = ms.track_cells(movie, labels, scale=scale)
        features.merge(links, on=["frame", "label"]).to_parquet(out)
        return sum(pq.read_metadata(file).num_rows for file in Path(out).iterdir())


def measure(*lengths: int) -> dict[str, Any]:
    spec, found = ScreenSpec(wells=1, fields=1, frames=DISTINCT_FRAMES, size=SIZE), {}
    with simulated(spec) as screen:
        for n_frames in lengths or (20, 2000):
            images = _back_and_forth(screen, n_frames)
            run, api = (_cost(route, screen / "images", images) for route in (by_run, by_api))
            ratios = {f"{name}_ratio": api[name] / run[name] for name in ("seconds", "cpu_seconds")}
            found[f"{n_frames} frames"] = {"run": run, "api": api, **ratios}
    return found


def _back_and_forth(screen: Path, n_frames: int) -> Path:
    """A long movie of the short one, played forwards and backwards."""
    frames = sorted((screen / "images").iterdir())
    cycle = frames + frames[-2:0:-1]
    (folder := screen / str(n_frames)).mkdir()
    for frame in range(n_frames):
        (folder / f"frame_{frame:05}.tif").hardlink_to(cycle[frame % len(cycle)])
    return folder


def _cost(route: Callable[[Path, Client], int], short: Path, images: Path) -> dict[str, float]:
    with warm_cluster() as client:
        route(short, client)
        before, start = cpu_seconds(client), time.perf_counter()
        n_cells = route(images, client)
        (usage,) = client.run(resource.getrusage, resource.RUSAGE_SELF).values()
        return {
            "cells": n_cells,
            "seconds": time.perf_counter() - start,
            "cpu_seconds": cpu_seconds(client) - before,
            "worker_peak_gb": usage.ru_maxrss * 1024 / 1e9,
        }


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:])), indent=1))
