"""Dose response: a test of trend, and a Hill curve along the compound's own direction."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.design.plate_design import PlateDesign
from morphoscale.keys import TREATMENT, WELL
from morphoscale.screen.hits import Calls
from morphoscale.screen.pvalues import LEVEL, q_values
from morphoscale.screen.well_model import WellModel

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
    allowed = misfit[best] + (pure_error + misfit[best]) * special.fdtri(1, df, 0.95) / df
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


class DoseSeries(NamedTuple):
    condition: str
    treatments: Ints
    """Those of its doses that can be compared with their control."""
    wells: Bools
    """Theirs, and the controls on their plates."""
    doses: Floats
    """Of those wells; 0 for a control."""
    unit: str


def dose_series(design: PlateDesign, model: WellModel) -> Iterator[DoseSeries]:
    """Each condition that has several doses. `model` is the design's, with any weights."""
    for condition, series in design.treatments[design.treatments["dose"] >= 0].groupby("condition"):
        if np.sum(series["dose"] > 0) < 2:
            continue
        treatments = series.index[model.replicates[series.index] > 0].to_numpy()
        own = model.used & np.isin(model.treatment, treatments)
        controls = model.used & np.isin(model.treatment, model.reference[treatments])
        wells = own | controls & np.isin(model.plate, model.plate[own])
        doses = np.where(own, design.compared["dose"], 0)[wells]
        yield DoseSeries(str(condition), treatments, wells, doses, series["dose_unit"].max())


def dose_response(design: PlateDesign, calls: Calls) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A trend test and a curve for each dose series, and the wells that it was fitted to."""
    model, curves, points = calls.model, [], [design.compared.iloc[:0].assign(response=np.nan)]
    every = list(dose_series(design, model))
    trend_p = calls.test(_trends(model, every))
    trend_q = q_values(trend_p)
    for (condition, treatments, wells, doses, unit), q in zip(every, trend_q, strict=True):
        n_doses = len(np.unique(doses[doses > 0]))
        responses = calls.effects.wells[wells] @ _direction(calls, treatments)
        if model.reference[treatments].any():  # A vehicle is itself measured from the control.
            is_own = np.isin(model.treatment[wells], treatments)
            responses[~is_own] -= responses[~is_own].mean()
        points.append(
            design.compared[wells].assign(condition=condition, dose=doses, response=responses)
        )
        if n_doses < LEAST_DOSES:
            curve = Curve(reason=f"fewer than {LEAST_DOSES} doses can be compared with a control")
        elif not (calls.table["hit"][treatments].any() or q <= LEVEL):
            curve = Curve(reason="no dose is a hit")
        else:
            curve = fit_hill(doses, responses, (model.weight * model.share)[wells])
        curves.append((condition, unit, n_doses, *asdict(curve).values()))
    types = {"condition": str, "dose_unit": str, "n_doses": int}
    types |= {name: type(value) for name, value in asdict(Curve()).items()}
    table = pd.DataFrame(curves, columns=list(types)).astype(types)
    table = table.assign(trend_p=trend_p, trend_q=trend_q, trend=trend_q <= LEVEL)
    return table, pd.concat(points, ignore_index=True)[[*TREATMENT, *WELL, "response"]]


def _trends(model: WellModel, every: list[DoseSeries]) -> sparse.csr_array:
    """(series, treatments): the slope on the doses' ranks, with the control below them all."""
    weights = sparse.lil_array((len(every), model.n_treatments))
    for row, series in enumerate(every):
        treatments = series.treatments[~model.confounded[series.treatments]]
        if len(treatments) > 1:
            ranks, sizes = np.arange(1, len(treatments) + 1), model.replicates[treatments]
            centre = ranks @ sizes / (sizes.sum() + model.controls[treatments].max())
            weights[row, treatments] = sizes * (ranks - centre)
    return weights.tocsr() @ model.differences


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
    critical = special.fdtri(misfit_df, error_df, 0.95)
    return bool(misfit / misfit_df > critical * pure_error / error_df)
