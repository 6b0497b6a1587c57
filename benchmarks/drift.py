"""Drift beside pystackreg: speed on simulated frames, and accuracy there and on a real movie."""

import json
from itertools import pairwise

import numpy as np
from pystackreg import StackReg

from benchmarks.tracking import timed
from benchmarks.tracking_accuracy import calibrate
from benchmarks.tracking_data import INCUCYTE_STEPS, read_images
from benchmarks.tracking_images import Frames, segmented
from morphoscale.arrays import Floats
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import lay_out
from morphoscale.simulate.settings import ScreenSpec
from morphoscale.track.drift import measure_shift, stage_steps, view_frame
from morphoscale.track.settings import TrackScales


def _ours(frames: Frames, scales: TrackScales) -> Floats:
    views = (view_frame(*frame, "correlation") for frame in frames)
    shifts = [measure_shift(*pair, scales) for pair in pairwise(views)]
    return -stage_steps([shift for shift in shifts if shift is not None])


def _pystackreg(frames: Frames) -> Floats:
    registration = StackReg(StackReg.TRANSLATION)
    return -np.array([registration.register(a[0], b[0])[1::-1, 2] for a, b in pairwise(frames)])


def compare(frames: Frames, truth: Floats) -> dict[str, float]:
    """Errors are lengths, per step."""
    scales = calibrate(frames.__getitem__, len(frames))
    ours, seconds = timed(lambda: _ours(frames, scales))
    theirs, their_seconds = timed(lambda: _pystackreg(frames))
    error, their_error = (np.linalg.norm(steps - truth, axis=1) for steps in (ours, theirs))
    return {
        "ms_per_step": 1e3 * seconds / len(truth),
        "times_pystackreg": their_seconds / seconds,
        "mean_error_px": error.mean(),
        "max_error_px": error.max(),
        "pystackreg_mean_error_px": their_error.mean(),
        "pystackreg_max_error_px": their_error.max(),
    }


def measure() -> dict[str, dict[str, float]]:
    movie = list(film(ScreenSpec(cells=300, size=(1020, 1280), frames=11), lay_out(1)[0], 1))
    truth = np.diff([frame.truth.drift for frame in movie], axis=0)
    return {
        "simulated": compare([(frame.image, frame.labels) for frame in movie], truth),
        "incucyte": compare(segmented(read_images("incucyte/**/*_P_*.tif")), INCUCYTE_STEPS),
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
