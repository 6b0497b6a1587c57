"""What a field's steps show: drift of the stage, and links that are too long to be true."""

import numpy as np
import pandas as pd

from morphoscale.arrays import Bools, Floats, Ints

LEAP = 20
"""A step is no link if it is this many times the 99th percentile of the field's other steps."""
LEAST_STEPS = 5
"""With fewer, there is no telling what is usual."""
JUMP = 4
"""A field has jumped if its common step is this many times the spread of its cells' steps."""
SHAKE = 2
"""A field shakes if its common step, as a rule, is this many standard errors off its course."""

_COURSE_FRAMES, _FLOW_FRAMES = 7, 15
_ROUNDING = 1e-3


def find_drift(positions: Floats, parent: Ints, frame: Ints, n_frames: int) -> Floats:
    """(frames, 2): what to add to the positions, so that the stage stands still.

    With no background to go by, drift is the part of the cells' common step that is too abrupt
    to be theirs. Cells that all crawl one way keep their motion.
    """
    moved = np.flatnonzero((parent >= 0) & (frame[parent] + 1 == frame))
    common, spread, count = _common_steps(positions[moved] - positions[parent[moved]], frame[moved])
    shifts = np.zeros((n_frames, 2))
    if len(common) > 2:
        course = common.rolling(_COURSE_FRAMES, min_periods=1, center=True).median()
        off = _length(common - course)
        # A few cells, such as two sisters, move together by chance.
        least = (JUMP + 24 / count**2) * spread.clip(lower=spread.median())
        is_shifted = off > np.maximum(least, _length(course))
        errors = (off / spread * np.sqrt(count))[count >= LEAST_STEPS]
        if len(errors) >= LEAST_STEPS and errors.median() > SHAKE:
            course = _flow(common.mask(pd.Series(off > 5 * np.median(off), common.index), axis=0))
            is_shifted |= count > 2
        shifts[common.index[is_shifted]] = (course - common)[is_shifted]
    return shifts.cumsum(axis=0)


def find_leaps(
    positions: Floats, parent: Ints, frame: Ints, track: Ints, longest: float | None
) -> Bools:
    """Which cells are too far from their parents. `longest` is a limit for one frame, if known."""
    linked = np.flatnonzero(parent >= 0)
    lengths = _length(positions[linked] - positions[parent[linked]])
    lengths /= frame[linked] - frame[parent[linked]]
    is_leap = lengths > (longest or _longest(lengths))
    if longest is None and is_leap.any():
        # One cell may be fast among still ones, and daughters land a cell's width apart.
        others = pd.Series(lengths).groupby(track[linked])
        is_fast = (others.transform("size") > 2) & (lengths < 5 * others.transform("median"))
        is_daughter = track[linked] != track[parent[linked]]
        is_leap &= ~is_fast.to_numpy() & ~(is_daughter & (lengths < 5 * _longest(lengths)))
    return np.isin(np.arange(len(parent)), linked[is_leap])


def _length(vectors: Floats) -> Floats:
    lengths: Floats = np.hypot(*np.asarray(vectors).T)
    return lengths


def _common_steps(steps: Floats, frame: Ints) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """For each frame with several steps: their robust mean, their spread about it, and how many."""
    frames = pd.DataFrame(steps).groupby(frame)
    middle, count = frames.median(), frames.size()
    own = np.repeat(np.arange(len(count)), count)
    residuals = steps - middle.to_numpy()[own]
    lengths = _length(residuals).clip(min=_ROUNDING)
    clipped = np.minimum(lengths, 3 * pd.Series(lengths).groupby(own).median().to_numpy()[own])
    common = middle + pd.DataFrame(residuals * (clipped / lengths)[:, None]).groupby(frame).mean()
    spread = np.sqrt(pd.Series(clipped**2).groupby(frame).mean())
    return common[count > 1], spread[count > 1], count[count > 1]


def _flow(common: pd.DataFrame) -> pd.DataFrame:
    """The slow part of a shaking field's common steps, if it is more than the shaking leaves."""
    flow = common.rolling(_FLOW_FRAMES, min_periods=1, center=True).mean().fillna(0)
    chance = ((common - flow) ** 2).mean().sum() / min(len(common), _FLOW_FRAMES)
    return flow * ((flow**2).mean().sum() > 3 * chance)


def _longest(lengths: Floats) -> float:
    """The limit grows with a tail of ever longer steps, and stops at a gap."""
    lengths = lengths[lengths > _ROUNDING]
    if len(lengths) < LEAST_STEPS:
        return np.inf
    limit = LEAP * np.median(lengths)
    while (wider := LEAP * np.quantile(lengths[lengths <= limit], 0.99, method="lower")) > limit:
        limit = wider
    return float(limit)
