"""Keeping what focus and light explain out of the test.

Where a well's imaging differs from its controls', what that may explain of each column is added to
the error. So a change that is too large for it, or lies in columns that it does not reach, is still
a hit. Where replicates differ in it, what it does explain is learned from them and taken out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from morphoscale.arrays import Bools, Floats
from morphoscale.embed.scaling import Scaling
from morphoscale.features.names import FEATURES
from morphoscale.screen.columns import Columns, feature_lags
from morphoscale.screen.fit import Fit
from morphoscale.screen.noise import Bias
from morphoscale.screen.well_model import WellModel

FOCUS, LIGHT = "focus", "light"

LEAST = 0.05
"""In natural logarithms. The cells themselves move focus and light by a few percent."""
_SUSPECT_P = 0.1
_STRAY = 2 * LEAST
"""The least departure that counts in a single well."""
MISFIT = 0.25
"""Of an adjustment: the error allowed for a response that is not linear."""
_LEAST_DF = 8
"""To learn a slope from wells whose imaging differs from that of their replicates."""

_OUTLINE = ("diameter", "length", "width", "elongation", "perimeter", "circularity", "solidity")
_REACH = {
    "outline": {FOCUS: 0.4, LIGHT: 0.1},
    "pattern": {FOCUS: 1.0, LIGHT: 0.2},
    "texture": {FOCUS: 4.0, LIGHT: 0.4},
    "unknown": {FOCUS: 4.0, LIGHT: 4.0},
}
"""How far a factor of e may move a feature, in standard deviations between cells. Ours are
measured against the background, which leaves light little to change."""


@dataclass(frozen=True)
class Artefact:
    name: str
    level: Floats
    """For each well, on a logarithmic scale; NaN if it is not known."""
    reach: Floats
    """For each column, what one unit of the level may add."""


@dataclass(frozen=True)
class Adjusted:
    values: Floats
    biases: list[Bias]
    differs: dict[str, Bools]
    """For each artefact, the wells in which it was allowed for."""


def optical_artefacts(
    wells: pd.DataFrame, scaling: Scaling, columns: Columns
) -> Iterator[Artefact]:
    """From the wells' `focus` and `brightness`, as far as they have them."""
    for name, column in ((FOCUS, "focus"), (LIGHT, "brightness")):
        if column in wells and wells[column].gt(0).any():
            reach = _optical_reach(name, scaling, columns)
            level = np.log(wells[column].where(wells[column] > 0).to_numpy(float))
            yield Artefact(name, level, reach)


def adjust(values: Floats, artefacts: Sequence[Artefact], model: WellModel) -> Adjusted:
    """The (wells, columns) `values` as they would be with the controls' imaging."""
    biases, differs = [], {}
    model = replace(model, patterns={}, replicate=None).weighted(np.isfinite(values.sum(axis=1)))
    for artefact in artefacts:
        if (amount := _departures(artefact.level, model)).any():
            slope, reach = _learn(artefact, amount, values, model)
            values = values - np.outer(amount, slope)
            biases.append(Bias(amount, np.hypot(reach, MISFIT * slope)))
            differs[artefact.name] = amount != 0
    return Adjusted(values, biases, differs)


def _departures(level: Floats, model: WellModel) -> Floats:
    """Each well's level less its controls'; 0 if it may well be chance."""
    model = model.weighted(np.isfinite(level))
    if not model.used.any():
        return np.zeros(len(level))
    fit = model.fit(level[:, None])
    differs = (np.abs(fit.effects[:, 0]) > LEAST) & ~(fit.p_values()[:, 0] > _SUSPECT_P)
    apart = pd.Series(fit.deviations[:, 0])
    controls = apart.where(model.treatment == 0).groupby(model.plate).transform("median")
    apart = (apart - controls.fillna(0)).fillna(0).to_numpy()
    if _varies_within(fit):
        return np.asarray(apart)
    return np.where((np.abs(apart) > _STRAY) | differs[model.treatment], apart, 0)


def _varies_within(fit: Fit) -> bool:
    """Whether replicates differ enough in the first column to show what it does."""
    return bool(fit.design.df >= _LEAST_DF and np.abs(fit.residuals[:, 0]).max() > _STRAY)


def _learn(
    artefact: Artefact, amount: Floats, values: Floats, model: WellModel
) -> tuple[Floats, Floats]:
    """Each column's slope and its error, given the wells that differ from their replicates."""
    fit = model.fit(np.column_stack([amount, values]))
    level, residuals = fit.residuals[:, 0], fit.residuals[:, 1:]
    if not _varies_within(fit):
        return np.zeros_like(artefact.reach), artefact.reach
    information, products = level @ level, level @ residuals
    scatter = (fit.squares[1:] - products**2 / information).clip(min=1e-12) / (model.df - 1)
    variance = artefact.reach**2 / (1 + artefact.reach**2 * information / scatter)
    return variance * products / scatter, np.sqrt(variance)


def _optical_reach(name: str, scaling: Scaling, columns: Columns) -> Floats:
    """Of each column. Motion has none: localisation noise is measured for itself."""
    of_features = np.array([_REACH[_kind(feature)][name] for feature in scaling.features])
    of_features *= feature_lags(scaling) == 0
    loadings = scaling.weights * scaling.sd[:, None]
    of_levels = np.linalg.norm(loadings * of_features[:, None], axis=0)
    shares = {"level": 1, "distance": 0.5, "step": 0.25, "net size": 0.25, "net": 0.25}
    reach = np.zeros(len(columns.part))
    for part, share in shares.items():
        reach[columns[part]] = share * of_levels
    for part in ("high", "low"):
        reach[columns[part]] = 0.01 * of_levels / np.linalg.norm(loadings, axis=0)
    reach[columns["feature"]] = of_features
    return reach


def _kind(feature: str) -> str:
    family = feature.partition("_")[0]
    if feature not in FEATURES:
        return "unknown"
    if family in (*_OUTLINE, "boundary", "contact"):
        return "outline"
    return "pattern" if family == "zernike" else "texture"
