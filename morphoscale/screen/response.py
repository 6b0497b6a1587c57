"""How a hit responds: in what share of its cells, from when, and on which plates or days."""

from dataclasses import replace

import numpy as np
from scipy import special

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.density import ratio
from morphoscale.screen.hits import Calls
from morphoscale.screen.pvalues import LEVEL

_CLEAR = 3
"""Standard errors, for a column to have a part in a hit's direction."""
_BEGUN = 0.2
"""Of a hit's greatest effect in any period."""


def responding_share(calls: Calls) -> Floats:
    """For each treatment; NaN if neither the level nor a tail of any component has changed.

    If a share s of the cells move by d, the mean moves by s d and the variance grows by
    s (1 - s) d². It is read in the component in which cells move furthest for their spread.
    """
    fit, columns, unit = calls.comparison.fit, calls.columns, calls.comparison.tests.readings.unit
    if len(columns["level"]) == 0 or not fit.design.used.any():
        return np.full(len(calls.table), np.nan)
    effects, p = fit.effects * np.where(np.isfinite(unit), unit, 0), fit.p_values()
    shift, widening = effects[:, columns["level"]] ** 2, effects[:, columns["spread"]].clip(min=0)
    tails = np.maximum(effects[:, columns["high"]], effects[:, columns["low"]])
    least_p = np.min([p[:, columns[part]] for part in ("level", "high", "low")], axis=0)
    is_clear = least_p <= LEVEL / shift.shape[1]
    widening *= p[:, columns["spread"]] <= LEVEL
    spread = np.abs(np.median(calls.profiles.values[fit.design.used][:, columns["spread"]], axis=0))
    reach = np.where(is_clear, np.nan_to_num(ratio(shift + widening, spread)), 0)
    shares = np.fmax(ratio(shift, shift + widening), tails)
    best = np.take_along_axis(shares, reach.argmax(axis=1)[:, None], axis=1)[:, 0]
    return np.where(reach.any(axis=1), best, np.nan)


def onset_periods(calls: Calls, hits: Ints) -> Ints:
    """For each of the `hits`, the first period of the departure that leads to its greatest."""
    counts, sums = calls.profiles.period_counts, calls.profiles.period_sums
    if len(hits) == 0 or counts.shape[1] == 1:
        return np.zeros(len(hits), int)
    directions, each = _directions(calls, hits), (hits, np.arange(len(hits)))
    effects, errors = np.zeros((2, len(hits), counts.shape[1]))
    for period, count in enumerate(counts.T):
        model = calls.model.weighted(count > 0)
        fit = model.fit(ratio(sums[:, period] @ directions.T, count[:, None]))
        effects[:, period], errors[:, period] = fit.effects[each], fit.errors[each]
    least = -special.stdtrit(max(calls.model.df, 1), LEVEL) * np.nan_to_num(errors)
    peaks = np.nan_to_num(effects).argmax(axis=1)
    level = np.maximum(least, _BEGUN * np.fmax.reduce(effects, axis=1, keepdims=True))
    # An effect that is merely noisy dips once, so the departure starts after two idle periods.
    idle = np.pad(effects < level, ((0, 0), (1, 0)), constant_values=True)
    before = idle[:, 1:] & idle[:, :-1] & (np.arange(counts.shape[1]) < peaks[:, None])
    return np.asarray(np.max(before * np.arange(1, counts.shape[1] + 1), axis=1))


def effects_by_group(calls: Calls, hits: Ints, group: Ints) -> tuple[Floats, Ints]:
    """(hits, groups): the effect along each hit's direction, and the wells that it rests on."""
    model, effects = calls.model, calls.effects.treatments[hits]
    directions = effects / np.linalg.norm(effects, axis=1, keepdims=True).clip(min=1e-12)
    scores = np.nan_to_num(calls.effects.wells) @ directions.T
    found, counts = np.zeros((2, len(hits), group.max() + 1))
    for place in range(group.max() + 1):
        within = replace(model, weight=model.weight * model.used * (group == place), replicate=None)
        means = (
            within.average(scores)
            if within.used.any()
            else np.zeros((model.n_treatments, len(hits)))
        )
        sizes = np.bincount(model.treatment, within.used, model.n_treatments)
        each, own = np.arange(len(hits)), model.reference[hits]
        # A vehicle's wells are measured from the control, and its treatments' from the vehicle.
        vehicle = (calls.effects.treatments[own] * directions).sum(axis=1) * (own > 0)
        found[:, place] = means[hits, each] - np.nan_to_num(means[own, each] - vehicle)
        counts[:, place] = sizes[hits]
    return found, counts.astype(int)


def _directions(calls: Calls, hits: Ints) -> Floats:
    """(hits, columns). Only clear columns count, or each period would find its own noise in it."""
    fit, unit = calls.comparison.fit, calls.comparison.tests.readings.unit
    noise = calls.comparison.noise
    variance = np.maximum(noise.squares / max(noise.design.df, 1), 1)
    weights = fit.effects[hits] / variance * (calls.columns.aspect != "")
    t = np.abs(weights) * np.sqrt(variance / fit.design.variance[hits, None])
    return np.asarray(weights * (t >= np.minimum(_CLEAR, t.max(axis=1, keepdims=True))) / unit)
