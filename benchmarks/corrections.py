"""How long one correction takes to reach the cell table, on a small plate and on a full one.

    python -m benchmarks.corrections          # simulated
    python -m benchmarks.corrections real     # links of real masks, corrected from their truth

The full plate is the small one's run with its field linked in 1,536 times.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import psutil
import tifffile

import morphoscale as ms
from morphoscale.corrections import Divide, Link, Unlink
from morphoscale.design.wells import well_name
from morphoscale.keys import FieldKey
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location

FRAMES, CELLS = 97, 500
SHAPE = (1020, 1280)

_IN_A_NEW_PROCESS = """
import time
import morphoscale as ms
from morphoscale.corrections import Delete, Link
run = ms.open({out!r})
start = time.process_time()
run.corrections.add({edit})
cells = run.field_cells(run.fields[0]).query("frame == 50").set_index("label")
assert {check}
print(time.process_time() - start)
"""
_EDITS = {
    "link": ('Link(well="A01", parent=(49, 1), child=(50, 2))', 'cells["parent_label"][2] == 1'),
    "mask": ('Delete(well="A01", frame=50, label=3)', "3 not in cells.index"),
}


def measure() -> dict[str, Any]:
    with TemporaryDirectory() as scratch:
        small, full = Path(scratch) / "small", Path(scratch) / "full"
        _write_field(Path(scratch))
        options = {"masks": Path(scratch) / "masks", "until": "track", "progress": False}
        run = ms.run(Path(scratch) / "images", small, workers=1, **options)
        _fill_plate(small, full)
        found: dict[str, Any] = {"cells_in_the_field": len(run.field_cells(run.fields[0]))}
        for kind, (edit, check) in _EDITS.items():
            for name, out in (("1_field", small), ("1536_fields", full)):
                script = _IN_A_NEW_PROCESS.format(out=str(out), edit=edit, check=check)
                found[f"{kind}_{name}"] = _timed([sys.executable, "-c", script])
    return found


def _timed(command: list[str]) -> dict[str, float]:
    def cpu_s() -> float:
        times = psutil.Process().cpu_times()
        return times.children_user + times.children_system

    start, cpu_start = time.perf_counter(), cpu_s()
    once_open = float(subprocess.check_output(command))
    whole = {"seconds": time.perf_counter() - start, "cpu_seconds": cpu_s() - cpu_start}
    return whole | {"cpu_seconds_once_open": once_open}


def _write_field(folder: Path) -> None:
    """Textured discs on a grid, each on a random walk."""
    rng = np.random.default_rng(0)
    centres = 30 + 50 * np.argwhere(np.ones((20, CELLS // 20))).astype(float)
    disc = np.argwhere(np.hypot(*np.mgrid[-12:13, -12:13]) <= 12) - 12
    for frame in range(FRAMES):
        centres = (centres + rng.normal(0, 1, centres.shape)).clip(13, np.subtract(SHAPE, 14))
        labels = np.zeros(SHAPE, np.uint16)
        y, x = np.moveaxis(centres.astype(int)[:, None] + disc, -1, 0)
        labels[y, x] = np.arange(1, CELLS + 1)[:, None]
        image = rng.integers(100, 104, SHAPE, np.uint8)
        image[y, x] = rng.integers(120, 180, y.shape)
        _write(folder, frame, image, labels)


def _write(folder: Path, frame: int, image: np.ndarray, labels: np.ndarray) -> None:
    for name, pixels in (("images", image.astype(np.uint8)), ("masks", labels.astype(np.uint16))):
        (folder / name).mkdir(exist_ok=True)
        tifffile.imwrite(folder / name / f"A01_t{frame:03}.tif", pixels)


def _fill_plate(small: Path, full: Path) -> None:
    """Files are only ever replaced, so a correction of one linked field changes no other."""
    shutil.copytree(small, full, copy_function=os.link)
    folder = RunFolder(Location.of(full))
    manifest, first = folder.manifest(), ms.open(small).fields[0]
    wells = [well_name(row, column) for row in range(16) for column in range(24)]
    manifest.fields = [FieldKey(first.plate, well, n) for well in wells for n in (1, 2, 3, 4)]
    files = list(full.rglob("A01_1*"))
    for key in manifest.fields[1:]:
        groups = (folder.field(each).image_group.url for each in (first, key))
        shutil.copytree(*groups, copy_function=os.link)
        for file in files:
            os.link(file, file.with_name(file.name.replace("A01_1", f"{key.well}_{key.field}")))
    folder.save(manifest)


def on_real_masks() -> dict[str, Any]:
    """Every wrong link of a real epidermis is corrected, and then its masks are replaced."""
    data = Path(os.environ["MORPHOSCALE_DATA"]) / "epidermis"
    movie = tifffile.imread(data / "labels.tif")
    mothers = dict(np.loadtxt(data / "tracks.txt", int)[:, [0, 3]].tolist())
    with TemporaryDirectory() as scratch:

        def run_on(masks: np.ndarray, seed: int) -> tuple[ms.Run, np.ndarray]:
            numbers = np.append(0, np.random.default_rng(seed).permutation(movie.max()) + 1)
            for frame, labels in enumerate(masks):
                _write(Path(scratch), frame, 100 + 50 * (movie[frame] > 0), numbers[labels])
            options = {"until": "track", "overwrite": True, "workers": 1, "progress": False}
            run = ms.run(f"{scratch}/images", f"{scratch}/out", masks=f"{scratch}/masks", **options)
            return run, numbers

        run, numbers = run_on(movie, seed=0)
        wrong = _wrong_links(run, numbers, mothers)
        found = {"cells": len(run.field_cells(run.fields[0])), "wrong_links": len(wrong)}
        for edit in _from_truth(run, numbers, mothers):
            run.corrections.add(edit, update=False)
        run.corrections.update()
        found["corrections"] = len(run.corrections.list())
        found["wrong_after"] = len(_wrong_links(run, numbers, mothers))
        # Other outlines, with other numbers: each loses its edge towards the bottom and right.
        inner = (movie == np.roll(movie, -1, 1)) & (movie == np.roll(movie, -1, 2))
        run, numbers = run_on(movie * inner, seed=1)
        found["applied_to_new_masks"] = int(run.table("corrections")["applied"].sum())
        found["wrong_with_new_masks"] = len(_wrong_links(run, numbers, mothers))
    return found


def _true_links(run: ms.Run, numbers: np.ndarray, mothers: dict[int, int]) -> pd.DataFrame:
    """The cells, with the label of each one's `true_parent` in the frame before, or 0."""
    cells, track_of = run.corrections.cells(run.fields[0]), np.argsort(numbers)
    present = set(zip(cells["frame"], cells["label"], strict=True))

    def true_parent(frame: int, label: int) -> int:
        candidates = label, numbers[mothers.get(track_of[label], 0)]
        return next((int(each) for each in candidates if (frame - 1, each) in present), 0)

    cells["true_parent"] = list(map(true_parent, cells["frame"], cells["label"]))
    return cells


def _wrong_links(run: ms.Run, numbers: np.ndarray, mothers: dict[int, int]) -> pd.DataFrame:
    stored = run.field_cells(run.fields[0], ["frame", "label", "parent_frame", "parent_label"])
    cells = stored.merge(_true_links(run, numbers, mothers)[["frame", "label", "true_parent"]])
    skips = (cells["parent_label"] > 0) & (cells["parent_frame"] < cells["frame"] - 1)
    return cells[(cells["parent_label"] != cells["true_parent"]) | skips]


def _from_truth(run: ms.Run, numbers: np.ndarray, mothers: dict[int, int]) -> list[Any]:
    well, wrong = run.fields[0].well, _wrong_links(run, numbers, mothers)
    children = _true_links(run, numbers, mothers).groupby(["frame", "true_parent"])["label"]
    false = wrong.loc[wrong["true_parent"] == 0, ["frame", "label"]].to_numpy().tolist()
    edits: list[Any] = [Unlink(well=well, frame=frame, label=label) for frame, label in false]
    missed = wrong.loc[wrong["true_parent"] > 0, ["frame", "true_parent"]].drop_duplicates()
    for frame, label in missed.to_numpy().tolist():
        parent = frame - 1, label
        own = [(frame, child) for child in children.get_group((frame, label))]
        if len(own) == 1:
            edits.append(Link(well=well, parent=parent, child=own[0]))
        else:
            edits.append(Divide(well=well, mother=parent, daughters=own[:2]))
    return edits


if __name__ == "__main__":
    print(json.dumps(on_real_masks() if sys.argv[1:] == ["real"] else measure(), indent=2))
