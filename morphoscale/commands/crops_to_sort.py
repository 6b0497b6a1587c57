"""`morphoscale crops`: a sample of a run's cells as pictures, for the user to sort."""

from pathlib import Path

import numpy as np
import pandas as pd

from morphoscale.arrays import Ints
from morphoscale.calibration import Calibration
from morphoscale.embed.sample import balanced_quotas, draw
from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.latent.crops import CropScale, fitting_window_px
from morphoscale.latent.sorting import CLASSES, Origin, write_crop
from morphoscale.store.crops import field_crops
from morphoscale.store.field import FieldStore
from morphoscale.store.folder import RunFolder
from morphoscale.track.links import LINK_COLUMNS, previous_rows

_MOST_FIELDS = 60


def write_crops(folder: RunFolder, out: Path, count: int, seed: int) -> int:
    """Fill a new folder with up to `count` crops to sort, and return how many there are."""
    manifest = folder.manifest()
    if "track" not in manifest.completed or manifest.channel is None:
        raise InputError(f"{folder.root} has no tracked images. Run it on images, --until track.")
    if out.is_file() or (out.is_dir() and any(out.iterdir())):
        raise InputError(f"{out} is not empty. Nothing was changed. Choose a new folder.")
    rng = np.random.default_rng(seed)
    keys = manifest.good_fields
    keys = [keys[index] for index in sorted(rng.permutation(len(keys))[:_MOST_FIELDS])]
    cells = _draw_cells(
        {key: _candidates(folder.field(key, manifest.groups)) for key in keys}, count, seed
    )
    scale = CropScale(
        window_px=fitting_window_px(pd.concat(cells.values())["length_px"].to_numpy()),
        pixel_size_um=manifest.pixel_size_um,
        light=Calibration.model_validate(manifest.calibration).features,
    )
    # In random order, so that whoever sorts only the first hundred has seen every field.
    total = sum(map(len, cells.values()))
    numbers = iter(rng.permutation(total).tolist())
    for name in CLASSES:
        (out / name).mkdir(parents=True)
    for key, table in cells.items():
        views = field_crops(folder.field(key, manifest.groups), table.index.to_numpy(), scale).view
        places = table[["frame", "label", "track_id"]].to_dict("records")
        for view, place in zip(views, places, strict=True):
            write_crop(out, next(numbers), view, Origin(field=str(key), scale=scale, **place))
    return total


def _candidates(field: FieldStore) -> pd.DataFrame:
    cells = field.cells([*LINK_COLUMNS, "track_id", "length_px", "on_edge"])
    goes_on = cells.index.isin(previous_rows(cells))
    vanishes = ~goes_on & (cells["frame"] < cells["frame"].max()) & ~cells["on_edge"]
    return cells[["frame", "label", "track_id", "length_px"]].assign(vanishes=vanishes)


def _draw_cells(
    cells: dict[FieldKey, pd.DataFrame], count: int, seed: int
) -> dict[FieldKey, pd.DataFrame]:
    """Dead cells are rare, so up to a third of the sample are cells that are about to vanish."""
    chosen: dict[FieldKey, list[Ints]] = {key: [] for key in cells}
    for vanishes in (True, False):
        rows = {key: np.flatnonzero(table["vanishes"] == vanishes) for key, table in cells.items()}
        counts = {key: len(of_field) for key, of_field in rows.items()}
        for key, quota in balanced_quotas(counts, count // 3 if vanishes else count).items():
            chosen[key].append(draw(rows[key], quota, key, seed))
            count -= quota
    return {key: cells[key].iloc[np.sort(np.concatenate(rows))] for key, rows in chosen.items()}
