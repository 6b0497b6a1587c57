import numpy as np
import pytest
from scipy.optimize import brentq
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness

from morphoscale.embed.k_means import k_means, nearest_centres
from morphoscale.embed.layout import fuzzy_graph, lay_out
from morphoscale.embed.neighbours import NeighbourIndex


def test_the_graph_has_the_weights_that_umap_defines():
    points, k = np.random.default_rng(0).normal(size=(60, 5)), 12
    neighbours, distances = NeighbourIndex.of(points).search(points, k)
    directed = np.zeros((60, 60))
    for point, beyond in enumerate(distances[:, 1:] - distances[:, 1:2]):
        width = brentq(lambda w, d=beyond: np.exp(-d / w).sum() - np.log2(k), 1e-4, 1e2)
        directed[point, neighbours[point, 1:]] = np.exp(-beyond / width)
    either = 1 - (1 - directed) * (1 - directed.T)
    np.testing.assert_allclose(fuzzy_graph(neighbours, distances).toarray(), either, atol=2e-3)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_handwritten_digits_keep_their_neighbours(dimensions):
    digits = load_digits().data[:600]
    start = PCA(dimensions, svd_solver="full").fit_transform(digits) / 6
    places = lay_out(fuzzy_graph(*NeighbourIndex.of(digits).search(digits, 15)), start, seed=0)
    assert trustworthiness(digits, start) < 0.95 < 0.98 < trustworthiness(digits, places)


def test_k_means_is_nearly_as_tight_as_scikit_learns_and_leaves_no_island_out():
    points = np.random.default_rng(0).normal(size=(3000, 2))
    points[:10] = points[:10] / 10 + 30
    centres = k_means(points, 30, seed=0)
    squares = np.sum((points - centres[nearest_centres(points, centres)]) ** 2)
    assert squares < 1.1 * KMeans(30, n_init=1, random_state=0).fit(points).inertia_
