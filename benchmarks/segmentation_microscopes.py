"""Accuracy of the small network on other microscopes, and of its estimate of the cell size.

`python -m benchmarks.segmentation_microscopes [WEIGHTS]`, with MORPHOSCALE_DATA set. Each image is
sized on its own, since most sets hold several cell lines.
"""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.scores import MatchCounts, match_outlines
from training import datasets
from training.datasets import Field

EVALUATION_SETS = ("livecell", "qpi_prostate", "deepcell", "cho_dic", "red_cells_dic")


def evaluation_fields(data: Path) -> dict[str, list[Field]]:
    """Microscopes that gave no image to the weights, nor to any constant."""
    return {
        name: [
            datasets.outlined(data, name, int(path.stem))
            for path in sorted((data / "microscopes" / name / "images").iterdir())
        ]
        for name in EVALUATION_SETS
    }


def validation_fields(data: Path) -> dict[str, list[Field]]:
    """The parts of the training sets that the weights never saw. Constants are chosen on these."""
    return {
        "qpi": [datasets.outlined(data, "qpi", number) for number in datasets.QPI_UNSEEN],
        "cellapp": [
            datasets.outlined(data, "cellapp", number)[datasets.CELLAPP_UNSEEN]
            for number in range(3)
        ],
        "suspension": [datasets.suspension(data, number) for number in datasets.SUSPENSION_UNSEEN],
    }


def measure(weights: Path = BUILTIN_WEIGHTS) -> dict[str, object]:
    data, segmenter = Path(os.environ["MORPHOSCALE_DATA"]), NetworkSegmenter(weights)
    sets = evaluation_fields(data) | validation_fields(data)
    return {name: score(segmenter, fields) for name, fields in sets.items()}


def score(segmenter: NetworkSegmenter, fields: Sequence[Field]) -> dict[str, object]:
    """F1 at IoU 0.5, and how many images of three cells or more are sized to within a quarter."""
    counts, sized = MatchCounts(), []
    for field in fields:
        diameter_px = segmenter.estimate_diameter([field.image])
        counts += match_outlines(
            segmenter.segment([field.image], diameter_px or 30)[0], field.labels
        )
        if len(np.unique(field.labels)) > 3:
            sized.append(abs((diameter_px or 0) / field.diameter_px - 1) <= 0.25)
    return {"f1": round(counts.f1, 3), "sized": f"{sum(sized)} of {len(sized)}"}


if __name__ == "__main__":
    print(json.dumps(measure(*map(Path, sys.argv[1:2])), indent=2))
