"""What counting cells says: a baseline for the hits, and flags for toxicity and density."""

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats
from morphoscale.screen.compare import compare
from morphoscale.screen.hits import verdict
from morphoscale.screen.noise import WellValues
from morphoscale.screen.pvalues import LEVEL, q_values, simes
from morphoscale.screen.well_model import WellModel

SHRINKING = 0.95
"""A population that ends below this share of its start has lost cells, not just stopped growing."""
LAGGING, FAR_BEHIND = 0.85, 0.75
"""Growth relative to the control's that counts if wells confirm it, and if only cells do."""
WIPED_OUT = 0.05
DEAD_EXCESS, MANY_DEAD = 0.05, 0.2
"""Shares of dead cells above the control's that count if wells confirm them, and in any case."""
CROWDING = 1.5

_BEYOND_CHANCE = 3.5


def count_evidence(design: WellModel, wells: pd.DataFrame) -> pd.DataFrame:
    """A row for each treatment, from the wells' `n_cells`, `n_first`, `growth` and `dead_share`."""
    level, level_p = _test(design, np.log(wells["n_cells"].to_numpy() + 0.5))
    growth, growth_p = _test(design, np.log(wells["growth"].to_numpy()))
    dead, dead_p = _test(design, wells["dead_share"].to_numpy())
    count_ratio, growth_ratio = np.exp(level), np.exp(growth)

    def total(values: "pd.Series[float]") -> Floats:
        return np.bincount(design.treatment, values.fillna(0), design.n_treatments).astype(float)

    first, last = total(wells["n_first"]), total(wells["n_first"] * wells["growth"])
    expected = last / growth_ratio
    far_behind = (growth_ratio <= FAR_BEHIND) & (last < expected - _BEYOND_CHANCE * expected**0.5)
    lagging = (growth_ratio <= LAGGING) & (q_values(growth_p) <= LEVEL)
    dying = (dead >= MANY_DEAD) | ((dead >= DEAD_EXCESS) & (q_values(dead_p) <= LEVEL))
    losing = (last <= SHRINKING * first) & (lagging | far_behind)
    return pd.DataFrame(
        {
            **verdict("counts", simes(np.column_stack([level_p, growth_p]))),
            "count_ratio": count_ratio,
            "growth_ratio": growth_ratio,
            "dead_excess": dead,
            "toxic": losing | dying | (count_ratio <= WIPED_OUT),
            "density": (np.abs(level) >= np.log(CROWDING)) & ~(level_p > LEVEL),
        }
    )


def _test(design: WellModel, values: Floats) -> tuple[Floats, Floats]:
    """Each treatment's difference from the control, and its p-value."""
    comparison = compare(WellValues.plain(values[:, None]), [np.array([0])], design)
    return comparison.fit.effects[:, 0], comparison.p
