"""How many of the most doubtful masks, links and divisions are true mistakes, beside chance.

`python -m benchmarks.doubts`, with MORPHOSCALE_DATA set.
"""

import json
import time
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd
from scipy import ndimage

from benchmarks import tracking_data
from benchmarks.tracking_accuracy import calibrate
from benchmarks.tracking_data import Links, Movie, data_folder, hacat, read_images
from benchmarks.tracking_images import segmented
from morphoscale.analysis.doubts import rank_doubts
from morphoscale.arrays import Image, Ints, Labels
from morphoscale.segment.stains import find_nuclei
from morphoscale.track.settings import TrackSettings
from morphoscale.track.stretch import observe
from morphoscale.track.table import track_table
from training.datasets import INCUCYTE_DIAMETER_PX, plane

TOP = {"mask": 50, "link": 50, "division": 10}


def hacat_nuclei(frame: int) -> Ints:
    """The (y, x) of each nucleus that the stain shows."""
    labels = plane(data_folder(), "hacat_movie", "nuclei", frame)
    centres = ndimage.center_of_mass(labels > 0, labels, np.unique(labels)[1:])
    return np.rint(centres).astype(int)


def tracked(frame: Callable[[int], tuple[Image, Labels]], frames: int) -> pd.DataFrame:
    """The cell table's columns that doubts are drawn from."""
    scales, settings = calibrate(frame, frames), TrackSettings()
    movie = observe(map(frame, range(frames)), scales, settings)
    shapes = pd.concat([_shapes(frame(t)[1]).assign(frame=t) for t in range(frames)])
    return track_table(movie, scales, settings, None)[0].merge(shapes)


def _shapes(labels: Labels) -> pd.DataFrame:
    y, x = np.nonzero(labels)
    edge = np.isin(y, (0, labels.shape[0] - 1)) | np.isin(x, (0, labels.shape[1] - 1))
    pixels = pd.DataFrame({"label": labels[y, x].astype(int), "y": y, "x": x, "edge": edge})
    return pixels.groupby("label", as_index=False).agg(
        y=("y", "mean"), x=("x", "mean"), area_px=("y", "size"), on_edge=("edge", "any")
    )


def with_wrong_masks(images: Sequence[Image], nuclei: Sequence[Ints]) -> pd.DataFrame:
    """A mask is wrong unless it holds exactly one nucleus. One cut by the edge is not judged."""
    frames = segmented(images)
    cells = tracked(frames.__getitem__, len(frames))
    held = [labels[tuple(own.T)] for (_, labels), own in zip(frames, nuclei, strict=True)]
    wrong = [np.sum(held[t] == label) != 1 for t, label in cells[["frame", "label"]].to_numpy()]
    return cells.assign(mask=np.where(cells["on_edge"], np.nan, wrong))


def with_wrong_links(movie: Movie) -> pd.DataFrame:
    """A cell's links are wrong if one is false or missing, to the frame before or the next."""
    cells = tracked(lambda t: (movie.labels(t),) * 2, movie.frames)
    rows = cells[["frame", "label", "parent_frame", "parent_label"]].to_numpy().tolist()
    found: Links = {(t, j): (s, i) for t, j, s, i in rows if i and s == t - 1}
    wrong = found.items() ^ movie.truth.items()
    children, parents = {child for child, _ in wrong}, {parent for _, parent in wrong}
    keys, mothers = [(t, j) for t, j, _, _ in rows], pd.Series(found.values()).value_counts()
    return cells.assign(
        link=[key in children or key in parents for key in keys],
        division=[key in parents if mothers.get(key) == 2 else np.nan for key in keys],
    )


def precision(cells: pd.DataFrame) -> dict[str, dict[str, float]]:
    """For each kind that has a truth: how many at the top are wrong, and what share of all."""
    ranked, scores = rank_doubts(cells).merge(cells, on=["frame", "label"]), {}
    for kind in filter(cells.__contains__, TOP):
        top = ranked.loc[ranked["kind"] == kind, kind].dropna().head(TOP[kind])
        if len(top):
            chance = round(float(cells[kind].mean()), 3)
            scores[kind] = {"top": len(top), "wrong": int(top.sum()), "chance": chance}
    return scores


def seconds_a_field(cells: pd.DataFrame, rows: int = 97 * 500) -> float:
    """The CPU time to rank a field of 97 frames of 500 cells, in proportion to this table's."""
    began = time.process_time()
    rank_doubts(cells)
    return round((time.process_time() - began) * rows / len(cells), 3)


def tables() -> Iterable[tuple[str, pd.DataFrame]]:
    stains = read_images("incucyte/**/*_R_*.tif")
    nuclei = [find_nuclei(stain, INCUCYTE_DIAMETER_PX) for stain in stains]
    yield "incucyte", with_wrong_masks(read_images("incucyte/**/*_P_*.tif"), nuclei)
    images = hacat()[0]
    yield "hacat", with_wrong_masks(images, [hacat_nuclei(t) for t in range(len(images))])
    yield "ecoli", with_wrong_links(tracking_data.ecoli())
    yield "epidermis", with_wrong_links(tracking_data.epidermis())
    yield "c2c12_every_sixth", with_wrong_links(tracking_data.c2c12(every=6))


def measure() -> dict[str, object]:
    every = dict(tables())
    speed = {"cpu_s_a_field": seconds_a_field(max(every.values(), key=len))}
    return {name: precision(cells) for name, cells in every.items()} | speed


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
