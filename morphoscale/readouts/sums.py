"""All that the readouts need of a field, as sums that add over fields and wells.

Each has the axes (blocks, periods, ...). A block is a group of whole lineages that start near each
other. Leaving out one at a time gives a single well an interval.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.dynamics.density import ratio
from morphoscale.readouts.lineages import Lineages
from morphoscale.readouts.survival import sum_risks
from morphoscale.readouts.walks import sum_steps

Sums: TypeAlias = Mapping[str, Floats]

BLOCKS = 16
OF_FRAMES = ("frames", "count", "cover")
"""The sums that describe a field rather than its cells."""


@dataclass(frozen=True)
class Frames:
    """Of one field, with an entry for each frame."""

    seen: Bools
    confluence: Floats
    """NaN for a table of tracks."""


def sum_field(
    table: pd.DataFrame,
    cells: Lineages,
    frames: Frames,
    period: Ints,
    means: Sequence[str],
    first_block: int = 0,
) -> dict[str, Floats]:
    """`period` is that of each frame of the longest movie. `means` are columns to average."""
    block = (_blocks(cells) + first_block) % BLOCKS
    shape = BLOCKS, int(period[-1]) + 1
    group, n_groups = block * shape[1] + period[cells.frame], BLOCKS * shape[1]
    sums = sum_steps(cells, group, n_groups) | sum_risks(cells, group, n_groups, len(period))
    by_cell = {"exposure": cells.at_risk, "divisions": cells.divides, "deaths": cells.dies}
    for name in means:
        values = table[name].to_numpy(float) if name in table else np.nan
        known = cells.usable & np.isfinite(values)
        by_cell |= {f"n {name}": known, f"sum {name}": np.where(known, values, 0)}
    for name, column in by_cell.items():
        sums[name] = np.bincount(group, column, n_groups).astype(float)
    sums = {name: values.reshape(*shape, *values.shape[1:]) for name, values in sums.items()}
    in_period = period[: len(frames.seen), None] == np.arange(shape[1])
    by_frame = _by_frame(table, cells, frames, block)
    return sums | {name: values @ in_period for name, values in by_frame.items()}


def _blocks(cells: Lineages) -> Ints:
    """For each row. A track that breaks and starts anew mostly stays in its block."""
    founder = cells.ancestry[0]
    founders = np.unique(founder)
    y, x = cells.position[cells.first[founders]].T
    band = y.argsort(kind="stable").argsort() * int(np.sqrt(BLOCKS)) // max(len(y), 1)
    block = np.lexsort((x, band)).argsort() * BLOCKS // max(len(y), 1)
    return np.asarray(block[np.searchsorted(founders, founder)][cells.track])


def _by_frame(
    table: pd.DataFrame, cells: Lineages, frames: Frames, block: Ints
) -> dict[str, Floats]:
    def total(values: Floats | Bools) -> Floats:
        n_frames = len(frames.seen)
        sums = np.bincount(block * n_frames + cells.frame, values, BLOCKS * n_frames)
        return np.asarray(sums.reshape(BLOCKS, n_frames) * frames.seen, float)

    count = total(cells.alive)
    area = total(np.nan_to_num(table["area_px"]) if "area_px" in table else 0.0 * cells.alive)
    share = np.nan_to_num(ratio(area, area.sum(axis=0)))
    return {
        "frames": np.broadcast_to(frames.seen / BLOCKS, count.shape),
        "count": count,
        "cover": share * np.where(frames.seen, frames.confluence, 0),
        **_growth(count, cells.clock, np.flatnonzero(frames.seen)),
    }


def _growth(count: Floats, clock: Floats, seen: Ints) -> dict[str, Floats]:
    """Two sums whose ratio is the least-squares slope of the log count against time.

    That slope is the mean of the slopes from frame to frame, weighted by a parabola.
    """
    gain, presence = np.zeros_like(count), np.zeros_like(count)
    if len(seen) > 1:
        count, time = count[:, seen], clock[seen]
        middle = (count[:, 1:] + count[:, :-1]) / 2
        parabola = np.cumsum(time.mean() - time)[:-1]
        weight = np.nan_to_num(ratio(parabola / parabola.mean(), middle.sum(axis=0)))
        weight *= count.sum(axis=0).mean()
        gain[:, seen[1:]] = weight * np.diff(count)
        presence[:, seen[1:]] = weight * middle * np.diff(time)
    return {"gain": gain, "presence": presence}
