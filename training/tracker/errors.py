"""A segmenter's mistakes, made on purpose. They last, and some cells are prone to them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from morphoscale.arrays import Floats, Labels
from training.tracker.colonies import log_uniform

KINDS = ("missed", "merged", "split", "bitten", "stolen")
"""A bitten cell loses a piece to the background, and a stolen piece goes to a neighbour."""


@dataclass
class _Mistake:
    kind: str
    frames: int
    direction: Floats
    share: float
    neighbour: int = 0


class _Blindness:
    """Some pairs of cells cannot be told apart for as long as they are in close contact."""

    def __init__(self, share: float, rng: np.random.Generator) -> None:
        self._share, self._rng = share, rng
        self._limit: dict[tuple[int, int], float] = {}

    def merge(self, labels: Labels) -> Labels:
        ends = np.hstack(
            [
                np.array([each[:-2], each[2:]])[:, each[:-2] != each[2:]]
                for each in (labels, labels.T)
            ]
        )
        pairs, contact = np.unique(
            np.sort(ends[:, ends.all(axis=0)], 0), axis=1, return_counts=True
        )
        area, rng = np.bincount(labels.ravel()), self._rng
        contact = contact / np.sqrt(area[pairs].min(axis=0)) * rng.lognormal(0, 0.15, len(contact))
        merged = np.arange(len(area), dtype=np.uint32)
        for (a, b), length in zip(pairs.T.tolist(), contact, strict=True):
            if (a, b) not in self._limit:
                crowded = max(len(contact) / np.count_nonzero(area), 0.5)
                prone = rng.random() < self._share / (2 * crowded)
                self._limit[a, b] = rng.uniform(0.3, 3) if prone else np.inf
            if length > self._limit[a, b]:
                merged[b] = merged[a]
        return merged[labels]


def spoil(
    movie: Iterable[Labels], mothers: dict[int, int], rate: float, rng: np.random.Generator
) -> Iterator[Labels]:
    """`rate` is the mistakes that begin per cell and frame. The labels must be the tracks."""
    mix, lasting = rng.dirichlet([1, 2.5, 2, 0.7, 0.7]), log_uniform(rng, 1, 6)
    blindness = _Blindness(min(15 * rate, 0.8) * rng.random(), rng)
    late_parting, delay = rng.uniform(0, 0.8) * (rate > 0), log_uniform(rng, 1.2, 5)
    born: dict[int, float] = {}
    proneness: dict[int, float] = {}
    mistakes: dict[int, _Mistake] = {}

    def begin(kind: str, frames: float) -> _Mistake:
        return _Mistake(kind, rng.geometric(1 / frames), rng.normal(size=2), rng.uniform(0.12, 0.5))

    for frame, labels in enumerate(movie):
        boxes = {k: box for k, box in enumerate(ndimage.find_objects(labels), 1) if box}
        for track in boxes:
            if track not in proneness:
                proneness[track] = rng.lognormal(-0.5, 1)
                born[track] = frame if frame and track in mothers else -np.inf
                if mothers.get(track + 1, -1) == mothers.get(track) and rng.random() < late_parting:
                    mistakes[track] = begin("merged", delay)
                    mistakes[track].neighbour = track + 1
            # The first frame has its share of mistakes that began earlier.
            chance = rate * proneness[track] * (1 if frame else 2 * lasting)
            # Small and faint, a daughter is easily lost to a neighbour.
            lost = late_parting / 4 / (1 + frame - born[track]) ** 2
            if track not in mistakes and rng.random() < lost:
                mistakes[track] = begin(rng.choice(["merged", "merged", "missed"]), delay)
            if track not in mistakes and rng.random() < chance:
                frames = lasting * (5 if rng.random() < 0.15 else 1)
                mistakes[track] = begin(rng.choice(KINDS, p=mix), frames)
        spoilt, spare = blindness.merge(labels) if rate else labels.copy(), labels.max() + 1
        for track, mistake in mistakes.items():
            if track in boxes:
                box = tuple(slice(max(s.start - 3, 0), s.stop + 3) for s in boxes[track])
                _make(mistake, labels[box], spoilt[box], track, spare + track, rng)
            mistake.frames -= 1
        mistakes = {track: mistake for track, mistake in mistakes.items() if mistake.frames}
        yield spoilt


def _make(
    mistake: _Mistake,
    true: Labels,
    spoilt: Labels,
    track: int,
    spare: int,
    rng: np.random.Generator,
) -> None:
    cell, target = true == track, spare if mistake.kind == "split" else 0
    direction = mistake.direction + rng.normal(0, 0.15, 2)
    if mistake.kind in ("merged", "stolen"):
        rim = ndimage.maximum_filter(cell, 5) & ~cell & (true > 0) & (spoilt > 0)
        if rim.any() and not mistake.neighbour:
            mistake.neighbour = rng.choice(true[rim])
        contact = rim & (true == mistake.neighbour)
        if not contact.any():
            return
        target = spoilt[contact][0]
        direction = np.argwhere(contact).mean(axis=0) - np.argwhere(cell).mean(axis=0)
    if mistake.kind not in ("missed", "merged"):
        depth = np.tensordot(direction, np.indices(cell.shape), 1)
        cell &= depth > np.quantile(depth[cell], 1 - mistake.share * rng.uniform(0.85, 1.15))
    spoilt[cell] = target
