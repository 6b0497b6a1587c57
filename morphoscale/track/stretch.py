"""All that linking needs of a stretch of consecutive frames.

Only observing reads pixels. A movie may be cut anywhere, observed piece by piece in parallel, and
joined again, with the same result.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from morphoscale.arrays import Floats, Image, Labels
from morphoscale.memo import Memo
from morphoscale.track.cells import FrameCells
from morphoscale.track.drift import Shift, View, measure_shift, view_frame
from morphoscale.track.settings import TrackScales, TrackSettings


@dataclass(frozen=True)
class Stretch:
    cells: tuple[FrameCells | None, ...] = ()
    """Of each frame; None for a missed scan."""
    lead: tuple[View | None, ...] = ()
    """The frames up to the first with cells, whose shifts depend on what came before."""
    shifts: tuple[Shift | None, ...] = ()
    """Of each frame after the lead, from the last one that was of use."""
    reference: View | None = None
    """What the next frame is measured against; None until a frame has cells."""
    memos: tuple[Memo, ...] = ()
    """Of a stored movie: for each frame, what follows from it and from all before it."""

    def join(self, later: "Stretch", scales: TrackScales) -> "Stretch":
        cells = self.cells + later.cells
        if self.reference is None:
            return Stretch(cells, self.lead + later.lead, later.shifts, later.reference)
        measure = partial(measure_shift, scales=scales)
        between, reference = follow(self.reference, later.lead, measure)
        shifts = self.shifts + between + later.shifts
        return Stretch(cells, self.lead, shifts, later.reference or reference)

    def all_shifts(self, scales: TrackScales) -> tuple[Shift | None, ...]:
        """One for each frame, if the movie starts with this stretch."""
        return follow(None, self.lead, partial(measure_shift, scales=scales))[0] + self.shifts


def observe(
    frames: Iterable[tuple[Image, Labels] | None], scales: TrackScales, settings: TrackSettings
) -> Stretch:
    """Read the frames once, in order. None stands for a missed scan."""
    stretch = Stretch()
    for pixels in frames:
        view = None if pixels is None else view_frame(*pixels, settings.drift)
        reference = view if view and len(view.cells.label) else None
        frame = Stretch((view.cells if view else None,), (view,), (), reference)
        stretch = stretch.join(frame, scales)
    return stretch


def cell_offsets(shifts: Sequence[Shift | None]) -> Floats:
    """(frames, 2): how far the cells have moved together since the movie began."""
    steps = [shift.cells if shift else np.zeros(2) for shift in shifts]
    return np.reshape(steps, (-1, 2)).cumsum(axis=0)


class _HasCells(Protocol):
    @property
    def cells(self) -> FrameCells: ...


Seen = TypeVar("Seen", bound=_HasCells)


def follow(
    reference: Seen | None,
    views: Sequence[Seen | None],
    measure: Callable[[Seen, Seen], Shift | None],
) -> tuple[tuple[Shift | None, ...], Seen | None]:
    """Follow the stage past missed scans and blank frames: the shifts, and the last reference."""
    shifts = []
    for view in views:
        shifts.append(measure(reference, view) if reference and view else None)
        if view and (shifts[-1] or not reference or not len(reference.cells.label)):
            reference = view
    return tuple(shifts), reference
