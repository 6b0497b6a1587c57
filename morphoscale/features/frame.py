"""Measure every cell of one frame."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from morphoscale.arrays import Bools, Floats, Image, Labels
from morphoscale.errors import InputError
from morphoscale.features.boundary import outline_features
from morphoscale.features.contact import contact_with_foreground, contact_with_labels, probes
from morphoscale.features.haralick import grey_levels, haralick
from morphoscale.features.light import (
    MAX_CONTRAST,
    as_pixels,
    backgrounds,
    contrasts,
    surroundings_px,
)
from morphoscale.features.moments import intensity, position_and_size
from morphoscale.features.names import FEATURES
from morphoscale.features.outline import trace_outlines
from morphoscale.features.runs import PixelRuns, find_cells, for_kernels
from morphoscale.features.scale import FeatureScale
from morphoscale.features.settings import FeatureSettings
from morphoscale.features.zernike import zernike

_FIXED_DISC_RADIUS = 1.5  # in cell diameters


def measure_frame(
    image: Image,
    labels: Labels,
    scale: FeatureScale,
    settings: FeatureSettings,
    foreground: Bools | None = None,
) -> dict[str, NDArray[Any]]:
    """One row of finite values for every label present, by increasing label.

    The columns are `label`, `y`, `x`, `area_px` and `on_edge`, then `FEATURES` as float32. Contact
    is with other labels, or with `foreground` if that is given.
    """
    for name, plane in (("labels", labels), ("foreground", foreground)):
        if plane is not None and (plane.shape != image.shape or plane.ndim != 2):
            raise InputError(
                f"The image has shape {image.shape} and its {name} {plane.shape}. "
                "Give 2-D arrays of one size."
            )
    image, labels = as_pixels(image), for_kernels(np.asarray(labels, np.uint32))
    if foreground is not None:
        foreground = for_kernels(np.asarray(foreground, bool))
    fixed = settings.zernike_disc == "fixed"
    min_radius = _FIXED_DISC_RADIUS * scale.cell_diameter_px if fixed else 0.0

    cells = find_cells(labels)
    if settings.engine == "mahotas":
        from morphoscale.features.reference import measure_one_by_one

        table = measure_one_by_one(image, labels, cells, scale, min_radius, foreground)
    else:
        table = _measure_together(image, labels, cells, scale, min_radius, foreground)
    y, x = table[:, :2].T.copy()
    features = np.ascontiguousarray(table[:, 2:].T, np.float32)
    return {
        "label": cells.label,
        "y": y,
        "x": x,
        "area_px": cells.area,
        "on_edge": cells.on_edge(labels.shape),
        **dict(zip(FEATURES, features, strict=True)),
    }


def _measure_together(
    image: Image,
    labels: Labels,
    cells: PixelRuns,
    scale: FeatureScale,
    min_radius: float,
    foreground: Bools | None,
) -> Floats:
    """A row for each cell: y, x, then `FEATURES`."""
    local = backgrounds(image, labels, cells, surroundings_px(scale.cell_diameter_px))
    contrast = contrasts(image, cells, *scale.light(local), MAX_CONTRAST)
    outlines = trace_outlines(labels, cells)
    if foreground is None:
        touching = contact_with_labels(labels, outlines, probes(scale.cell_diameter_px))
    else:
        touching = contact_with_foreground(foreground, outlines)
    shape, boundary, contact = outline_features(outlines, touching)
    return np.hstack(
        [
            position_and_size(cells),
            shape,
            intensity(cells, contrast),
            zernike(cells, contrast, min_radius),
            haralick(cells, grey_levels(contrast, scale.darkest / scale.grey_range)),
            boundary,
            contact,
        ]
    )
