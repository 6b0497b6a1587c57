"""The image stages on all of this machine's cores, with its GPU and without, in turn."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import tifffile
from dask.system import CPU_COUNT

import morphoscale as ms
from benchmarks.frames import benchmark_movie
from benchmarks.runs import warm_cluster
from benchmarks.stages import span

WELLS_A_CORE = 6


def measure(frames: int = 49, rounds: int = 2) -> dict[str, Any]:
    movie, wells = (
        np.stack([image for image, _ in benchmark_movie(frames)]),
        WELLS_A_CORE * CPU_COUNT,
    )
    rates: dict[str, list[float]] = {"cpu": [], "gpu": []}
    with TemporaryDirectory() as scratch, warm_cluster(CPU_COUNT) as client:
        (images := Path(scratch, "images")).mkdir()
        for well in range(wells):
            name, shifted = f"{chr(65 + well // 24)}{well % 24 + 1:02}.tif", np.roll(movie, well, 2)
            tifffile.imwrite(images / name, shifted, imagej=True, metadata={"axes": "TYX"})
        for number in range(rounds):
            for device, some in rates.items():
                out, settings = Path(scratch, f"{device}{number}"), {"cluster.device": device}
                ms.run(images, out, until="track", client=client, settings=settings, progress=False)
                start, end = span(out)
                some.append(round(wells * frames / (end - start)))
        cpu, gpu = (ms.open(Path(scratch, f"{device}0")).cells().compute() for device in rates)
    return {
        "cores": CPU_COUNT,
        "frames_a_second": rates,
        "speedup": round(float(np.mean(rates["gpu"]) / np.mean(rates["cpu"])), 2),
        "same_cells": cpu.equals(gpu),
    }


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:])), indent=2))
