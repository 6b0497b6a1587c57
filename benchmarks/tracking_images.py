"""How long and how right the tracks are from raw images, with default settings.

Given a folder, it also draws every division and death that is called in the real movies there.
"""

import json
import sys
from collections.abc import Sequence
from dataclasses import fields
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import tifffile
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

import morphoscale as ms
from benchmarks.tracking_accuracy import calibrate, divisions_of, links_of
from benchmarks.tracking_data import INCUCYTE_STEPS, Cell, hacat, read_images
from benchmarks.tracking_strips import draw_deaths, draw_divisions
from morphoscale.arrays import Bools, Image, Ints, Labels
from morphoscale.segment.stains import find_nuclei
from morphoscale.simulate.conditions import CONTROL, TOXIC
from morphoscale.simulate.culture import truth_table
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import Well
from morphoscale.simulate.settings import INTERVAL_MIN, ScreenSpec
from morphoscale.track.links import history_lengths, previous_rows
from morphoscale.track.movie import Tracks, link_movie
from morphoscale.track.settings import TrackSettings
from morphoscale.track.stretch import observe
from training.datasets import INCUCYTE_DIAMETER_PX

Frames = Sequence[tuple[Image, Labels]]

DIVISION_WITHIN_FRAMES, DIVISION_WITHIN_PX = 3, 40


def segmented(images: Sequence[Image]) -> Frames:
    """Each image with its mended masks."""
    return list(zip(images, ms.segment_cells(np.stack(images)), strict=True))


def _track(frames: Frames, interval_min: float) -> Tracks:
    scales, settings = calibrate(frames.__getitem__, len(frames)), TrackSettings()
    return link_movie(observe(frames, scales, settings), scales, settings, interval_min)


def default_run(
    images: Sequence[Image], interval_min: float, seed: int = 0
) -> tuple[Frames, Tracks]:
    """The masks and tracks of `morphoscale run`, which adapts the segmenter if it must."""
    with TemporaryDirectory() as scratch:
        movie, out = Path(scratch, "movie.tif"), Path(scratch, "out")
        tifffile.imwrite(movie, np.stack(images), imagej=True, metadata={"axes": "TYX"})
        run = ms.run(
            movie,
            out,
            interval_min=interval_min,
            until="track",
            seed=seed,
            workers=1,
            progress=False,
        )
        _, well, field = run.fields[0]
        labels, cells = run.labels(well, field).compute(), run.cells().compute()
    drift = cells.groupby("frame")[["drift_y", "drift_x"]].first().reindex(range(len(images)))
    columns = [cells[column.name].to_numpy() for column in fields(Tracks)[1:]]
    return list(zip(images, labels, strict=True)), Tracks(drift.to_numpy(), *columns)


def _previous(tracks: Tracks) -> Ints:
    return previous_rows(vars(tracks))


def _clear_of_edge(frames: Frames, tracks: Tracks) -> Bools:
    rims = [np.concatenate([m[0], m[-1], m[:, 0], m[:, -1]]) for _, m in frames]
    cut = [np.isin(tracks.label[tracks.frame == t], rim) for t, rim in enumerate(rims)]
    return ~np.concatenate(cut)


def lengths(frames: Frames, tracks: Tracks) -> dict[str, float]:
    """A closed gap does not count as a step."""
    history = history_lengths(_previous(tracks))
    late = (tracks.frame >= 10) & _clear_of_edge(frames, tracks)
    return {
        "cells_per_frame": len(history) / len(frames),
        "last_frame_with_8_frames": float(np.mean(history[tracks.frame == len(frames) - 1] >= 8)),
        "traced_back_ten_steps": float(np.mean(history[late] > 10)),
        "divisions": len(divisions_of(links_of(tracks))),
        "deaths": len(set(tracks.track_id[tracks.dead])),
    }


def nuclear_agreement(frames: Frames, tracks: Tracks) -> dict[str, float]:
    """Of our links between masks that hold one nucleus, those that the nuclei make too.

    A nucleus links to the nearest one in the frame before, after the movie's known shifts.
    """
    stains = read_images("incucyte/**/*_R_*.tif")
    nuclei = [find_nuclei(stain, INCUCYTE_DIAMETER_PX) for stain in stains]
    nucleus: dict[Cell, int] = {}
    for t, (_, labels) in enumerate(frames):
        holder = labels[tuple(nuclei[t].T)].tolist()
        nucleus |= {(t, label): k for k, label in enumerate(holder) if holder.count(label) == 1}
    nearest = [
        KDTree(before).query(after + step)[1]
        for (before, after), step in zip(pairwise(nuclei), INCUCYTE_STEPS, strict=True)
    ]
    agree = [
        nearest[parent[0]][nucleus[child]] == nucleus[parent]
        for child, parent in links_of(tracks).items()
        if child in nucleus and parent in nucleus
    ]
    return {"one_nucleus_links": len(agree), "agree_with_nuclei": float(np.mean(agree))}


def division_scores(frames: Frames, tracks: Tracks, truth: pd.DataFrame) -> dict[str, float]:
    """A call is true if it is near a true division, in time and place, that no other call has."""
    mothers = [mother for mother, _ in divisions_of(links_of(tracks))]
    called = np.reshape(
        [(t + 1, *ndimage.center_of_mass(frames[t][1] == label)) for t, label in mothers], (-1, 3)
    )
    frame, y, x = (called[:, None] - truth[["frame", "y", "x"]].to_numpy()).T
    near = (np.abs(frame) <= DIVISION_WITHIN_FRAMES) & (np.hypot(y, x) <= DIVISION_WITHIN_PX)
    right = int(near[linear_sum_assignment(near, maximize=True)].sum())
    return {"true_divisions": len(truth), "called_rightly": right}


def simulated(well: Well, **options: object) -> dict[str, float]:
    """Each mask stands for the true cell that it covers most."""
    movie = list(film(ScreenSpec(frames=48, seed=1000, **options), well, 1))
    frames, truth = segmented([f.image for f in movie]), truth_table(f.truth for f in movie)
    tracks, first = _track(frames, INTERVAL_MIN), truth["frame"].searchsorted(range(len(movie)))
    cell = np.array(
        [
            np.bincount(movie[t].labels[frames[t][1] == label]).argmax()
            for t, label in zip(tracks.frame, tracks.label, strict=True)
        ]
    )
    true, previous = truth.iloc[first[tracks.frame] + cell - 1], _previous(tracks)
    verified = np.where((cell > 0) & (true["parent_label"] == cell[previous]), previous, -1)
    snippets = history_lengths(verified)[history_lengths(previous) >= 8] >= 8
    sisters = truth[truth["frame"] > 0].groupby(["frame", "parent_label"])[["y", "x"]]
    divisions = sisters.mean()[sisters.size() == 2].reset_index()
    in_view = divisions[["y", "x"]].gt(0) & divisions[["y", "x"]].lt(movie[0].image.shape)
    dead = true["dead"].to_numpy() & (cell > 0)
    return {
        "snippets": len(snippets),
        "hold_one_lineage": float(snippets.mean()),
        "divisions": len(divisions_of(links_of(tracks))),
        **division_scores(frames, tracks, divisions[in_view.all(axis=1)]),
        "dead_rows": int(dead.sum()),
        "called_dead": int(tracks.dead.sum()),
        "rightly_called_dead": int(np.sum(dead & tracks.dead)),
    }


def measure(strips: Path | None = None) -> dict[str, dict[str, float]]:
    hacat_images, hacat_divisions = hacat()
    movies = {
        "incucyte": (read_images("incucyte/**/*_P_*.tif"), 30),
        "cellphe": (read_images("cellphe/images/*.tif"), 6),
        "hacat": (hacat_images, 15),
    }
    results = {}
    for name, (images, interval_min) in movies.items():
        frames, tracks = default_run(images, interval_min)
        results[name] = lengths(frames, tracks)
        if name == "incucyte":
            results[name] |= nuclear_agreement(frames, tracks)
        if name == "hacat":
            results[name] |= division_scores(frames, tracks, hacat_divisions)
        if strips:
            draw_divisions(frames, tracks, interval_min, strips / f"{name}_divisions.png")
            draw_deaths(frames, tracks, interval_min, strips / f"{name}_deaths.png")
    for seed in (1, 2):  # It draws the frames that size the cells and adapt the segmenter.
        frames, tracks = default_run(hacat_images, 15, seed)
        scores = division_scores(frames, tracks, hacat_divisions)
        results[f"hacat, seed {seed}"] = lengths(frames, tracks) | scores
    control, toxic = Well(0, 0, CONTROL), Well(0, 1, TOXIC)
    hard = {"sheets": True, "flatness": 0.7, "mitosis_frames": 3, "debris": 0.3, "open_edges": True}
    return results | {
        "simulated": simulated(control),
        "simulated_toxic": simulated(toxic),
        "simulated_sheets": simulated(control, **hard),
    }


if __name__ == "__main__":
    print(json.dumps(measure(*map(Path, sys.argv[1:])), indent=2))
