"""Louvain clusters of a sample of joint codes, which any other cell joins by its neighbours."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from morphoscale.arrays import Floats, Ints
from morphoscale.embed.atlas import Atlas, Sample, fit_atlas
from morphoscale.embed.backends import CpuBackend
from morphoscale.embed.neighbours import NeighbourIndex
from morphoscale.embed.settings import EmbedSettings
from morphoscale.errors import InputError
from morphoscale.latent.cluster_settings import LouvainSettings

MOST_CLUSTERS = 50
VOTERS = 10
_MAP_NEIGHBOURS = 15
_LISTS = 40
"""Scanned for neighbours. Codes have many dimensions, and a vote needs more than a place does."""


@dataclass(frozen=True)
class Clustering:
    columns: Ints
    """Of the joint code, the most variable first: the map's layout starts from the first two."""
    atlas: Atlas
    communities: Ints
    """Of the atlas's points, from 1."""

    def assign(self, codes: Floats) -> tuple[Ints, Floats]:
        """Each cell's community and its place on the map. A sampled cell keeps its own."""
        points = codes[:, self.columns]
        rows, distances = self.atlas.index.search(
            points, min(VOTERS, len(self.communities)), _LISTS
        )
        votes = self.communities[rows]
        # In a tie, the nearest voter's community wins.
        support = (votes[:, :, None] == votes[:, None, :]).sum(axis=2)
        winner = np.where(distances[:, 0] == 0, 0, support.argmax(axis=1))
        return votes[np.arange(len(votes)), winner], self.atlas.place(points).positions


def fit_clustering(codes: Floats, settings: LouvainSettings, seed: int) -> Clustering:
    """Cluster a sample's joint codes. The map is only for display, and has no say."""
    columns = np.argsort(-codes.var(axis=0), kind="stable")
    sample = Sample(codes[:, columns], np.zeros(len(codes), int))
    atlas = fit_atlas(
        sample, EmbedSettings(n_neighbors=_MAP_NEIGHBOURS, umap_seed=seed), CpuBackend()
    )
    return Clustering(columns, atlas, louvain(atlas.index, settings, seed))


def louvain(index: NeighbourIndex, settings: LouvainSettings, seed: int) -> Ints:
    """The community of each of the index's points, from 1, largest first.

    Two points share an unweighted edge if either is among the other's nearest neighbours.
    """
    import networkx

    points = index.columns.T[np.argsort(index.rows)]
    count = min(settings.n_neighbors, max(len(points) // 10, 3), len(points) - 1)
    neighbours = index.search(points, count + 1, _LISTS)[0][:, 1:]
    graph = networkx.from_dict_of_lists(dict(enumerate(neighbours.tolist())))
    found = networkx.community.louvain_communities(graph, resolution=settings.resolution, seed=seed)
    if len(found) > MOST_CLUSTERS:
        raise InputError(
            f"Louvain finds {len(found):,} clusters, and the limit is {MOST_CLUSTERS}. Lower "
            "louvain.resolution, or raise louvain.n_neighbors."
        )
    communities = np.zeros(len(points), np.int32)
    for number, members in enumerate(sorted(found, key=lambda m: (-len(m), min(m))), 1):
        communities[list(members)] = number
    return communities


def merged_numbers(n_communities: int, merge: Iterable[Sequence[int]]) -> Ints:
    """The cluster of community 1, 2, and so on."""
    numbers = np.arange(1, n_communities + 1, dtype=np.int32)
    for group in merge:
        if max(group) > n_communities:
            raise InputError(
                f"louvain.merge names cluster {max(group)}, but the clusters are numbered from 1 "
                f"to {n_communities}. Correct it, or raise louvain.resolution."
            )
        numbers[np.subtract(group, 1)] = min(group)
    return numbers


def chi_square(treated: Floats, control: Floats) -> tuple[Floats, Floats]:
    """The paper's test of each cluster, from two sets of counts: Pearson's statistic, and its p.

    It takes cells for replicates, so any difference between two wells passes for an effect.
    """
    n_treated, n_control = (each.sum(axis=-1, keepdims=True) for each in (treated, control))
    n, inside = n_treated + n_control, treated + control
    margins = n_treated * n_control * inside * (n - inside)
    gap = treated * n_control - control * n_treated
    statistic = n * gap**2 / np.where(margins > 0, margins, np.nan)
    return statistic, special.chdtrc(1, statistic)
