"""Keeping what localisation noise explains out of the test.

Noisier positions make steps longer and paths more crooked. That moves a profile along a line, which
is found by adding noise to some fields. A hit has to hold wherever on that line the noise may have
put it: the fewer the steps, the less is known of their noise.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from morphoscale.arrays import Floats
from morphoscale.dynamics.density import ratio
from morphoscale.dynamics.profiles import sum_by
from morphoscale.readouts.noise import localisation_noise
from morphoscale.screen.columns import Columns
from morphoscale.screen.imaging import LEAST, MISFIT
from morphoscale.screen.noise import Bias, Slant
from morphoscale.screen.well_model import WellModel

NOISE = "localisation noise"

_ERROR = 6
"""Of the noise's share in the mean square step, times the root of the number of steps."""
_CLEAR = 2


@dataclass(frozen=True)
class Jitter:
    steps: Mapping[str, Floats]
    """The `step_sums` of each well."""
    slope: Floats
    """For each column, what noise adds when it raises the mean square step by a factor of e."""

    def allow(
        self, values: Floats, columns: Columns, model: WellModel
    ) -> tuple[Floats, Slant, Bias]:
        """The values without the noise that is clear, what may be left, and the misfit of that."""
        pooled = {n: sum_by(model.treatment, v, model.n_treatments) for n, v in self.steps.items()}
        square, noise = _squares(pooled)
        usual = noise[model.reference]
        amount = _raised(square, noise, usual)
        of_wells = _raised(*_squares(self.steps), usual[model.treatment])
        scatter = np.std(of_wells - model.average(of_wells[:, None])[model.treatment, 0])
        wells = np.bincount(model.treatment, minlength=model.n_treatments).clip(min=1)
        error = np.fmax(_ERROR / np.sqrt(pooled["pairs"][:, 2].clip(min=1)), scatter / wells**0.5)
        clear = np.abs(amount) > np.maximum(_CLEAR * np.hypot(error, error[model.reference]), LEAST)
        error = np.hypot(error, np.where(clear, MISFIT, 1) * amount)
        removed = (amount * clear)[model.treatment]
        misfit = Bias(removed, MISFIT * self.slope)
        # Whether a level moves towards the run's average or away from it differs from well to well.
        misfit.size[columns["distance"]] = self.slope[columns["level"]] / 2
        return values - np.outer(removed, self.slope), Slant(error, self.slope), misfit


def _squares(steps: Mapping[str, Floats]) -> tuple[Floats, Floats]:
    """The mean square step, and the part of it that is noise."""
    return ratio(steps["squares"][:, 0], steps["pairs"][:, 0]), 4 * localisation_noise(steps) ** 2


def _raised(square: Floats, noise: Floats, usual: Floats) -> Floats:
    """The log of the factor by which noise beyond the `usual` has raised the mean `square` step."""
    factor = ratio(square, (square - noise).clip(min=0) + usual)
    return np.asarray(np.log(np.where(factor > 0, factor, 1)))
