"""Whether `track_trust` falls with the truth, on public lineages at ever longer intervals."""

import json

import numpy as np
from scipy.stats import spearmanr

from benchmarks import tracking_data
from benchmarks.tracking_accuracy import links_of, track_masks
from benchmarks.tracking_data import Movie
from morphoscale.track.settings import TrackSettings


def trust_and_truth(movie: Movie) -> tuple[float, float]:
    """The share of cells after the first frame with a right link: as expected, and as it is."""
    tracks = track_masks(movie, TrackSettings())
    cells = np.count_nonzero(tracks.frame)
    right = len(links_of(tracks).items() & movie.truth.items())
    return round(float(np.nansum(tracks.link_probability) / cells), 3), round(right / cells, 3)


def measure() -> dict[str, object]:
    sets = {
        "epidermis": (tracking_data.epidermis(), (1, 2, 4)),
        "ecoli": (tracking_data.ecoli(), (1, 2, 4)),
        "cellphe": (tracking_data.cellphe(), (4, 12, 36)),
        "c2c12": (tracking_data.c2c12(), (24, 48, 96)),
    }
    scores = {
        f"{name}, every {every}": trust_and_truth(movie.thinned(every))
        for name, (movie, steps) in sets.items()
        for every in steps
    }
    return {**scores, "rank_correlation": spearmanr(list(scores.values())).statistic}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
