"""Rates in each period of the movie, and whether they change between periods."""

import numpy as np
import pandas as pd
from scipy import special

from morphoscale.analysis.frame_times import FrameTimes, middles
from morphoscale.analysis.states.state_counts import StateCounts
from morphoscale.analysis.tidy import by_group, tidy
from morphoscale.arrays import Floats
from morphoscale.design.plate_design import Group, PlateDesign
from morphoscale.dynamics.density import ratio
from morphoscale.dynamics.rates import rate_interval, switching_rates
from morphoscale.keys import TREATMENT
from morphoscale.screen.pvalues import q_values

STAGES = 4
SWITCHES_A_PERIOD = 5
"""On average, for a switch to be shown by period."""
LEAST_RATIO = 1.5
"""Of the highest rate to the lowest, for a change to be worth telling."""


def period_rates(
    design: PlateDesign, times: FrameTimes, counted: StateCounts, rng: np.random.Generator
) -> pd.DataFrame:
    numbers, frames = counted.axes.numbers, middles(counted.axes.stages)

    def rows(group: Group) -> pd.DataFrame:
        wells = counted.wells.switches[group.wells]
        rate, low, high = rate_interval(wells, rng).clip(0, 1)
        total = (
            switching_rates(wells.sum(axis=(0, 1))) * wells[:, :, 0].sum(axis=(0, 1, 3))[:, None]
        )
        table = tidy(
            {"frame": frames, "from_state": numbers, "to_state": numbers},
            time_h=times.hours(frames)[:, None, None],
            rate_per_frame=rate,
            low=low,
            high=high,
            rate_per_h=rate / times.interval_h,
            p_value=_p_values(wells),
            differs=np.fmax.reduce(rate) >= LEAST_RATIO * np.fmin.reduce(rate),
            enough=(total >= SWITCHES_A_PERIOD * len(frames)) & (np.isfinite(rate).sum(axis=0) > 1),
        )
        return table[table.pop("enough") & table["rate_per_frame"].notna()]

    table, switch = by_group(design, rows), [*TREATMENT, "from_state", "to_state"]
    tests = table.drop_duplicates(switch)
    table = table.merge(tests[switch].assign(q_value=q_values(tests["p_value"].to_numpy())))
    return table.assign(changes=table.pop("differs") & (table["q_value"] < 0.05))


def _p_values(wells: Floats) -> Floats:
    """(from, to): an F test of periods against how the wells' time courses differ."""
    steps = wells[:, :, 0].sum(axis=-1, keepdims=True)
    switches = switching_rates(wells).clip(0, 1) * steps
    steady = np.nan_to_num(ratio(switches.sum(axis=1), steps.sum(axis=1)))[:, None] * steps
    expected, seen = steady.sum(axis=0), switches.sum(axis=0)
    varying = steady * np.nan_to_num(ratio(seen, expected))
    between = np.nansum(ratio((seen - expected) ** 2, expected), axis=0)
    residual = np.nansum(ratio((switches - varying) ** 2, varying), axis=(0, 1))
    of_periods = np.sum(expected > 0, axis=0) - 1
    of_wells = (np.sum(steady.sum(axis=1) > 0, axis=0) - 1) * of_periods.clip(0)
    # Wells that agree better than counting allows did so by luck.
    statistic = ratio(between, of_periods) / np.maximum(ratio(residual, of_wells), 1)
    return np.asarray(special.fdtrc(of_periods, of_wells, statistic))
