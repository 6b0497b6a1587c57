"""What outlines teach: all cells of the LIVECell fields' left halves, or 200 of them.

`python -m benchmarks.segmentation_training [STEPS]`, with MORPHOSCALE_DATA set. Each field is of
another cell line, so the right halves stand in for further fields of the same lines.
"""

import json
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.segmentation_microscopes import score
from morphoscale.commands.train import STEPS
from morphoscale.segment.fit import Schedule
from morphoscale.segment.model_file import load_model, model_bytes
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.partial_labels import learn_from_masks
from morphoscale.segment.scores import median_diameter
from morphoscale.segment.training_data import LabelledFrame
from training import datasets
from training.datasets import Field

LEFT, RIGHT = np.s_[:, :352], np.s_[:, 352:]


def measure(steps: int = STEPS) -> dict[str, object]:
    data = Path(os.environ["MORPHOSCALE_DATA"])
    fields = [datasets.outlined(data, "livecell", number) for number in range(7)]
    seen, unseen = ([field[half] for field in fields] for half in (LEFT, RIGHT))
    return {
        "builtin": score(NetworkSegmenter(BUILTIN_WEIGHTS), unseen),
        "all cells": taught(seen, unseen, steps),
        "200 cells": taught(some_cells(seen, 200), unseen, steps),
    }


def some_cells(fields: Sequence[Field], count: int) -> list[Field]:
    """The fields with only `count` of all their outlines, drawn at random."""
    cells = np.array([(n, c) for n, f in enumerate(fields) for c in np.unique(f.labels) if c])
    field, label = np.random.default_rng(0).permutation(cells)[:count].T
    return [
        Field(f.image, f.labels * np.isin(f.labels, label[field == n]), f.known)
        for n, f in enumerate(fields)
    ]


def taught(
    seen: Sequence[Field], unseen: Sequence[Field], steps: int, start: Path = BUILTIN_WEIGHTS
) -> dict[str, object]:
    began, frames = time.process_time(), [LabelledFrame(f.image, f.labels) for f in seen]
    diameter_px = median_diameter(frame.labels for frame in frames) or 30
    model = learn_from_masks(frames, diameter_px, load_model(start), Schedule(steps))
    cost = {"cpu_s": round(time.process_time() - began)}
    return score(NetworkSegmenter(model_bytes(model)), unseen) | cost


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:2])), indent=2))
