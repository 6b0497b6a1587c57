"""From a pilot's noise, the wells and cells that a screen needs to find an effect."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from morphoscale.arrays import Floats
from morphoscale.embed.scaling import Scaling
from morphoscale.errors import InputError
from morphoscale.screen.columns import ASPECTS, LOOKS, MOTION, feature_lags
from morphoscale.screen.fit import LEAST_DF
from morphoscale.screen.hits import Calls
from morphoscale.screen.pvalues import LEVEL
from morphoscale.wording import some

MOST_WELLS = 96
_QUIET_PILOT = 0.2
"""A plan allows for as much noise as a pilot understates one time in five."""
_COLUMNS = {"feature": str, "well_sd": float, "cell_sd": float, "n_cells": float}
_COLUMNS |= {"df": int, "n_columns": int, "n_aspects": int}


def well_noise(calls: Calls, scaling: Scaling | None) -> pd.DataFrame:
    """For each feature, how much like wells differ beyond their cells, and a well's lineages.

    Both are in standard deviations of all cells. The counts describe the test that it enters.
    """
    noise, readings = calls.comparison.noise, calls.comparison.tests.readings
    if scaling is None or noise.design.df < 1:
        return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
    columns, aspect = calls.columns["feature"], calls.columns.aspect
    unit, cells = readings.unit[columns], np.median(readings.lineages[noise.design.used])
    kept = np.isfinite(unit) & (scaling.sd > 0)
    beyond = (noise.squares[columns] / noise.design.df - 1).clip(min=0)
    sizes = np.where(feature_lags(scaling) > 0, np.sum(aspect == MOTION), np.sum(aspect == LOOKS))
    table = {
        "feature": np.array(scaling.features)[kept],
        "well_sd": unit[kept] * np.sqrt(beyond[kept]),
        "cell_sd": unit[kept] * np.sqrt(cells),
        "n_cells": cells,
        "df": noise.design.df,
        "n_columns": sizes[kept],
        "n_aspects": np.isin(ASPECTS, aspect).sum(),
    }
    return pd.DataFrame(table).astype(_COLUMNS)


def wells_needed(
    noise: pd.DataFrame,
    effect: float,
    *,
    feature: str | None,
    cells: Sequence[int],
    conditions: int,
    power: float,
) -> pd.DataFrame:
    """A row for each number of `cells` in a well, from the table `well_noise`."""
    if not (effect > 0 and 0 < power < 1 and conditions >= 1 and min(cells, default=1) >= 1):
        raise InputError(
            "The effect, cells and conditions must be positive, and the power below 1."
        )
    if noise.empty:
        raise InputError("The pilot needs two wells that were treated alike and have snippets.")
    if feature is not None and feature not in {*noise["feature"]}:
        known = some(noise["feature"].unique(), 12)
        raise InputError(f'The pilot has no feature "{feature}". It has: {known}.')
    chosen = noise if feature is None else noise[noise["feature"] == feature]
    pilot = chosen["n_cells"].median()
    wells, rows = np.arange(1.0, MOST_WELLS + 1), []
    # A control that many conditions share earns more wells than each of them.
    controls = np.maximum(np.ceil(wells * np.sqrt(conditions)), 2)
    for count in cells or np.unique(np.ceil(pilot * np.array([0.5, 1, 2, 4, 8])).astype(int)):
        variance = chosen["well_sd"] ** 2 + chosen["cell_sd"] ** 2 / count
        typical = chosen.iloc[variance.argsort().iloc[len(chosen) // 2]]
        shift = effect**2 / (typical["well_sd"] ** 2 + typical["cell_sd"] ** 2 / count)
        shift *= scipy.stats.chi2.ppf(_QUIET_PILOT, typical["df"]) / typical["df"]
        chance = _power(shift, wells, controls, conditions, typical)
        enough = np.flatnonzero(chance >= power)
        best = enough[0] if len(enough) else -1
        rows.append((count, int(wells[best]), int(controls[best]), chance[best]))
    return pd.DataFrame(rows, columns=["cells", "wells", "control_wells", "power"])


def _power(
    shift: float, wells: Floats, controls: Floats, conditions: int, test: pd.Series
) -> Floats:
    """Of the only hit among the conditions, by an F test with the columns of one aspect."""
    df = conditions * (wells - 1) + controls - 1
    columns, level = test["n_columns"], LEVEL / conditions / test["n_aspects"]
    # The ridge shares noise between columns, which lies between one variance and one for each.
    pooled = np.maximum(df, 1) * np.sqrt(columns)
    critical = scipy.stats.f.isf(level, columns, pooled)
    chance = scipy.stats.ncf.sf(critical, columns, pooled, shift / (1 / wells + 1 / controls))
    return np.where(df >= LEAST_DF, np.nan_to_num(chance, nan=1), 0)
