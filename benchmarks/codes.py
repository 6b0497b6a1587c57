"""The default VAEs on real and simulated cells: turned cells, decoded area, and what they cost.

It trains four networks, which takes a few minutes unless a smaller number of steps is given.
"""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial.distance import cdist

from benchmarks.homogeneity_data import usiigaci_frames
from morphoscale.arrays import Floats, Image, Ints, Labels, Pixels
from morphoscale.features.moments import position_and_size
from morphoscale.features.runs import find_cells
from morphoscale.features.scale import calibrate_features
from morphoscale.latent.crops import Crops, CropScale, cut_crops, fitting_window_px
from morphoscale.latent.model import CodeModel
from morphoscale.latent.training import hold_out
from morphoscale.latent.vae import Vae, vae_schedule
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import lay_out
from morphoscale.simulate.settings import ScreenSpec

Frame = tuple[Image, Labels]
Change = Callable[[Frame, float], Frame]

ELONGATED = 1.5
"""Length over width."""


def turned(frame: Frame, degrees: float) -> Frame:
    image = ndimage.rotate(frame[0].astype(np.float32), degrees, order=1, mode="reflect")
    return image, ndimage.rotate(frame[1], degrees, order=0)


def mirrored(frame: Frame, _degrees: float) -> Frame:
    return frame[0][:, ::-1], frame[1][:, ::-1]


def both(frame: Frame, degrees: float) -> Frame:
    return turned(mirrored(frame, degrees), degrees)


def whole_cells(labels: Labels) -> tuple[Ints, Floats, Floats]:
    """The label, length and width of each cell that is not on the edge."""
    cells = find_cells(labels.astype(np.uint32))
    whole = ~cells.on_edge(labels.shape)
    return cells.label[whole], *position_and_size(cells)[whole, 3:5].T


def crops_of(frames: list[Frame], wanted: list[Ints], scale: CropScale) -> Crops:
    return Crops.joined([cut_crops(*f, scale, w) for f, w in zip(frames, wanted, strict=True)])


def train(frames: list[Frame], steps: int | None) -> CodeModel:
    wanted, lengths, _ = zip(*(whole_cells(labels) for _, labels in frames), strict=True)
    light = calibrate_features(*zip(*frames, strict=True))
    scale = CropScale(window_px=fitting_window_px(np.concatenate(lengths)), light=light)
    crops, model = crops_of(frames, list(wanted), scale), CodeModel(scale, "small")
    held_out = hold_out(np.arange(len(crops.mask)), seed=0)
    model.mask.learn(crops.mask, held_out, vae_schedule("small", steps))
    model.texture.learn(crops.texture, held_out, vae_schedule("small", steps))
    return model


def decoded_areas(vae: Vae, masks: Pixels) -> dict[str, list[int]]:
    """At 15 even steps over the middle 95% of cells, along two directions through the mean code:
    the dimension that correlates best with area, and the line of the code's regression on area."""
    codes, areas = vae.encode(masks), (masks > 127).sum(axis=(1, 2))

    def span(values: Any) -> Floats:
        return np.linspace(*np.quantile(values, [0.025, 0.975]), 15)[:, None] - values.mean()

    correlations = np.corrcoef(areas, codes.T)[0, 1:]
    best = np.abs(correlations).argmax()
    axis = np.sign(correlations[best]) * np.eye(codes.shape[1])[best]
    moves = {
        "best_dimension": span(codes @ axis) * axis,
        "regression_line": span(areas) * np.polyfit(areas, codes, 1)[0],
    }
    return {
        name: (vae.decode(codes.mean(axis=0) + move) > 0.5).sum(axis=(1, 2)).tolist()
        for name, move in moves.items()
    }


def examine(training: list[Frame], unseen: list[Frame], steps: int | None) -> dict[str, Any]:
    start = time.process_time()
    model = train(training, steps)
    results: dict[str, Any] = {"training_cpu_s": round(time.process_time() - start)}
    wanted, lengths, widths = zip(*(whole_cells(labels) for _, labels in unseen), strict=True)
    elongated = np.flatnonzero(np.concatenate(lengths) >= ELONGATED * np.concatenate(widths))
    start = time.process_time()
    crops = crops_of(unseen, list(wanted), model.scale)
    originals = model.encode(crops)
    results["encoding_cpu_ms_a_cell"] = round(
        1e3 * (time.process_time() - start) / len(originals), 2
    )
    results |= {"cells": len(originals), "elongated": len(elongated)}
    angles = np.random.default_rng(0).uniform(0, 360, len(unseen))
    for change in (turned, mirrored, both):
        changed = list(map(change, unseen, angles))
        codes = model.encode(crops_of(changed, list(wanted), model.scale))[elongated]
        found = cdist(codes, originals).argmin(axis=1) == elongated
        results[f"original_is_nearest_{change.__name__}"] = round(float(found.mean()), 3)
    for name, areas in decoded_areas(model.mask, crops.mask).items():
        results[name] = {"decoded_areas": areas, "monotonic": bool((np.diff(areas) > 0).all())}
    return results


def simulated_frames(fields: range) -> list[Frame]:
    """One frame a field, so that no cell is there twice."""
    spec = ScreenSpec(frames=1)
    return [next(film(spec, lay_out(1)[0], field))[:2] for field in fields]


def measure(steps: int | None = None) -> dict[str, Any]:
    torch.set_num_threads(1)
    table, images, labels = usiigaci_frames()
    real = [
        [(images[i], labels[i]) for i in np.flatnonzero(table["split"] == split)]
        for split in ("train", "test")
    ]
    return {
        "usiigaci": examine(real[0], real[1], steps),
        "simulated": examine(
            simulated_frames(range(1, 41)), simulated_frames(range(41, 51)), steps
        ),
    }


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:])), indent=1))
