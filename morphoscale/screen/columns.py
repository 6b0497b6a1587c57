"""What each column of a profile holds, and the aspect in which it is tested."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from morphoscale.arrays import Ints
from morphoscale.embed.scaling import Scaling
from morphoscale.track.names import MOTION as MOTION_LAGS

LOOKS, FEATURES, MOTION, CHANGE = "looks", "features", "motion", "change"
ODD_LOOKS, ODD_SPEEDS = "odd looks", "odd speeds"
ASPECTS = (LOOKS, FEATURES, MOTION, CHANGE, ODD_LOOKS, ODD_SPEEDS)
"""The parts of a profile that are tested apart."""
SNAPSHOTS, TAILS = [LOOKS, FEATURES, ODD_LOOKS], [ODD_LOOKS, ODD_SPEEDS]

PARTS = ("level", "distance", "step", "net size", "net", "high", "low", "spread")
"""What is kept of each component. The features' own levels follow, as the part "feature"."""

SPEED = "sqrt_step"
ALIGNMENT = "neighbour_alignment"
"""Always 0 for a lone cell, so anything but its level would tell sparse wells from full ones."""


@dataclass(frozen=True)
class Columns:
    aspect: NDArray[np.str_]
    """Empty for a column that is not tested."""
    part: NDArray[np.str_]
    motion: NDArray[np.str_]
    """The feature of motion that a column describes; empty for the others."""

    @classmethod
    def of(cls, scaling: Scaling) -> Self:
        kept, lags = scaling.sd > 0, feature_lags(scaling)
        is_look = scaling.lags == 0
        names = np.array([""] * is_look.sum() + [*np.array(scaling.features)[kept & (lags > 0)]])
        levels = np.where(is_look, LOOKS, MOTION)
        changes = np.full((3, len(levels)), CHANGE)
        others = np.where(names != ALIGNMENT, np.vstack([levels, changes]), "")
        tails = np.select([is_look, names == SPEED], TAILS, "")
        # Features are tested only if they say more than their components.
        looks = kept & (lags == 0)
        features = np.where(looks & (looks.sum() > is_look.sum()), FEATURES, "")
        aspect = np.r_[levels, others.ravel(), tails, tails, [""] * len(levels), features]
        part = np.r_[np.repeat(PARTS, len(levels)), ["feature"] * len(features)]
        return cls(
            aspect, part, np.r_[np.tile(names, len(PARTS)), np.where(lags, scaling.features, "")]
        )

    @classmethod
    def plain(cls, count: int) -> Self:
        """Features of wells, with no cells behind them."""
        return cls(np.full(count, FEATURES), np.full(count, "feature"), np.full(count, ""))

    def __getitem__(self, part: str) -> Ints:
        return np.flatnonzero(self.part == part)


def feature_lags(scaling: Scaling) -> Ints:
    return np.array([MOTION_LAGS.get(name, 0) for name in scaling.features])
