"""Keeping what localisation noise explains out of the test.

Noisier positions make steps longer and paths more crooked. That moves a profile along a line, which
is found by adding noise to some fields. How far a condition has moved along it is read in two ways:
from the autocovariance of its steps, and from their directions. The first is ruled by the fastest
cells, and the second shows noise that only the slow ones feel.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.density import ratio
from morphoscale.dynamics.profiles import sum_by
from morphoscale.readouts.noise import localisation_noise
from morphoscale.screen.columns import ALIGNMENT, SPEED, Columns
from morphoscale.screen.imaging import LEAST, MISFIT, SUSPECT_P
from morphoscale.screen.noise import Bias, Slant
from morphoscale.screen.well_model import WellModel

NOISE = "localisation noise"
TRIAL_AMOUNT = np.log(1.5)
"""Of the noise that is added to find the line."""

_ERROR = 6
"""Of the noise's share in the mean square step, times the root of the number of steps."""
_CLEAR = 2
_CLEAR_P = 0.02
_TURNS = "turn_cosine"
_DIRECTIONS = (_TURNS, ALIGNMENT)
"""They fall with noise, and are the same at any speed."""


@dataclass(frozen=True)
class Jitter:
    """An amount of noise is the log of the factor by which it raises the mean square step."""

    steps: Mapping[str, Floats]
    """The `step_sums` of each well."""
    slope: Floats
    """For each column, what an amount of 1 adds."""

    def allow(
        self, values: Floats, columns: Columns, model: WellModel
    ) -> tuple[Floats, Slant, Bias]:
        """The values without the noise that is clear, what may be left, and the misfit of that."""
        model = replace(model, patterns={}, replicate=None).weighted(np.isfinite(values[:, 0]))
        # Noise has no direction in time, so any net change is the luck of the draw.
        slope = self.slope * (columns.part != "net")
        by_steps, error = self._by_steps(model)
        by_directions = _by_directions(values, slope, columns, model)
        amount = np.where(np.abs(by_directions) > np.abs(by_steps), by_directions, by_steps)
        slant = Slant(np.hypot(error, MISFIT * amount), slope * (columns.aspect != ""))
        removed = amount[model.treatment]
        return values - np.outer(removed, slope), slant, Bias(removed, _misfit(slope, columns))

    def _by_steps(self, model: WellModel) -> tuple[Floats, Floats]:
        """Each treatment's amount, or 0 unless it is clear; and how much its steps could hide."""
        pooled = {n: sum_by(model.treatment, v, model.n_treatments) for n, v in self.steps.items()}
        square, noise = _squares(pooled)
        usual = noise[model.reference]
        amount = _raised(square, noise, usual)
        error = _ERROR / np.sqrt(pooled["pairs"][:, 2].clip(min=1))
        clear = np.abs(amount) > np.maximum(_CLEAR * np.hypot(error, error[model.reference]), LEAST)
        if model.used.any():
            of_wells = _raised(*_squares(self.steps), usual[model.treatment])
            clear &= ~(model.fit(of_wells[:, None]).p_values()[:, 0] > _CLEAR_P)
        # As with focus and light, a few percent are let pass.
        return amount * clear, np.sqrt((error**2 - LEAST**2).clip(min=0))


def trial_noise(position: Floats, previous: Ints) -> float:
    """The standard deviation that adds the `TRIAL_AMOUNT` to a typical cell of one field."""
    steps = (position - position[previous])[previous >= 0]
    # The mean square of normal steps with this mean root, which a few fast cells do not rule.
    square = (np.nanmean(np.linalg.norm(steps, axis=1) ** 0.5) / special.gamma(1.25)) ** 4
    return float(np.sqrt(np.expm1(TRIAL_AMOUNT) * square / 4))


def _by_directions(values: Floats, slope: Floats, columns: Columns, model: WellModel) -> Floats:
    """The amount that would explain each treatment's speed, as far as its directions agree."""
    axes = [
        slope * (columns.part == "level") * np.isin(columns.motion, names)
        for names in (SPEED, _DIRECTIONS, _TURNS)
    ]
    if not (np.any(axes, axis=1).all() and model.used.any()):
        return np.zeros(model.n_treatments)
    fit = model.fit(values @ np.column_stack([axis / (axis @ axis) for axis in axes]))
    wanted, shown, by_turns = np.nan_to_num(fit.effects).T
    _, is_shown, turns_differ = (fit.p_values() <= SUSPECT_P).T
    # Noise never straightens a path, whatever became of the alignment.
    reach = 2 * shown * (is_shown & ~(turns_differ & (by_turns * shown < 0)))
    return np.asarray(wanted.clip(np.minimum(reach, 0), np.maximum(reach, 0)))


def _misfit(slope: Floats, columns: Columns) -> Floats:
    """For each column, how far from the line an amount of 1 may land."""
    size, level = MISFIT * np.abs(slope), np.abs(slope[columns["level"]])
    # The directions of slow cells are lost at the first touch of noise, and then change no more.
    size[columns["level"]] = (
        np.where(np.isin(columns.motion[columns["level"]], _DIRECTIONS), 1, MISFIT) * level
    )
    # Whether a level moves towards the run's average or away from it differs from well to well.
    size[columns["distance"]] = level
    for part in ("step", "net size"):
        size[columns[part]] = np.maximum(size[columns[part]], size[columns["level"]] / 2)
    return size


def _squares(steps: Mapping[str, Floats]) -> tuple[Floats, Floats]:
    """The mean square step, and the part of it that is noise."""
    return ratio(steps["squares"][:, 0], steps["pairs"][:, 0]), 4 * localisation_noise(steps) ** 2


def _raised(square: Floats, noise: Floats, usual: Floats) -> Floats:
    """The amount by which `noise` beyond the `usual` has raised the mean `square` step."""
    factor = ratio(square, (square - noise).clip(min=0) + usual)
    return np.asarray(np.log(np.where(factor > 0, factor, 1)))
