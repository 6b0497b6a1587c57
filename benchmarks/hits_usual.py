"""The usual way to call hits: B-scores of well means, then a distance or an average precision."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.covariance import ledoit_wolf

from benchmarks.well_profiles import compared
from morphoscale.analysis.hits.sums import ScreenSums
from morphoscale.arrays import Bools, Floats
from morphoscale.design.plate_design import PlateDesign
from morphoscale.design.wells import well_position

FALSE_RATE = 0.05
"""Of screens with any false hit, at which the ways are compared."""
WAYS = ["ours", "mahalanobis", "average_precision", "mahalanobis_without_b_scores"]


def scored_hits(wells: pd.DataFrame, sums: ScreenSums) -> pd.DataFrame:
    """One plate's `hits`, with a score by each of the `WAYS` that is higher the more it differs."""
    hits = compared(sums, PlateDesign(wells)).hits()
    means, conditions = sums.profiles(wells).values[:, sums.columns["feature"]], wells["condition"]
    polished, plain = b_scores(wells, means), pd.DataFrame(means / means.std(axis=0))
    if "cell_line" in wells:
        lines = wells["cell_line"].to_numpy()
        plain -= plain.groupby(lines).transform("median")
    usual = {
        "mahalanobis": _distances(polished, conditions),
        "average_precision": _precisions(polished, conditions),
        "mahalanobis_without_b_scores": _distances(plain.to_numpy(), conditions),
    }
    return hits.assign(ours=-hits["p_value"].fillna(1)).join(pd.DataFrame(usual), on="condition")


def power_at_one_rate(screens: pd.DataFrame) -> dict[str, float]:
    """From `scored_hits` with `screen` and `real`. The idle conditions set each way's threshold."""
    scores = screens.groupby(["real", "screen", "condition"])[WAYS].max()
    thresholds = scores.loc[False].groupby("screen").max().quantile(1 - FALSE_RATE)
    return dict((scores.loc[True] > thresholds).mean().round(3).items())


def b_scores(wells: pd.DataFrame, means: Floats) -> Floats:
    """The residuals of a median polish over rows and columns, over their median deviation."""
    residuals = means.copy()
    for lines in 5 * list(np.transpose(list(map(well_position, wells["well"])))):
        for line in np.unique(lines):
            residuals[lines == line] -= np.median(residuals[lines == line], axis=0)
    return np.asarray(residuals / stats.median_abs_deviation(residuals).clip(min=1e-9))


def _distances(values: Floats, conditions: pd.Series) -> pd.Series:
    """Of each condition's mean from the control's, under the replicates' shrunk covariance."""
    groups = pd.DataFrame(values).groupby(conditions.to_numpy())
    covariance = ledoit_wolf(values - groups.transform("mean").to_numpy())[0]
    apart = groups.mean() - groups.mean().loc["control"]
    return (apart @ np.linalg.inv(covariance) * apart).sum(axis=1)


def _precisions(values: Floats, conditions: pd.Series) -> pd.Series:
    """The mean average precision with which a well retrieves its replicates from the controls."""
    names = conditions.to_numpy()
    units = values - values[names == "control"].mean(axis=0)
    units /= np.linalg.norm(units, axis=1, keepdims=True).clip(min=1e-12)

    def precision(well: int, own: Bools) -> float:
        others = np.flatnonzero((own | (names == "control")) & (np.arange(len(own)) != well))
        ranks = 1 + np.flatnonzero(own[others[np.argsort(-units[others] @ units[well])]])
        return float(np.mean(np.arange(1, len(ranks) + 1) / ranks))

    each = [precision(well, names == name) for well, name in enumerate(names)]
    return pd.Series(each).groupby(names).mean()
