"""The readouts of a group of wells, with the well as the replicate wherever there are several."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from morphoscale.arrays import Floats
from morphoscale.dynamics.density import ratio
from morphoscale.readouts.estimates import Estimate, Recorded, estimate
from morphoscale.readouts.jackknife import draws, interval, to_scale
from morphoscale.readouts.sums import OF_FRAMES, Sums
from morphoscale.readouts.survival import kaplan_meier
from morphoscale.readouts.walks import LAGS, LEAST_PAIRS, Walk

FULL_WEIGHT = 100
"""Cell observations from which a well counts as much as any other."""

Columns = dict[str, Any]


@dataclass(frozen=True)
class Replicates:
    sums: Sums
    """With the axes (units, periods). The first period is the whole span that is tested."""
    kind: str
    recorded: Recorded

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        return estimate(self.sums, self.recorded)

    @cached_property
    def numbers(self) -> Floats:
        """(3, readouts, periods): values and their bounds."""
        readouts, units = self.recorded.readouts, self.recorded.units
        return np.stack([e.shown(readouts[name], units) for name, e in self.estimates.items()], 1)

    def overall(self) -> Columns:
        """A row for each readout."""
        value, low, high = self.numbers[..., 0]
        return {
            **self._names(1),
            **{"value": value, "low": low, "high": high},
            "interval_over": np.where(np.isnan(low), "", self.kind),
            "reason": [each.reasons[0] for each in self.estimates.values()],
        }

    def for_tests(self) -> Columns:
        """Each readout and its standard error, on the scale on which wells are compared."""
        scaled = [
            np.nan if each.reasons[0] else to_scale(each.interval.value[0], readout.power)
            for each, readout in zip(
                self.estimates.values(), self.recorded.readouts.values(), strict=True
            )
        ]
        return {"scaled": scaled, "error": [e.interval.error[0] for e in self.estimates.values()]}

    def course(self, times: Columns) -> Columns:
        """A row for each readout and period. `times` has columns with an entry for each period."""
        value, low, high = self.numbers[..., 1:].reshape(3, -1)
        when = {name: np.tile(column, len(self.estimates)) for name, column in times.items()}
        names = self._names(self.numbers.shape[-1] - 1)
        return {**names, **when, "value": value, "low": low, "high": high}

    def msd(self) -> Columns:
        """The mean squared displacement at each lag, less the noise."""
        sums, units = self._whole, self.recorded.units
        measured = ratio(sums["squares"], sums["pairs"])
        squares = np.clip(interval(measured - Walk.fit(sums).noise[:, None], 0.5)[:3], 0, None)
        value, low, high = squares * units.factor(length=2)
        return {
            "lag": np.arange(1, LAGS + 1) * units.factor(time=1),
            "msd": np.where(sums["pairs"][0] >= LEAST_PAIRS, value, np.nan),
            **{"low": low, "high": high},
            "raw_msd": measured[0] * units.factor(length=2),
        }

    def survival(self, event: str) -> Columns:
        """Kaplan and Meier's curve: of undivided cells by age, or of live ones by time."""
        sums, width = self._whole, self.recorded.width
        value, low, high = np.clip(interval(kaplan_meier(sums, event, width), 1)[:3], 0, 1)
        at_risk = sums[f"{event}_risk"][0] / width
        return {
            "event": np.full(len(value), event),
            "time": np.arange(1, len(value) + 1) * width * self.recorded.units.factor(time=1),
            "survival": np.where(at_risk > 0, value, np.nan),
            **{"low": low, "high": high},
            "at_risk": at_risk.round(1),
        }

    @cached_property
    def _whole(self) -> Sums:
        return draws({name: values[:, 0] for name, values in self.sums.items()})

    def _names(self, repeats: int) -> Columns:
        readouts = self.recorded.readouts
        units = [readout.unit(self.recorded.units) for readout in readouts.values()]
        return {"readout": np.repeat(list(readouts), repeats), "unit": np.repeat(units, repeats)}


def over_lineages(well: Sums, recorded: Recorded) -> Replicates:
    """From one well's blocks. Those without cells have only their part of the frames to give."""
    has_cells = well["count"].any(axis=1)
    if has_cells.sum() < 2:
        return Replicates(total(well), "lineages", recorded)
    sums = {name: values[has_cells] for name, values in well.items()}
    sums["frames"] = sums["frames"] / has_cells.mean()
    return Replicates(sums, "lineages", recorded)


def over_wells(wells: Sequence[Sums], recorded: Recorded, kind: str = "wells") -> Replicates:
    """From the wells' `total`s, weighted so that a crowded one counts no more than the others."""
    sums = {name: np.concatenate([well[name] for well in wells]) for name in wells[0]}
    sizes = sums["count"][:, 0]
    weight = 1 / np.maximum(sizes, FULL_WEIGHT)
    weight *= np.nan_to_num(ratio(sizes.sum(), sizes @ weight), nan=1)
    weighted = {n: v if n in OF_FRAMES else (v.T * weight).T for n, v in sums.items()}
    return Replicates(weighted, kind, recorded)


def total(sums: Sums, axis: int = 0) -> Sums:
    return {name: values.sum(axis=axis, keepdims=True) for name, values in sums.items()}
