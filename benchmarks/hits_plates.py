"""Seeded plates of tracked cells, each with one thing that can mislead a hit call."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.well_profiles import measure_wells
from morphoscale.analysis.hits.sums import ScreenSums
from morphoscale.arrays import Floats, Ints
from morphoscale.design.wells import well_name
from morphoscale.keys import FieldKey
from morphoscale.sources.tracks.steps import find_drift
from morphoscale.track.motion import motion_features

FEATURES = ("size", "elongation", "brightness")

Shift = tuple[float, float, float, float]
"""Of the features and of log speed, in standard deviations of what a cell keeps for life."""

_WELL_SD, _WANDER_SD, _NOISE_SD, _LOG_SPEED_SD = 0.1, 0.5, 0.3, 0.3
_SPEED_PX, _JITTER_PX, _FIELD_PX, _EDGE_REACH, _FASTER = 2.0, 0.3, 500, 3, 3


@dataclass(frozen=True)
class Plate:
    rows: int = 4
    columns: int = 6
    replicates: int = 3
    controls: int = 2
    """Sets of replicates, in each cell line."""
    side_by_side: bool = False
    """Replicates are neighbours, and the controls have the middle of the plate."""
    cells: int = 20
    frames: int = 12
    growth: float = 0.0
    """Of every cell's size in a frame."""
    edge: Shift = (0, 0, 0, 0)
    line_gap: Shift | None = None
    """If given, the lower half of the plate repeats the conditions in a second cell line."""
    planted: tuple[str, ...] = ()
    """Names for the innermost and the outermost condition. What follows holds for these."""
    effect: Shift = (0, 0, 0, 0)
    fast_share: float = 0.0
    jitter_px: float = _JITTER_PX
    shake_px: float = 0.0
    last_frame: int | None = None

    @property
    def true_hits(self) -> tuple[str, ...]:
        return self.planted if any(self.effect) or self.fast_share else ()

    def measure(self, seed: int) -> tuple[pd.DataFrame, ScreenSums]:
        wells, fields = self.film(seed)
        return wells, measure_wells(fields, FEATURES)

    def film(self, seed: int) -> tuple[pd.DataFrame, dict[FieldKey, pd.DataFrame]]:
        """The plate map, and each well's cells as the reader of tracks would leave them."""
        rng = np.random.default_rng(seed)
        wells, exposure = self._lay_out(rng)
        fields = {}
        for well, exposed in zip(wells.itertuples(), exposure, strict=True):
            planted = well.condition in self.planted
            shift = exposed * np.array(self.edge) + planted * np.array(self.effect)
            shift += self.line_gap if well.cell_line == "B" else 0
            shift += rng.normal(0, _WELL_SD, 4)
            own = self if planted else Plate(cells=self.cells, frames=self.frames)
            looks = own._looks(shift, self.growth, rng)
            fields[FieldKey("1", well.well, 1)] = own._table(own._paths(shift[3], rng), looks)
        return wells, fields

    def _lay_out(self, rng: np.random.Generator) -> tuple[pd.DataFrame, Floats]:
        row, column = np.divmod(np.arange(self.rows * self.columns), self.columns)
        depth = np.min([row, column, self.rows - 1 - row, self.columns - 1 - column], axis=0)
        lines, exposure = ["A", "B"] if self.line_gap else ["A"], np.exp(-depth / _EDGE_REACH)
        condition = pd.Series(np.hstack([self._deal(d, rng) for d in np.split(depth, len(lines))]))
        felt = pd.Series(exposure).groupby(condition).mean().drop("control")
        ends = felt.sort_values(kind="stable").index[[0, -1]][: len(self.planted)]
        wells = {
            "plate": "1",
            "well": list(map(well_name, row, column)),
            "condition": condition.replace(dict(zip(ends, self.planted, strict=True))),
            "cell_line": np.repeat(lines, len(depth) // len(lines)),
        }
        return pd.DataFrame(wells), exposure

    def _deal(self, depth: Ints, rng: np.random.Generator) -> np.ndarray:
        block = self.replicates if self.side_by_side else 1
        treated = range(1, len(depth) // self.replicates - self.controls + 1)
        names = self.controls * ["control"] + [f"c{number:02}" for number in treated]
        inwards = depth.reshape(-1, block).sum(axis=1) * self.side_by_side
        order = (rng.random(len(inwards)) - inwards).argsort().argsort()
        dealt = np.repeat(names, self.replicates // block)
        rng.shuffle(dealt[np.sum(dealt == "control") :])
        return np.repeat(dealt[order], block)

    def _looks(self, shift: Floats, growth: float, rng: np.random.Generator) -> Floats:
        """(frames, cells, features)."""
        shape = self.frames, self.cells, len(FEATURES)
        looks = shift[:3] + rng.normal(size=shape[1:]) + rng.normal(0, _NOISE_SD, shape)
        looks += _WANDER_SD * _wandering(0.8, shape, rng)
        looks[..., 0] += growth * np.arange(self.frames)[:, None]
        return looks

    def _paths(self, shift: float, rng: np.random.Generator) -> Floats:
        """(frames, cells, 2): y and x."""
        pace = np.where(rng.random(self.cells) < self.fast_share, _FASTER, 1) * _SPEED_PX
        pace *= np.exp(_LOG_SPEED_SD * (shift + rng.normal(size=self.cells)))
        steps = pace[:, None] * _wandering(0.5, (self.frames, self.cells, 2), rng)
        paths = rng.uniform(0, _FIELD_PX, (self.cells, 2)) + steps.cumsum(axis=0)
        paths += rng.normal(0, self.jitter_px, paths.shape)
        if self.shake_px:
            paths += rng.normal(0, self.shake_px, (self.frames, 1, 2))
        return paths

    def _table(self, paths: Floats, looks: Floats) -> pd.DataFrame:
        values = np.dstack([paths, looks])[: self.last_frame].reshape(-1, 5).round(3)
        frame, cell = np.divmod(np.arange(len(values)), self.cells)
        parent = np.where(frame > 0, np.arange(len(values)) - self.cells, -1)
        drift = np.zeros((self.frames, 2))
        if self.shake_px:  # The reader rarely finds any in a steady field, and looking is slow.
            drift = find_drift(values[:, :2], parent, frame, self.frames)
        links = {"parent_frame": frame - 1, "parent_label": (cell + 1) * (frame > 0)}
        names = "drift_y", "drift_x", "y", "x", *FEATURES
        columns = dict(zip(names, np.hstack([drift[frame], values]).T, strict=True))
        motion = motion_features(values[:, :2] + drift[frame], parent, frame)
        return pd.DataFrame({"frame": frame, "label": cell + 1, **links, **columns, **motion})


def _wandering(memory: float, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """A stationary AR(1) process along the first axis, with a variance of 1."""
    shocks = rng.normal(size=shape)
    shocks[1:] *= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], shocks, axis=0)


_FULL = Plate(rows=8, columns=12, controls=8, side_by_side=True)
_EDGE = replace(_FULL, edge=(-1.2, 0, 0.8, -0.8))
_LINES = Plate(rows=8, line_gap=(3, 1, -2, 1.5), planted=("drug",), effect=(0.6, 0.2, -0.4, 0.3))
_MINORITY = Plate(cells=50, planted=("drug",), fast_share=0.1)
PLATES = {
    "null": _FULL,
    "edge": _EDGE,
    "jitter": Plate(planted=("noisy",), jitter_px=1.0),
    "stage_shake": Plate(planted=("shaken",), shake_px=1.5),
    "short_movie": Plate(cells=40, frames=48, growth=0.1, planted=("short",), last_frame=24),
    "edge_with_hit": replace(_EDGE, planted=("inner", "outer"), effect=(0, 1.2, 0, 0.6)),
    "two_lines": _LINES,
    "one_line": replace(_LINES, line_gap=(0, 0, 0, 0)),
    "subpopulation": _MINORITY,
    "subpopulation_twice_the_wells": replace(_MINORITY, rows=8, replicates=6),
}
