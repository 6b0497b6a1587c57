"""The compiled features beside the same features per cell with mahotas and NumPy on tight crops."""

import json
import time

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.frames import benchmark_frame
from morphoscale.features.frame import measure_frame
from morphoscale.features.names import FEATURES
from morphoscale.features.scale import calibrate_features
from morphoscale.features.settings import FeatureSettings

ROUNDS = 5


def measure() -> dict[str, float]:
    image, labels = benchmark_frame()
    scale = calibrate_features([image], [labels])

    def seconds_per_frame(settings: FeatureSettings, calls: int) -> float:
        start = time.process_time()
        for _ in range(calls):
            measure_frame(image, labels, scale, settings)
        return (time.process_time() - start) / calls

    compiled, reference = FeatureSettings(), FeatureSettings(engine="mahotas")
    with threadpool_limits(1):
        ours = measure_frame(image, labels, scale, compiled)
        theirs = measure_frame(image, labels, scale, reference)
        rounds = [
            (seconds_per_frame(compiled, 50), seconds_per_frame(reference, 1))
            for _ in range(ROUNDS)
        ]
    seconds, baseline_seconds = np.median(rounds, axis=0).tolist()
    return {
        "cells": len(ours["label"]),
        "seconds_per_frame": seconds,
        "baseline_seconds_per_frame": baseline_seconds,
        "speedup": baseline_seconds / seconds,
        "largest_difference": max(float(np.abs(ours[f] - theirs[f]).max()) for f in FEATURES),
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
