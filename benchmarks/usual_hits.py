"""The usual way to call hits: B-scores of well means, then a distance or an average precision."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.covariance import ledoit_wolf

from morphoscale.arrays import Bools, Floats
from morphoscale.design.wells import well_position


def usual_scores(wells: pd.DataFrame, means: Floats) -> pd.DataFrame:
    """For each condition of one plate, scores that are higher the more it differs."""
    values, conditions = b_scores(wells, means), wells["condition"].to_numpy()
    control = conditions == "control"
    residuals = values - pd.DataFrame(values).groupby(conditions).transform("mean").to_numpy()
    precision = np.linalg.inv(ledoit_wolf(residuals)[0])
    centred = values - values[control].mean(axis=0)
    scores = {}
    for name in np.unique(conditions[~control]):
        apart = centred[conditions == name].mean(axis=0)
        scores[name] = apart @ precision @ apart, _precision(centred, conditions == name, control)
    return pd.DataFrame(scores, ["mahalanobis", "average_precision"]).T


def b_scores(wells: pd.DataFrame, means: Floats) -> Floats:
    """The residuals of a median polish over rows and columns, over their median deviation."""
    residuals = pd.DataFrame(means)
    for lines in 5 * list(np.transpose(list(map(well_position, wells["well"])))):
        residuals -= residuals.groupby(lines).transform("median")
    return np.asarray(residuals / stats.median_abs_deviation(residuals).clip(min=1e-9))


def _precision(values: Floats, own: Bools, control: Bools) -> float:
    """The mean average precision with which a well retrieves its replicates from the controls."""
    units = values / np.linalg.norm(values, axis=1, keepdims=True).clip(min=1e-12)
    each = []
    for well in np.flatnonzero(own):
        others = np.flatnonzero((own | control) & (np.arange(len(own)) != well))
        ranks = 1 + np.flatnonzero(own[others[np.argsort(-units[others] @ units[well])]])
        each.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    return float(np.mean(each))
