"""The one pixel size and interval of all the tables in an input."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from morphoscale.errors import InputError
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.tracks.origin import Origin
from morphoscale.wording import some


class Measure(NamedTuple):
    plural: str
    unit: str
    tolerance: float
    """The share by which two fields may differ."""


PIXEL_SIZE, INTERVAL = Measure("pixel sizes", "µm", 0.02), Measure("intervals", "min", 0.1)


def calibration(
    path: str, origins: Sequence[Origin], input: InputSettings
) -> tuple[float | None, float | None]:
    """The pixel size, which for positions in µm is 1 unless given, and any stated interval."""
    sizes = [origin.pixel_size_um for origin in origins if origin.pixel_size_um]
    size = input.pixel_size_um or agreed(path, sizes, PIXEL_SIZE)
    in_pixels = [origin.path for origin in origins if not origin.unit_um("x")]
    if size is None and len(in_pixels) < len(origins):
        if in_pixels:
            raise InputError(
                f"{in_pixels[0]} has positions in pixels, and other tables in µm. Give the size "
                "of a pixel with --pixel-size."
            )
        size = 1.0
    clocks = {("frame" in o.columns.roles, o.columns.units.get("time")): o.path for o in origins}
    if len(clocks) > 1 and not all(has_frames for has_frames, _ in clocks):
        raise InputError(
            f"{some(clocks.values())} count time differently. Give each a column frame."
        )
    intervals = [origin.interval_min for origin in origins if origin.interval_min]
    return size, input.interval_min or agreed(path, intervals, INTERVAL)


def agreed(path: str, values: Iterable[float], measure: Measure) -> float | None:
    """The calibration that all fields share. None if there is none."""
    if not (known := sorted(values)):
        return None
    if known[-1] > (1 + measure.tolerance) * known[0]:
        raise InputError(
            f"{path} has {measure.plural} from {known[0]:.4g} to {known[-1]:.4g} {measure.unit}. "
            "Run those fields separately."
        )
    return float(f"{np.median(known):.9g}")
