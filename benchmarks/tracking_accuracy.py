"""Link and division F1 on public masks, beside LapTrack and the paper's tracker. Takes minutes."""

import json
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from benchmarks import tracking_data
from benchmarks.tracking_baselines import laptrack_tuned
from benchmarks.tracking_data import Cell, Links, Movie
from morphoscale.arrays import Image, Labels
from morphoscale.track.links import previous_rows
from morphoscale.track.movie import Tracks, track_movie
from morphoscale.track.scales import TrackScales, calibrate_tracker
from morphoscale.track.settings import TrackSettings

PAPER = TrackSettings(tracker="copperman", drift="stackreg")
PROBABILITY_RANGES = (0, 0.7, 0.9, 0.99, 1)


def calibrate(frame: Callable[[int], tuple[Image, Labels]], frames: int) -> TrackScales:
    """From eight seeded pairs, as a run does."""
    starts = np.random.default_rng(0).choice(frames - 1, min(8, frames - 1), replace=False)
    pairs = [(frame(t), frame(t + 1)) for t in starts]
    areas = [np.unique(labels[labels > 0], return_counts=True)[1] for (_, labels), _ in pairs]
    return calibrate_tracker(pairs, 2 * np.sqrt(np.median(np.concatenate(areas)) / np.pi))


def track_masks(movie: Movie, settings: TrackSettings) -> Tracks:
    """The masks stand in for the images."""
    scales = calibrate(lambda t: (movie.labels(t),) * 2, movie.frames)
    return track_movie(((labels, labels) for labels in movie), scales, settings)


def links_of(tracks: Tracks) -> Links:
    """Those between consecutive frames."""
    rows = np.column_stack([tracks.frame, tracks.label, tracks.parent_frame, tracks.parent_label])
    return {(t, j): (s, i) for t, j, s, i in rows.tolist() if i and s == t - 1}


def score(found: Links, truth: Links) -> dict[str, float]:
    """A division counts if the parent has exactly its two true daughters."""
    scores = {"link_f1": _f1(set(found.items()), set(truth.items()))}
    scores["wrong_links"] = wrong_links(found, truth)
    if divisions_of(truth):
        scores["division_f1"] = _f1(set(divisions_of(found)), set(divisions_of(truth)))
    return scores


def wrong_links(found: Links, truth: Links) -> int:
    """The false ones and the missed ones."""
    return len(found.items() ^ truth.items())


def divisions_of(links: Links) -> list[tuple[Cell, frozenset[Cell]]]:
    children = defaultdict(set)
    for child, parent in links.items():
        children[parent].add(child)
    return [(parent, frozenset(pair)) for parent, pair in children.items() if len(pair) == 2]


def _f1(found: set[object], truth: set[object]) -> float:
    return round(2 * len(found & truth) / (len(found) + len(truth)), 4)


def calibration(tracks: Tracks, truth: Links) -> dict[str, tuple[int, float, float]]:
    """For each range of `link_probability`: the links, their mean, and the share that is right."""
    right = np.array([truth.get(child) == parent for child, parent in links_of(tracks).items()])
    stated = tracks.link_probability[previous_rows(vars(tracks)) >= 0]
    return {
        f"{low} to {high}": (
            int(inside.sum()),
            *(round(float(v[inside].mean()), 4) for v in (stated, right)),
        )
        for low, high in pairwise(PROBABILITY_RANGES)
        if (inside := (stated > low) & (stated <= high)).any()
    }


def compare(movie: Movie, outlines: bool) -> dict[str, object]:
    """Points have no outlines to overlap, and their stage is still."""
    paper = PAPER if outlines else PAPER.model_copy(update={"drift": "none"})
    ours = track_masks(movie, TrackSettings())
    tuned = laptrack_tuned(movie, partial(wrong_links, truth=movie.truth), outlines)
    return {
        "true_links": len(movie.truth),
        "lineage": score(links_of(ours), movie.truth),
        "copperman": score(links_of(track_masks(movie, paper)), movie.truth),
        "laptrack_tuned": score(tuned, movie.truth),
        "calibration": calibration(ours, movie.truth),
    }


def measure() -> dict[str, dict[str, object]]:
    return {
        "epidermis": compare(tracking_data.epidermis(), outlines=True),
        "ecoli": compare(tracking_data.ecoli(), outlines=True),
        "cellphe": compare(tracking_data.cellphe(), outlines=True),
        "c2c12_every_sixth": compare(tracking_data.c2c12(every=6), outlines=False),
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
