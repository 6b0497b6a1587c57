"""The map: UMAP of a sample of snippets, on which any other is placed by its neighbours."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from morphoscale.arrays import Floats, Ints, fast_kernel
from morphoscale.embed.backends import Backend
from morphoscale.embed.neighbours import NeighbourIndex, nearest_centres
from morphoscale.embed.sample import balanced_quotas, draw
from morphoscale.embed.settings import EmbedSettings
from morphoscale.embed.snippets import Cells, EachField
from morphoscale.embed.space import SnippetSpace, take_census
from morphoscale.keys import FieldKey

PLACING_NEIGHBOURS = 10
SNIPPETS_PER_MICROSTATE = 20
FEWEST_FOR_UMAP = 8
"""Fewer distinct snippets have no neighbourhoods, and keep their principal components."""


class Placement(NamedTuple):
    positions: Floats
    microstates: Ints


@dataclass(frozen=True)
class Atlas:
    """Sampled snippet vectors, their places on the map, and the centres of its microstates."""

    points: Floats
    positions: Floats
    centres: Floats

    @cached_property
    def index(self) -> NeighbourIndex:
        return NeighbourIndex.of(self.points)

    def place(self, vectors: Floats) -> Placement:
        """Each result depends on its own vector alone. A sampled snippet gets its fitted place."""
        rows, distances = self.index.search(vectors, min(PLACING_NEIGHBOURS, len(self.points)))
        positions = np.zeros((len(vectors), self.positions.shape[1]), dtype=np.float32)
        _place(rows, distances, self.positions, positions)
        return Placement(positions, nearest_centres(positions, self.centres))


def sample_vectors(each: EachField, space: SnippetSpace, size: int, seed: int) -> Floats:
    """The vectors of up to `size` snippets, balanced over wells."""
    counts = {field.key: field.snippets for field in each(partial(take_census, space.length))}
    draw_from = partial(_some_vectors, space, balanced_quotas(counts, size), seed)
    return np.concatenate(list(each(draw_from)))


def _some_vectors(
    space: SnippetSpace, quotas: Mapping[FieldKey, int], seed: int, cells: Cells
) -> Floats:
    return space.vectors(cells, draw(cells.ends(space.length), quotas[cells.key], cells.key, seed))


def fit_atlas(
    sample: Floats, settings: EmbedSettings, backend: Backend, dimensions: int = 2
) -> Atlas:
    """Lay out a `sample` of snippet vectors and cut the map into microstates."""
    # Copies of one snippet would be each other's only neighbours, and leave the map.
    points, copies = np.unique(sample.astype(np.float32), axis=0, return_inverse=True)
    positions = np.zeros((len(points), dimensions), dtype=np.float32)
    positions[:, : points.shape[1]] = points[:, :dimensions]
    if len(points) >= FEWEST_FOR_UMAP:
        jitter = np.random.default_rng(settings.umap_seed).normal(size=positions.shape)
        start = (10 * positions / np.ptp(positions) + 1e-3 * jitter).astype(np.float32)
        n_neighbors = min(settings.n_neighbors, len(points) // 2)
        positions = backend.layout(points, start, n_neighbors, settings.umap_seed)
    affordable = max(len(sample) // SNIPPETS_PER_MICROSTATE, 2)
    k = min(settings.microstates, affordable, len(np.unique(positions, axis=0)))
    centres = backend.k_means(positions[copies], k, settings.umap_seed)
    return Atlas(points, np.ascontiguousarray(positions, dtype=np.float32), centres)


@fast_kernel
def _place(rows: Ints, distances: Floats, fitted: Floats, positions: Floats) -> None:
    """Climb from the neighbours' mean to where they are densest, by mean shift.

    The mean itself would strand a snippet between the islands on which its neighbours lie.
    """
    pulled = np.empty(fitted.shape[1])
    for snippet in range(len(rows)):
        nearest = distances[snippet, 0]
        if nearest == 0:
            for axis in range(len(pulled)):
                positions[snippet, axis] = fitted[rows[snippet, 0], axis]
            continue
        for step in range(8):
            total = 0.0
            for axis in range(len(pulled)):
                pulled[axis] = 0
            for neighbour in range(rows.shape[1]):
                row = rows[snippet, neighbour]
                square = 0.0
                for axis in range(len(pulled)):
                    square += (fitted[row, axis] - positions[snippet, axis]) ** 2
                weight = (nearest / distances[snippet, neighbour]) ** 4
                if step > 0:
                    weight /= (1 + square) ** 2
                total += weight
                for axis in range(len(pulled)):
                    pulled[axis] += weight * fitted[row, axis]
            for axis in range(len(pulled)):
                positions[snippet, axis] = pulled[axis] / total
