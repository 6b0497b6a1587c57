"""Observing a stored movie, of which only the frames that a memo does not know are read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial

from morphoscale.arrays import Image, Labels
from morphoscale.memo import Memo
from morphoscale.recalling import recall
from morphoscale.track.background import (
    Background,
    Match,
    find_background,
    hidden_digest,
    match_backgrounds,
)
from morphoscale.track.cells import FrameCells, find_cells
from morphoscale.track.drift import Shift, View, measure_shift, view_frame, weigh_witnesses
from morphoscale.track.settings import TrackScales, TrackSettings
from morphoscale.track.stretch import Stretch, follow


@dataclass(frozen=True)
class Scan:
    """A frame that has not been read."""

    key: tuple[str, str]
    """Two digests: one changes whenever the image does, and one whenever its labels do."""
    image: Callable[[], Image]
    labels: Callable[[], Labels]


@dataclass(frozen=True)
class _Frame:
    """Its cells, and the rest if that is asked for."""

    key: tuple[str, str]
    cells: FrameCells
    background_key: Callable[[], tuple[str, str]]
    """Cutting a mask or joining two leaves the background as it was."""
    background: Callable[[], Background]
    view: Callable[[], View]


def observe_scans(
    scans: Iterable[Scan | None], scales: TrackScales, settings: TrackSettings, memo: Memo
) -> Stretch:
    """As `observe` does, for a whole movie. None stands for a missed scan."""
    memo = so_far = memo.about(scales, settings.drift)
    measure = partial(_shift, scales=scales, method=settings.drift, memo=memo)
    cells, shifts, memos, reference = [], list[Shift | None](), [], None
    for scan in scans:
        frame = _frame(scan, settings.drift, memo) if scan else None
        shift, reference = follow(reference, [frame], measure)
        shifts += shift
        cells.append(frame.cells if frame else None)
        memos.append(so_far := so_far.about(frame and frame.key))
    return Stretch(tuple(cells), shifts=tuple(shifts), memos=tuple(memos))


def _frame(scan: Scan, method: str, memo: Memo) -> _Frame:
    image = cache(scan.image)
    cells = recall(memo.about(scan.key), FrameCells, lambda: find_cells(scan.labels(), image()))
    return _Frame(
        scan.key,
        cells,
        background_key=cache(lambda: (scan.key[0], hidden_digest(cells))),
        background=cache(lambda: find_background(image(), cells)),
        view=cache(lambda: view_frame(image(), scan.labels(), method)),
    )


def _shift(
    before: _Frame, after: _Frame, scales: TrackScales, method: str, memo: Memo
) -> Shift | None:
    def match() -> Match | None:
        return match_backgrounds(before.background(), after.background())

    def measure() -> Shift | None:
        if method != "correlation":
            return measure_shift(before.view(), after.view(), scales)
        backgrounds = memo.about(before.background_key(), after.background_key())
        return weigh_witnesses(recall(backgrounds, Match, match), before.cells, after.cells, scales)

    return recall(memo.about(before.key, after.key), Shift, measure)
