"""A lineage as masks, with images that hold only each cell's contrast."""

from collections.abc import Iterator

import numpy as np
from skimage.segmentation import clear_border

from morphoscale.arrays import Floats, Image, Labels
from morphoscale.simulate.culture import HARMONICS
from morphoscale.simulate.paint import draw_outlines
from training.tracker.colonies import Lineage, heavy_tailed, log_uniform

BEYOND = 1.5
"""How far outside the frame cells are still drawn, in radii."""


def draw(lineage: Lineage, discs: bool, rng: np.random.Generator) -> Iterator[tuple[Image, Labels]]:
    """Each frame's image, and labels that are the tracks. `discs` are all alike, as for points."""
    radius = min(log_uniform(rng, 7, 18), 480 / lineage.side)
    side, edge = round(radius * lineage.side), round(radius * BEYOND) + 1
    packed = lineage.kind in ("tissue", "islands") and rng.random() < 0.8
    swell = rng.uniform(1.15, 1.5) if packed else rng.uniform(0.7, 1.05)
    calm = lineage.kind in ("rods", "few")
    unsteady = log_uniform(rng, 0.003, 0.08) if calm else rng.uniform(0.01, 0.17)
    disc_px = max(radius * rng.uniform(0.25, 0.95), 2.5)
    roughness = 0 if discs else min(unsteady * rng.uniform(0.5, 2) + 0.06 * packed, 0.2)
    memory, cleared = rng.uniform(0.2, 0.9), packed and rng.random() < 0.4
    imaged = rng.random() < (0.4 if lineage.kind == "tissue" else 0.8)
    size, shine, rounded = _mitosis(lineage, 0.9 if imaged else 0.4, rng)
    tracks = lineage.cells["track"].max() + 1
    wobble = rng.standard_normal((tracks, 2 * HARMONICS + 4))
    contrast = rng.lognormal(0, rng.uniform(0.1, 0.45), tracks) * imaged
    glary = log_uniform(rng, 0.001, 0.04)
    grain = rng.standard_normal((side, side)).astype(np.float32)
    columns = {name: values.to_numpy() for name, values in lineage.cells.items()}
    seen = np.maximum(*np.abs(lineage.cells[["y", "x"]].to_numpy().T - lineage.side / 2))
    for frame in range(columns["frame"].max() + 1):
        rows = (columns["frame"] == frame) & (seen < lineage.side / 2 + BEYOND)
        track, area, aspect = (columns[name][rows] for name in ("track", "area", "aspect"))
        kick = np.sqrt(1 - memory**2) * heavy_tailed(rng, wobble[track].shape)
        wobble[track] = memory * wobble[track] + kick
        noise = np.exp(unsteady * wobble[track, -4:].T)
        aspect = (aspect * noise[1] ** 2) ** (1 - rounded[rows])
        cells = {axis: radius * columns[axis][rows] + edge for axis in "yx"} | {
            "radius_px": radius * swell * np.sqrt(area * size[rows]) * noise[0],
            "aspect": aspect,
            "angle": columns["angle"][rows] + 2 * np.log(noise[2]),
            "roughness": roughness * (1 - rounded[rows]),
        }
        if discs:
            cells |= {"radius_px": np.full(len(track), disc_px), "aspect": aspect**0}
        drawn = draw_outlines(cells, wobble[track, :-4], (side + 2 * edge + 1,) * 2)[0]
        drawn = drawn[edge : edge + side, edge : edge + side]
        if cleared:
            drawn = np.pad(clear_border(drawn[4:-4, 4:-4]), 4)
        # Debris and a neighbour's halo pass over cells.
        glare = np.where(rng.random(len(track)) < glary, rng.uniform(1.2, 2.8, len(track)), 1)
        texture = contrast[track] * shine[rows] * noise[3] ** 2 * glare
        texture = np.append(0, texture).astype(np.float32)
        yield grain * texture[drawn], np.append(0, track).astype(np.uint32)[drawn]


def _mitosis(
    lineage: Lineage, likely: float, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Each row's factors on area and contrast, and how far it has rounded up.

    Mothers round up in this `likely` share of movies, where a few cells do so without dividing,
    for good or for a while.
    """
    cells, frames = lineage.cells, log_uniform(rng, 1.2, 9)
    by_track = cells.groupby("track")["frame"]
    first, last = by_track.transform("min"), by_track.transform("max")
    mother = cells["track"].isin(lineage.mothers.values()) & (last < cells["frame"].max())
    daughter = cells["track"].isin(lineage.mothers) & (first > 0)
    chance = rng.random((3, cells["track"].max() + 1))[:, cells["track"]]
    before = mother * (1.2 - (last - cells["frame"] + chance[0] / 2) / frames)
    spreading = frames * rng.uniform(0.4, 1.2)
    after = daughter * (1.1 - (cells["frame"] - first + chance[0]) / spreading)
    since = cells["frame"] - first - (last - first) * (2 * chance[2] - 1)
    idle = (chance[1] < rng.uniform(0, 0.12)) * (since > 0)
    idle = idle + (chance[1] > rng.uniform(0.85, 1.05)) * (1 - since.abs() / frames).clip(lower=0)
    rounds = lineage.kind != "rods" and rng.random() < likely
    rounded = np.max([before, after, idle], axis=0).clip(0, 1) * rounds
    if rounds:
        # Half a ball's volume casts more than half its shadow.
        size = rng.uniform(0.4, 1) ** rounded * rng.uniform(1.1, 1.5) ** after.clip(lower=0)
    else:
        size = rng.uniform(1, 1.3) ** (mother & (cells["frame"] == last) & (lineage.kind != "rods"))
    return np.asarray(size), log_uniform(rng, 1.3, 10) ** rounded, rounded
