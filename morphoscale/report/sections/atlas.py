"""The map as a backdrop: its bins, and which state each belongs to."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from scipy import ndimage
from scipy.spatial import KDTree

from morphoscale.arrays import Floats, Ints
from morphoscale.report import style
from morphoscale.report.data import ReportData

POSITION = ["umap_1", "umap_2"]
_PADDING = 4
"""Empty bins around the map, into which smoothing can spread."""


@dataclass(frozen=True)
class Backdrop:
    """Arrays are (umap_2, umap_1), over the bins of the `density` table."""

    first: Floats
    """The centre of the first bin."""
    width: Floats
    states: Ints
    everything: Floats
    """The density of the whole run."""
    centres: pd.DataFrame
    """state, umap_1, umap_2."""

    @classmethod
    def of(cls, data: ReportData) -> Self:
        pooled, microstates = data.pooled("density"), data.table("microstates")
        width = data.table("density_windows")[["bin_1", "bin_2"]].to_numpy(float)[0]
        first = pooled[POSITION].min().to_numpy() - _PADDING * width
        shape = (
            ((pooled[POSITION].max().to_numpy() - first) / width).round().astype(int) + 1 + _PADDING
        )
        bins = first + width * np.indices(shape).T
        nearest = KDTree(microstates[POSITION]).query(bins)[1]
        states = microstates["state"].to_numpy()[nearest]
        centres = data.table("states")[["state", *POSITION]]
        return cls(first, width, states, _density(pooled, first, width, states.shape), centres)

    def density(self, rows: pd.DataFrame) -> Floats:
        """Rows of the `density` table as smoothed shares."""
        return _density(rows, self.first, self.width, self.states.shape)

    def states_at(self, rows: pd.DataFrame) -> Ints:
        """The commonest state in the bin of each row of that table."""
        return np.asarray(self.states[_bins(rows, self.first, self.width)])

    @property
    def span(self) -> Floats:
        return np.asarray(self.width * self.states.shape[::-1])

    @cached_property
    def hues(self) -> Floats:
        palette = np.array([to_rgb(style.state_colour(n)) for n in range(self.states.max() + 1)])
        return np.asarray(ndimage.gaussian_filter(palette[self.states], (0.6, 0.6, 0)))

    def paint(self, ax: Axes, density: Floats, top: float, strength: float = 1) -> None:
        """Hue is the state, and depth the density, on a square-root scale up to `top`."""
        depth = strength * np.sqrt(np.clip(density / top, 0, 1))[..., None]
        pixels = 1 - depth * (1 - self.hues)
        smooth = np.stack([ndimage.zoom(pixels[..., c], 3, order=1) for c in range(3)], axis=-1)
        smooth = (255 * smooth).round().astype(np.uint8)
        low, high = self.first - self.width / 2, self.first - self.width / 2 + self.span
        extent = low[0], high[0], low[1], high[1]
        ax.imshow(smooth, origin="lower", extent=extent, aspect="auto", interpolation="none")
        ax.set(xticks=[], yticks=[], xlim=extent[:2], ylim=extent[2:])
        ax.spines[:].set(visible=True, color=style.RULE)

    def paint_all(self, ax: Axes, strength: float = 1) -> None:
        self.paint(ax, self.everything, peak(self.everything), strength)
        ax.set(xlabel="UMAP 1", ylabel="UMAP 2")

    def number_states(self, ax: Axes, size: float = 15) -> None:
        for state, x, y in self.centres.dropna().itertuples(index=False):
            style.badge(ax, x, y, state, style.state_colour(state), size)


def peak(density: Floats) -> float:
    """The density at which colour is full. A few crowded bins must not wash out the rest."""
    return float(np.quantile(density[density > density.max() / 100], 0.95)) if density.any() else 1


def _bins(rows: pd.DataFrame, first: Floats, width: Floats) -> tuple[Ints, Ints]:
    x, y = ((rows[POSITION].to_numpy() - first) / width).round().astype(int).T
    return y, x


def _density(rows: pd.DataFrame, first: Floats, width: Floats, shape: Any) -> Floats:
    counts = np.zeros(shape)
    np.add.at(counts, _bins(rows, first, width), rows["count"])
    # Fewer snippets need more smoothing.
    sigma = np.clip(0.1 * shape[0] * max(counts.sum(), 1) ** (-1 / 5), 0.6, 2)
    return np.asarray(ndimage.gaussian_filter(counts, sigma) / max(counts.sum(), 1))
