"""Running the tracker on the training movies, and marking what it proposes against the truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.track.assignment import first_come
from morphoscale.track.costs import Costs, Events, Network
from morphoscale.track.drift import View
from morphoscale.track.first_pass import Step, find_tracklets, match_frames
from morphoscale.track.lineage import explain, join_tracklets, link_cues, propose_explanations
from morphoscale.track.scales import measure_scales
from morphoscale.track.tracklets import Tracklets
from training.tracker.fitting import Examples, Problem
from training.tracker.movies import Movie

CALIBRATION_PAIRS = 4
MAX_GAP_FRAMES = 4
KIN = 0.5
"""The least kinship of two masks that are rightly linked."""


def _linear(bias: float, **weights: float) -> Network:
    limits = np.repeat([[-np.inf], [np.inf]], len(weights), axis=1)
    return Network(tuple(weights), limits, (np.array([*weights.values(), bias])[:, None],))


FIRST_GUESS = {
    "link": _linear(6, pair_step=-2, pair_like_size=1, pair_of_old=2, pair_of_new=2),
    "fork": _linear(-1, step=-1, far_of_new=4, unequal=-2),
}
"""Only gives the first round some links, so that its cells have histories."""


@dataclass(frozen=True)
class Tracked:
    movie: Movie
    cells: Tracklets
    frames: list[Problem]
    """The links and forks between each pair of frames."""


def track(movie: Movie, costs: Costs) -> Tracked:
    """Calibrate on a few pairs of frames, as a run does, and make the first pass."""
    views = [View(cells, None) for cells in movie.frames]
    pairs = [
        (_shifted(views[t], movie.offsets[t + 1] - movie.offsets[t]), views[t + 1])
        for t in np.random.default_rng(0).permutation(len(views) - 1)
        if len(views[t].cells.label) and len(views[t + 1].cells.label)
    ]
    area = np.median(np.concatenate([cells.area for cells in movie.frames]))
    scales = measure_scales(pairs[:CALIBRATION_PAIRS], 2 * np.sqrt(area / np.pi), costs)
    steps = list(match_frames(movie.frames, movie.offsets, scales, MAX_GAP_FRAMES, costs))
    return Tracked(movie, find_tracklets(steps, scales), list(_frame_problems(movie, steps)))


def movie_problem(tracked: Tracked) -> Problem:
    """The explanations of its tracklets' starts. Of rival true ones, the briefest counts."""
    cells, truth = tracked.cells, tracked.movie.truth
    events = propose_explanations(cells, MAX_GAP_FRAMES)
    merit = {}
    for kind, each in events.items():
        frames = np.abs(np.diff(cells.frame[each.rows[:, :2]])[:, 0])
        merit[kind] = truth.happened(kind, each.rows, cells) / (frames + (kind == "gap") / 2 + 1)
    # Sisters who merge and part again have not divided twice.
    merit["division"] = merit["division"] * (1 + events["division"].cues["share"] / 100) / 50
    return _problem(events, merit)


def link_problem(tracked: Tracked, costs: Costs) -> Problem:
    """The links that the tracker ends up with, and which are right."""
    cells, truth = tracked.cells, tracked.movie.truth
    parent, share = join_tracklets(cells, explain(cells, MAX_GAP_FRAMES, costs), MAX_GAP_FRAMES)
    new = np.flatnonzero(parent >= 0)
    right = truth.kinship(parent[new], new) > KIN
    return {"right": Examples.of(link_cues(cells, parent, share), new[:, None], right)}


def _shifted(view: View, shift: Floats) -> View:
    dy, dx = np.rint(shift).astype(int)
    runs = view.cells.runs + np.array([dy, dx, dx], view.cells.runs.dtype)
    box = view.cells.box + np.array([dy, dy, dx, dx])
    return View(view.cells._replace(centre=view.cells.centre + shift, runs=runs, box=box), None)


def _frame_problems(movie: Movie, steps: Sequence[Step]) -> Iterator[Problem]:
    """Of rival true events, a fork counts before a link, and then the closest kin."""
    first = np.cumsum([0, *(len(step.cells.label) for step in steps)])
    matched = [(k, step.matching()) for k, step in enumerate(steps) if step.matching]
    if not matched:
        return
    links, forks = (
        [each.events[kind].rows + first[[k - 1, k, k]] for k, each in matched]
        for kind in ("link", "fork")
    )
    kinships = _in_parts(movie.truth.kinship(*np.concatenate(links)[:, :2].T), links)
    divided = _in_parts(movie.truth.is_fork(*np.concatenate(forks).T), forks)
    for (_, each), kinship, is_fork in zip(matched, kinships, divided, strict=True):
        link, fork = each.events["link"].cues, each.events["fork"].cues
        overlap = link["pair_of_old"] * link["pair_of_new"]
        halves = is_fork * (10 - fork["unequal"].clip(max=5))
        merit = {"link": (kinship > KIN) * (kinship + overlap / 2), "fork": halves}
        problem = _problem(each.events, merit)
        yield problem | {"fork": replace(problem["fork"], links=each.pairs.sisters)}


def _in_parts(values: Floats | Bools, parts: Sequence[Ints]) -> list[Floats]:
    return np.split(values, np.cumsum([len(part) for part in parts])[:-1])


def _problem(events: dict[str, Events], merit: dict[str, Floats]) -> Problem:
    """Those that happened are the events with merit, as far as they do not exclude each other."""
    members = np.concatenate([each.members for each in events.values()])
    members[members >= 0] = np.unique(members[members >= 0], return_inverse=True)[1]
    value = np.concatenate([*merit.values()])
    order = np.argsort(-value, kind="stable")[: np.count_nonzero(value)]
    happened = np.zeros(len(value), bool)
    happened[order] = first_come(members[order], members.max(initial=0) + 1)
    rows = [each.rows for each in events.values()]
    parts = zip(events.items(), _in_parts(members, rows), _in_parts(happened, rows), strict=True)
    return {kind: Examples.of(each.cues, *part) for (kind, each), *part in parts}
