"""How far features and the focus score move when real frames are turned, relit or blurred."""

import json
import os
from collections.abc import Callable
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from scipy import ndimage

from morphoscale.arrays import Bools, Floats, Image, Labels
from morphoscale.features.frame import measure_frame
from morphoscale.features.names import FEATURES
from morphoscale.features.quality import frame_quality
from morphoscale.features.scale import FeatureScale, calibrate_features
from morphoscale.features.settings import FeatureSettings

Frame = tuple[Image, Labels]

VARYING = [name for name in FEATURES if name not in ("zernike_0_0", "zernike_1_1")]
FAMILIES = ("intensity", "zernike", "haralick", "boundary", "contact")


def turned(image: Image, labels: Labels) -> Frame:
    return (
        ndimage.rotate(image.astype(np.float32), 30, mode="reflect"),
        ndimage.rotate(labels, 30, order=0),
    )


def unevenly_lit(image: Image, labels: Labels) -> Frame:
    return image * np.linspace(0.7, 1.3, image.shape[1]), labels


def dimmed(image: Image, labels: Labels) -> Frame:
    return np.round(image * 0.8), labels


def features(frames: list[Frame], scale: FeatureScale) -> tuple[Floats, Bools]:
    tables = [measure_frame(*frame, scale, FeatureSettings()) for frame in frames]
    values = [np.column_stack([table[name] for name in VARYING]) for table in tables]
    return np.concatenate(values), np.concatenate([table["on_edge"] for table in tables])


def shifts(
    frames: list[Frame], scale: FeatureScale, change: Callable[[Image, Labels], Frame]
) -> dict[str, float]:
    """Per family, the mean over features of the RMS change, in standard deviations over cells."""
    before, on_edge = features(frames, scale)
    after, _ = features([change(*frame) for frame in frames], scale)
    shift = np.sqrt(np.mean((after - before)[~on_edge] ** 2, axis=0)) / before[~on_edge].std(axis=0)
    prefix = np.array([name.split("_")[0] for name in VARYING])
    family = np.where(np.isin(prefix, FAMILIES), prefix, "size and shape")
    return {str(name): round(float(shift[family == name].mean()), 3) for name in np.unique(family)}


def focus_range(frames: list[Frame], scale: FeatureScale, blur_px: float) -> list[float]:
    """The lowest and highest score, with camera noise added after the blur."""
    rng, scores = np.random.default_rng(0), []
    for image, labels in frames:
        seen = rng.normal(ndimage.gaussian_filter(image.astype(float), blur_px), 3)
        scores.append(round(frame_quality(seen, labels, scale)["focus"], 2))
    return [min(scores), max(scores)]


def measure() -> dict[str, object]:
    folder = Path(os.environ["MORPHOSCALE_DATA"]) / "usiigaci"
    images, masks = (sorted((folder / kind).iterdir())[::4] for kind in ("images", "masks"))
    frames = [(iio.imread(a), iio.imread(b)) for a, b in zip(images, masks, strict=True)]
    scale = calibrate_features(*zip(*frames, strict=True))
    return {
        "cells": int((~features(frames, scale)[1]).sum()),
        **{f.__name__: shifts(frames, scale, f) for f in (turned, unevenly_lit, dimmed)},
        "focus_by_blur_px": {blur: focus_range(frames, scale, blur) for blur in (0, 2, 4)},
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
