"""Deaths, from how a cell looks and that it stops moving.

A cell is called dead from the frame on which it shrinks, gains contrast and comes to rest, if it
then stays so for as long as it is seen. A mitotic cell does the same, but divides or spreads again
within hours, and is larger. A cell that always looked like this is not called.
"""

import numpy as np
import pandas as pd

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.track.links import track_ids
from morphoscale.track.tracklets import Tracklets

SHRUNK_TO = 0.7
"""A corpse's area, at most, as a share of its own in life."""
SMALLER_THAN = 0.6
"""And of the usual cell's at the start of the movie. A cell that has only rounded up is larger."""
CONTRAST_GAIN = 1.2
STILL = 0.15
"""Its mean step, at most, in diameters of the usual cell."""
LEAST_FRAMES = 4
LEAST_MINUTES = 120
"""It must be seen like this for both of these, which is longer than a mitosis."""
FIRST_FRAMES = 5


def call_deaths(cells: Tracklets, parent: Ints, place: Floats, interval_min: float | None) -> Bools:
    """Which rows are dead. `place` is each one's centre without the stage's drift."""
    track = track_ids(parent)
    usual = np.median(cells.area[cells.frame < cells.frame[0] + FIRST_FRAMES])
    children = np.bincount(parent[parent >= 0], minlength=len(parent))
    look = pd.DataFrame(
        {
            "size": np.log(cells.area / usual),
            "contrast": np.log(cells.texture + 1e-30),
            "step": np.hypot(*(place - place[parent]).T) / (2 * np.sqrt(usual / np.pi)),
            "frames": 1,
        }
    )
    tracks = look.groupby(track)
    so_far, whole = tracks.cumsum(), tracks.transform("sum")
    # Each row is tried as the first of its track to be dead.
    life, after = so_far - look, whole - so_far + look
    before, since = life.div(life["frames"], axis=0), after.div(after["frames"], axis=0)

    def has_changed(to: pd.DataFrame) -> pd.Series:
        shrunk = to["size"] < np.minimum(before["size"] + np.log(SHRUNK_TO), np.log(SMALLER_THAN))
        return shrunk & (to["contrast"] > before["contrast"] + np.log(CONTRAST_GAIN))

    divides = np.bincount(track, children > 1)[track] > 0
    cut_off = np.bincount(track, (children == 0) & (cells.exposure > 0.1))[track] > 0
    lasts = after["frames"] >= max(LEAST_FRAMES, LEAST_MINUTES / (interval_min or np.inf))
    rests = after["step"] - look["step"] < STILL * (after["frames"] - 1)
    remaining = look[::-1].groupby(track[::-1])
    largest, faintest = remaining["size"].cummax()[::-1], remaining["contrast"].cummin()[::-1]
    recovers = (largest > before["size"]) | (faintest < before["contrast"])
    possible = has_changed(since) & has_changed(tracks.transform("last")) & lasts & rests
    possible &= ~recovers
    change = (before - since)["size"] + (since - before)["contrast"]
    fit = change * np.sqrt(life["frames"] * after["frames"] / whole["frames"])
    # The best change must itself pass, or a late mitosis would be dated back to seem long.
    onset = (fit == fit.groupby(track).transform("max")) & possible & ~divides & ~cut_off
    dead: Bools = onset.groupby(track).cummax().to_numpy()
    return dead
