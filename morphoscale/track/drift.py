"""Stage drift, from two witnesses: the background, and the pattern that the cells make.

Dust on the optics stands still when the stage moves, and cells can move together when it does
not, so neither is trusted alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special
from scipy.spatial import KDTree

from morphoscale.arrays import Bools, Floats, Image, Labels, kernel
from morphoscale.track.background import Background, Match, find_background, match_backgrounds
from morphoscale.track.cells import FrameCells, find_cells
from morphoscale.track.settings import TrackScales

VOTERS = 400
"""The most cells that are asked where they went. More would add cost and no certainty."""
FALSE_ALARMS = 0.005
"""How often cells that only wander are taken to have moved together."""
STEADY_STEPS = 3
"""How many steps on either side show whether the cells' common movement is steady."""
COURSE_STEPS, COURSE_ERRORS = 15, 5
"""With no background to go by, migration is this many standard errors over this many steps."""


@dataclass(frozen=True)
class View:
    """What is kept of a frame: its cells, and what the drift method needs of its pixels."""

    cells: FrameCells
    pixels: Background | Bools | None


class Shift(NamedTuple):
    """How things moved in the image from one frame to a later one, as (dy, dx)."""

    background: Floats
    cells: Floats
    """The background's, unless the cells clearly moved otherwise."""
    textured: bool = False
    """The background is more than dust."""
    moved: bool = False
    """The background clearly moved, so it belongs to the plate."""


def view_frame(image: Image, labels: Labels, method: str) -> View:
    """Reduce a frame to what `measure_shift` reads with this `TrackSettings.drift`."""
    cells = find_cells(labels, image)
    if method == "correlation":
        return View(cells, find_background(image, cells))
    return View(cells, labels > 0 if method == "stackreg" else None)


def measure_shift(before: View, after: View, scales: TrackScales) -> Shift | None:
    """The shift between two frames, or None if they show nothing to compare."""
    if isinstance(before.pixels, Background) and isinstance(after.pixels, Background):
        match = match_backgrounds(before.pixels, after.pixels)
        return weigh_witnesses(match, before.cells, after.cells, scales)
    if not (len(before.cells.label) and len(after.cells.label)):
        return None
    shift = np.zeros(2)
    if before.pixels is not None:
        from pystackreg import StackReg  # not installed on every system

        shift = StackReg(StackReg.TRANSLATION).register(before.pixels, after.pixels)[1::-1, 2]
    return Shift(shift, shift)


def weigh_witnesses(
    match: Match | None, before: FrameCells, after: FrameCells, scales: TrackScales
) -> Shift | None:
    """The shift between two frames, given how their backgrounds `match`."""
    have_cells = len(before.label) > 0 and len(after.label) > 0
    if match is None and not have_cells:
        return None
    if match and have_cells and not match.textured:
        match = None if _stayed(before, after, match.shift, scales) else match
    guess = match.shift if match else np.zeros(2)
    cells = _shift_of_cells(before, after, guess, scales) if have_cells else guess
    return Shift(guess, cells, bool(match and match.textured), bool(match and match.moved))


def stage_steps(shifts: Sequence[Shift]) -> Floats:
    """The stage's part in each of a movie's shifts, as (n, 2).

    Where the cells moved and the background did not, the background is taken to be on the optics.
    The exception is migration. If the background is textured or is often seen to move, the cells
    need only move steadily. Otherwise they keep their `_courses`, and the rest is the stage's.
    """
    relative = np.array([shift.cells - shift.background for shift in shifts])
    on_plate = 4 * sum(shift.moved for shift in shifts) > len(shifts)
    steps, courses = np.empty((len(shifts), 2)), _courses(relative)
    for t, shift in enumerate(shifts):
        migration = (shift.textured or on_plate) and _is_steady(relative, t)
        steps[t] = shift.background if shift.moved or migration else shift.cells - courses[t]
    return steps


def _courses(moves: Floats) -> Floats:
    """Where the cells moved together: their usual move then, if it stands out from its scatter."""
    courses, moved = np.zeros_like(moves), np.flatnonzero(moves.any(axis=-1))
    if len(moved) > STEADY_STEPS:
        for t in moved:
            near = moves[moved[np.argsort(np.abs(moved - t), kind="stable")[:COURSE_STEPS]]]
            usual = np.median(near, axis=0)
            scatter = np.sqrt(np.median(np.sum((near - usual) ** 2, axis=1)) / len(near))
            courses[t] = usual * (np.linalg.norm(usual) > COURSE_ERRORS * scatter)
    return courses


def _is_steady(moves: Floats, t: int) -> bool:
    first = max(t - STEADY_STEPS, 0)
    usual = np.median(moves[first : t + STEADY_STEPS + 1], axis=0)
    return bool(np.linalg.norm(moves[t] - usual) < 2 * np.linalg.norm(usual))


def _stayed(before: FrameCells, after: FrameCells, jump: Floats, scales: TrackScales) -> bool:
    """Whether the cells deny a jump of the specks, which may float or line up by chance."""
    centre = before.centre[_inside(before.centre + jump, after.shape)]
    if len(centre) < 2 or np.linalg.norm(jump) < 3 * scales.step_px:
        return False
    tree = KDTree(after.centre)
    staying, jumping = (np.median(tree.query(centre + shift)[0]) for shift in (0, jump))
    return bool(staying < jumping / 2)


def _shift_of_cells(
    before: FrameCells, after: FrameCells, guess: Floats, scales: TrackScales
) -> Floats:
    """The cells' common shift if it differs from `guess` beyond doubt, else `guess`."""
    stride = -(-len(before.label) // VOTERS)
    centre, area = before.centre[::stride].copy(), before.area[::stride].copy()
    step = max(scales.step_px, np.sqrt(np.median(area)) / 6)
    tree = KDTree(after.centre)
    start, jump = guess, _most_common_shift(centre, area, after, step)
    if np.linalg.norm(jump - guess) > 2 * step:
        jump = _paired_steps(centre, tree, jump, step).mean(axis=0)
        if _fits_better(centre, tree, jump, guess, step, after.shape):
            start = jump
    centre = centre[_inside(centre + start, after.shape)]
    if len(centre) < 2:
        return guess
    steps = _paired_steps(centre, tree, start, step)
    return steps.mean(axis=0) if _is_significant(steps - guess) else guess


def _is_significant(steps: Floats) -> bool:
    """An F test of the steps' mean against their scatter, which is at least that of pixelation."""
    n = len(steps)
    if n < 2:
        return False
    variance = max(steps.var(axis=0, ddof=1).mean(), 1 / 12)
    statistic = n * np.mean(steps.mean(axis=0) ** 2) / variance
    return bool(special.fdtrc(2, 2 * (n - 1), statistic) < FALSE_ALARMS)


def _most_common_shift(centre: Floats, area: Floats, after: FrameCells, step: float) -> Floats:
    """The peak of the cross-correlation of two frames' cell centres."""
    spacing = np.sqrt(np.prod(after.shape) / len(after.label))
    width = max(1.5 * step, min(spacing / 8, max(after.shape) / 128))
    half = (np.array(after.shape) / (2 * width)).astype(np.int64)
    counts = _count_shifts(centre, area, after.centre.T.copy(), after.area, width, *half)
    votes = counts[:-1].reshape(2 * half + 1)
    peaks = ndimage.uniform_filter(votes, 3) - ndimage.uniform_filter(votes, 7)
    peak = np.array(np.unravel_index(peaks.argmax(), peaks.shape))
    low = (peak - 1).clip(min=0)
    around = votes[low[0] : peak[0] + 2, low[1] : peak[1] + 2] + 1e-9
    shift: Floats = (low + ndimage.center_of_mass(around) - half) * width
    return shift


@kernel
def _count_shifts(
    a: Floats, a_area: Floats, b: Floats, b_area: Floats, width: float, half_y: int, half_x: int
) -> Floats:
    """A flat histogram of the shifts from every a (n, 2) to every b (2, m), and a bin for the rest.

    Pairs of like size count more. The bins are found in a loop of their own, which is vectorised.
    """
    columns = 2 * half_x + 1
    rest = (2 * half_y + 1) * columns
    votes, weights = np.zeros(rest + 1), np.empty(len(b_area))
    bins = np.empty(len(b_area), np.uint32)
    for i in range(len(a)):
        for j in range(len(bins)):
            y, x = np.rint((b[0, j] - a[i, 0]) / width), np.rint((b[1, j] - a[i, 1]) / width)
            inside = (abs(y) <= half_y) & (abs(x) <= half_x)
            bins[j] = (y + half_y) * columns + x + half_x if inside else rest
            weights[j] = min(a_area[i], b_area[j]) / max(a_area[i], b_area[j])
        for j in range(len(bins)):
            votes[bins[j]] += weights[j]
    return votes


def _paired_steps(centre: Floats, tree: KDTree, shift: Floats, step: float) -> Floats:
    """The steps of the cells that find a partner near a shift, which is refined on the way."""
    for _ in range(4):
        distance, nearest = tree.query(centre + shift)
        order = np.argsort(distance, kind="stable")
        paired = order[np.unique(nearest[order], return_index=True)[1]]
        paired = paired[distance[paired] <= 3 * max(float(np.median(distance[paired])), step)]
        steps: Floats = tree.data[nearest[paired]] - centre[paired]
        shift, before = np.median(steps, axis=0), shift
        if np.array_equal(shift, before):
            break
    return steps


def _fits_better(
    centre: Floats, tree: KDTree, jump: Floats, guess: Floats, step: float, shape: tuple[int, int]
) -> bool:
    """Whether a jump lines up more cells than the luckiest of all possible jumps would."""
    centre = centre[_inside(centre + jump, shape) & _inside(centre + guess, shape)]
    if len(centre) < 2:
        return False
    places = np.prod(shape) / (2 * np.pi * step**2)

    def log_odds(shift: Floats) -> Floats:
        distance = tree.query(centre + shift)[0]
        return np.asarray(np.log1p(4 * places / tree.n / (1 + (distance / step) ** 2 / 2) ** 2))

    usual = log_odds(guess)
    luck = np.log1p(4 * places) + 3 * np.sqrt(len(centre)) * usual.std()
    return bool(log_odds(jump).sum() - usual.sum() > luck)


def _inside(points: Floats, shape: tuple[int, int]) -> Bools:
    return np.asarray(((points >= 0) & (points < shape)).all(axis=1))
