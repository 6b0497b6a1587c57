"""Sums for each well, a bounded sample of cells, and ratios with the well as replicate."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.bootstrap import bootstrap_interval
from morphoscale.dynamics.density import ratio
from morphoscale.dynamics.profiles import sum_by
from morphoscale.pipeline.analyze.layout import Design, Group, tidy
from morphoscale.pipeline.context import Context
from morphoscale.store.field import FieldStore

SAMPLE_SIZE = 20_000
PERIODS = 24
MAP_BINS = 20**2
_Z = 1.96


class Tally(NamedTuple):
    """Of one field; or of the run, and then each sum has a first axis of wells."""

    sums: dict[str, Floats]
    sample: pd.DataFrame


def tally_wells(
    context: Context, design: Design, tally: Callable[[FieldStore, int], Tally]
) -> Tally:
    """Run `tally` on each field, with the number of cells that it may add to the sample."""
    share = SAMPLE_SIZE / len(design.wells)
    jobs = [(field, int(share / len(well)) + 1) for well in design.wells for field in well]
    places = [place for place, well in enumerate(design.wells) for _ in well]
    sums: dict[str, Floats] = {}
    samples = []
    for place, part in zip(places, context.engine.map("analyze", _run, jobs, tally), strict=True):
        sums = sums or {n: np.zeros((len(design.wells), *s.shape)) for n, s in part.sums.items()}
        for name, values in part.sums.items():
            sums[name][place] += values
        samples.append(part.sample)
    return Tally(sums, pd.concat(samples, ignore_index=True))


def _run(job: tuple[FieldStore, int], tally: Callable[[FieldStore, int], Tally]) -> Tally:
    return tally(*job)


def sums_over(places: tuple[Ints, ...], shape: tuple[int, ...], *values: Floats | Ints) -> Floats:
    """(1 + values, *shape): the number of rows at each place, then the sum of each of `values`."""
    flat = np.asarray(np.ravel_multi_index(places, shape))
    columns = np.column_stack([np.ones(len(flat)), *values]).astype(float)
    return sum_by(flat, columns, int(np.prod(shape))).T.reshape(-1, *shape)


@dataclass(frozen=True)
class Ratios:
    """Makes tables with a row for each condition and each combination of some axes."""

    design: Design
    seed: int

    def means(self, axes: Mapping[str, Any], counts: Floats, totals: Floats) -> pd.DataFrame:
        """n, mean, low and high. An interval needs two wells that have something to count."""
        both = np.stack(np.broadcast_arrays(counts, totals), axis=1)

        def rows(group: Group) -> pd.DataFrame:
            wells, rng = both[group.wells], np.random.default_rng(self.seed)
            mean, *bounds = bootstrap_interval(wells, rng, lambda s: ratio(s[:, 1], s[:, 0]))
            low, high = np.where((wells[:, 0] > 0).sum(axis=0) > 1, bounds, np.nan)
            return tidy(axes, n=wells[:, 0].sum(axis=0), mean=mean, low=low.clip(0), high=high)

        return self.design.table(rows).query("n > 0").reset_index(drop=True)

    def shares(self, axes: Mapping[str, Any], counts: Floats) -> pd.DataFrame:
        """count, n, share, low and high, over the last axis.

        Wells that agree by luck, as when none saw a rare event, must not give a narrow interval.
        So it is never narrower than Wilson's for the counts alone.
        """
        table = self.means(axes, counts.sum(axis=-1, keepdims=True), counts)
        n, share = table["n"], table["mean"]
        middle = (n * share + _Z**2 / 2) / (n + _Z**2)
        reach = _Z * np.sqrt(n * share * (1 - share) + _Z**2 / 4) / (n + _Z**2)
        table.insert(table.columns.get_loc("n"), "count", (n * share).round(3))
        return table.rename(columns={"mean": "share"}).assign(
            low=np.minimum(table["low"], middle - reach).clip(0),
            high=np.maximum(table["high"], middle + reach).clip(upper=1),
        )


def design_key(design: Design) -> tuple[object, ...]:
    """What a digest must know of the design."""
    return [(g.condition, g.dose, g.wells) for g in design.conditions], design.times_h
