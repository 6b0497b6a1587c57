"""The movies that the costs are fitted on, reduced to what the tracker sees and what is true."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import sparse

from morphoscale.arrays import Floats, Image, Labels
from morphoscale.simulate.conditions import CONTROL
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import Well
from morphoscale.simulate.settings import ScreenSpec
from morphoscale.track.cells import FrameCells, find_cells
from training.tracker.colonies import colony, log_uniform
from training.tracker.drawing import draw
from training.tracker.errors import spoil
from training.tracker.real import FRAME_STEPS, real_clip
from training.tracker.truth import Truth

MOVIES = {
    "tissue": 60,
    "islands": 100,
    "sparse": 70,
    "few": 90,
    "rods": 16,
    "mcf10a_ligands": 45,
    "mdck_btrack": 14,
    "rpe_fucci": 10,
    "simulated": 30,
}
"""How many each source gives."""
DISCS = {"tissue": 0.05, "islands": 0.05, "sparse": 0.25, "few": 0.2, "rods": 0}
"""The share that are drawn as points are."""
FLAWLESS = {"tissue": 0.65, "few": 0.5, "rods": 0.5}
"""The share whose masks are left without mistakes."""


@dataclass(frozen=True)
class Movie:
    source: str
    frames: list[FrameCells]
    offsets: Floats
    truth: Truth


def make_movie(source: str, number: int, data: Path) -> Movie:
    """The same source and number give the same movie."""
    rng = np.random.default_rng([number, *source.encode()])
    if source == "simulated":
        return _simulated(number, rng)
    lineage = real_clip(data, source, rng) if source in FRAME_STEPS else colony(source, rng)
    discs = rng.random() < DISCS.get(source, 0.4)
    images, true = zip(*draw(lineage, discs, rng), strict=True)
    flawless = discs or rng.random() < FLAWLESS.get(source, 0.15)
    rate = 0 if flawless else log_uniform(rng, 0.004, 0.15)
    masks = spoil(true, lineage.mothers, rate, rng)
    return _reduce(source, zip(images, masks, true, strict=True), lineage.mothers)


def _simulated(seed: int, rng: np.random.Generator) -> Movie:
    """A hard movie from the simulator, whose images show cells as a microscope does."""
    step, sheets = rng.choice([1, 1, 2]), rng.random() < 0.6
    spec = ScreenSpec(
        frames=36 * step,
        size=(320, 320),
        cells=rng.integers(15, 45),
        seed=seed,
        sheets=sheets,
        flatness=rng.random(),
        mitosis_frames=rng.integers(1, 5),
        focus_drift_px=rng.uniform(0, 2),
        open_edges=True,
    )
    well = Well(0, 0, replace(CONTROL, division=log_uniform(rng, 0.006, 0.03) / step, death=0.002))
    track, mothers, frames, drifts = np.zeros(1, np.uint32), {}, [], []
    for image, labels, truth in film(spec, well, 1):
        parent = truth.columns["parent_label"]
        new = np.flatnonzero((parent == 0) | (np.bincount(parent)[parent] > 1)) + 1
        track = np.append(0, track[parent]).astype(np.uint32)
        born = len(mothers) + 1 + np.arange(len(new))
        mothers |= dict(zip(born.tolist(), track[new].tolist(), strict=True))
        track[new] = born
        frames.append((image, track[labels]))
        drifts.append(truth.drift)
    images, true = zip(*frames[::step], strict=True)
    mothers = {track: mother for track, mother in mothers.items() if mother}
    masks = spoil(true, mothers, log_uniform(rng, 0.001, 0.08), rng)
    movie = _reduce("simulated", zip(images, masks, true, strict=True), mothers)
    return replace(movie, offsets=-np.array(drifts[::step]))


def _reduce(
    source: str, frames: Iterable[tuple[Image, Labels, Labels]], mothers: dict[int, int]
) -> Movie:
    found, pixels, rows = [], [], 0
    for image, masks, true in frames:
        cells = find_cells(masks, image)
        # Every third pixel tells well enough what a mask holds.
        masks, true = masks.ravel()[::3], true.ravel()[::3]
        both = (masks > 0) & (true > 0)
        pixels.append((rows + np.searchsorted(cells.label, masks[both]), true[both]))
        found.append(cells)
        rows += len(cells.label)
    row, track = map(np.concatenate, zip(*pixels, strict=True))
    shape = rows, max(int(track.max(initial=0)), *mothers, 0) + 1
    content = sparse.csr_array((np.ones(len(row)), (row, track)), shape)
    frame = np.repeat(np.arange(len(found)), [len(cells.label) for cells in found])
    return Movie(source, found, np.zeros((len(found), 2)), Truth(content, frame, mothers))
