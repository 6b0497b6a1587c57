"""Localisation noise alone, for those who judge the imaging."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats
from morphoscale.readouts.lineages import Lineages
from morphoscale.readouts.walks import LEAST_PAIRS, Walk, sum_steps


def step_sums(cells: pd.DataFrame) -> dict[str, Floats]:
    """Of one field's table, with the `lineages.COLUMNS`. They add over fields, name by name."""
    sums = sum_steps(Lineages.of(cells), np.zeros(len(cells), np.int64), 1)
    return {name: values[0] for name, values in sums.items()}


def localisation_noise(sums: Mapping[str, Floats]) -> Floats:
    """The standard deviation of a position along one axis, in pixels; NaN with too few steps.

    The sums may be stacked along first axes, as for wells.
    """
    enough = sums["pairs"][..., 2] >= LEAST_PAIRS
    return np.where(enough, np.sqrt(Walk.fit(sums).noise / 4), np.nan)
