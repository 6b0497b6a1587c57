"""Images and masks on disk to a linked feature table on disk, beside the published way.

The baseline reads each frame with tifffile, measures each cell on a tight crop with mahotas and
NumPy, registers with pystackreg, links nearest centres with SciPy, and writes one Parquet file.
"""

import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
from pystackreg import StackReg
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

import morphoscale as ms
from benchmarks.runs import FULL_FRAME, simulated, warm_cluster
from morphoscale.features.frame import measure_frame
from morphoscale.features.names import FEATURES
from morphoscale.features.scale import FeatureScale
from morphoscale.features.settings import FeatureSettings
from morphoscale.simulate.settings import ScreenSpec

SPEC = ScreenSpec(wells=4, fields=1, frames=49, cells=300, size=FULL_FRAME)
BASELINE_FRAMES = 17
"""Its cost is the same for every frame, so it is timed on the start of one movie."""


def measure() -> dict[str, float]:
    with simulated(SPEC) as screen, warm_cluster() as client, threadpool_limits(1):
        start = time.perf_counter()
        options = {"masks": screen / "masks", "until": "track", "progress": False}
        run = ms.run(screen / "images", screen / "out", client=client, **options)
        seconds = (time.perf_counter() - start) / (SPEC.wells * SPEC.frames)
        scale = FeatureScale.model_validate(run.manifest.calibration["features"])
        start = time.perf_counter()
        theirs = _baseline(screen, scale)
        baseline_seconds = (time.perf_counter() - start) / BASELINE_FRAMES
        ours = run.cells().compute().query(f"well == 'A01' and frame < {BASELINE_FRAMES}")
    difference = ours[list(FEATURES)].to_numpy() - theirs[list(FEATURES)].to_numpy()
    same_parent = ours["parent_label"].to_numpy() == theirs["parent_label"].to_numpy()
    return {
        "seconds_per_frame": seconds,
        "baseline_seconds_per_frame": baseline_seconds,
        "speedup": baseline_seconds / seconds,
        "largest_feature_difference": float(np.abs(difference).max()),
        "share_of_equal_links": float(same_parent[ours["frame"] > 0].mean()),
    }


def _baseline(screen: Path, scale: FeatureScale) -> pd.DataFrame:
    images, masks = (sorted((screen / kind).glob("*_A1_*")) for kind in ("images", "masks"))
    per_cell, registration = FeatureSettings(engine="mahotas"), StackReg(StackReg.TRANSLATION)
    tables, before = [], None
    for frame in range(BASELINE_FRAMES):
        image, labels = tifffile.imread(images[frame]), tifffile.imread(masks[frame])
        cells = pd.DataFrame(measure_frame(image, labels.astype(np.uint32), scale, per_cell))
        cells["frame"], cells["parent_label"] = frame, 0
        if before is not None:
            shift = registration.register(before, image)[1::-1, 2]
            distance, nearest = KDTree(tables[-1][["y", "x"]]).query(cells[["y", "x"]] - shift)
            cells["parent_label"] = tables[-1]["label"].to_numpy()[nearest] * (distance < 45)
        tables.append(cells)
        before = image
    table = pd.concat(tables)
    table.to_parquet(screen / "baseline.parquet")
    return table


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
