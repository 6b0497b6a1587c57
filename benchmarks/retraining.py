"""The loop of look, correct, train, run, on a real movie that the shipped weights never saw.

`python -m benchmarks.retraining [FOLDER]`, with MORPHOSCALE_DATA set. The corrections are taken
from the truth, which is the nuclei of a stain that neither the run nor the training sees.
"""

import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage
from scipy.spatial import KDTree

import morphoscale as ms
from benchmarks.doubts import hacat_nuclei
from benchmarks.tracking_data import hacat
from morphoscale.arrays import Ints, Labels
from morphoscale.commands.train_corrections import train_on_corrections
from morphoscale.config import Settings
from morphoscale.corrections import Add, Approve, Delete, Edit, Merge, Region, Split
from morphoscale.segment.scores import MatchCounts, match_nuclei

CORRECTED = range(8, 206, 17)
"""Twelve frames, which hold 147 nuclei."""
SCORED = [t for t in range(206) if min(abs(t - each) for each in CORRECTED) >= 5]
"""At least 75 minutes from any corrected frame."""
DRAWN_RADIUS_PX = 24
"""The truth has no outlines. A missed cell is drawn as a disc a third wider than a nucleus."""


def next_edit(labels: Labels, nuclei: Ints, **where: object) -> Edit | None:
    """What someone who knew the nuclei would do next, until each mask holds exactly one."""
    holders = labels[tuple(nuclei.T)]
    held = Counter(holders.tolist())
    if crowded := [label for label, count in held.items() if label and count > 1]:
        own = nuclei[holders == crowded[0]]
        first, second = own[KDTree(own).query(own[0], 2)[1]]
        across = (second - first)[::-1] * (1, -1) / np.hypot(*(second - first)) * len(labels)
        line = [(first + second) / 2 + side * across for side in (-1, 1)]
        return Split(label=crowded[0], line=np.array(line).tolist(), **where)
    if 0 in held:
        pixels = np.indices(labels.shape).reshape(2, -1).T
        distance, nearest = KDTree(nuclei).query(pixels)
        disc = (holders[nearest] == 0) & (distance <= DRAWN_RADIUS_PX)
        disc &= nearest == np.argmax(holders == 0)
        return Add(region=Region.of(disc.reshape(labels.shape)), **where)
    for label in sorted(set(np.unique(labels).tolist()) - {0, *held}):
        around = labels[ndimage.binary_dilation(labels == label, iterations=2)]
        if len(touching := around[np.isin(around, holders)]):
            return Merge(labels=(label, np.bincount(touching).argmax()), **where)
        return Delete(label=label, **where)
    return None


def correct(run: ms.Run) -> Iterator[str]:
    """Mend and approve the `CORRECTED` frames, and give each correction's kind."""
    [key], corrections = run.fields, run.corrections
    for frame in CORRECTED:
        where = {"well": key.well, "frame": frame}
        while edit := next_edit(corrections.labels(key, frame), hacat_nuclei(frame), **where):
            yield corrections.add(edit, update=False).kind
        yield corrections.add(Approve(**where), update=False).kind


def score(run: ms.Run) -> dict[str, float]:
    labels = run.labels(run.fields[0].well)[SCORED].compute()
    counts = sum(map(match_nuclei, labels, map(hacat_nuclei, SCORED)), MatchCounts())
    return {"f1": round(counts.f1, 3), **vars(counts)}


def measure(folder: Path) -> dict[str, object]:
    movie, out, model = folder / "A01.tif", folder / "out", folder / "mine.safetensors"
    tifffile.imwrite(movie, np.stack(hacat()[0]), imagej=True, metadata={"axes": "TYX"})
    run = ms.run(movie, out, interval_min=15, until="segment", workers=1)
    before, made = score(run), Counter(correct(run))
    trained = train_on_corrections(run, model, Settings(), start=None, frames=36, steps=None)
    after = score(ms.resume(out, segmenter=model, overwrite=True, until="segment"))
    return {
        "corrections": made,
        "cells_learnt_from": trained.cells,
        "frames_scored": len(SCORED),
        "run_had_adapted": "adapted" in run.manifest.weights,
        "before": before,
        "after": after,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(measure(Path(sys.argv[1] if sys.argv[1:] else scratch)), indent=2))
