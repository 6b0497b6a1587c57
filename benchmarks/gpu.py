"""The image stages on all of this machine's cores, with a GPU worker and without, in turn.

On a machine with no GPU, that worker has a stand-in of known speed. It answers with maps that the
CPU made in an earlier round, after as long as an H100 took for a batch of that size.
"""

import json
import sys
import time
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import tifffile
import torch
from dask.system import CPU_COUNT

import morphoscale as ms
from benchmarks.frames import benchmark_movie
from benchmarks.runs import warm_cluster
from benchmarks.stages import span
from morphoscale import gpu
from morphoscale.design.wells import well_name
from morphoscale.engine.local import add_gpu_workers
from morphoscale.engine.workers import GPU
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter

WELLS_A_CORE = 6
STAND_IN_S = {"batch": 0.0014, "frame": 0.0027}


def measure(frames: int = 49, rounds: int = 2) -> dict[str, Any]:
    movie = np.stack([image for image, _ in benchmark_movie(frames)])
    wells, stand_in = WELLS_A_CORE * CPU_COUNT, gpu.best_device() == "cpu"
    rates: dict[str, list[float]] = {"gpu": [], "cpu": []}
    with TemporaryDirectory() as scratch, warm_cluster(CPU_COUNT) as client:
        (images := Path(scratch, "images")).mkdir()
        for well in range(wells):
            file = images / f"{well_name(*divmod(well, 24))}.tif"
            tifffile.imwrite(file, movie, imagej=True, metadata={"axes": "TYX"})
        if stand_in:
            add_gpu_workers(client.cluster, ["0"])
            client.wait_for_workers(CPU_COUNT + 1)
            client.run(_stand_in)
        for number, device in enumerate(["gpu", *list(rates) * rounds]):
            out, settings = Path(scratch, str(number)), {"cluster.device": device}
            ms.run(images, out, until="track", client=client, settings=settings, progress=False)
            start, end = span(out)
            rates[device] += [round(wells * frames / (end - start), 1)] if number else []
        with_gpu, without = (ms.open(Path(scratch, name)).cells().compute() for name in "12")
    return {
        "cores": CPU_COUNT,
        "frames_a_second": rates,
        "speedup": round(float(np.mean(rates["gpu"]) / np.mean(rates["cpu"])), 2),
        "same_cells": with_gpu.equals(without),
        "stand_in": stand_in,
    }


def _stand_in(dask_worker: Any) -> None:
    if GPU not in dask_worker.state.total_resources:
        return
    on_cpu, known = NetworkSegmenter(BUILTIN_WEIGHTS)._network, {}

    def answer(_: NetworkSegmenter, frames: torch.Tensor) -> torch.Tensor:
        time.sleep(STAND_IN_S["batch"] + STAND_IN_S["frame"] * len(frames))
        keys = [zlib.crc32(frame[0, ::16].contiguous().numpy()) for frame in frames]
        for key, frame in zip(keys, frames, strict=True):
            if key not in known:
                known[key] = on_cpu(frame[None])
        return torch.cat([known[key] for key in keys])

    gpu.gpu_device, NetworkSegmenter._forward = lambda: "meta", answer


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:])), indent=2))
