"""How long and how right the tracks are from raw images, with the `builtin` segmenter."""

import json
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree

from benchmarks.tracking_accuracy import calibrate, links_of
from benchmarks.tracking_data import INCUCYTE_STEPS, Cell, read_images
from morphoscale.arrays import Bools, Image, Ints, Labels
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.stains import find_nuclei
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import lay_out
from morphoscale.simulate.settings import ScreenSpec
from morphoscale.track.links import history_lengths, previous_rows
from morphoscale.track.movie import Tracks, track_movie
from morphoscale.track.settings import TrackSettings
from training.datasets import INCUCYTE_DIAMETER_PX

Frames = Sequence[tuple[Image, Labels]]


def segmented(images: Sequence[Image]) -> Frames:
    """Each image with its masks."""
    segmenter = NetworkSegmenter(BUILTIN_WEIGHTS)
    diameter_px = segmenter.estimate_diameter(images[:: len(images) // 3])
    assert diameter_px is not None
    return list(zip(images, segmenter.segment(images, diameter_px), strict=True))


def _track(frames: Frames) -> Tracks:
    return track_movie(frames, calibrate(frames.__getitem__, len(frames)), TrackSettings())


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


def simulated() -> dict[str, float]:
    """Each mask stands for the true cell that it covers most. Fields of three conditions."""
    right = []
    for well in lay_out(4)[1:]:
        movie = list(film(ScreenSpec(frames=48), well, 1))
        frames = segmented([frame.image for frame in movie])
        tracks = _track(frames)
        true, true_parent = np.array(
            [
                (cell, movie[t].truth.columns["parent_label"][cell - 1] if cell else -1)
                for t, label in zip(tracks.frame, tracks.label, strict=True)
                for cell in [np.bincount(movie[t].labels[frames[t][1] == label]).argmax()]
            ]
        ).T
        previous = _previous(tracks)
        verified = np.where((true_parent > 0) & (true_parent == true[previous]), previous, -1)
        right.append(history_lengths(verified)[history_lengths(previous) >= 8] >= 8)
    snippets = np.concatenate(right)
    return {"snippets": len(snippets), "hold_one_lineage": float(snippets.mean())}


def measure() -> dict[str, dict[str, float]]:
    incucyte = segmented(read_images("incucyte/**/*_P_*.tif"))
    cellphe = segmented(read_images("cellphe/images/*.tif"))
    tracks = _track(incucyte)
    return {
        "incucyte": lengths(incucyte, tracks) | nuclear_agreement(incucyte, tracks),
        "cellphe": lengths(cellphe, _track(cellphe)),
        "simulated": simulated(),
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
