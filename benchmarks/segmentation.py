"""Accuracy of the small network on real images that it was not trained on, and on simulated ones.

`python -m benchmarks.segmentation [WEIGHTS]`, with MORPHOSCALE_DATA set. The cell size is always
the network's own estimate.
"""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from skimage.measure import label, regionprops

from benchmarks.frames import benchmark_frame
from morphoscale.arrays import Image, Labels
from morphoscale.segment.examples import resize_labels
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.prepare import resize
from morphoscale.segment.scores import MatchCounts, match_nuclei, match_outlines
from training import datasets
from training.datasets import Field

FIELDS_WITH_WALLS = {"set04", "set23", "set30", "set37", "set40"}
"""Here the rule for bright round cells mostly marks the wall of the channel."""


def measure(weights: Path = BUILTIN_WEIGHTS) -> dict[str, object]:
    data, segmenter = Path(os.environ["MORPHOSCALE_DATA"]), NetworkSegmenter(weights)
    fields = [datasets.usiigaci(data, name) for name in datasets.usiigaci_names(data, "test")]
    image, truth = benchmark_frame()
    return {
        "usiigaci_test": {
            f"scale {scale}": _usiigaci(segmenter, [_scaled(field, scale) for field in fields])
            for scale in (1, 0.5, 1.5)
        },
        "bright_round_cells": {
            "outlined": _outlined_round_cells(segmenter, fields),
            **{
                f"not_outlined_{s}": _other_round_cells(segmenter, data, s)
                for s in ("test", "train")
            },
        },
        "incucyte_unseen_third": _incucyte(segmenter, data),
        "simulated": _summary(match_outlines(_segment(segmenter, [image])[0], truth)),
    }


def _segment(segmenter: NetworkSegmenter, images: Sequence[Image]) -> list[Labels]:
    return segmenter.segment(images, segmenter.estimate_diameter(images[:8]) or 30.0)


def _summary(counts: MatchCounts) -> dict[str, float]:
    return {"f1": round(counts.f1, 3), **vars(counts)}


def _scaled(field: Field, scale: float) -> Field:
    shape = tuple(round(side * scale) for side in field.image.shape)
    image = np.rint(resize(field.image.astype(np.float32), shape)).astype(np.uint8)
    known = resize(field.known.astype(np.float32), shape) > 0.5
    return Field(image, resize_labels(field.labels, shape), known)


def _usiigaci(segmenter: NetworkSegmenter, fields: Sequence[Field]) -> dict[str, float]:
    """The fields hold different cell lines, so each is sized on its own."""
    each = (match_outlines(_segment(segmenter, [f.image])[0], f.labels, f.known) for f in fields)
    return _summary(sum(each, MatchCounts()))


def _outlined_round_cells(segmenter: NetworkSegmenter, fields: Sequence[Field]) -> str:
    """Matched at IoU 0.5."""
    counts = MatchCounts()
    for field in fields:
        bright_and_round = [
            cell.label
            for cell in regionprops(field.labels, field.image)
            if cell.intensity_mean > 1.25 * np.median(field.image)
            and cell.axis_major_length < 1.5 * cell.axis_minor_length
        ]
        truth = field.labels * np.isin(field.labels, bright_and_round)
        counts += match_outlines(_segment(segmenter, [field.image])[0], truth)
    return f"{counts.matched} of {counts.expected}"


def _other_round_cells(segmenter: NetworkSegmenter, data: Path, split: str) -> str:
    """The rule's patches include the glow, so one counts as found if a cell holds its centre."""
    held = []
    for name in set(datasets.usiigaci_names(data, split)) - FIELDS_WITH_WALLS:
        field = datasets.usiigaci(data, name)
        if patches := regionprops(label(datasets.bright_round_cells(field.image, field.labels))):
            found = _segment(segmenter, [field.image])[0]
            held += [found[tuple(map(round, patch.centroid))] > 0 for patch in patches]
    return f"{sum(held)} of {len(held)}"


def _incucyte(segmenter: NetworkSegmenter, data: Path) -> dict[str, float]:
    frames, unseen = datasets.INCUCYTE_FRAMES, datasets.INCUCYTE_UNSEEN
    found = _segment(segmenter, [datasets.incucyte_plane(data, "P", f)[unseen] for f in frames])
    nuclei = (datasets.incucyte_nuclei(data, frame, unseen) for frame in frames)
    return _summary(sum(map(match_nuclei, found, nuclei), MatchCounts()))


if __name__ == "__main__":
    print(json.dumps(measure(*map(Path, sys.argv[1:2])), indent=2))
