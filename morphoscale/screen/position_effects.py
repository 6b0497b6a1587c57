"""Whether a well's row, its column or its place on the edge shows in what was measured."""

import numpy as np
import pandas as pd
from scipy import special

from morphoscale.arrays import Floats, Ints
from morphoscale.keys import TREATMENT
from morphoscale.screen.pvalues import LEVEL, q_values

LEAST_DF = 6
_COLUMNS = {"plate": str, "measure": str, "pattern": str, "share": float, "p_value": float}


def position_effects(wells: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    """An F test on ranks for each plate, measure and pattern, once treatments are allowed for.

    `wells` has plate, row, column, condition, dose and the `measures`. A pattern that cannot be
    told from the treatments has no row.
    """
    rows = []
    for plate, on_plate in wells.groupby("plate", sort=False):
        places = on_plate[["row", "column"]]
        edge = ((places == places.min()) | (places == places.max())).any(axis=1)
        patterns = {"row": places["row"], "column": places["column"], "edge": edge}
        for measure in measures:
            known = on_plate[on_plate[measure].notna()]
            groups, ranks = replicate_groups(known), known[measure].rank().to_numpy()
            for name, pattern in patterns.items():
                if test := _f_test(ranks, groups, pattern[known.index].to_numpy()):
                    rows.append((plate, measure, name, *test))
    table = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
    q = q_values(table["p_value"].to_numpy())
    return table.assign(q_value=q, flagged=q <= LEVEL)


def replicate_groups(wells: pd.DataFrame) -> Ints:
    """A number for each treatment on each plate. Its single wells, mostly inactive, share one."""
    treatments = wells.groupby(["plate", *TREATMENT], dropna=False)
    singles = -1 - pd.factorize(wells["plate"])[0]
    is_replicated = treatments["plate"].transform("size") > 1
    return np.asarray(np.where(is_replicated, treatments.ngroup(), singles))


def leading_variation(wells: pd.DataFrame, profiles: Floats) -> Floats:
    """Each well's place along the axis on which replicates differ most; NaN with no profile."""
    known = np.isfinite(profiles).all(axis=1)
    scores = np.full(len(wells), np.nan)
    if known.any():
        within = _within(profiles[known], replicate_groups(wells[known]))
        scale = within.std(axis=0).clip(min=1e-6)
        axis = np.linalg.svd(within / scale, full_matrices=False)[2][0]
        scores[known] = profiles[known] / scale @ axis
    return scores


def _f_test(values: Floats, groups: Ints, pattern: Ints) -> tuple[float, float] | None:
    """The share of the variance within groups that the pattern explains, and its p-value."""
    free = len(values) - len(np.unique(groups))
    if free <= LEAST_DF:
        return None
    values = _within(values[:, None], groups)[:, 0]
    levels = _within((pattern[:, None] == np.unique(pattern)).astype(float), groups)
    coefficients, _, used, _ = np.linalg.lstsq(levels, values, rcond=1e-9)
    if used == 0 or free - used < LEAST_DF or values @ values < 1e-9:
        return None
    share = min(np.sum((levels @ coefficients) ** 2) / (values @ values), 1)
    return share, special.betaincc(used / 2, (free - used) / 2, share)


def _within(values: Floats, groups: Ints) -> Floats:
    return np.asarray(values - pd.DataFrame(values).groupby(groups).transform("mean").to_numpy())
