"""From a field's table to what the hidden Markov model reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import cell_columns, column_of, usable, values_of
from morphoscale.arrays import Floats
from morphoscale.dynamics.hmm.lineages import Lineages
from morphoscale.dynamics.hmm.warp import Warp
from morphoscale.dynamics.hmm.wrong_links import swapped_links
from morphoscale.embed.linear import Moments, project
from morphoscale.embed.scaling import OutlierLimits, Scaling, fit_scaling
from morphoscale.embed.settings import SpaceSettings
from morphoscale.features.names import FEATURES
from morphoscale.track.links import parent_rows
from morphoscale.track.names import MOTION

_OF_NEIGHBOURS = {name for name in FEATURES if name.startswith("contact_")}
_OF_NEIGHBOURS |= {"neighbour_alignment"}


def state_features(scaling: Scaling) -> list[str]:
    """Those that describe the cell and not its neighbours, and that read the fewest frames."""
    used = [name for name in scaling.features if name not in scaling.left_out]
    ranks = [(name in _OF_NEIGHBOURS, MOTION.get(name, 0)) for name in used]
    return [name for name, rank in zip(used, ranks, strict=True) if rank == min(ranks)]


def lineage_columns(scaling: Scaling) -> list[str]:
    """Those that `read_lineages` reads."""
    return cell_columns([*scaling.features, "y", "x", "link_probability"])


def read_lineages(table: pd.DataFrame, features: Sequence[str], scaling: Scaling) -> Lineages:
    """With the `features` as they are, and without the links that are probably wrong."""
    values, frames = values_of(table, scaling.features), table["frame"].to_numpy()
    parent = parent_rows(table).astype(np.int64)
    if "link_probability" in table:
        parent[table["link_probability"].to_numpy() < 0.5] = -1
    own = values[:, [scaling.features.index(name) for name in features]]
    seen = usable(table) & np.isfinite(own).any(axis=1)
    gap = np.where(parent < 0, 1, frames - frames[parent]).astype(np.int64)
    appearance = scaling.components(values)[:, scaling.lags == 0].T
    places = np.column_stack([column_of(table, axis) for axis in "yx"])
    swapped = swapped_links(Lineages(appearance, seen, parent, gap), places, frames)
    return Lineages(own.T, seen, np.where(swapped, -1, parent), gap)


@dataclass(frozen=True)
class Looks:
    """Principal components of the features, once outliers are held in and noise is evened out."""

    features: tuple[str, ...]
    fences: OutlierLimits
    warp: Warp
    mean: Floats
    weights: Floats

    @classmethod
    def fit(cls, sample: Lineages, features: list[str], most: int) -> Self:
        fences = OutlierLimits.around(sample.looks.T[sample.seen])
        values, steps = fences.tame(sample.looks.T), sample.followed
        warp = Warp.evening_out(values[sample.parent[steps]], values[steps])
        moments = Moments.of(warp(values[sample.seen]))
        settings = SpaceSettings(components=most)
        scaling = fit_scaling(dict.fromkeys(features, 0), fences, moments, settings)
        weights = scaling.weights if scaling.weights.size else np.zeros((len(features), 1))
        return cls(tuple(features), fences, warp, scaling.mean, weights)

    def values(self, cells: Lineages) -> Floats:
        """(cells, features), from `read_lineages`."""
        return self.warp(self.fences.tame(cells.looks.T))

    def of(self, cells: Lineages) -> Lineages:
        components = project(self.values(cells), self.mean, self.weights)
        return replace(cells, looks=np.ascontiguousarray(components.T, np.float64))
