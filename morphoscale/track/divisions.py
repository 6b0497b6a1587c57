"""The evidence for a division: a mother that rounds up or halves, daughters that last."""

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.track.costs import Cues, Events, cues_of
from morphoscale.track.events import squared_length
from morphoscale.track.tracklets import LONG_LIFE, Tracklets, walk

MITOSIS_FRAMES = 4
"""The frames on either side of a fork in which cells may look mitotic."""
ROUNDED_CONTRAST = 0.3
ROUNDED_ELONGATION = 0.3
"""A rounded cell has more and less than these, and is smaller and smoother than most."""
SHORTEST_CYCLE = 0.05
"""As a share of the time that the movie's cells take per division."""
SHORTEST_CYCLE_FRAMES = (2, 20)
"""Its limits. The upper one spares a few growing families among many resting cells."""


def propose_divisions(cells: Tracklets) -> Events:
    """Rows of (mother, her child, the other daughter). Each uses up a start and a mother."""
    mother, heir, other = cells.forks.T
    past = walk(cells.parent, mother, LONG_LIFE)
    a, b = walk(cells.child, heir, LONG_LIFE), walk(cells.child, other, LONG_LIFE)
    both = (a >= 0) & (b >= 0)
    size = np.log(cells.area)
    apart = np.log1p(
        squared_length(cells.place[a] - cells.place[b]) / (cells.area[a] + cells.area[b])
    )
    share, gain, advantage = cells.fork_odds.T
    cues: Cues = {
        "share": log_odds(share),
        "gain": gain,
        "advantage": advantage,
        "halving": np.logaddexp(size[heir], size[other]) - size[mother],
        "unequal": np.abs(size[heir] - size[other]),
        "stays_unequal": np.abs(np.mean(size[a] - size[b], axis=1, where=both)),
        "stays_unlike": np.abs(np.mean(cells.contrast[a] - cells.contrast[b], axis=1, where=both)),
        "apart": apart[:, 0],
        "stays_apart": np.mean(apart, axis=1, where=both),
        "exposure": np.maximum(cells.exposure[mother], cells.exposure[other]),
        "in_source": cells.in_source[other],
        "heir_share": log_odds(cells.share[heir]),
        # A mask that has just swallowed a neighbour will soon let it go.
        "swelling": np.max(
            size[past[:, :-1]] - size[past[:, 1:]], axis=1, where=past[:, 1:] >= 0, initial=0
        ),
    }
    cues |= cues_of("mother", _course(cells, past) | cells.past(mother))
    cues |= {"mother_forked": _soonest(cells.forked, past)}
    for role, path in (("heir", a), ("other", b)):
        cues |= cues_of(role, _course(cells, path) | cells.future(path[:, 0]))
        cues |= {f"{role}_forks": _soonest(cells.forked, path[:, 1:])}
    members = np.column_stack([other, len(cells.frame) + mother, np.full(len(mother), -1)])
    return Events(cells.forks, members, cues | cells.context)


def has_evidence(cells: Tracklets, mothers: Ints) -> Bools:
    """Which mothers did more than a mask that comes apart by mistake would have done.

    That halves too. So where mistakes outnumber divisions and there are images, she must round up.
    """
    if not cells.contrast.any() or cells.counts["merged"] + cells.counts["orphans"] <= len(mothers):
        return np.ones(len(mothers), bool)
    rows = walk(cells.parent, mothers, MITOSIS_FRAMES - 1)
    ball = (cells.contrast[rows] > ROUNDED_CONTRAST) & (cells.elongation[rows] < ROUNDED_ELONGATION)
    rounded = (rows >= 0) & ball & (cells.size[rows] < 0) & (cells.raggedness[rows] < 0)
    return np.asarray(rounded.any(axis=1))


def without_repeats(divisions: Ints, share: Floats, frame: Ints, parent: Ints) -> Bools:
    """Which divisions to keep, so that no lineage has two within an impossible time.

    The surer one stays. What is impossible follows from the movie's own rate, because the interval
    may be unknown and bacteria divide in minutes.
    """
    per_division = len(frame) / max(len(divisions), 1)
    shortest = round(np.clip(SHORTEST_CYCLE * per_division, *SHORTEST_CYCLE_FRAMES))
    born = np.full(len(frame), -1)
    born[divisions[:, 1:]] = np.arange(len(divisions))[:, None]
    past = walk(parent, divisions[:, 0], shortest - 1)
    recent = (past >= 0) & (frame[divisions[:, 1:2]] - frame[past] < shortest)
    later, step = np.nonzero(recent & (born[past] >= 0))
    clashes = np.column_stack([born[past[later, step]], later])
    kept = np.ones(len(divisions), bool)
    for clash in clashes[np.argsort(-share[clashes].max(axis=1), kind="stable")]:
        if kept[clash].all():
            kept[clash[share[clash].argmin()]] = False
    return kept


def log_odds(share: Floats) -> Floats:
    """Finite even for 0 and 1."""
    odds: Floats = np.log((share + 1e-5) / (1 + 1e-5 - share.clip(max=1)))
    return odds


def _course(cells: Tracklets, path: Ints) -> dict[str, Floats]:
    """How cells look at a fork, near it, and further along a `path` that leads away from it."""
    near = (path >= 0) & (np.arange(path.shape[1]) < MITOSIS_FRAMES)
    far = (path >= 0) & ~near
    far = np.where(far.any(axis=1, keepdims=True), far, near)
    cues: dict[str, Floats] = {}
    for name, sign in (("size", -1), ("elongation", -1), ("raggedness", -1), ("contrast", 1)):
        values = getattr(cells, name)[path]
        usual = np.mean(values, axis=1, where=far)
        extreme = np.max(sign * (values - usual[:, None]), axis=1, where=near, initial=-np.inf)
        cues |= {name: values[:, 0], f"usual_{name}": usual, f"mitotic_{name}": extreme}
    return cues


def _soonest(forked: Floats, path: Ints) -> Floats:
    """High if another fork is sure and near along the path."""
    weighted: Floats = np.sum(forked[path] / np.arange(1, path.shape[1] + 1), 1, where=path >= 0)
    return weighted
