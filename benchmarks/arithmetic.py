"""`builtin` in int8 beside float32, on real frames: CPU time, and how far the labels agree."""

import json
import os
import time
from pathlib import Path

import torch

from benchmarks.segmentation_microscopes import evaluation_fields
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.scores import MatchCounts, match_outlines


def measure() -> dict[str, object]:
    torch.set_num_threads(1)
    seconds = {"float32": 0.0, "int8": 0.0}
    segmenters = {name: NetworkSegmenter(BUILTIN_WEIGHTS, "cpu", name) for name in seconds}
    agreement = {}
    for name, fields in evaluation_fields(Path(os.environ["MORPHOSCALE_DATA"])).items():
        counts = MatchCounts()
        for field in fields:
            labels = []
            for arithmetic, segmenter in segmenters.items():
                segmenter.segment([field.image], field.diameter_px)  # oneDNN compiles by shape
                start = time.process_time()
                labels += segmenter.segment([field.image], field.diameter_px)
                seconds[arithmetic] += time.process_time() - start
            counts += match_outlines(*labels)
        agreement[name] = round(counts.f1, 3)
    return {"f1": agreement, "speedup": round(seconds["float32"] / seconds["int8"], 2)}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=1))
