"""The paper's states, from microstates: density peaks, grouped by how cells move between them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial import KDTree

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.dynamics.gpcca import memberships
from morphoscale.dynamics.markov import transition_matrix
from morphoscale.dynamics.peaks import rank_by_size

MOST_STATES = 8
"""That the spectrum may choose."""
SLOW, FAINT = 0.5, 0.15
"""A process with an eigenvalue above the first always gets a state; below the second, never."""
CORE_MEMBERSHIP = 0.8
DOMINANT = 0.9
"""A state with this share of the snippets is searched for slow processes within its peaks."""
MIN_STEPS = 200
"""In all, for any kinetics."""
MIN_STEPS_OUT = 20
"""From a peak or microstate, for it to have a say in the clustering."""

Basis = Literal["peaks", "microstates", "density"]


@dataclass(frozen=True)
class States:
    """A state for every microstate."""

    numbers: Ints
    """From 1, commonest first."""
    core: Bools
    """Microstates that belong to their state clearly. Mixed ones, such as mitoses, do not."""
    basis: Basis
    """What was grouped by its kinetics; "density" where there were too few steps for that."""
    spectrum: Floats
    """Real parts of the leading eigenvalues of what was grouped."""
    n_slow: int
    """How many of those became states."""
    dead_end: int | None = None
    """The state in which tracks end, if there is one."""


@dataclass(frozen=True)
class _Grouping:
    labels: Ints
    """For each microstate; -1 for those that had no say."""
    core: Bools
    basis: Basis
    spectrum: Floats

    @property
    def count(self) -> int:
        return len(np.unique(self.labels[self.labels >= 0]))

    def largest_share(self, populations: Floats) -> float:
        sizes = np.bincount(self.labels + 1, populations)[1:]
        return float(sizes.max() / sizes.sum())


def find_states(
    counts: Floats,
    populations: Floats,
    centres: Floats,
    basins: Ints,
    *,
    count: int | None = None,
    n_frames: int = 0,
    all_tracked: bool = True,
) -> States:
    """Group microstates into `count` states, or into as many as their spectrum shows.

    `counts` are transitions at a lag of at least the snippet length: at a shorter one, snippets
    that share frames make anything look metastable. `populations` are the microstates' numbers of
    snippets, `centres` their places and `basins` the density peaks that they lie under.
    A state needs more snippets than three odd cells could leave in a movie of `n_frames`.
    Unless `all_tracked`, the tracker passes over some cells, so a track's end is no sign of death.
    """
    total = populations.sum()
    least = float(np.clip(np.clip(3 * n_frames, total / 100, total / 10), 30, 500))
    ends = _dead_ends(counts, populations, basins) & all_tracked
    ends &= populations[ends].sum() >= least
    found = _group(counts, populations, basins, ends, None, least)
    if count is not None and found is not None:
        ends &= count > found.count
        found = _group(counts, populations, basins, ends, count - int(ends.any()), least)
    if found is None:
        found, ends = _by_density(populations, centres, basins, count), np.zeros_like(ends)

    labels = np.where(ends, found.labels.max() + 1, found.labels)
    placed = np.flatnonzero(labels >= 0)
    labels = labels[placed[KDTree(centres[placed]).query(centres)[1]]]
    numbers = rank_by_size(labels, populations) + 1
    dead_end = int(numbers[ends][0]) if ends.any() else None
    return States(numbers, found.core, found.basis, found.spectrum, found.count, dead_end)


def count_slow_processes(spectrum: Floats) -> int:
    """The number of states: up to the widest gap in the spectrum, and all that are clearly slow.

    Gaps are compared at twice the lag, where those among fast processes have closed.
    """
    most = min(int(np.sum(spectrum >= FAINT)), MOST_STATES)
    fewest = min(max(int(np.sum(spectrum >= SLOW)), 2), most)
    gaps = -np.diff(np.append(np.maximum(spectrum, 0), 0) ** 2)
    return fewest + int(np.argmax(gaps[fewest - 1 : most]))


def _dead_ends(counts: Floats, populations: Floats, basins: Ints) -> Bools:
    """Microstates under peaks that cells enter and are then lost from, as when they die."""
    expected = np.bincount(basins, populations) * counts.sum() / populations.sum()
    followed = np.bincount(basins, counts.sum(axis=1))
    return np.asarray(((expected >= MIN_STEPS_OUT) & (followed < expected / 10))[basins])


def _group(
    counts: Floats, populations: Floats, basins: Ints, ends: Bools, count: int | None, least: float
) -> _Grouping | None:
    """Group the peaks. Where they tell too little apart, group the microstates instead."""
    if counts.sum() < MIN_STEPS:
        return None
    peaks = _cluster(counts, populations, np.where(ends, -1, basins), count, least, "peaks")
    if peaks and (peaks.count == count if count else peaks.largest_share(populations) < DOMINANT):
        return peaks
    singles = np.where(ends, -1, np.arange(len(basins)))
    cut = _cluster(counts, populations, singles, count, least, "microstates")
    if count is not None:
        return cut
    known = peaks.count if peaks else 1
    return cut if cut and cut.count > known and cut.spectrum[known] >= SLOW else peaks


def _cluster(
    counts: Floats, populations: Floats, units: Ints, count: int | None, least: float, basis: Basis
) -> _Grouping | None:
    """G-PCCA of `units` of microstates, repeated without those too poorly seen or too small."""
    members = (units[:, None] == np.unique(units[units >= 0])).astype(float)
    # A number of states that was asked for is worth a rougher estimate.
    fewest_steps = MIN_STEPS_OUT if count is None else MIN_STEPS_OUT / 4
    while members.shape[1] >= (count or 1):
        between = members.T @ counts @ members
        weights = between.sum(axis=1)
        if (keep := weights >= fewest_steps).all():
            transitions = transition_matrix(between)
            spectrum = np.sort(np.linalg.eigvals(transitions).real)[::-1]
            belonging = memberships(transitions, weights, count or count_slow_processes(spectrum))
            sets = belonging.argmax(axis=1)
            sets[belonging.argmax(axis=0)] = np.arange(belonging.shape[1])  # so that none is empty
            keep = np.bincount(sets, populations @ members)[sets] >= least
            if keep.all():
                labels = np.where(members.any(axis=1), sets[members.argmax(axis=1)], -1)
                clarity = belonging.max(axis=1) / belonging.max(axis=0)[sets]
                return _Grouping(labels, members @ clarity >= CORE_MEMBERSHIP, basis, spectrum)
        members = members[:, keep]
    return None


def _by_density(populations: Floats, centres: Floats, basins: Ints, count: int | None) -> _Grouping:
    """Without kinetics: the larger peaks, or `count` compact regions of the map."""
    if count is None or len(centres) == 1:
        sizes = np.bincount(basins, populations)
        largest = np.argsort(-sizes, kind="stable")[:MOST_STATES]
        larger = largest[sizes[largest] >= sizes.max() / 10]
        labels = np.where(np.isin(basins, larger), basins, -1)
    else:
        labels = hierarchy.fcluster(hierarchy.ward(centres), count, "maxclust")
    return _Grouping(labels, labels >= 0, "density", np.empty(0))
