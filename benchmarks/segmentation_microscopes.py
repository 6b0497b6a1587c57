"""Accuracy of the small network on other microscopes, and of its cell size and its trust.

`python -m benchmarks.segmentation_microscopes [WEIGHTS]`, with MORPHOSCALE_DATA set. Each image is
sized on its own, since most sets hold several cell lines.
"""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import spearmanr

from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.quality import LEAST_TRUST
from morphoscale.segment.scores import MatchCounts, match_outlines
from morphoscale.segment.trust import mask_agreement, mask_trust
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
    results = {
        name: [outcome(segmenter, field) for field in fields] for name, fields in sets.items()
    }
    unseen = [each for name in EVALUATION_SETS for each in results[name]]
    true, trust = np.array([(each.counts.f1, mask_trust(each.agreement)) for each in unseen]).T
    poor = trust < LEAST_TRUST
    return {name: summary(outcomes) for name, outcomes in results.items()} | {
        "mask_trust": {
            "spearman": round(spearmanr(true, trust).statistic, 2),
            "poor": f"{poor.sum()} of {len(poor)}",
            "f1 of the poor and the rest": [round(true[some].mean(), 2) for some in (poor, ~poor)],
        }
    }


class Outcome(NamedTuple):
    counts: MatchCounts
    agreement: MatchCounts
    sized: bool | None
    """Whether the cell size is right to a quarter. None with fewer than three cells."""


def outcome(segmenter: NetworkSegmenter, field: Field) -> Outcome:
    diameter_px = segmenter.estimate_diameter([field.image])
    (found,) = segmenter.segment([field.image], diameter_px or 30)
    agreement = mask_agreement(segmenter, [(field.image, found)], diameter_px or 30)
    sized = abs((diameter_px or 0) / field.diameter_px - 1) <= 0.25
    enough = len(np.unique(field.labels)) > 3
    return Outcome(match_outlines(found, field.labels), agreement, sized if enough else None)


def summary(outcomes: Sequence[Outcome]) -> dict[str, object]:
    sized = [each.sized for each in outcomes if each.sized is not None]
    return {
        "f1": round(sum((each.counts for each in outcomes), MatchCounts()).f1, 3),
        "mask_trust": round(
            mask_trust(sum((each.agreement for each in outcomes), MatchCounts())), 3
        ),
        "sized": f"{sum(sized)} of {len(sized)}",
    }


def score(segmenter: NetworkSegmenter, fields: Sequence[Field]) -> dict[str, object]:
    return summary([outcome(segmenter, field) for field in fields])


if __name__ == "__main__":
    print(json.dumps(measure(*map(Path, sys.argv[1:2])), indent=2))
