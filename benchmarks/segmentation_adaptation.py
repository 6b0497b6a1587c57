"""What a run and `train` gain by adapting to the HaCaT movie, judged by the nuclear stain.

`python -m benchmarks.segmentation_adaptation [FOLDER]`, with MORPHOSCALE_DATA set. `FOLDER` keeps
the run.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from distributed import Client
from skimage.measure import regionprops

import morphoscale as ms
from morphoscale.arrays import Labels
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.scores import MatchCounts, match_nuclei
from morphoscale.store.models import SEGMENTER
from training.datasets import plane

MOVIE = "hacat_movie"
SEEDS = range(3)
SCORED_FRAMES = range(0, 206, 5)


def measure(out: Path) -> dict[str, object]:
    data, began = Path(os.environ["MORPHOSCALE_DATA"]), time.process_time()
    with Client(processes=False, n_workers=1, threads_per_worker=1, dashboard_address=None) as here:
        movie = data / "microscopes" / MOVIE / "images"
        run = ms.run(movie, out, interval_min=15, until="segment", client=here, progress=False)
        labels = run.labels("A01")[list(SCORED_FRAMES)].compute()
    seconds, builtin = time.process_time() - began, NetworkSegmenter(BUILTIN_WEIGHTS)
    images = [plane(data, MOVIE, "images", frame) for frame in SCORED_FRAMES]
    diameter_px = builtin.estimate_diameter(images[::5]) or 30
    taught = [NetworkSegmenter(_train(movie, out.with_name(f"{s}.safetensors"), s)) for s in SEEDS]
    return {
        "builtin": _one_nucleus_f1(data, builtin.segment(images, diameter_px)),
        "run": _one_nucleus_f1(data, labels),
        "adapted": (out / SEGMENTER).exists(),
        "cpu_s": round(seconds),
        "train": [_one_nucleus_f1(data, each.segment(images, diameter_px)) for each in taught],
    }


def _train(movie: Path, model: Path, seed: int) -> Path:
    command = [sys.executable, "-m", "morphoscale", "train", movie, "-o", model, f"--seed={seed}"]
    subprocess.run(command, check=True, stdout=sys.stderr)
    return model


def _one_nucleus_f1(data: Path, found: Iterable[Labels]) -> float:
    counts = MatchCounts()
    for frame, labels in zip(SCORED_FRAMES, found, strict=True):
        nuclei = regionprops(plane(data, MOVIE, "nuclei", frame))
        counts += match_nuclei(labels, np.rint([each.centroid for each in nuclei]).astype(int))
    return round(counts.f1, 3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(measure(Path([*sys.argv[1:], f"{scratch}/out"][0])), indent=2))
