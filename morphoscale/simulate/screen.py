"""Write a simulated screen as an Incucyte would export it, with its masks and its truth."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import tifffile

from morphoscale.errors import InputError
from morphoscale.simulate.conditions import DOSE_SERIES, EC50, HILL_SLOPE
from morphoscale.simulate.culture import truth_table
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import Well, lay_out
from morphoscale.simulate.settings import INTERVAL_MIN, ScreenSpec

_PLATE = "1"
_PIXELS_IN_MEMORY = 100_000_000
"""Threads are limited so that their frames hold no more than this between them."""


def write_screen(out: Path, spec: ScreenSpec) -> None:
    """Write `images/`, `masks/`, `plate_map.csv` and `truth/` into a new or empty folder."""
    _make_folders(out, spec)
    wells = lay_out(spec.wells)
    _write_fields(out, spec, sorted(wells, key=lambda well: well.name))
    _write_conditions(out, wells)


def _make_folders(out: Path, spec: ScreenSpec) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        if any(out.iterdir()):
            raise InputError(f"{out} is not empty. Simulate into a new or empty folder.")
        needed = spec.wells * spec.fields * spec.frames * spec.area_px
        if needed > (free := shutil.disk_usage(out).free):
            raise InputError(
                f"{out}: the images need {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are "
                "free. Ask for fewer wells, fields or frames, or a smaller --size."
            )
        for name in ("images", "masks", "truth"):
            (out / name).mkdir()
    except OSError as error:
        raise InputError(
            f"{out} cannot be used as a folder ({error.strerror}). Choose another."
        ) from None


def _write_fields(out: Path, spec: ScreenSpec, wells: list[Well]) -> None:
    threads = min(os.cpu_count() or 1, max(_PIXELS_IN_MEMORY // spec.area_px, 1))
    places = product(wells, range(1, spec.fields + 1))
    pool = ThreadPoolExecutor(threads)
    try:
        fields = pool.map(lambda place: _write_field(out, spec, *place), places)
        cells, drift = next(fields)
        drifts = [drift]
        with pq.ParquetWriter(out / "truth" / "cells.parquet", cells.schema) as writer:
            writer.write_table(cells)
            for cells, drift in fields:
                writer.write_table(cells)
                drifts.append(drift)
    finally:
        # After an error or Ctrl-C, the fields that have not started must not be waited for.
        pool.shutdown(cancel_futures=True)
    pd.concat(drifts).to_csv(out / "truth" / "drift.csv", index=False)


def _write_field(
    out: Path, spec: ScreenSpec, well: Well, field: int
) -> tuple[pa.Table, pd.DataFrame]:
    """Write one field's images and masks, and return its true cells and drift."""
    snapshots = []
    for frame, (image, labels, truth) in enumerate(film(spec, well, field)):
        name = _file_name(well, field, frame)
        narrow = labels.astype(np.promote_types(np.uint16, np.min_scalar_type(labels.max())))
        tifffile.imwrite(out / "images" / name, image)
        tifffile.imwrite(
            out / "masks" / name, narrow, compression="zlib", compressionargs={"level": 1}
        )
        snapshots.append(truth)
    key = {"plate": _PLATE, "well": well.name, "field": field}
    cells = truth_table(snapshots)
    cells = cells.assign(**key)[[*key, *cells]].astype({"plate": "string", "well": "string"})
    drift_y, drift_x = np.transpose([snapshot.drift for snapshot in snapshots])
    drift = pd.DataFrame(
        key | {"frame": range(spec.frames), "drift_y": drift_y, "drift_x": drift_x}
    )
    return pa.Table.from_pandas(cells, preserve_index=False), drift


def _file_name(well: Well, field: int, frame: int) -> str:
    hours, minutes = divmod(frame * INTERVAL_MIN, 60)
    days, hours = divmod(hours, 24)
    return f"SIM_phase_{well.incucyte_name}_{field}_{days:02d}d{hours:02d}h{minutes:02d}m.tif"


def _write_conditions(out: Path, wells: list[Well]) -> None:
    plate_map = pd.DataFrame(
        [(well.name, well.condition.name, well.condition.dose) for well in wells],
        columns=["well", "condition", "dose"],
    )
    plate_map.sort_values("well").to_csv(out / "plate_map.csv", index=False)

    conditions = dict.fromkeys(well.condition for well in wells)
    rates = pd.DataFrame(
        [
            (condition.name, condition.dose, *states, probability)
            for condition in conditions
            for states, probability in np.ndenumerate(condition.transition_matrix)
        ],
        columns=["condition", "dose", "from_state", "to_state", "probability"],
    )
    rates.to_csv(out / "truth" / "rates.csv", index=False, float_format="%.12g")

    if not conditions.keys().isdisjoint(DOSE_SERIES):
        curve = {"condition": DOSE_SERIES[0].name, "ec50": EC50, "hill_slope": HILL_SLOPE}
        pd.DataFrame([curve]).to_csv(out / "truth" / "dose_response.csv", index=False)
