"""Keeping what focus, light and a shaking stage explain out of the test.

Where a well's imaging differs from its controls', what that may explain of each column is added to
the error. So a change that is too large for it, or lies in columns that it does not reach, is still
a hit. Where replicates differ in it, what it does explain is learned from them and taken out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from morphoscale.arrays import Bools, Floats
from morphoscale.dynamics.density import ratio
from morphoscale.embed.scaling import Scaling
from morphoscale.features.names import FEATURES
from morphoscale.keys import IMAGING_COLUMNS
from morphoscale.screen.columns import ALIGNMENT, Columns
from morphoscale.screen.fit import Fit
from morphoscale.screen.noise import Bias
from morphoscale.screen.timing import Timing
from morphoscale.screen.well_model import WellModel
from morphoscale.track.names import MOTION

FOCUS, LIGHT, SHAKE = "focus", "light", "shaking of the stage"

LEAST = 0.05
"""In natural logarithms. The cells themselves move focus and light by a few percent."""
SUSPECT_P = 0.1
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
    "alignment": {SHAKE: 0.3},
    "motion": {},
}
"""How far a factor of e, or a shift in every frame, may move a feature, in standard deviations
between cells. Ours are measured against the background, which leaves light little to change."""


@dataclass(frozen=True)
class Artefact:
    name: str
    level: Floats
    """For each well, a logarithm or a share of its frames; NaN if it is not known."""
    reach: Floats
    """For each column, what one unit of the level may add."""
    leeway: Floats | float
    """For each well, how much of a difference in the level is put down to its cells."""


@dataclass(frozen=True)
class Adjusted:
    values: Floats
    biases: list[Bias]
    differs: dict[str, Bools]
    """For each artefact, the wells in which it was allowed for."""


def imaging_sums(cells: pd.DataFrame, timing: Timing) -> Floats:
    """(2, 2, 4): over the frames tested and those before dosing, a sum and a count, of each level.

    The levels are each cell's focus, light, shake and death. The sums add over fields.
    """
    levels, frame = np.full((len(cells), 4), np.nan), cells["frame"].to_numpy()
    for level, name in zip(levels.T, IMAGING_COLUMNS, strict=False):
        if name in cells:
            level[:] = np.log(cells[name].where(cells[name] > 0).to_numpy(float, na_value=np.nan))
    if "drift_x" in cells and np.isnan(levels).all():
        # With no images, a shift of the stage is read from the cells, and takes their common step.
        _, first, own = np.unique(frame, return_index=True, return_inverse=True)
        drift = cells["drift_x"].to_numpy()[first]
        levels[:, 2] = (np.diff(drift, prepend=drift[:1]) != 0)[own]
    levels[:, 3] = cells["dead"].to_numpy(float, na_value=0) if "dead" in cells else 0
    tested, known = (frame >= timing.start) & (frame < timing.edges[-1]), np.isfinite(levels)
    spans = 1.0 * np.array([tested, frame < timing.n_before])
    return np.stack([spans @ np.where(known, levels, 0), spans @ known], axis=1)


def find_artefacts(sums: Floats, scaling: Scaling, columns: Columns) -> list[Artefact]:
    """From the wells' `imaging_sums`. Like a profile, a level is less that before any dosing."""
    tested, before = np.moveaxis(ratio(sums[:, :, 0], sums[:, :, 1]), 1, 0)
    focus, light, shake, dead = (tested - np.nan_to_num(before)).T
    # Dead cells are small and bright, and move a frame's focus by up to their share of its cells.
    excess = (pd.Series(dead) - pd.Series(dead).quantile(0.25)).clip(lower=0).fillna(0).to_numpy()
    levels = {FOCUS: (focus, excess), LIGHT: (light, 0.0), SHAKE: (shake, 0.0)}
    return [
        Artefact(name, level, _reach(name, scaling, columns), leeway)
        for name, (level, leeway) in levels.items()
        if np.isfinite(level).any()
    ]


def adjust(values: Floats, artefacts: Sequence[Artefact], model: WellModel) -> Adjusted:
    """The (wells, columns) `values` as they would be with the controls' imaging."""
    biases, differs = [], {}
    model = replace(model, patterns={}, replicate=None).weighted(np.isfinite(values.sum(axis=1)))
    for artefact in artefacts:
        if (amount := _departures(artefact, model)).any():
            slope, reach = _learn(artefact, amount, values, model)
            values = values - np.outer(amount, slope)
            biases.append(Bias(amount, np.hypot(reach, MISFIT * slope)))
            differs[artefact.name] = amount != 0
    return Adjusted(values, biases, differs)


def _departures(artefact: Artefact, model: WellModel) -> Floats:
    """Each well's level less its controls'; 0 if it may well be chance."""
    level, leeway = artefact.level, artefact.leeway
    model = model.weighted(np.isfinite(level))
    if not model.used.any():
        return np.zeros(len(level))
    level = level - model.fit(level[:, None]).deviations[:, 0].clip(-leeway, leeway)
    fit = model.fit(level[:, None])
    differs = (np.abs(fit.effects[:, 0]) > LEAST) & ~(fit.p_values()[:, 0] > SUSPECT_P)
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


def _reach(name: str, scaling: Scaling, columns: Columns) -> Floats:
    """Of each column. Focus and light spare motion: localisation noise is measured for itself."""
    of_features = np.array([_REACH[_kind(feature)].get(name, 0.0) for feature in scaling.features])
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
    if feature in MOTION:
        return "alignment" if feature == ALIGNMENT else "motion"
    family = feature.partition("_")[0]
    if feature not in FEATURES:
        return "unknown"
    if family in (*_OUTLINE, "boundary", "contact"):
        return "outline"
    return "pattern" if family == "zernike" else "texture"
