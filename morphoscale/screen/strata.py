"""Strata: finding them in the wells, testing them together, and against each other."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse, special

from morphoscale.arrays import Floats, Ints
from morphoscale.design.factors import further_columns
from morphoscale.design.plate_design import PlateDesign
from morphoscale.screen.columns import ASPECTS, Columns
from morphoscale.screen.fit import LEAST_DF
from morphoscale.screen.hits import Calls
from morphoscale.screen.pvalues import q_values, simes
from morphoscale.screen.well_model import WellModel

CLEAR_P, CLEAR_EFFECT = 0.002, 1.0
"""For the wells of a column's values to be clearly different."""
MOST_LEVELS = 48
_UNLIKE = "distance"
"""From the run's average cell: one effect lengthens it in a stratum and shortens it in another."""
_NOISE = 1.3
"""A mean square of t that noise alone often reaches."""
_SHARED = 0.8
"""The weight of the test for an effect that strata share."""

Caller = Callable[[WellModel], Calls]


def with_strata(design: PlateDesign, call: Caller) -> PlateDesign:
    """The design with any columns that divide its controls. `call` tests the design's wells."""
    if design.strata is not None:
        return design
    for name in further_columns(design.wells):
        if name == design.replicate or not _divides(design, name, call):
            continue
        stratified = replace(design, strata=[*(design.strata or ()), name])
        if all(part.model.df >= LEAST_DF for _, part in stratified.by_stratum()):
            design = stratified
        elif design.replicate is None:  # With no replicates within them, they are the replicates.
            design = replace(design, replicate=name)
    return design


def interaction_p(design: PlateDesign, call: Caller) -> Floats:
    """For each treatment, the p-value of "its effect is the same in every stratum"."""
    model, stratum = design.model, design.numbered(design.strata or ())
    count, starts = model.n_treatments, model.n_treatments * np.arange(stratum.max() + 1)
    crossed = replace(
        model,
        treatment=starts[stratum] + model.treatment,
        n_treatments=count * len(starts),
        own_controls=np.add.outer(starts, model.reference).ravel(),
    )
    calls = call(crossed)
    tested = calls.table["p_value"].notna().to_numpy().reshape(-1, count)
    # Each stratum's effect against the mean of all, where there are several.
    each = sparse.diags_array(1.0 * (tested & (tested.sum(axis=0) > 1)).ravel())
    means = sparse.diags_array(1 / tested.sum(axis=0).clip(min=1))
    centring = each - each @ sparse.kron(np.ones((len(starts), len(starts))), means) @ each
    p = calls.test(sparse.csr_array(centring @ calls.model.differences), _UNLIKE)
    return simes(p.reshape(-1, count).T)


def borrowed_p(every: Sequence[Calls], treatments: Sequence[Ints]) -> list[Floats]:
    """Each stratum's p-values, with most of the weight on the direction that the others show.

    That direction owes nothing to the stratum's own wells, so along it one t test is enough.
    `treatments` number each stratum's treatments in common.
    """
    scores = [_scores(calls) for calls in every]
    total = np.zeros((max(numbers.max() for numbers in treatments) + 1, scores[0][0].shape[1]))
    counts = np.zeros(len(total))
    for (t, _), numbers in zip(scores, treatments, strict=True):
        total[numbers] += t
        counts[numbers] += t.any(axis=1)
    found = []
    for calls, (t, noise), numbers in zip(every, scores, treatments, strict=True):
        n_others = counts[numbers] - t.any(axis=1)
        others = (total[numbers] - t) / np.sqrt(n_others.clip(min=1))[:, None]
        direction = _shrunk(others, calls.columns)
        spread = np.linalg.norm(direction @ noise.T, axis=1).clip(min=1e-12)
        along = special.stdtr(max(calls.model.df, 1), -np.sum(t * direction, axis=1) / spread)
        own = calls.comparison.p
        found.append(np.where(n_others > 0, either(along, own), own))
    return found


def either(shared: Floats, own: Floats) -> Floats:
    """One p-value from a test of what strata share and one of their own, by Bonferroni's rule."""
    return np.asarray(np.minimum(np.fmin(shared / _SHARED, own / (1 - _SHARED)), 1 + 0 * own))


def two_stage_q(p: Floats, treatment: Ints, overall_q: Floats) -> Floats:
    """A treatment must be a hit over all strata, and its stratum among that treatment's."""
    rows = pd.Series(p).groupby(treatment)
    among, n = rows.transform(lambda own: q_values(own.to_numpy())), rows.transform("count")
    # The first stage has shown that not all n are idle (Shaffer 1986).
    return np.asarray(np.maximum(np.maximum(among * (n - 1) / n, p), overall_q[treatment]))


def _shrunk(t: Floats, columns: Columns) -> Floats:
    """With each aspect weighted by the share of its squares that is not noise."""
    weights = np.zeros_like(t)
    for aspect in ASPECTS:
        own = (columns.aspect == aspect) & t.any(axis=0)
        if own.any():
            square = np.mean(t[:, own] ** 2, axis=1, keepdims=True)
            weights[:, own] = (1 - _NOISE / square.clip(min=1e-12)).clip(min=0.01)
    return t * weights


def _scores(calls: Calls) -> tuple[Floats, Floats]:
    """Each treatment's t in each column, and rows whose scatter is the columns' correlation."""
    fit, readings = calls.comparison.fit, calls.comparison.tests.readings
    tested, t = np.isfinite(calls.comparison.p), np.zeros(fit.effects.shape)
    usable = (calls.columns.aspect != "") & (calls.columns.part != _UNLIKE) & ~readings.counted
    usable &= fit.squares > 0
    scale = np.where(usable, np.sqrt(fit.squares), np.inf)
    if tested.any():
        differences = readings.standardised(fit, fit.design.differences[np.flatnonzero(tested)])
        t[tested] = differences / scale * np.sqrt(fit.design.df)
    return t, fit.noise / scale


def _divides(design: PlateDesign, name: str, call: Caller) -> bool:
    values = design.included.loc[design.compared_rows, name]
    if values.isna().any() or values.eq("").any() or not 1 < values.nunique() <= MOST_LEVELS:
        return False
    level, model = design.numbered([name]), design.model
    if not np.isin(level, level[model.treatment == 0]).all():
        return False
    table = call(_by_level(model, level)).table
    return bool(
        np.any((table["p_value"] * level.max() <= CLEAR_P) & (table["effect"] >= CLEAR_EFFECT))
    )


def _by_level(model: WellModel, level: Ints) -> WellModel:
    """Levels as treatments: among like wells of a plate, or else between the plates' controls."""
    count = int(level.max()) + 1
    if len(np.unique(model.plate * count + level)) > len(np.unique(model.plate)):
        alike = np.unique(model.plate * model.n_treatments + model.treatment, return_inverse=True)[
            1
        ]
        # A few dozen blocks tell enough, and each adds a column to the fit.
        kept = (model.treatment == 0) | (alike < MOST_LEVELS)
        blocks = np.unique(alike * kept, return_inverse=True)[1]
        return WellModel(blocks, level, count, model.weight * kept)
    weight = model.weight * (model.treatment == 0)
    return WellModel(np.zeros_like(level), level, count, weight, replicate=model.plate)
