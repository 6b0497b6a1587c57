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
from scipy import ndimage
from skimage.measure import regionprops

from benchmarks.frames import benchmark_frame
from morphoscale.arrays import Image, Labels
from morphoscale.segment.examples import resize_labels
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.prepare import resize
from morphoscale.segment.scores import Tally, match_nuclei, match_outlines
from training import datasets
from training.datasets import Field


def measure(weights: Path = BUILTIN_WEIGHTS) -> dict[str, object]:
    data, segmenter = Path(os.environ["MORPHOSCALE_DATA"]), NetworkSegmenter(weights)
    fields = [datasets.usiigaci(data, name) for name in datasets.usiigaci_names(data, "test")]
    image, truth = benchmark_frame()
    return {
        "usiigaci_test": {
            f"scale {scale}": _usiigaci(segmenter, [_scaled(field, scale) for field in fields])
            for scale in (1, 0.5, 1.5)
        },
        "bright_round_cells": _round_cells(segmenter, fields),
        "incucyte_unseen_third": _incucyte(segmenter, data),
        "simulated": _summary(match_outlines(_segment(segmenter, [image])[0], truth)),
    }


def _segment(segmenter: NetworkSegmenter, images: Sequence[Image]) -> list[Labels]:
    return segmenter.segment(images, segmenter.estimate_diameter(images[:8]) or 30.0)


def _summary(tally: Tally) -> dict[str, float]:
    return {"f1": round(tally.f1, 3), **vars(tally)}


def _scaled(field: Field, scale: float) -> Field:
    shape = tuple(round(side * scale) for side in field.image.shape)
    image = np.rint(resize(field.image.astype(np.float32), shape)).astype(np.uint8)
    known = resize(field.known.astype(np.float32), shape) > 0.5
    return Field(image, resize_labels(field.labels, shape), known)


def _usiigaci(segmenter: NetworkSegmenter, fields: Sequence[Field]) -> dict[str, float]:
    """The fields hold different cell lines, so each is sized on its own."""
    tallies = (match_outlines(_segment(segmenter, [f.image])[0], f.labels, f.known) for f in fields)
    return _summary(sum(tallies, Tally()))


def _round_cells(segmenter: NetworkSegmenter, fields: Sequence[Field]) -> dict[str, str]:
    """Those that the authors outlined are matched at IoU 0.5. The others must be half covered."""
    outlined, covered = Tally(), []
    for field in fields:
        found = _segment(segmenter, [field.image])[0]
        bright_and_round = [
            cell.label
            for cell in regionprops(field.labels, field.image)
            if cell.intensity_mean > 1.25 * np.median(field.image)
            and cell.axis_major_length < 1.5 * cell.axis_minor_length
        ]
        outlined += match_outlines(found, field.labels * np.isin(field.labels, bright_and_round))
        blobs, count = ndimage.label(datasets.bright_round_cells(field.image, field.labels))
        covered += [np.mean(found[blobs == blob] > 0) > 0.5 for blob in range(1, count + 1)]
    return {
        "outlined": f"{outlined.matched} of {outlined.expected}",
        "not_outlined": f"{sum(covered)} of {len(covered)}",
    }


def _incucyte(segmenter: NetworkSegmenter, data: Path) -> dict[str, float]:
    frames, unseen = datasets.INCUCYTE_FRAMES, datasets.INCUCYTE_UNSEEN
    found = _segment(segmenter, [datasets.incucyte_plane(data, "P", f)[unseen] for f in frames])
    nuclei = (datasets.incucyte_nuclei(data, frame, unseen) for frame in frames)
    return _summary(sum(map(match_nuclei, found, nuclei), Tally()))


if __name__ == "__main__":
    print(json.dumps(measure(*map(Path, sys.argv[1:2])), indent=2))
