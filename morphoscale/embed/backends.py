"""The libraries that lay out the map and cut it into microstates."""

import warnings
from typing import Protocol

import numpy as np

from morphoscale.arrays import Floats
from morphoscale.embed.neighbours import NeighbourIndex

EPOCHS = 200
MIN_DIST = 0.1


class Backend(Protocol):
    name: str
    sample_size: int
    """The most snippets that it fits on."""

    def layout(self, points: Floats, start: Floats, n_neighbors: int, seed: int) -> Floats:
        """UMAP of distinct `points`, from the positions `start`."""

    def k_means(self, positions: Floats, k: int, seed: int) -> Floats:
        """The centres of `k` clusters."""


class CpuBackend:
    name = "cpu"
    sample_size = 50_000

    def layout(self, points: Floats, start: Floats, n_neighbors: int, seed: int) -> Floats:
        from umap import UMAP

        # umap-learn's own neighbour search would compile for over a minute.
        model = UMAP(
            n_neighbors=n_neighbors,
            n_components=start.shape[1],
            min_dist=MIN_DIST,
            n_epochs=EPOCHS,
            init=start,
            precomputed_knn=NeighbourIndex.of(points).search(points, n_neighbors),
            compatibility_layout=True,
            random_state=seed,
            n_jobs=1,
        )
        with warnings.catch_warnings():
            # It warns that its `transform` will not work. We place snippets ourselves.
            warnings.filterwarnings("ignore", r"precomputed_knn\[2\]")
            return np.asarray(model.fit_transform(points))

    def k_means(self, positions: Floats, k: int, seed: int) -> Floats:
        from sklearn.cluster import KMeans
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1):  # Threads would add their sums in varying order.
            return np.asarray(
                KMeans(k, n_init=1, random_state=seed).fit(positions).cluster_centers_
            )
