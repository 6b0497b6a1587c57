"""Dose response: a Hill curve along the direction in which a compound moves the profile."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from scipy import stats

from morphoscale.arrays import Floats, Ints
from morphoscale.design.plate_design import PlateDesign
from morphoscale.keys import TREATMENT, WELL
from morphoscale.screen.hits import Calls

LEAST_DOSES = 4
LEAST_EXPLAINED = 0.8
"""Of the variance between doses, for a curve that the replicates reject."""

_SLOPES = np.geomspace(0.5, 5, 25)
_EC50_STEPS = 400
_REACH = 100
"""EC50s are tried to this factor beyond the doses."""


@dataclass(frozen=True)
class Curve:
    """bottom + (top - bottom) / (1 + (ec50 / dose) ** hill_slope), or the reason for none."""

    status: str = "no fit"
    ec50: float = np.nan
    low: float = np.nan
    high: float = np.nan
    hill_slope: float = np.nan
    bottom: float = np.nan
    top: float = np.nan
    reason: str = ""


def fit_hill(doses: Floats, responses: Floats, weights: Floats) -> Curve:
    """Weighted least squares over wells, controls at dose 0, with a profile-likelihood interval."""
    tested, level = np.unique(doses, return_inverse=True)
    lowest, highest = tested[tested > 0][[0, -1]]
    totals = np.bincount(level, weights)
    means = np.bincount(level, weights * responses) / totals
    centre = np.average(means, weights=totals)
    pure_error = float(weights @ (responses - means[level]) ** 2)
    between = totals @ (means - centre) ** 2

    # Given the EC50 and the slope, the curve is linear in its two ends.
    ec50s = np.geomspace(lowest / _REACH, highest * _REACH, _EC50_STEPS)
    odds = (tested / ec50s[:, None, None]) ** _SLOPES[:, None]
    shapes = odds / (1 + odds)
    mean_shape = shapes @ totals / totals.sum()
    centred = shapes - mean_shape[..., None]
    covariance = centred @ (totals * (means - centre))
    span = covariance / (centred**2 @ totals)
    misfit = (between - span * covariance).clip(min=0)
    best = divmod(int(misfit.argmin()), len(_SLOPES))

    df = len(doses) - 4
    allowed = misfit[best] + (pure_error + misfit[best]) * stats.f.ppf(0.95, 1, df) / df
    inside = np.flatnonzero(misfit.min(axis=1) <= allowed)
    if misfit[best] > (1 - LEAST_EXPLAINED) * between and _rejects(misfit[best], pure_error, level):
        return Curve(reason="the response does not follow a sigmoid")
    if ec50s[best[0]] < lowest or inside[0] == 0:
        return Curve(reason="the EC50 may lie below the doses: test lower ones")
    if ec50s[inside[-1]] > highest:
        return Curve(reason="the response does not level off: test higher doses")
    bottom = centre - span[best] * mean_shape[best]
    low, high = ec50s[inside[0] - 1], ec50s[inside[-1] + 1]
    return Curve("fit", ec50s[best[0]], low, high, _SLOPES[best[1]], bottom, bottom + span[best])


def dose_response(design: PlateDesign, calls: Calls) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A curve for each condition that has several doses, and the wells that it was fitted to."""
    model, curves, points = calls.model, [], [design.compared.iloc[:0].assign(response=np.nan)]
    for condition, series in design.treatments[design.treatments["dose"] >= 0].groupby("condition"):
        if np.sum(series["dose"] > 0) < 2:
            continue
        series = series[model.replicates[series.index] > 0]
        n_doses = int(np.sum(series["dose"] > 0))
        own = model.used & np.isin(model.treatment, series.index)
        wells = own | model.used & (model.treatment == 0) & np.isin(model.plate, model.plate[own])
        doses = np.where(own, design.compared["dose"], 0)[wells]
        responses = calls.effects.wells[wells] @ _direction(calls, series.index.to_numpy())
        points.append(
            design.compared[wells].assign(condition=condition, dose=doses, response=responses)
        )
        if n_doses < LEAST_DOSES:
            curve = Curve(reason=f"fewer than {LEAST_DOSES} doses can be compared with a control")
        elif not calls.table["hit"][series.index].any():
            curve = Curve(reason="no dose is a hit")
        else:
            curve = fit_hill(doses, responses, model.weight[wells])
        unit = max(series["dose_unit"], default="")
        curves.append((condition, unit, n_doses, *asdict(curve).values()))
    types = {"condition": str, "dose_unit": str, "n_doses": int}
    types |= {name: type(value) for name, value in asdict(Curve()).items()}
    table = pd.DataFrame(curves, columns=list(types)).astype(types)
    return table, pd.concat(points, ignore_index=True)[[*TREATMENT, *WELL, "response"]]


def _direction(calls: Calls, treatments: Ints) -> Floats:
    """The leading axis of the doses' effects, each weighted by its precision."""
    effects = calls.effects.treatments[treatments]
    if len(effects) == 0:
        return np.zeros(effects.shape[1])
    precise = effects / np.sqrt(calls.model.variance[treatments, None])
    axis: Floats = np.linalg.svd(precise, full_matrices=False)[2][0]
    along = precise @ axis
    return axis if along[np.abs(along).argmax()] > 0 else -axis


def _rejects(misfit: float, pure_error: float, level: Ints) -> bool:
    """The F test for lack of fit. With no replicates, nothing speaks for the curve."""
    misfit_df, error_df = level.max() + 1 - 4, len(level) - level.max() - 1
    if error_df == 0:
        return True
    return bool(misfit / misfit_df > stats.f.ppf(0.95, misfit_df, error_df) * pure_error / error_df)
