"""Each treatment against its control: which wells speak for the noise, and the p-values."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.screen.confounding import LEAST_POOLED
from morphoscale.screen.fit import LEAST_DF, Fit
from morphoscale.screen.noise import WellValues
from morphoscale.screen.pvalues import LEVEL, q_values, simes, tail_weight, temper
from morphoscale.screen.rotation import residual_p, rotation_p
from morphoscale.screen.well_model import WellModel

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
    tests: "Tests"


def compare(readings: WellValues, aspects: list[Ints], design: WellModel) -> Comparison:
    """Test every treatment in each of the `aspects`, which are groups of the readings' columns."""
    tests, columns = Tests(readings, aspects), np.concatenate(aspects)
    design = design.weighted(readings.weight)
    design = design.placed(readings.values[:, columns[~readings.counted[columns]]])
    fit, each = design.fit(readings.values), np.arange(design.n_treatments)
    treated = (each != design.reference) & (design.replicates > 0) & ~design.confounded
    p = tests.of_treatments(design, treated)

    treated &= ~np.isin(each, design.reference)
    noisy = treated & (q_values(p[:, 0]) <= LEVEL) & _is_noisy(fit, columns)
    if noisy.any() and (calm := design.weighted(~noisy[design.treatment])).df >= LEAST_DF:
        design, treated = calm, treated & ~noisy
        p[treated] = tests.of_treatments(design, treated)[treated]

    lenders = np.zeros_like(treated)
    for _ in range(_ROUNDS):
        quiet = _lenders(design, treated & ~(q_values(p[:, 0]) <= _SUSPECT_Q))
        if not quiet.any() or np.array_equal(quiet, lenders):
            break
        lenders = quiet
        # No well may be part of the noise that it is tested against.
        for fold in range(_FOLDS):
            tested = treated & (np.cumsum(lenders) % _FOLDS == fold)
            p[tested] = tests.of_treatments(design.pooled(lenders & ~tested), tested)[tested]
    noise = design.pooled(lenders).fit(readings.values)
    return Comparison(p[:, 0], p[:, 1:], fit, noise, tests)


def _lenders(design: WellModel, quiet: Bools) -> Bools:
    """Those of the `quiet` treatments that are needed to map the plate, or to measure the noise."""
    if design.patterns and design.replicate is None and quiet.sum() >= LEAST_POOLED:
        return quiet
    singles = quiet & (design.replicates == 1)
    return np.asarray(singles & (design.df < AMPLE_DF and singles.sum() >= LEAST_LENDERS))


@dataclass(frozen=True)
class Tests:
    readings: WellValues
    aspects: list[Ints]

    def of_treatments(self, design: WellModel, wanted: Bools) -> Floats:
        """For the `wanted` treatments, the overall p-value and then each aspect's."""
        p, rows = np.full((len(wanted), 1 + len(self.aspects)), np.nan), np.flatnonzero(wanted)
        p[rows] = self.of_contrasts(design, design.differences[rows])
        return p

    def of_contrasts(self, design: WellModel, contrasts: sparse.csr_array) -> Floats:
        """The same for each row of `contrasts`, which weighs the treatments' levels."""
        if design.df < LEAST_DF or contrasts.shape[0] == 0:
            return np.full((contrasts.shape[0], 1 + len(self.aspects)), np.nan)
        fit = design.fit(self.readings.values)
        differences = self.readings.standardised(fit, contrasts)

        def test(columns: Ints) -> Floats:
            return rotation_p(differences[:, columns], fit.noise[:, columns], design.df)

        each = np.column_stack([test(columns) for columns in self.aspects])
        overall = test(np.concatenate(self.aspects)) if design.df <= SCANT_DF else simes(each)
        replicates = np.maximum((contrasts > 0) @ design.replicates, 1)
        # A mean of n wells keeps 1 / n of one well's excess kurtosis.
        of_wells = self._tails(fit, overall[replicates == 1]) / replicates
        of_wells = np.maximum(of_wells, SINGLE_WELL_TAILS * (replicates == 1))
        tails = np.maximum(of_wells, self.readings.sampling_tails(design, contrasts))
        return temper(np.column_stack([overall, each]), design.df, tails[:, None])

    def _tails(self, fit: Fit, single_p: Floats) -> float:
        """The weight of the noise's tails, from wells whose residuals are mostly their own."""
        design = fit.design
        free = (design.leverage < 0.3)[design.used]
        if free.sum() < _LEAST_FOR_TAILS or design.replicate is not None:
            return 0
        leverage = np.pad(
            design.leverage[design.used].clip(max=0.3), (0, len(fit.noise) - len(free))
        )
        measured = [columns for columns in self.aspects if not self.readings.counted[columns].any()]
        p = [residual_p(fit.noise[:, columns], leverage, design.df) for columns in measured]
        null_p, df = simes(np.column_stack(p))[: len(free)][free], design.df - 1
        # Effects can only add to the tails of single wells, so theirs are an upper bound. The
        # strongest is left out, or it would count as evidence against itself.
        bound = tail_weight(np.concatenate([null_p, np.sort(single_p)[1:]]), df)
        return min(tail_weight(null_p, df, _TAIL_EVIDENCE), bound)


def _is_noisy(fit: Fit, columns: Ints) -> Bools:
    """The treatments whose wells scatter far more than the control's or the median treatment's."""
    design, count = fit.design, fit.design.n_treatments
    squares = np.bincount(design.treatment, np.sum(fit.residuals[:, columns] ** 2, axis=1), count)
    df = np.bincount(design.treatment, design.share - design.leverage, count)
    variance = squares / np.where(df > 0.1, df, np.nan)
    if np.isnan(variance).all():
        return np.zeros(len(variance), bool)
    return np.asarray(variance > NOISY * np.fmin(variance[0], np.nanmedian(variance)))
