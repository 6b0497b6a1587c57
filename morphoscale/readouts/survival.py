"""Times to division and to death, of cells that may be lost or outlast the movie first."""

from collections.abc import Mapping

import numpy as np

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.density import ratio
from morphoscale.readouts.lineages import Lineages

MOST_BINS = 100
"""Of time. In a longer movie, the hazard is taken to be constant over a few frames."""


def bin_width(n_frames: int) -> int:
    return -(-n_frames // MOST_BINS)


def sum_risks(cells: Lineages, group: Ints, n_groups: int, n_frames: int) -> dict[str, Floats]:
    """(groups, bins) life tables: of division by age, and of death by the movie's time.

    A cell is at risk in each frame from which it was followed further, over a gap too. Only those
    whose birth was seen have an age.
    """
    width = bin_width(n_frames)
    n_bins = -(-n_frames // width)
    now = cells.time.round()
    frames = np.where(cells.divides, 1, (cells.time + cells.at_risk).round() - now).astype(np.int64)
    rows = np.repeat(np.arange(len(frames)), frames)
    waited = np.arange(len(rows)) - np.repeat(frames.cumsum() - frames, frames)
    is_last = waited == frames[rows] - 1

    def table(times: Floats, weights: Floats | None = None) -> Floats:
        known = np.isfinite(times)
        place = (times[known] // width).astype(np.int64).clip(0, n_bins - 1)
        place += group[rows[known]] * n_bins
        counts = np.bincount(place, None if weights is None else weights[known], n_groups * n_bins)
        return counts.reshape(n_groups, n_bins).astype(float)

    age, time = cells.age.round()[rows] + waited - 1, now[rows] + waited
    return {
        "division_risk": table(age),
        "division_events": table(age, 1.0 * cells.divides[rows]),
        "death_risk": table(time),
        "death_events": table(time, 1.0 * (cells.dies[rows] & is_last)),
    }


def kaplan_meier(sums: Mapping[str, Floats], event: str, width: int) -> Floats:
    """The share that has not met the `event` by the end of each bin."""
    return np.cumprod((1 - _hazard(sums, event)) ** width, axis=-1)


def mean_cycle(sums: Mapping[str, Floats], width: int) -> tuple[Floats, Floats]:
    """The area under the curve of undivided cells, and the share of it that lies past the data.

    Past the oldest cell seen, the curve falls at the rate at which it ended.
    """
    risk, events = sums["division_risk"], sums["division_events"]
    hazard, undivided = _hazard(sums, "division"), kaplan_meier(sums, "division", width)
    before = np.concatenate([np.ones_like(undivided[..., :1]), undivided[..., :-1]], axis=-1)
    within = np.where(hazard > 0, ratio(before - undivided, hazard), before * width)
    is_seen = np.cumsum(risk[..., ::-1], axis=-1)[..., ::-1] > 1e-6
    lateness = (1 - before) ** 4
    last_hazard = ratio(np.sum(lateness * events, axis=-1), np.sum(lateness * risk, axis=-1))
    beyond = np.where(undivided[..., -1] > 0, ratio(undivided[..., -1], last_hazard), 0)
    mean = np.sum(within * is_seen, axis=-1) + beyond
    return mean, ratio(beyond, mean)


def _hazard(sums: Mapping[str, Floats], event: str) -> Floats:
    risk = sums[f"{event}_risk"]
    return np.asarray(
        np.nan_to_num(ratio(sums[f"{event}_events"], risk * (risk > 1e-6))).clip(0, 1)
    )
