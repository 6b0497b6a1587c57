"""Other trackers, used plainly. Each returns every cell's parent in the frame before."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from laptrack import LapTrack, OverLapTrack
from scipy import ndimage
from scipy.spatial import KDTree

from benchmarks.tracking_data import Links
from morphoscale.arrays import Floats, Ints, Labels

Metric = tuple[float, float, float, float, float]
COVERED: Metric = (1, 0, 0, 0, -1)
"""One less the share of a cell that its parent covers."""
IOU: Metric = (1, 0, -1, 0, 0)


def scipy_nearest(movie: Iterable[Labels], max_step_px: float = 45) -> Links:
    """Each cell takes the nearest centre of the frame before."""
    links = {}
    for t, ((old, here), (new, there)) in enumerate(pairwise(map(_centres, movie))):
        distance, nearest = KDTree(here).query(there)
        for j in np.flatnonzero(distance < max_step_px):
            links[t + 1, int(new[j])] = (t, int(old[nearest[j]]))
    return links


def laptrack_overlap(
    movie: Iterable[Labels], cutoff: float = 0.9, splitting: float = 0.9, metric: Metric = COVERED
) -> Links:
    """LapTrack on overlaps, with divisions and gaps."""
    tracker = OverLapTrack(
        cutoff=cutoff,
        metric_coefs=metric,
        gap_closing_cutoff=0.9,
        gap_closing_max_frame_count=1,
        splitting_cutoff=splitting,
    )
    tracks, splits, _ = tracker.predict_overlap_dataframe(list(movie))
    return _links(tracks.reset_index(), splits)


def laptrack_distance(movie: Iterable[Labels], max_step_px: float, splitting: float = 1) -> Links:
    """LapTrack on centres. Daughters may lie `splitting` times as far away as a cell may step."""
    cells = pd.concat(
        pd.DataFrame({"frame": t, "label": label, "y": centre[:, 0], "x": centre[:, 1]})
        for t, (label, centre) in enumerate(map(_centres, movie))
    )
    cutoff, split = max_step_px**2, (splitting * max_step_px) ** 2
    tracker = LapTrack(cutoff=cutoff, gap_closing_cutoff=cutoff, splitting_cutoff=split)
    tracks, splits, _ = tracker.predict_dataframe(cells, ["y", "x"], only_coordinate_cols=False)
    return _links(tracks, splits)


def laptrack_tuned(
    movie: Iterable[Labels], errors: Callable[[Links], int], outlines: bool
) -> Links:
    """The run with the fewest `errors`. For each metric, the cut-off for links is tuned first, and
    then that for divisions."""
    searches = [(laptrack_distance, (15, 22, 32, 45, 65), (0.01, 0.6, 1.5))]
    if outlines:
        for metric in (COVERED, IOU):
            searches.append(
                (partial(laptrack_overlap, metric=metric), (0.8, 0.95), (0.01, 0.4, 0.7))
            )
    found = []
    for link, cutoffs, splittings in searches:
        tried = {cutoff: link(movie, cutoff) for cutoff in cutoffs}
        best = min(cutoffs, key=lambda cutoff: errors(tried[cutoff]))
        found += [tried[best], *(link(movie, best, splitting) for splitting in splittings)]
    return min(found, key=errors)


def _centres(labels: Labels) -> tuple[Ints, Floats]:
    found = {
        label: np.argwhere(labels[box] == label).mean(axis=0) + np.array([s.start for s in box])
        for label, box in enumerate(ndimage.find_objects(labels), 1)
        if box is not None
    }
    return np.array(list(found)), np.array(list(found.values()))


def _links(tracks: pd.DataFrame, splits: pd.DataFrame) -> Links:
    cells = {
        track: sorted(map(tuple, rows[["frame", "label"]].astype(int).to_numpy().tolist()))
        for track, rows in tracks.groupby("track_id")
    }
    edges = [edge for track in cells.values() for edge in pairwise(track)]
    edges += [
        (cells[split.parent_track_id][-1], cells[split.child_track_id][0])
        for split in splits.itertuples()
    ]
    return {child: parent for parent, child in edges if child[0] == parent[0] + 1}
