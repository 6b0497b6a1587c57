"""The evidence for a division: a mother that rounds up or halves, daughters that last."""

import numpy as np
from scipy.spatial import KDTree

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.track.assignment import best_of_each
from morphoscale.track.costs import Cues, Events, cues_of
from morphoscale.track.events import squared_length
from morphoscale.track.mistakes import onward
from morphoscale.track.rounding import CLEARLY_ROUNDED, LATEST_PARTING, last_rounding
from morphoscale.track.tracklets import FRAMES_APART_PX, LONG_LIFE, Tracklets, walk

MITOSIS_FRAMES = 4
"""The frames on either side of a fork in which cells may look mitotic."""
ROUNDED_CONTRAST = 0.3
ROUNDED_ELONGATION = 0.3
"""A rounded cell has more and less than these, and is smaller and smoother than most."""
MERELY_ROUND_SHARE = 0.75
"""The share that her division needs if she was not seen to become so. Dying cells are round too."""
SOUND_MASKS = 4.0
"""The log odds that a fork gains in a field whose masks are sound."""
UNLIKELY_FORK = (0.0, -10.0, -20.0)
"""The `fork_odds` of a fork that the first pass did not consider."""
SHORTEST_CYCLE = 0.05
"""As a share of the time that the movie's cells take per division."""
SHORTEST_CYCLE_FRAMES = (2, 20)
"""Its limits. The upper one spares a few growing families among many resting cells."""


def propose_divisions(cells: Tracklets) -> Events:
    """Rows of (mother, her child, the other daughter). Each uses up a start and a mother."""
    further = _beside_rounded(cells)
    rows = np.vstack([cells.forks, further])
    odds = np.vstack([cells.fork_odds, np.tile(UNLIKELY_FORK, (len(further), 1))])
    possible = ~_heals(cells, rows) | last_rounding(cells, rows[:, 0]).is_mitosis
    possible |= _masks_are_sound(cells)
    rows, odds = rows[possible], odds[possible]
    mother, heir, other = rows.T
    past = walk(cells.parent, mother, LONG_LIFE)
    a, b = walk(cells.child, heir, LONG_LIFE), walk(cells.child, other, LONG_LIFE)
    both = (a >= 0) & (b >= 0)
    size = np.log(cells.area)
    apart = np.log1p(
        squared_length(cells.place[a] - cells.place[b]) / (cells.area[a] + cells.area[b])
    )
    share, gain, advantage = odds.T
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
    cues |= cues_of("rounding", _rounding_cues(cells, mother, a, b))
    cues |= {"mother_forked": _soonest(cells.forked, past)}
    for role, path in (("heir", a), ("other", b)):
        cues |= cues_of(role, _course(cells, path) | cells.future(path[:, 0]))
        cues |= {f"{role}_forks": _soonest(cells.forked, path[:, 1:])}
    members = np.column_stack([other, len(cells.frame) + mother, np.full(len(mother), -1)])
    return Events(rows, members, cues | cells.context)


def least_gain(cells: Tracklets, divisions: Events) -> Floats:
    """Where masks are sound, a fork that the first pass was sure of is a division."""
    odds = np.asarray(divisions.cues["share"])
    return np.where((odds > 0) & _masks_are_sound(cells), odds + SOUND_MASKS, -np.inf)


def has_evidence(cells: Tracklets, mothers: Ints, share: Floats) -> Bools:
    """Which mothers did more than a mask that comes apart by mistake would have done.

    That halves too. So where masks are not sound and there are images, she must round up.
    """
    if not cells.contrast.any() or _masks_are_sound(cells):
        return np.ones(len(mothers), bool)
    rows = walk(cells.parent, mothers, MITOSIS_FRAMES - 1)
    ball = (cells.contrast[rows] > ROUNDED_CONTRAST) & (cells.elongation[rows] < ROUNDED_ELONGATION)
    rounded = (rows >= 0) & ball & (cells.size[rows] < 0) & (cells.raggedness[rows] < 0)
    merely_round = rounded.any(axis=1) & (share > MERELY_ROUND_SHARE)
    # One rounding speaks for one division: the surest.
    rounding, surest = last_rounding(cells, mothers), np.zeros(len(mothers), bool)
    surest[best_of_each(rounding.row, share)] = True
    return np.asarray(merely_round | (rounding.is_mitosis & surest))


def _masks_are_sound(cells: Tracklets) -> bool:
    """Whether forks outnumber the masks that merge or come from nowhere, by a clear margin."""
    forks = np.count_nonzero(cells.fork_odds[:, 0] > 0.5)
    return bool(1.5 * (cells.counts["merged"] + cells.counts["orphans"]) < forks)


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


def _beside_rounded(cells: Tracklets) -> Ints:
    """Further forks: a daughter may first lie in a neighbour's mask, or have none."""
    starts, heirs = np.flatnonzero(cells.parent < 0), np.flatnonzero(cells.parent >= 0)
    if not cells.contrast.any() or not len(heirs):
        return np.empty((0, 3), np.int64)
    tree = KDTree(cells.points[heirs], balanced_tree=False)
    distance, near = tree.query(cells.points[starts], 4, distance_upper_bound=FRAMES_APART_PX / 2)
    start, rank = np.nonzero(np.isfinite(distance))
    heir, other = heirs[near[start, rank]], starts[start]
    beside = distance[start, rank] < np.sqrt(cells.area[heir]) + np.sqrt(cells.area[other])
    rows = np.column_stack([cells.parent[heir], heir, other])[beside]
    rows = rows[last_rounding(cells, rows[:, 0]).ball > CLEARLY_ROUNDED]
    pair = np.array([0, len(cells.frame), 1])
    further: Ints = rows[np.isin(rows @ pair, cells.forks @ pair, invert=True)]
    return further


def _heals(cells: Tracklets, forks: Ints) -> Bools:
    """Whether both masks soon run into one that is about as large as the two."""
    a, b = (walk(cells.child, rows, MITOSIS_FRAMES - 1) for rows in forks.T[1:])
    after = onward(cells)
    joined = (a >= 0) & (b >= 0) & (after[a] == after[b]) & (after[a] >= 0)
    whole = cells.area[after[a]] > 0.85 * (cells.area[a] + cells.area[b])
    return np.asarray((joined & whole).any(axis=1))


def _rounding_cues(cells: Tracklets, mother: Ints, a: Ints, b: Ints) -> dict[str, Floats]:
    """How clearly she rounded up and how long ago, given her daughters' paths `a` and `b`."""
    rounding = last_rounding(cells, mother)
    row, heir, other = rounding.row, a[:, 0], b[:, 0]
    later = np.hstack([a, b])
    between = (cells.place[heir] + cells.place[other]) / 2
    return {
        "ball": rounding.ball,
        "rise": rounding.rise,
        "fall": cells.contrast[row] - np.mean(cells.contrast[later], axis=1, where=later >= 0),
        "ago": np.log1p(cells.frame[mother] - cells.frame[row]),
        "size": cells.size[row],
        "raggedness": cells.raggedness[row],
        "to_other": np.log1p(
            squared_length(cells.place[other] - cells.place[row]) / cells.area[row]
        ),
        "to_both": np.log1p(squared_length(between - cells.place[row]) / cells.area[row]),
        # If a mask has come out of her since, her daughters have parted already.
        "spent": _forks_since(cells, mother, row),
    }


def _forks_since(cells: Tracklets, mother: Ints, rounded: Ints) -> Floats:
    path = walk(cells.parent, mother, LATEST_PARTING)
    since = (path >= 0) & (cells.frame[path] > cells.frame[rounded, None])
    forks: Floats = np.sum(cells.forked[path], axis=1, where=since)
    return forks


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
