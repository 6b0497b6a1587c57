"""The way to a live/dead classifier: `morphoscale crops`, sorting, and `morphoscale train`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from morphoscale.arrays import Bools, Ints
from morphoscale.embed.sample import balanced_quotas, draw
from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.latent.crops import Ruler, fitting_window_px
from morphoscale.latent.sorting import CLASSES, Origin, SortedCrops, read_sorted, write_crop
from morphoscale.pipeline.calibrate import Calibration
from morphoscale.pipeline.encode.cutting import field_crops
from morphoscale.store.field import FieldStore
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location
from morphoscale.track.links import previous_rows

_MOST_FIELDS = 60
_HELD_OUT_EVERY = 4


def write_crops(folder: RunFolder, out: Path, count: int, seed: int) -> int:
    """Fill a new folder with up to `count` crops to sort, and return how many there are."""
    manifest = folder.manifest()
    if "track" not in manifest.completed or manifest.channel is None:
        raise InputError(f"{folder.root} has no tracked images. Run it on images, --until track.")
    if out.is_file() or (out.is_dir() and any(out.iterdir())):
        raise InputError(f"{out} is not empty. Nothing was changed. Choose a new folder.")
    rng = np.random.default_rng(seed)
    keys = [key for key in manifest.fields if str(key) not in manifest.failures]
    keys = [keys[index] for index in sorted(rng.permutation(len(keys))[:_MOST_FIELDS])]
    cells = _draw_cells({key: _candidates(folder.field(key)) for key in keys}, count, seed)
    ruler = Ruler(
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
        views = field_crops(folder.field(key), table.index.to_numpy(), ruler).view
        places = table[["frame", "label", "track_id"]].to_dict("records")
        for view, place in zip(views, places, strict=True):
            write_crop(out, next(numbers), view, Origin(field=str(key), ruler=ruler, **place))
    return total


def _candidates(field: FieldStore) -> pd.DataFrame:
    links = ["frame", "label", "parent_frame", "parent_label"]
    cells = field.cells([*links, "track_id", "length_px", "on_edge"], ("features", "links"))
    goes_on = cells.index.isin(previous_rows(*(cells[name].to_numpy() for name in links)))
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


@dataclass(frozen=True)
class TrainedClassifier:
    """The new classifier's file, and its verdicts on the crops held out for validation."""

    model: Path
    held_out: str
    dead: Bools
    called_dead: Bools

    @property
    def f1(self) -> float:
        found = (self.dead & self.called_dead).sum()
        return float(2 * found / (self.dead.sum() + self.called_dead.sum()))

    def summary(self) -> str:
        found, false = (self.called_dead[rows].sum() for rows in (self.dead, ~self.dead))
        return (
            f"Held out: {self.held_out}. It finds {found} of their {self.dead.sum()} dead cells, "
            f"and takes {false} of {(~self.dead).sum()} live ones for dead (F1 {self.f1:.3f}).\n"
            f"Use: --set latent.dead_model={self.model}"
        )


def train_classifier(folder: Path, out: Path, steps: int, seed: int) -> TrainedClassifier:
    """Train on the sorted crops of three fields in four, and validate on the rest."""
    from morphoscale.latent.dead import DeadClassifier

    if out.exists():
        raise InputError(f"{out} exists already. Give -o a new file's name, or remove it.")
    crops = read_sorted(folder)
    held_out, unit = _hold_out(crops, seed)
    classifier = DeadClassifier(crops.ruler, seed)
    classifier.learn(crops.views, crops.dead, held_out, steps, seed)
    Location.of(out).write_bytes(classifier.to_bytes())
    verdicts = classifier.is_dead(crops.views[held_out])
    return TrainedClassifier(out, unit, crops.dead[held_out], verdicts)


def _hold_out(crops: SortedCrops, seed: int) -> tuple[Bools, str]:
    """Whole fields, with dead and live cells on both sides. Failing that, whole tracks."""
    for groups, unit in ((crops.fields, "fields"), (crops.tracks, "tracks")):
        names = np.random.default_rng(seed).permutation(groups.max() + 1)
        names = names[np.argsort(-np.bincount(groups, crops.dead)[names], kind="stable")]
        # The group with most dead cells stays in training.
        chosen = names[1::_HELD_OUT_EVERY]
        held_out = np.isin(groups, chosen)
        if all(len(np.unique(crops.dead[side])) == 2 for side in (held_out, ~held_out)):
            return held_out, f"{len(chosen)} of {len(names)} {unit}"
    raise InputError("The sorted crops show too few different cells to check a classifier on.")
