"""What lays out the map and cuts it into microstates: our own kernels, or cuML."""

from typing import Protocol

import numpy as np

from morphoscale.arrays import Floats
from morphoscale.embed.k_means import k_means
from morphoscale.embed.layout import fuzzy_graph, lay_out
from morphoscale.embed.neighbours import NeighbourIndex

EPOCHS = 200
MIN_DIST = 0.1


class Backend(Protocol):
    name: str
    sample_size: int
    """The most snippets that it fits on."""

    def layout(
        self, points: Floats, index: NeighbourIndex, start: Floats, n_neighbors: int, seed: int
    ) -> Floats:
        """UMAP of distinct `points`, which `index` holds, from the positions `start`."""

    def k_means(self, positions: Floats, k: int, seed: int) -> Floats:
        """The centres of `k` clusters."""


class CpuBackend:
    name = "cpu"
    sample_size = 50_000

    def layout(
        self, points: Floats, index: NeighbourIndex, start: Floats, n_neighbors: int, seed: int
    ) -> Floats:
        return lay_out(fuzzy_graph(*index.search(points, n_neighbors)), start, seed)

    def k_means(self, positions: Floats, k: int, seed: int) -> Floats:
        return k_means(positions, k, seed)


class CumlBackend:
    name = "cuml"
    sample_size = 500_000

    def layout(
        self, points: Floats, index: NeighbourIndex, start: Floats, n_neighbors: int, seed: int
    ) -> Floats:
        from cuml.manifold import UMAP

        model = UMAP(
            n_neighbors=n_neighbors,
            n_components=start.shape[1],
            min_dist=MIN_DIST,
            n_epochs=EPOCHS,
            init=start,
            # Exact neighbours, found on the GPU: the only search that cuML can repeat from a seed.
            build_algo="brute_force_knn",
            # Its batched update throws outliers from a start in which neighbours lie close.
            force_serial_epochs=True,
            random_state=seed,
            output_type="numpy",
        )
        return np.asarray(model.fit_transform(points))

    def k_means(self, positions: Floats, k: int, seed: int) -> Floats:
        from cuml.cluster import KMeans

        model = KMeans(n_clusters=k, n_init=1, random_state=seed, output_type="numpy")
        return np.asarray(model.fit(positions).cluster_centers_)


def cuml_problem() -> str | None:
    """Why this process cannot use cuML, or None if a small fit works."""
    try:
        CumlBackend().k_means(np.eye(4, dtype=np.float32), 2, seed=0)
    except Exception as error:  # A missing driver or library surfaces as almost any type.
        return f"{type(error).__name__}: {error}"
    return None
