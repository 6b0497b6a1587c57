"""How each treatment differs from the control in its labels, with wells as replicates.

Counts have a first axis of the design's included wells. `name` is what a label is: "state".
"""

import numpy as np
import pandas as pd
from scipy import special

from morphoscale.analysis.tidy import tidy
from morphoscale.arrays import Floats, Ints
from morphoscale.design.plate_design import PlateDesign
from morphoscale.dynamics.density import shares
from morphoscale.dynamics.profiles import sum_by
from morphoscale.keys import TREATMENT
from morphoscale.screen.pvalues import q_values

LEAST_COUNT = 10
"""Cells, or steps from a label, for a well to have shares of them."""


def contrast_tables(
    design: PlateDesign, name: str, numbers: Ints, cells: Floats, steps: Floats
) -> dict[str, pd.DataFrame]:
    """`<name>_tests` and `<name>_differences`, as far as there is anything to compare."""
    if design.control is None or len(design.treatments) == 1:
        return {}
    tables = {f"{name}_tests": share_tests(design, name, numbers, cells)}
    if steps.any():
        tables[f"{name}_differences"] = transition_differences(design, name, numbers, steps)
    return tables


def share_tests(design: PlateDesign, name: str, numbers: Ints, counts: Floats) -> pd.DataFrame:
    """From (wells, labels) `counts`."""
    pooled = by_treatment(design, counts)
    table = tidy(
        {"treatment": np.arange(1, len(pooled)), name: numbers},
        control=shares(pooled[0]),
        share=shares(pooled[1:]),
        **_differences(design, counts),
    )
    return _named(design, table)


def transition_differences(
    design: PlateDesign, name: str, numbers: Ints, counts: Floats
) -> pd.DataFrame:
    """From (wells, from, to) `counts`."""
    treatments = np.arange(1, len(design.treatments))
    rows = [
        tidy(
            {"treatment": treatments, f"from_{name}": [start], f"to_{name}": numbers},
            **{column: v[:, None] for column, v in _differences(design, counts[:, place]).items()},
        )
        for place, start in enumerate(numbers)
    ]
    return _named(design, pd.concat(rows).sort_values("treatment", kind="stable"))


def by_treatment(design: PlateDesign, counts: Floats) -> Floats:
    """(treatments, labels): the sums over each one's wells."""
    return sum_by(design.model.treatment, counts[design.compared_rows], len(design.treatments))


def _differences(design: PlateDesign, counts: Floats) -> dict[str, Floats]:
    counts = counts[design.compared_rows]
    model = design.model.weighted(counts.sum(axis=1) >= LEAST_COUNT)
    fit = model.fit(shares(counts))
    reach = special.stdtrit(max(model.df, 1), 0.975) * fit.errors
    return {
        "n_wells": model.replicates[1:, None],
        "difference": fit.effects[1:],
        "low": (fit.effects - reach)[1:],
        "high": (fit.effects + reach)[1:],
        "p_value": fit.p_values()[1:],
    }


def _named(design: PlateDesign, table: pd.DataFrame) -> pd.DataFrame:
    """With each row's condition and dose, and q-values over the whole table."""
    table = table.reset_index(drop=True)
    names = design.treatments.loc[table.pop("treatment"), TREATMENT].reset_index(drop=True)
    return pd.concat([names, table.assign(q_value=q_values(table["p_value"].to_numpy()))], axis=1)
