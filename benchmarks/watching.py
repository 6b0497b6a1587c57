"""What one more scan costs a watch in each stage, after a short movie and after a long one."""

import json
import os
import shutil
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from distributed import Client

from benchmarks.runs import FULL_FRAME, cpu_seconds, simulated, warm_cluster
from morphoscale.config import Settings
from morphoscale.pipeline.request import Request
from morphoscale.pipeline.run import run_request
from morphoscale.simulate.settings import ScreenSpec
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location
from morphoscale.store.manifest import Stage

SPEC = ScreenSpec(wells=1, fields=1, frames=97, cells=100, size=FULL_FRAME)
STAGES: tuple[Stage, ...] = ("ingest", "segment", "measure", "track", "embed", "analyze", "report")
SHORT, SCANS = 12, 3


def measure() -> dict[str, Any]:
    with warm_cluster() as client:
        with simulated(SPEC) as screen:
            result = {"simulated": _one_more_scan(screen / "images", client)}
        if data := os.environ.get("MORPHOSCALE_DATA"):
            result["CellPhe"] = _one_more_scan(Path(data) / "cellphe/images", client)
    return result


def _one_more_scan(movie: Path, client: Client) -> dict[str, dict[str, float]]:
    """CPU seconds of the driver and the worker, as the mean of a few scans."""
    files, result = sorted(movie.iterdir()), {}
    with TemporaryDirectory() as scratch:
        (images := Path(scratch) / "images").mkdir()
        folder = RunFolder(Location.of(Path(scratch) / "out"))
        request = Request(str(images), folder, Settings())

        def seconds(until: Stage, provisional: bool = True) -> float:
            update = replace(request, until=until, provisional=provisional)
            start = cpu_seconds(client)
            run_request(update, client, show_progress=False)
            return cpu_seconds(client) - start

        def scan(file: Path) -> dict[str, float]:
            """A stage's cost is what a run up to it takes beyond the same run once more."""
            shutil.copy2(file, images)
            runs = {stage: (seconds(stage), seconds(stage)) for stage in STAGES}
            costs = {stage: runs[stage][0] - runs[stage][1] for stage in STAGES}
            # While a watch keeps its models, each run marks the report and so writes it again.
            costs["report"] = runs["report"][0] - runs["analyze"][1]
            return {"listing and planning": runs["ingest"][1], **costs}

        for done, n_frames in pairwise([-SCANS, SHORT, len(files) - SCANS]):
            for file in files[done + SCANS : n_frames]:
                shutil.copy2(file, images)
            seconds("report")
            scans = [scan(file) for file in files[n_frames : n_frames + SCANS]]
            result[f"after {n_frames} frames"] = {
                stage: round(mean(each[stage] for each in scans), 3) for stage in scans[0]
            } | {"embed and analyze, with a refit": round(seconds("analyze", False), 3)}
    return result


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
