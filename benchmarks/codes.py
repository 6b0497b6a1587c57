"""The default VAEs on real and simulated cells: turned cells, decoded area, and what they cost.

It trains four networks, so it takes a few minutes.
"""

import json
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial.distance import cdist

from benchmarks.homogeneity_data import usiigaci_frames
from morphoscale.arrays import Floats, Image, Ints, Labels
from morphoscale.features.moments import position_and_size
from morphoscale.features.runs import find_cells
from morphoscale.features.scale import calibrate_features
from morphoscale.latent.crops import Crops, Ruler, cut_crops, fitting_window_px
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


def crops_of(frames: list[Frame], wanted: list[Ints], ruler: Ruler) -> Crops:
    return Crops.joined([cut_crops(*f, ruler, w) for f, w in zip(frames, wanted, strict=True)])


def train(frames: list[Frame], device: str) -> CodeModel:
    wanted, lengths, _ = zip(*(whole_cells(labels) for _, labels in frames), strict=True)
    light = calibrate_features(*zip(*frames, strict=True))
    ruler = Ruler(window_px=fitting_window_px(np.concatenate(lengths)), light=light)
    crops, model = crops_of(frames, list(wanted), ruler), CodeModel(ruler, "small").to(device)
    held_out = hold_out(np.arange(len(crops.mask)), seed=0)
    model.mask.learn(crops.mask, held_out, vae_schedule("small"))
    model.texture.learn(crops.texture, held_out, vae_schedule("small"))
    return model


def decoded_areas(vae: Vae, masks: Any) -> list[int]:
    """Along the line that the mean code follows as area grows, over the middle 95% of areas."""
    codes, areas = vae.encode(masks), (masks > 127).sum(axis=(1, 2))
    slope, intercept = np.polyfit(areas, codes, 1)
    along = np.linspace(*np.quantile(areas, [0.025, 0.975]), 15)[:, None] * slope + intercept
    return list((vae.decode(along) > 0.5).sum(axis=(1, 2)).tolist())


def examine(training: list[Frame], unseen: list[Frame], device: str) -> dict[str, Any]:
    start = time.process_time()
    model = train(training, device)
    results: dict[str, Any] = {"training_cpu_s": round(time.process_time() - start)}
    wanted, lengths, widths = zip(*(whole_cells(labels) for _, labels in unseen), strict=True)
    elongated = np.flatnonzero(np.concatenate(lengths) >= ELONGATED * np.concatenate(widths))
    start = time.process_time()
    crops = crops_of(unseen, list(wanted), model.ruler)
    originals = model.encode(crops)
    results["encoding_cpu_ms_a_cell"] = round(
        1e3 * (time.process_time() - start) / len(originals), 2
    )
    results |= {"cells": len(originals), "elongated": len(elongated)}
    angles = np.random.default_rng(0).uniform(0, 360, len(unseen))
    for change in (turned, mirrored, both):
        changed = list(map(change, unseen, angles))
        codes = model.encode(crops_of(changed, list(wanted), model.ruler))[elongated]
        found = cdist(codes, originals).argmin(axis=1) == elongated
        results[f"original_is_nearest_{change.__name__}"] = round(float(found.mean()), 3)
    areas = decoded_areas(model.mask, crops.mask)
    return results | {"decoded_areas": areas, "monotonic": bool((np.diff(areas) > 0).all())}


def simulated_frames(fields: range) -> list[Frame]:
    """One frame a field, so that no cell is there twice."""
    spec = ScreenSpec(frames=1)
    return [next(film(spec, lay_out(1)[0], field))[:2] for field in fields]


def measure() -> dict[str, Any]:
    torch.set_num_threads(1)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    table, images, labels = usiigaci_frames()
    real = [
        [(images[i], labels[i]) for i in np.flatnonzero(table["split"] == split)]
        for split in ("train", "test")
    ]
    return {
        "usiigaci": examine(real[0], real[1], device),
        "simulated": examine(
            simulated_frames(range(1, 41)), simulated_frames(range(41, 51)), device
        ),
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=1))
