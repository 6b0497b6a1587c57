"""Cells of known types, as crops and as classic features, split by field or image."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import PIL.Image
import tifffile
from scipy import ndimage
from skimage import filters, morphology, segmentation

from morphoscale.arrays import Image, Ints, Labels
from morphoscale.features.frame import measure_frame
from morphoscale.features.names import PAPER_FEATURES
from morphoscale.features.scale import calibrate_features
from morphoscale.features.settings import FeatureSettings
from morphoscale.latent.crops import Crops, CropScale, cut_crops, fitting_window_px

Cells = dict[str, Any]
"""For each cell: `mask`, `texture`, `features`, `types`, `fields` and `held_out`."""

OVERLAPPING_FIELDS = {8: 7, 10: 9, 32: 14, 31: 30, 33: 30, 37: 36, 39: 38}
"""These may share cells at their edges, so they count as one."""


def usiigaci_frames() -> tuple[pd.DataFrame, list[Image], list[Labels]]:
    folder = Path(os.environ["MORPHOSCALE_DATA"]) / "usiigaci"
    table = pd.read_csv(folder / "fields.csv")
    images, labels = (
        [np.asarray(PIL.Image.open(folder / part / f"{name}.png")) for name in table["name"]]
        for part in ("images", "masks")
    )
    return table, images, labels


def usiigaci() -> Cells:
    table, images, labels = usiigaci_frames()
    frames = pd.DataFrame(
        {
            "types": pd.factorize(table["group"])[0],
            "fields": table["name"].str[3:].astype(int).replace(OVERLAPPING_FIELDS),
            "held_out": table["split"] == "test",
        }
    )
    return _describe(frames, images, labels, lambda cells: np.flatnonzero(~cells["on_edge"]))


def red_cells() -> Cells:
    """Every fourth source image is held out."""
    folder = Path(os.environ["MORPHOSCALE_DATA"]) / "red_cells"
    table = pd.read_csv(folder / "labels.csv")
    images = list(tifffile.imread(folder / "crops.tif")[..., 1])
    frames = pd.DataFrame(
        {"types": table["class_id"], "fields": table["image"], "held_out": table["image"] % 4 == 0}
    )

    def middle(cells: Cells) -> Ints:
        return np.argsort(np.hypot(cells["y"] - 35.5, cells["x"] - 35.5))[:1]

    return _describe(frames, images, [outline_red_cells(image) for image in images], middle)


def outline_red_cells(green: Image) -> Labels:
    """The fixed recipe: blur, Otsu's threshold, fill holes, open, and part touching cells."""
    blurred = ndimage.gaussian_filter(green.astype(np.float32), 1)
    dark = ndimage.binary_fill_holes(blurred < filters.threshold_otsu(blurred))
    depth = ndimage.distance_transform_edt(ndimage.binary_opening(dark, iterations=2))
    tops = morphology.local_maxima(morphology.reconstruction(depth - 2, depth))
    seeds, _ = ndimage.label(tops, np.ones((3, 3)))
    return np.asarray(segmentation.watershed(-depth, seeds, mask=depth > 0), np.uint32)


def _describe(
    frames: pd.DataFrame, images: list[Image], labels: list[Labels], choose: Callable[[Cells], Ints]
) -> Cells:
    """The rulers come from the frames that are not held out."""
    training = np.flatnonzero(~frames["held_out"])
    scale = calibrate_features([images[i] for i in training], [labels[i] for i in training])
    tables = []
    for image, plane in zip(images, labels, strict=True):
        cells = measure_frame(image, plane, scale, FeatureSettings(zernike_disc="fixed"))
        tables.append(pd.DataFrame(cells).iloc[choose(cells)])
    lengths_px = np.concatenate([tables[i]["length_px"] for i in training])
    crop_scale = CropScale(window_px=fitting_window_px(lengths_px), light=scale)
    crops = Crops.joined(
        [
            cut_crops(image, plane, crop_scale, table["label"].to_numpy())
            for image, plane, table in zip(images, labels, tables, strict=True)
        ]
    )
    counts = [len(table) for table in tables]
    return {
        "mask": crops.mask,
        "texture": crops.texture,
        "features": pd.concat(tables)[list(PAPER_FEATURES)].to_numpy(),
        **{name: np.repeat(frames[name].to_numpy(), counts) for name in frames},
    }
