"""Each condition against the control, with wells as replicates and plates as blocks."""

import numpy as np
import pandas as pd
from scipy import stats

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.density import shares
from morphoscale.dynamics.profiles import sum_by
from morphoscale.keys import TREATMENT
from morphoscale.latent.clusters import chi_square
from morphoscale.pipeline.analyze.layout import tidy
from morphoscale.screen.plan import Plan
from morphoscale.screen.pvalues import q_values

LEAST_COUNT = 10
"""Cells, or steps from a cluster, for a well to have shares of them."""


def fraction_tests(plan: Plan, numbers: Ints, counts: Floats) -> pd.DataFrame:
    """From (wells, clusters) `counts`: the test between wells, and the paper's between cells."""
    pooled = sum_by(plan.design.treatment, counts, len(plan.treatments))
    statistic, p_value = chi_square(pooled[1:], pooled[0])
    table = tidy(
        {"treatment": np.arange(1, len(pooled)), "cluster": numbers},
        control=shares(pooled[0]),
        share=shares(pooled[1:]),
        **_differences(plan, counts),
        chi_square=statistic,
        chi_square_p=p_value,
    )
    return _named(plan, table)


def transition_differences(plan: Plan, numbers: Ints, counts: Floats) -> pd.DataFrame:
    """From (wells, from, to) `counts`."""
    treatments = np.arange(1, len(plan.treatments))
    rows = [
        tidy(
            {"treatment": treatments, "from_cluster": [start], "to_cluster": numbers},
            **{name: v[:, None] for name, v in _differences(plan, counts[:, place]).items()},
        )
        for place, start in enumerate(numbers)
    ]
    return _named(plan, pd.concat(rows).sort_values("treatment", kind="stable"))


def _differences(plan: Plan, counts: Floats) -> dict[str, Floats]:
    design = plan.design.weighted(counts.sum(axis=1) >= LEAST_COUNT)
    fit = design.fit(shares(counts))
    reach = stats.t.ppf(0.975, max(design.df, 1)) * fit.errors
    return {
        "n_wells": design.replicates[1:, None],
        "difference": fit.effects[1:],
        "low": (fit.effects - reach)[1:],
        "high": (fit.effects + reach)[1:],
        "p_value": fit.p_values()[1:],
    }


def _named(plan: Plan, table: pd.DataFrame) -> pd.DataFrame:
    """With each row's condition and dose, and q-values over the whole table."""
    table = table.reset_index(drop=True)
    names = plan.treatments.loc[table.pop("treatment"), TREATMENT].reset_index(drop=True)
    q = q_values(table["p_value"].to_numpy())
    table.insert(table.columns.get_loc("p_value") + 1, "q_value", q)
    return pd.concat([names, table], axis=1)
