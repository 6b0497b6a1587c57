"""Observing a stored movie, of which only the frames that a memo does not know are read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial

from morphoscale.arrays import Image, Labels
from morphoscale.memo import Memo
from morphoscale.track.background import (
    Background,
    Match,
    find_background,
    hidden_digest,
    match_backgrounds,
)
from morphoscale.track.cells import FrameCells, find_cells
from morphoscale.track.drift import Shift, View, measure_shift, view_frame, weigh_witnesses
from morphoscale.track.recalling import recall
from morphoscale.track.settings import TrackScales, TrackSettings
from morphoscale.track.stretch import Stretch, follow


@dataclass(frozen=True)
class Scan:
    """A frame that has not been read."""

    image: str
    """A digest that changes whenever the image does."""
    labels: str
    """The same for its labels."""
    read: Callable[[], tuple[Image, Labels]]


def observe_scans(
    scans: Iterable[Scan | None], scales: TrackScales, settings: TrackSettings, memo: Memo
) -> Stretch:
    """As `observe` does, for a whole movie. None stands for a missed scan."""
    memo = so_far = memo.about(scales, settings.drift)
    measure = partial(_shift, scales=scales)
    cells, shifts, memos, reference = [], list[Shift | None](), [], None
    for scan in scans:
        frame = _Frame(scan, settings.drift, memo) if scan else None
        shift, reference = follow(reference, [frame], measure)
        shifts += shift
        cells.append(frame.cells if frame else None)
        memos.append(so_far := so_far.about(frame and frame.key))
    return Stretch(tuple(cells), shifts=tuple(shifts), memos=tuple(memos))


@dataclass(frozen=True)
class _Frame:
    scan: Scan
    method: str
    memo: Memo

    @property
    def key(self) -> tuple[str, str]:
        return self.scan.image, self.scan.labels

    @cached_property
    def cells(self) -> FrameCells:
        return recall(self.memo.about(self.key), FrameCells, lambda: find_cells(*self.pixels[::-1]))

    @cached_property
    def background_key(self) -> tuple[str, str]:
        """Cutting a mask or joining two leaves the background as it was."""
        return self.scan.image, hidden_digest(self.cells)

    @cached_property
    def view(self) -> View:
        return view_frame(*self.pixels, self.method)

    @cached_property
    def background(self) -> Background:
        return find_background(self.pixels[0], self.cells)

    @cached_property
    def pixels(self) -> tuple[Image, Labels]:
        return self.scan.read()


def _shift(before: _Frame, after: _Frame, scales: TrackScales) -> Shift | None:
    def measure() -> Shift | None:
        if after.method != "correlation":
            return measure_shift(before.view, after.view, scales)
        backgrounds = after.memo.about(before.background_key, after.background_key)
        match = recall(
            backgrounds, Match, lambda: match_backgrounds(before.background, after.background)
        )
        return weigh_witnesses(match, before.cells, after.cells, scales)

    return recall(after.memo.about(before.key, after.key), Shift, measure)
