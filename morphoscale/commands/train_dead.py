"""`morphoscale train` on sorted crops: the live/dead classifier, and its marks on held-out ones."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from morphoscale.arrays import Bools
from morphoscale.errors import InputError
from morphoscale.latent.sorting import SortedCrops, read_sorted
from morphoscale.store.location import Location

_HELD_OUT_EVERY = 4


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
    classifier = DeadClassifier(crops.scale, seed)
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
