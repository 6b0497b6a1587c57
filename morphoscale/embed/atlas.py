"""The map: UMAP of a sample of snippets, on which any other is placed by its neighbours."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from morphoscale.arrays import Floats, Ints, fast_kernel
from morphoscale.dynamics.steps import lineage_roots
from morphoscale.embed.backends import Backend
from morphoscale.embed.census import Census
from morphoscale.embed.k_means import nearest_centres
from morphoscale.embed.neighbours import NeighbourIndex
from morphoscale.embed.sample import balanced_quotas, draw
from morphoscale.embed.settings import EmbedSettings
from morphoscale.embed.snippets import Cells, EachField
from morphoscale.embed.space import SnippetSpace

PLACING_NEIGHBOURS = 10
SNIPPETS_PER_MICROSTATE = 20
FEWEST_FOR_UMAP = 8
"""Fewer distinct snippets have no neighbourhoods, and keep their principal components."""
REACH_PROBES = 2000
REACH_QUANTILE = 0.99


class Sample(NamedTuple):
    vectors: Floats
    lineages: Ints
    """Equal for snippets of one cell or its relatives."""


class Placement(NamedTuple):
    positions: Floats
    microstates: Ints
    distances: Floats
    """To the nearest sampled snippet, among the vectors."""


@dataclass(frozen=True)
class Atlas:
    """Sampled snippet vectors, their places on the map, and the centres of its microstates."""

    index: NeighbourIndex
    positions: Floats
    centres: Floats
    reach: float
    """99% of sampled snippets lie this close to one of another lineage. NaN with one lineage."""

    def place(self, vectors: Floats) -> Placement:
        """Each result depends on its own vector alone. A sampled snippet gets its fitted place."""
        rows, distances = self.index.search(vectors, min(PLACING_NEIGHBOURS, len(self.positions)))
        positions = np.zeros((len(vectors), self.positions.shape[1]), dtype=np.float32)
        _place(rows, distances, self.positions, positions)
        return Placement(positions, nearest_centres(positions, self.centres), distances[:, 0])


def sample_snippets(
    each: EachField, census: list[Census], space: SnippetSpace, size: int, seed: int
) -> Sample:
    """Up to `size` snippets, balanced over wells."""
    quotas = balanced_quotas({field.key: field.snippets for field in census}, size)
    parts = list(each({key: partial(_draw, space, quota, seed) for key, quota in quotas.items()}))
    lineages = [part.lineages * len(parts) + field for field, part in enumerate(parts)]
    return Sample(np.concatenate([part.vectors for part in parts]), np.concatenate(lineages))


def _draw(space: SnippetSpace, quota: int, seed: int, cells: Cells) -> Sample:
    ends = draw(cells.ends(space.length), quota, cells.key, seed)
    return Sample(space.vectors(cells, ends), lineage_roots(cells.previous)[ends])


def fit_atlas(
    sample: Sample, settings: EmbedSettings, backend: Backend, dimensions: int = 2
) -> Atlas:
    """Lay out a `sample` in so many `dimensions`, and cut that map into microstates."""
    # Copies of one snippet would be each other's only neighbours, and leave the map.
    points, copies = np.unique(sample.vectors.astype(np.float32), axis=0, return_inverse=True)
    index = NeighbourIndex.of(points)
    positions = np.zeros((len(points), dimensions), dtype=np.float32)
    positions[:, : points.shape[1]] = points[:, :dimensions]
    if len(points) >= FEWEST_FOR_UMAP:
        jitter = np.random.default_rng(settings.umap_seed).normal(size=positions.shape)
        start = (10 * positions / np.ptp(positions) + 1e-3 * jitter).astype(np.float32)
        n_neighbors = min(settings.n_neighbors, len(points) // 2)
        positions[:] = backend.layout(points, index, start, n_neighbors, settings.umap_seed)
    affordable = max(len(copies) // SNIPPETS_PER_MICROSTATE, 2)
    k = min(settings.microstates, affordable, len(np.unique(positions, axis=0)))
    centres = backend.k_means(positions[copies], k, settings.umap_seed)
    return Atlas(index, positions, centres, _reach(sample))


def _reach(sample: Sample) -> float:
    # Windows of one cell share frames, and are closer than a new cell's would ever be.
    vectors, lineages = sample
    if np.all(lineages == lineages[0]):
        return np.nan
    norms, gaps = np.sum(vectors**2, axis=1), []
    probes = np.arange(0, len(vectors), -(-len(vectors) // REACH_PROBES))
    for rows in np.array_split(probes, -(-len(probes) // 64)):
        beyond = -2 * vectors[rows] @ vectors.T
        beyond += norms
        beyond[lineages[rows, None] == lineages] = np.inf
        gaps.append(norms[rows] + beyond.min(axis=1))
    return float(np.sqrt(np.quantile(np.concatenate(gaps).clip(min=0), REACH_QUANTILE)))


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
