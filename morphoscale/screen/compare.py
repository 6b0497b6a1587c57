"""Each treatment against the control: which wells speak for the noise, and the p-values."""

from dataclasses import dataclass

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.screen.noise import WellValues
from morphoscale.screen.pvalues import LEVEL, q_values, simes, tail_weight, temper
from morphoscale.screen.rotation import residual_p, rotation_p
from morphoscale.screen.well_model import LEAST_DF, Fit, WellModel

SCANT_DF = 4
"""With so few degrees of freedom, one test of all aspects has more power than one of each."""
AMPLE_DF = 20
"""With fewer degrees of freedom from replicates, single wells that show no effect lend theirs."""
LEAST_LENDERS = 16
NOISY = 2
"""A hit whose wells have this many times the usual variance adds nothing to the others'."""
SINGLE_WELL_TAILS = 1 / 20
"""A hit among hundreds lies further out than a few dozen controls can show to be normal, and no
replicate is there to expose an odd well. So a single well's tails weigh at least this much."""

_FOLDS = 4
_ROUNDS = 3
_SUSPECT_Q = 0.2
_LEAST_FOR_TAILS = 8
_TAIL_EVIDENCE = 1.35
"""The log likelihood ratio that normal noise passes one time in twenty."""


@dataclass(frozen=True)
class Comparison:
    p: Floats
    """For each treatment; NaN for the control and where there is no test."""
    aspect_p: Floats
    """(treatments, aspects)."""
    fit: Fit
    noise: Fit
    """The fit whose residuals stand for the scatter of control wells."""


def compare(readings: WellValues, aspects: list[Ints], design: WellModel) -> Comparison:
    """Test every treatment in each of the `aspects`, which are groups of the readings' columns."""
    tests = _Tests(readings, aspects)
    design = design.weighted(readings.weight)
    fit = design.fit(readings.values)
    treated = (np.arange(design.n_treatments) > 0) & (design.replicates > 0)
    p = tests.run(design, treated)

    noisy = treated & (q_values(p[:, 0]) <= LEVEL) & _is_noisy(fit, np.concatenate(aspects))
    if noisy.any() and (calm := design.weighted(~noisy[design.treatment])).df >= LEAST_DF:
        design, treated = calm, treated & ~noisy
        p[treated] = tests.run(design, treated)[treated]

    lenders = np.zeros_like(treated)
    for _ in range(_ROUNDS if design.df < AMPLE_DF else 0):
        quiet = treated & (design.replicates == 1) & ~(q_values(p[:, 0]) <= _SUSPECT_Q)
        if quiet.sum() < LEAST_LENDERS or np.array_equal(quiet, lenders):
            break
        lenders = quiet
        # No well may be part of the noise that it is tested against.
        for fold in range(_FOLDS):
            tested = treated & (np.cumsum(lenders) % _FOLDS == fold)
            p[tested] = tests.run(design.pooled(lenders & ~tested), tested)[tested]
    return Comparison(p[:, 0], p[:, 1:], fit, design.pooled(lenders).fit(readings.values))


@dataclass(frozen=True)
class _Tests:
    readings: WellValues
    aspects: list[Ints]

    def run(self, design: WellModel, wanted: Bools) -> Floats:
        """For the `wanted` treatments, the overall p-value and then each aspect's."""
        p, rows = np.full((len(wanted), 1 + len(self.aspects)), np.nan), np.flatnonzero(wanted)
        if design.df < LEAST_DF or len(rows) == 0:
            return p
        fit = design.fit(self.readings.values)
        differences = (fit.effects / np.sqrt(self.readings.variance(fit)))[rows]
        residuals = fit.residuals[design.used]

        def test(columns: Ints) -> Floats:
            return rotation_p(differences[:, columns], residuals[:, columns], design.df)

        each = np.column_stack([test(columns) for columns in self.aspects])
        overall = test(np.concatenate(self.aspects)) if design.df <= SCANT_DF else simes(each)
        replicates = design.replicates[rows]
        # A mean of n wells keeps 1 / n of one well's excess kurtosis.
        of_wells = self._tails(fit, overall[replicates == 1]) / replicates
        of_wells = np.maximum(of_wells, SINGLE_WELL_TAILS * (replicates == 1))
        tails = np.maximum(of_wells, self.readings.sampling_tails(design)[rows])
        p[rows] = temper(np.column_stack([overall, each]), design.df, tails[:, None])
        return p

    def _tails(self, fit: Fit, single_p: Floats) -> float:
        """The weight of the noise's tails, from wells whose residuals are mostly their own."""
        design = fit.design
        free = design.leverage[design.used] < 0.3
        if free.sum() < _LEAST_FOR_TAILS:
            return 0
        residuals, leverage = fit.residuals[design.used], design.leverage[design.used].clip(max=0.3)
        p = [residual_p(residuals[:, columns], leverage, design.df) for columns in self.aspects]
        null_p, df = simes(np.column_stack(p))[free], design.df - 1
        # Effects can only add to the tails of single wells, so theirs are an upper bound. The
        # strongest is left out, or it would count as evidence against itself.
        bound = tail_weight(np.concatenate([null_p, np.sort(single_p)[1:]]), df)
        return min(tail_weight(null_p, df, _TAIL_EVIDENCE), bound)


def _is_noisy(fit: Fit, columns: Ints) -> Bools:
    """The treatments whose wells scatter far more than the control's or the median treatment's."""
    design = fit.design
    squares = np.bincount(design.treatment, np.sum(fit.residuals[:, columns] ** 2, axis=1))
    df = np.bincount(design.treatment, design.used - design.leverage)
    variance = squares / np.where(df > 0.1, df, np.nan)
    if np.isnan(variance).all():
        return np.zeros(len(variance), bool)
    return np.asarray(variance > NOISY * np.fmin(variance[0], np.nanmedian(variance)))
