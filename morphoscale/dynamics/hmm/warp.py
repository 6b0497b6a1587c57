"""Logarithms for the features whose noise grows with their level, such as areas and intensities.

A bright family differs from a dim one by a factor. On a log scale that is an offset.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from morphoscale.arrays import Floats

KNEES = np.geomspace(1e-2, 1, 5)
"""How far below a feature's lowest value its zero may lie, as shares of its range."""
TOLERANCE = 0.15
"""Nats a step. The mildest warp that comes this close to the best is taken, or none at all."""
MOST_STEPS = 4000


@dataclass(frozen=True)
class Warp:
    """`shift + gain * log(value - zero)`, which keeps each warped column's mean and spread."""

    columns: Floats
    lowest: Floats
    zero: Floats
    gain: Floats
    shift: Floats

    def __call__(self, values: Floats) -> Floats:
        warped, columns = np.array(values, np.float32), self.columns.astype(int)
        lowest, zero, gain, shift = np.array([self.lowest, self.zero, self.gain, self.shift], "f4")
        warped[:, columns] = shift + gain * np.log(np.maximum(warped[:, columns], lowest) - zero)
        return warped

    @classmethod
    def evening_out(cls, before: Floats, after: Floats) -> Self:
        """The warp under which the changes from `before` to `after` are most alike in size."""
        every = slice(None, None, len(before) // MOST_STEPS + 1)
        pairs = np.stack([before[every].T, after[every].T], axis=1).astype(np.float64)
        fitted = [(column, *fit) for column, pair in enumerate(pairs) if (fit := _fit(pair))]
        return cls(*np.reshape(fitted, (-1, 5)).T)


def _fit(pair: Floats) -> tuple[float, float, float, float] | None:
    if not np.any(pair[0] != pair[1]):
        return None
    lowest, highest = np.quantile(pair, [0.001, 0.999], method="nearest")
    if np.mean(pair[0] == pair[1]) > 0.5 or lowest == highest:  # A flag or a count.
        return None
    pair = np.maximum(pair, lowest)
    zeros = lowest - KNEES * (highest - lowest)
    logs = np.log(pair - zeros[:, None, None])
    # The likelihood of the changes under Laplace's law, with the logarithm's Jacobian.
    sizes = np.abs(logs[:, 1] - logs[:, 0]).mean(axis=1)
    gains = np.log(np.abs(pair[1] - pair[0]).mean() / sizes) - logs.mean(axis=(1, 2))
    if gains.max() < TOLERANCE:
        return None
    best = np.flatnonzero(gains >= gains.max() - TOLERANCE)[-1]
    gain = pair.std() / logs[best].std()
    return lowest, zeros[best], gain, pair.mean() - gain * logs[best].mean()
