"""The life of one field's cells, frame by frame, without any pixels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from morphoscale.arrays import Bools, Floats
from morphoscale.simulate.conditions import Condition
from morphoscale.simulate.crawl import crawl
from morphoscale.simulate.looks import Look, appearance
from morphoscale.simulate.plate import Well
from morphoscale.simulate.settings import ScreenSpec

MAX_JITTER_PX = 10
HARMONICS = 6
"""Waves around a cell's outline, from two to a turn upwards."""

_JITTER_PX = 4.0
_MARGIN_PX = MAX_JITTER_PX + 2.0
_SPEED_PX = np.array([3.0, 8.0, 1.0])
_TURNING = np.array([0.35, 0.22, 0.12])
_MEMORY = 0.8
"""Correlation of a cell's fluctuations from one frame to the next."""
_HEREDITY = 0.7
_YOUNGEST_MOTHER = 12
_DAUGHTER_OFFSET_PX = 9.0
_CONFLUENT_PX_PER_CELL = 1200
_CORPSE_FRAMES = 6
_SHEET_ADHESION = 3.0
_CELLS_PER_ISLAND = 25
_ISLAND_PX = 42.0

_CELL = np.dtype(
    [
        ("label", np.int64),
        ("parent_label", np.int64),
        ("state", np.int64),
        ("age", np.int64),
        ("frames_dividing", np.int64),
        ("frames_dead", np.int64),
        ("position", np.float64, 2),
        ("angle", np.float64),
        ("facing", np.float64),
        ("grain", np.float64, 2),
        ("traits", np.float64, len(Look._fields)),
        ("wobble", np.float64, len(Look._fields)),
        ("outline", np.float64, 2 * HARMONICS),
    ],
    align=True,
)
Cells: TypeAlias = NDArray[np.void]


@dataclass(frozen=True)
class Snapshot:
    """The cells of one frame, in the order of their labels, which count from 1."""

    drift: Floats
    """The (y, x) to add to a position to get frame 0's coordinates."""
    columns: dict[str, NDArray[Any]]
    """The frame's rows of the truth table."""
    outline: Floats
    """Each cell's cosine and sine amplitudes for the `HARMONICS`, in standard deviations."""
    grain: Floats
    """Where each cell takes its granules from in a sheet of texture, in pixels."""


@dataclass(frozen=True)
class _Batch:
    """What sets one well's cells apart from its replicates'. It never touches switching."""

    look: Floats
    speed: float
    division: float


@dataclass(frozen=True)
class _Dish:
    """The corners between which cells crawl, and how firmly they stick together."""

    low: Floats
    high: Floats
    adhesion: float

    @classmethod
    def of(cls, spec: ScreenSpec) -> "_Dish":
        high = np.array(spec.culture_size) - 1 - _MARGIN_PX
        return cls(np.full(2, _MARGIN_PX), high, _SHEET_ADHESION if spec.sheets else 1.0)

    def crawl(
        self, position: Floats, velocity: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        return crawl(position, velocity, self.low, self.high, 3, self.adhesion, rng)


def random_stream(spec: ScreenSpec, well: Well, field: int, purpose: int) -> np.random.Generator:
    """Random numbers that depend on the seed and the place alone. Field 0 is the whole well."""
    place = (well.row, well.column, field, purpose)
    return np.random.default_rng(np.random.SeedSequence(spec.seed, spawn_key=place))


def grow(spec: ScreenSpec, well: Well, field: int) -> Iterator[Snapshot]:
    """Every frame of one field. A longer movie starts with the frames of a shorter one."""
    rng = random_stream(spec, well, field, purpose=0)
    batch = _draw_batch(spec, well)
    dish = _Dish.of(spec)
    cells = _seed(spec, well.condition, dish, rng)
    drift = np.zeros(2)
    for frame in range(spec.frames):
        cells = cells[rng.permutation(len(cells))]
        cells["parent_label"] = cells["label"]
        cells["label"] = np.arange(1, len(cells) + 1)
        yield _snapshot(spec, cells, frame, drift, batch)

        cells = cells[cells["frames_dead"] < _CORPSE_FRAMES]
        _switch(cells, well.condition, rng)
        _move(cells, batch.speed, dish, rng)
        cells = _divide(cells, cells["frames_dividing"] == spec.mitosis_frames, dish, rng)
        has_room = len(cells) * _CONFLUENT_PX_PER_CELL < np.prod(spec.culture_size)
        division = well.condition.division * batch.division * has_room
        _decide_fates(cells, division, well.condition.death, rng)
        _fluctuate(cells, rng)
        drift = rng.normal(0, _JITTER_PX, 2).clip(-MAX_JITTER_PX, MAX_JITTER_PX)


def truth_table(snapshots: Iterable[Snapshot]) -> pd.DataFrame:
    """One row for each cell in each frame, sorted by frame and label.

    Columns: frame, label, parent_frame, parent_label, state, dead, dividing, y and x (the centre,
    as imaged), angle (of the long axis, in radians from x towards y) and the fields of `Look`.
    """
    frames = [snapshot.columns for snapshot in snapshots]
    return pd.DataFrame(
        {name: np.concatenate([frame[name] for frame in frames]) for name in frames[0]}
    )


def _draw_batch(spec: ScreenSpec, well: Well) -> _Batch:
    """A plate's share, which follows from the seed, plus the well's own."""
    count = len(Look._fields) + 2
    effects = np.random.default_rng(spec.seed).standard_normal(count)
    effects += random_stream(spec, well, field=0, purpose=0).standard_normal(count)
    return _Batch(0.15 * effects[2:], np.exp(0.04 * effects[0]), np.exp(0.08 * effects[1]))


def _seed(spec: ScreenSpec, condition: Condition, dish: _Dish, rng: np.random.Generator) -> Cells:
    """A first frame that is like any other: stationary states, and clusters already formed."""
    count = spec.first_cells * int(np.prod(spec.culture_size)) // spec.area_px
    cells = np.zeros(count, _CELL)
    cells["state"] = rng.choice(len(condition.proportions), count, p=condition.proportions)
    cells["age"] = _YOUNGEST_MOTHER
    cells["angle"] = rng.uniform(0, 2 * np.pi, count)
    cells["facing"] = 1
    cells["grain"] = rng.uniform(0, 1000, (count, 2))
    for name in ("traits", "wobble", "outline"):
        cells[name] = rng.standard_normal(cells[name].shape)
    position: Floats = rng.uniform(dish.low, dish.high, (count, 2))
    if spec.sheets:
        island = position[np.arange(count) // _CELLS_PER_ISLAND]
        scattered = island + rng.normal(0, _ISLAND_PX, (count, 2))
        inside = ((scattered > dish.low) & (scattered < dish.high)).all(axis=1, keepdims=True)
        position = np.where(inside, scattered, position)
    for _ in range(30):
        position, _ = dish.crawl(position, rng.uniform(-16, 16, (count, 2)), rng)
    cells["position"] = position
    return cells


def _switch(cells: Cells, condition: Condition, rng: np.random.Generator) -> None:
    """The dead keep their last state, and a mother hands hers to both daughters."""
    thresholds = condition.transition_matrix.cumsum(axis=1)[cells["state"], :-1]
    drawn = (rng.random((len(cells), 1)) > thresholds).sum(axis=1)
    cells["state"] = np.where(_is_resting(cells), cells["state"], drawn)


def _move(cells: Cells, pace: float, dish: _Dish, rng: np.random.Generator) -> None:
    """A persistent walk along the cell's long axis."""
    cells["angle"] += _TURNING[cells["state"]] * rng.standard_normal(len(cells))
    speed = np.where(_is_resting(cells), 0.4, _SPEED_PX[cells["state"]] * pace)
    speed *= cells["facing"] * rng.lognormal(0, 0.25, len(cells))
    velocity = speed[:, None] * _long_axis(cells)
    cells["position"], facing = dish.crawl(cells["position"], velocity, rng)
    cells["facing"] *= facing


def _divide(cells: Cells, ready: Bools, dish: _Dish, rng: np.random.Generator) -> Cells:
    """Replace each cell that has rounded up by two daughters, which set off in opposite ways."""
    if not ready.any():
        return cells
    daughters = np.repeat(cells[ready], 2)
    daughters["facing"] = np.resize([1, -1], len(daughters))
    offset = _DAUGHTER_OFFSET_PX * daughters["facing"][:, None] * _long_axis(daughters)
    daughters["position"] = (daughters["position"] + offset).clip(dish.low, dish.high)
    daughters["traits"] = _renew(daughters["traits"], _HEREDITY, rng)
    daughters["grain"] += rng.uniform(0, 1000, (len(daughters), 2))
    daughters["age"], daughters["frames_dividing"] = -1, 0
    return np.concatenate([cells[~ready], daughters])


def _decide_fates(cells: Cells, division: float, death: float, rng: np.random.Generator) -> None:
    """Fates ignore the state, so they leave its proportions and rates as they are."""
    cells["age"] += 1
    fate = rng.random(len(cells))
    dead = (cells["frames_dead"] > 0) | (fate < death)
    cells["frames_dead"] += dead
    starts = (cells["age"] >= _YOUNGEST_MOTHER) & (fate > 1 - division)
    dividing = ~dead & (starts | (cells["frames_dividing"] > 0))
    cells["frames_dividing"] = dividing * (cells["frames_dividing"] + 1)


def _fluctuate(cells: Cells, rng: np.random.Generator) -> None:
    cells["wobble"] = _renew(cells["wobble"], _MEMORY, rng)
    cells["outline"] = _renew(cells["outline"], _MEMORY, rng)
    cells["grain"] += rng.normal(0, 0.7, (len(cells), 2))


def _renew(values: Floats, correlation: float, rng: np.random.Generator) -> Floats:
    """Standard normal values that have the given correlation with the old ones."""
    return correlation * values + rng.normal(0, np.sqrt(1 - correlation**2), values.shape)


def _is_resting(cells: Cells) -> Bools:
    return np.asarray(cells["frames_dividing"] + cells["frames_dead"] > 0)


def _long_axis(cells: Cells) -> Floats:
    return np.column_stack([np.sin(cells["angle"]), np.cos(cells["angle"])])


def _snapshot(spec: ScreenSpec, cells: Cells, frame: int, drift: Floats, batch: _Batch) -> Snapshot:
    cells = cells.copy()
    dead, mitosis = cells["frames_dead"] > 0, cells["frames_dividing"]
    variation = 0.6 * cells["traits"] + 0.8 * cells["wobble"] + batch.look
    columns = {
        "frame": np.full(len(cells), frame),
        "label": cells["label"],
        "parent_frame": np.full(len(cells), frame - 1),
        "parent_label": cells["parent_label"],
        "state": cells["state"],
        "dead": dead,
        "dividing": mitosis > 0,
        "y": cells["position"][:, 0] - drift[0] - spec.surround_px,
        "x": cells["position"][:, 1] - drift[1] - spec.surround_px,
        "angle": cells["angle"] % (2 * np.pi),
        **appearance(spec, cells["state"], mitosis, dead, cells["age"], variation),
    }
    return Snapshot(drift, columns, cells["outline"], cells["grain"])
