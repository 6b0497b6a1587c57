"""The `lineage` tracker's speed beside LapTrack and a plain SciPy tracker, and its scaling."""

import json
import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from benchmarks.frames import benchmark_movie
from benchmarks.tracking_accuracy import calibrate, links_of, score
from benchmarks.tracking_baselines import laptrack_distance, laptrack_overlap, scipy_nearest
from benchmarks.tracking_data import Links, epidermis
from morphoscale.arrays import Image, Labels
from morphoscale.track.movie import track_movie
from morphoscale.track.settings import TrackSettings

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    """The result, and the CPU seconds that it took."""
    start = time.process_time()
    return work(), time.process_time() - start


def _lineage(frames: list[tuple[Image, Labels]], settings: TrackSettings) -> tuple[Links, float]:
    """Calibration and compilation happen once in a run, and are not timed."""
    scales = calibrate(frames.__getitem__, len(frames))
    track_movie(frames[:3], scales, settings)
    tracks, seconds = timed(lambda: track_movie(frames, scales, settings))
    return links_of(tracks), seconds


def on_epidermis() -> dict[str, float]:
    """Ours includes drift, which LapTrack does not measure."""
    movie = epidermis()
    stack = list(movie)
    ours, seconds = _lineage([(labels, labels) for labels in stack], TrackSettings())
    theirs, laptrack_seconds = timed(lambda: laptrack_overlap(stack))
    return {
        "ms_per_frame": 1e3 * seconds / len(stack),
        "times_laptrack_overlap": laptrack_seconds / seconds,
        "link_f1": score(ours, movie.truth)["link_f1"],
        "laptrack_link_f1": score(theirs, movie.truth)["link_f1"],
    }


def on_simulated() -> dict[str, float]:
    """From label images to links. No tracker corrects drift here."""
    frames = benchmark_movie(12)
    stack = [labels for _, labels in frames]
    ours, seconds = _lineage(frames, TrackSettings(drift="none"))
    nearest, scipy_seconds = timed(lambda: scipy_nearest(stack))
    laptrack, laptrack_seconds = timed(lambda: laptrack_distance(stack, 45))
    return {
        "ms_per_frame": 1e3 * seconds / len(stack),
        "times_scipy_nearest": scipy_seconds / seconds,
        "times_laptrack_distance": laptrack_seconds / seconds,
        "agreement_with_scipy": score(ours, nearest)["link_f1"],
        "agreement_with_laptrack": score(ours, laptrack)["link_f1"],
    }


def scaling() -> dict[int, float]:
    """Microseconds per cell, drift included, by the cells in a frame of tiled simulated fields."""
    movie, cost = benchmark_movie(3), {}
    scales = calibrate(movie.__getitem__, len(movie))
    for tiles in (1, 3, 6):
        frames = [(np.tile(image, (tiles, tiles)), _tile(labels, tiles)) for image, labels in movie]
        tracks, seconds = timed(lambda: track_movie(frames, scales, TrackSettings()))  # noqa: B023
        cost[len(tracks.label) // len(movie)] = 1e6 * seconds / len(tracks.label)
    return cost


def _tile(labels: Labels, tiles: int) -> Labels:
    offsets = np.arange(tiles**2, dtype=np.uint32).reshape(tiles, tiles) * labels.max()
    return np.block([[np.where(labels > 0, labels + o, 0) for o in row] for row in offsets])


def measure() -> dict[str, object]:
    return {"epidermis": on_epidermis(), "simulated": on_simulated(), "us_per_cell": scaling()}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
