"""False hits from the images alone: `python -m benchmarks.hits_images`.

Six simulated wells are treated alike. Three of them are blurred or dimmed before they are
segmented, measured and tracked with default settings.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

import morphoscale as ms
from benchmarks.well_profiles import compared, measure_wells
from morphoscale.arrays import Image
from morphoscale.features.names import FEATURES
from morphoscale.keys import IMAGING_COLUMNS, FieldKey
from morphoscale.simulate.conditions import CONTROL
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import Well
from morphoscale.simulate.settings import INTERVAL_MIN, ScreenSpec

SEEDS = range(20)
WELLS = [Well(1, column, CONTROL) for column in range(1, 7)]
FAULTS: dict[str, Callable[[Image], Image]] = {
    "blurred": lambda movie: gaussian_filter(movie, (0, 0.7, 0.7)),
    "dimmed": lambda movie: np.round(0.8 * movie).astype(movie.dtype),
}


def measure(seeds: Iterable[int] = SEEDS) -> dict[str, int]:
    """The screens in which the faulty wells are a hit, and would be if imaging were ignored."""
    names = [well.name for well in WELLS]
    wells = pd.DataFrame({"plate": "1", "well": names, "condition": 3 * ["control", "faulty"]})
    counts: Counter[str] = Counter()
    for seed in seeds:
        for fault, fields in screens(seed).items():
            blind = {key: cells.drop(columns=[*IMAGING_COLUMNS]) for key, cells in fields.items()}
            for name, seen in {fault: fields, f"{fault}, if ignored": blind}.items():
                hits = compared(measure_wells(seen, FEATURES), ms.PlateDesign(wells)).hits()
                counts[name] += int(hits["hit"].any())
    return dict(counts)


def screens(seed: int) -> dict[str, dict[FieldKey, pd.DataFrame]]:
    """For each fault, the cells of the wells, of which every second one has it."""
    movies = {FieldKey("1", well.name, 1): _movie(well, seed) for well in WELLS}
    controls = {key: _cells(movies[key]) for key in list(movies)[::2]}
    return {
        name: controls | {key: _cells(fault(movies[key])) for key in list(movies)[1::2]}
        for name, fault in FAULTS.items()
    }


def _movie(well: Well, seed: int) -> Image:
    spec = ScreenSpec(frames=12, size=(448, 448), seed=seed)
    return np.stack([frame.image for frame in film(spec, well, 1)])


@cache
def _scale() -> ms.Calibration:
    return ms.calibrate(_movie(WELLS[0], len(SEEDS)))


def _cells(movie: Image) -> pd.DataFrame:
    labels = ms.segment_cells(movie, scale=_scale())
    links = ms.track_cells(movie, labels, scale=_scale(), interval_min=INTERVAL_MIN)
    return ms.measure_cells(movie, labels, scale=_scale()).merge(links, on=["frame", "label"])


if __name__ == "__main__":
    print(json.dumps(measure(), indent=1))
