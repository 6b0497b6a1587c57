"""Each treatment against the control: which wells speak for the noise, and the p-values."""

from dataclasses import dataclass

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.screen.blocks import LEAST_DF, Design, Fit
from morphoscale.screen.noise import Readings
from morphoscale.screen.pvalues import LEVEL, q_values, simes, tail_weight, temper
from morphoscale.screen.rotation import residual_p, rotation_p

AMPLE_DF = 20
"""With fewer degrees of freedom from replicates, single wells that show no effect lend theirs."""
LEAST_LENDERS = 16
NOISY = 2
"""A hit whose wells have this many times the usual variance adds nothing to the others'."""

_FOLDS = 4
_ROUNDS = 3
_SUSPECT_Q = 0.2
_LEAST_FOR_TAILS = 8
_TAIL_EVIDENCE = 1.35
"""The log likelihood ratio that normal noise passes one time in twenty."""


@dataclass(frozen=True)
class Comparison:
    aspect_p: Floats
    """(treatments, aspects); NaN for the control and where there is no test."""
    fit: Fit
    noise: Fit
    """The fit whose residuals stand for the scatter of control wells."""


def compare(readings: Readings, aspects: list[Ints], design: Design) -> Comparison:
    """Test every treatment in each of the `aspects`, which are groups of the readings' columns."""
    tests = _Tests(readings, aspects)
    design = design.weighted(readings.weight)
    fit = design.fit(readings.values)
    treated = (np.arange(design.n_treatments) > 0) & (design.replicates > 0)
    p = tests.run(design, treated)

    noisy = treated & (q_values(simes(p)) <= LEVEL) & _is_noisy(fit, np.concatenate(aspects))
    if noisy.any() and (calm := design.weighted(~noisy[design.treatment])).df >= LEAST_DF:
        design, treated = calm, treated & ~noisy
        p[treated] = tests.run(design, treated)[treated]

    lenders = np.zeros_like(treated)
    for _ in range(_ROUNDS if design.df < AMPLE_DF else 0):
        quiet = treated & (design.replicates == 1) & ~(q_values(simes(p)) <= _SUSPECT_Q)
        if quiet.sum() < LEAST_LENDERS or np.array_equal(quiet, lenders):
            break
        lenders = quiet
        # No well may be part of the noise that it is tested against.
        for fold in range(_FOLDS):
            tested = treated & (np.cumsum(lenders) % _FOLDS == fold)
            p[tested] = tests.run(design.pooled(lenders & ~tested), tested)[tested]
    return Comparison(p, fit, design.pooled(lenders).fit(readings.values))


@dataclass(frozen=True)
class _Tests:
    readings: Readings
    aspects: list[Ints]

    def run(self, design: Design, wanted: Bools) -> Floats:
        """(treatments, aspects), with the p-values of the `wanted` treatments."""
        p, rows = np.full((len(wanted), len(self.aspects)), np.nan), np.flatnonzero(wanted)
        if design.df < LEAST_DF or len(rows) == 0:
            return p
        fit = design.fit(self.readings.values)
        differences, residuals = self._standardise(fit)[rows], fit.residuals[design.used]
        exact = np.column_stack(
            [rotation_p(differences[:, a], residuals[:, a], design.df) for a in self.aspects]
        )
        replicates = design.replicates[rows]
        tails = self._tails(fit, simes(exact)[replicates == 1])
        # A mean of n wells keeps 1 / n of one well's excess kurtosis.
        p[rows] = temper(exact, design.df, tails / replicates[:, None])
        return p

    def _standardise(self, fit: Fit) -> Floats:
        """The effects, scaled so that without one they vary no more than a residual does."""
        design = fit.design
        scatter = np.maximum(np.sum(fit.residuals**2, axis=0) / design.df, 1)
        variance = design.weighted(1 / self.readings.doubt).variance[:, None]
        return fit.effects / np.sqrt(variance + design.carry(self.readings.excess) / scatter)

    def _tails(self, fit: Fit, single_p: Floats) -> float:
        """The weight of the noise's tails, from wells whose residuals are mostly their own."""
        design = fit.design
        free = design.leverage[design.used] < 0.3
        if free.sum() < _LEAST_FOR_TAILS:
            return 0
        residuals, leverage = fit.residuals[design.used], design.leverage[design.used].clip(max=0.3)
        p = [residual_p(residuals[:, columns], leverage, design.df) for columns in self.aspects]
        null_p, df = simes(np.column_stack(p))[free], design.df - 1
        # Effects can only add to the tails of single wells, so theirs are an upper bound.
        bound = tail_weight(np.concatenate([null_p, single_p]), df)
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
