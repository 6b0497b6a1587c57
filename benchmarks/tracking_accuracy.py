"""Link and division F1 on public masks, beside LapTrack and the paper's tracker. Takes minutes."""

import json
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks import tracking_data
from benchmarks.tracking_baselines import laptrack_distance, laptrack_overlap, scipy_nearest
from benchmarks.tracking_data import Cell, Links, Movie
from morphoscale.arrays import Image, Labels
from morphoscale.track.movie import Tracks, track_movie
from morphoscale.track.scales import TrackScales, calibrate_tracker
from morphoscale.track.settings import TrackSettings

PAPER = TrackSettings(tracker="copperman", drift="stackreg")


def calibrate(frame: Callable[[int], tuple[Image, Labels]], frames: int) -> TrackScales:
    """From eight seeded pairs, as a run does."""
    starts = np.random.default_rng(0).choice(frames - 1, min(8, frames - 1), replace=False)
    pairs = [(frame(t), frame(t + 1)) for t in starts]
    areas = [np.unique(labels[labels > 0], return_counts=True)[1] for (_, labels), _ in pairs]
    return calibrate_tracker(pairs, 2 * np.sqrt(np.median(np.concatenate(areas)) / np.pi))


def track_masks(movie: Movie, settings: TrackSettings) -> Links:
    """The masks stand in for the images."""
    scales = calibrate(lambda t: (movie.labels(t),) * 2, movie.frames)
    return links_of(track_movie(((labels, labels) for labels in movie), scales, settings))


def links_of(tracks: Tracks) -> Links:
    """Those between consecutive frames."""
    rows = np.column_stack([tracks.frame, tracks.label, tracks.parent_frame, tracks.parent_label])
    return {(t, j): (s, i) for t, j, s, i in rows.tolist() if i and s == t - 1}


def score(found: Links, truth: Links) -> dict[str, float]:
    """A division counts if the parent has exactly its two true daughters."""
    scores = {"link_f1": _f1(set(found.items()), set(truth.items()))}
    if _divisions(truth):
        scores["division_f1"] = _f1(set(_divisions(found)), set(_divisions(truth)))
    return scores


def _divisions(links: Links) -> list[tuple[Cell, frozenset[Cell]]]:
    children = defaultdict(set)
    for child, parent in links.items():
        children[parent].add(child)
    return [(parent, frozenset(pair)) for parent, pair in children.items() if len(pair) == 2]


def _f1(found: set[object], truth: set[object]) -> float:
    return round(2 * len(found & truth) / (len(found) + len(truth)), 4)


def measure() -> dict[str, dict[str, dict[str, float]]]:
    on_any: dict[str, Callable[[Movie], Links]] = {
        "lineage": partial(track_masks, settings=TrackSettings()),
        "laptrack_15_px": partial(laptrack_distance, max_step_px=15),
        "laptrack_45_px": partial(laptrack_distance, max_step_px=45),
        "scipy_nearest": scipy_nearest,
    }
    on_outlines = {
        **on_any,
        "copperman": partial(track_masks, settings=PAPER),
        "laptrack_overlap": laptrack_overlap,
    }
    # The points have no outlines to overlap, and their stage is still.
    still = PAPER.model_copy(update={"drift": "none"})
    on_points = {**on_any, "copperman": partial(track_masks, settings=still)}
    movies = {
        "epidermis": (tracking_data.epidermis(), on_outlines),
        "ecoli": (tracking_data.ecoli(), on_outlines),
        "cellphe": (tracking_data.cellphe(), on_outlines),
        "c2c12_every_sixth": (tracking_data.c2c12(every=6), on_points),
        "c2c12": (tracking_data.c2c12(), on_points),
    }
    return {
        name: {tracker: score(run(movie), movie.truth) for tracker, run in trackers.items()}
        for name, (movie, trackers) in movies.items()
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
