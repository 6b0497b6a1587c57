"""Made-up lineages, from lone crawlers to packed tissue and rods: cells that grow and push."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from morphoscale.arrays import Floats

SUBSTEPS = 2
PUSHES = 5
MOST_CELLS = 450


@dataclass(frozen=True)
class Lineage:
    """Where cells are, in units of a usual cell's radius."""

    cells: pd.DataFrame
    """frame, track (from 1), y, x, area (1 is usual), angle and aspect."""
    mothers: dict[int, int]
    side: float
    """Of the square that is filmed, which starts at (0, 0)."""
    kind: str


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def heavy_tailed(rng: np.random.Generator, shape: int | tuple[int, ...]) -> Floats:
    """Noise with the rare large values that real cells and masks have."""
    return 0.85 * rng.standard_t(4, shape).clip(-5, 5)


def colony(kind: str, rng: np.random.Generator) -> Lineage:
    """`kind` is "tissue", "islands", "sparse", "few" or "rods"."""
    culture, frames = _Culture(kind, rng), []
    for frame in range(-3, rng.integers(4, 25) if kind == "few" else rng.integers(8, 55)):
        for _ in range(SUBSTEPS):
            culture.step()
        area = culture.cells["area"]
        if not 0 < len(area) < MOST_CELLS or np.pi * area.sum() > culture.most_area:
            break
        frames.append(pd.DataFrame(culture.cells).assign(frame=frame))
    if len(frames) < 7:
        return colony(kind, rng)
    cells = pd.concat(frames[3:], ignore_index=True)
    cells[["y", "x"]] -= culture.margin
    return Lineage(cells, culture.mothers, culture.side - 2 * culture.margin, kind)


class _Culture:
    def __init__(self, kind: str, rng: np.random.Generator) -> None:
        self.kind, self.rng, self.mothers = kind, rng, {}
        counts = {"tissue": (90, 300), "few": (2, 14), "rods": (2, 12)}
        count = self.tracks = round(log_uniform(rng, *counts.get(kind, (15, 90))))
        packing = {"tissue": 1.0, "rods": 0.015, "few": log_uniform(rng, 0.02, 0.12)}
        self.side = np.sqrt(count * np.pi / packing.get(kind, log_uniform(rng, 0.06, 0.5)))
        self.most_area = self.side**2 * {"tissue": 2, "rods": 0.4}.get(kind, 1)
        self.margin = 0 if kind in ("few", "rods") else 1.5
        cycles = {"tissue": (7, 60), "rods": (3, 14), "few": (10, 100)}
        self.growth = np.log(2) / log_uniform(rng, *cycles.get(kind, (25, 500))) / SUBSTEPS
        speeds = {"tissue": (0.06, 0.45), "rods": (0.02, 0.2), "islands": (0.04, 0.6)}
        self.speed = log_uniform(rng, *speeds.get(kind, (0.03, 1.3))) / SUBSTEPS
        self.persistence, self.variety = rng.uniform(0, 0.95), rng.uniform(0.03, 0.3)
        self.current = log_uniform(rng, 0.01, 0.5) / SUBSTEPS * (kind in ("tissue", "islands"))
        self.waves = rng.normal(0, 4 / self.side, (4, 2)), rng.normal(0, 0.7, (4, 2))
        self.loss = log_uniform(rng, 1e-4, 0.01) / SUBSTEPS
        self.elongation, self.withering = log_uniform(rng, 0.1, 0.8), rng.uniform(0.06, 0.35)
        self.stiffness = 0.3 if kind in ("tissue", "rods") else log_uniform(rng, 0.02, 0.6)
        self.mitotic_pace = rng.uniform(0.1, 1.2)
        self.parting = max(rng.uniform(-2, 3), 0) * (kind in ("sparse", "few"))
        place = rng.uniform(0, self.side, (count, 2))
        if kind in ("islands", "rods"):
            place = 0.2 * self.side + 0.6 * place[np.arange(count) // rng.integers(3, 40)]
            place += rng.normal(0, 2.5, place.shape)
        self.cells = {"track": np.arange(1, count + 1), "y": place[:, 0], "x": place[:, 1]}
        self.cells |= self._newborn(count) | {"angle": rng.uniform(0, np.pi, count)}
        self.cells["area"] = self.cells["ripe"] * 2 ** -rng.random(count)
        for _ in range(6):
            self._push()

    def step(self) -> None:
        cells, rng, n = self.cells, self.rng, len(self.cells["track"])
        cells["area"] = cells["area"] * np.exp(cells["growth"])
        for axis in ("vy", "vx"):
            kick = np.sqrt(1 - self.persistence**2) * heavy_tailed(rng, n)
            cells[axis] = self.persistence * cells[axis] + kick
        numbers, heights = self.waves
        heights += rng.normal(0, 0.3, heights.shape) - 0.1 * heights
        place = np.column_stack([cells["y"], cells["x"]])
        flow = self.current * np.sin(place @ numbers.T + np.arange(4)) @ heights
        cells["age"] = cells["age"] + 1
        mitotic = (cells["area"] * np.exp(2 * self.growth) > cells["ripe"]) | (cells["age"] < 2)
        pace = cells["pace"] * np.where(mitotic, self.mitotic_pace, 1)
        cells["y"] = cells["y"] + pace * cells["vy"] + flow[:, 0]
        cells["x"] = cells["x"] + pace * cells["vx"] + flow[:, 1]
        turning = 0.02 + self.speed * (0.3 if self.kind == "rods" else 1.2)
        cells["angle"] = cells["angle"] + rng.normal(0, turning, n)
        if self.kind == "rods":
            cells["aspect"] = cells["area"] * (2.5 + 3 * self.elongation)
        self._lose()
        self._divide()
        self._push()

    def _newborn(self, n: int) -> dict[str, Floats]:
        rng, variety = self.rng, self.variety
        return {
            "ripe": 1.4 * rng.lognormal(0, variety, n),
            "growth": self.growth * rng.lognormal(0, 1.5 * variety, n),
            "pace": self.speed * rng.lognormal(0, 2 * variety, n),
            "aspect": 1 + self.elongation * rng.gamma(2, 0.6, n).clip(max=4),
            "age": np.zeros(n),
            "vy": rng.normal(size=n),
            "vx": rng.normal(size=n),
        }

    def _lose(self) -> None:
        """A tissue makes room by cells that wither and leave. Elsewhere a few vanish at once."""
        cells, rng = self.cells, self.rng
        gone = rng.random(len(cells["track"])) < self.loss
        if self.kind == "tissue":
            staying = cells["growth"] > 0
            excess = np.pi * cells["area"][staying].sum() / self.side**2 - 0.95
            cells["growth"][rng.random(len(gone)) < excess / 2] = -self.withering
            gone |= ~staying & (cells["area"] < rng.uniform(0.3, 0.85, len(gone)))
        self.cells = {name: values[~gone] for name, values in cells.items()}

    def _divide(self) -> None:
        cells, rng = self.cells, self.rng
        ripe = cells["area"] > cells["ripe"]
        if not ripe.any():
            return
        born = {name: values[ripe].repeat(2) for name, values in cells.items()}
        n, side = len(born["track"]), np.resize([1, -1], 2 * ripe.sum())
        tracks = self.tracks + 1 + np.arange(n)
        self.mothers |= dict(zip(tracks.tolist(), born["track"].tolist(), strict=True))
        self.tracks += n
        axis = born["angle"] + (self.kind != "rods") * rng.normal(0, 0.6, n // 2).repeat(2)
        reach = side * np.sqrt(born["area"] * born["aspect"]) / 2
        reach *= 1 + self.parting * rng.random(n) ** 2
        if self.kind != "rods":
            reach += rng.normal(0, 0.25, n // 2).repeat(2)
        born |= {"y": born["y"] + reach * np.sin(axis), "x": born["x"] + reach * np.cos(axis)}
        born["area"] = born["area"] / 2 * rng.lognormal(0, self.variety / 2, n)
        halved = {"aspect": born["aspect"] / 2} if self.kind == "rods" else {}
        born |= self._newborn(n) | halved | {"track": tracks}
        born["angle"] += rng.normal(0, 0.1 if self.kind == "rods" else 1.0, n)
        self.cells = {name: np.append(values[~ripe], born[name]) for name, values in cells.items()}

    def _push(self) -> None:
        """Cells are capsules that push apart where they overlap, and in islands also pull."""
        cells = self.cells
        place, n = np.column_stack([cells["y"], cells["x"]]), len(cells["track"])
        width = np.sqrt(cells["area"] / cells["aspect"])
        arm = (width * (cells["aspect"] - 1)).clip(min=0)
        reach = 2.6 * np.max(width + arm, initial=0)
        i, j = KDTree(place).query_pairs(reach, output_type="ndarray").T
        for _ in range(PUSHES * (3 if self.kind == "rods" else 1)):
            axis = np.column_stack([np.sin(cells["angle"]), np.cos(cells["angle"])])
            on_j = (place[i] + place[j]) / 2
            for _ in range(2):
                on_i = _nearest_point(place[i], axis[i], arm[i], on_j)
                on_j = _nearest_point(place[j], axis[j], arm[j], on_i)
            distance = np.hypot(*(on_i - on_j).T) + 1e-6
            depth = width[i] + width[j] - distance
            pull = 0.15 * (self.kind == "islands") * (depth > -0.7)
            strength = min(self.stiffness, 0.3) * np.where(depth > 0, 1, pull)
            force = (on_i - on_j) * (strength * depth / distance)[:, None]
            both, force = np.append(i, j), np.vstack([force, -force])
            lever = np.vstack([on_i, on_j]) - place[both]
            torque = np.bincount(both, lever[:, 1] * force[:, 0] - lever[:, 0] * force[:, 1], n)
            cells["angle"] = cells["angle"] + 1.5 * torque / (width + arm) ** 2
            place += np.column_stack([np.bincount(both, f, n) for f in force.T])
            place = place.clip(0.5, self.side - 0.5)
        cells["y"], cells["x"] = place.T


def _nearest_point(centre: Floats, axis: Floats, arm: Floats, point: Floats) -> Floats:
    along = np.einsum("ij,ij->i", point - centre, axis).clip(-arm, arm)
    return centre + along[:, None] * axis
