from importlib.util import find_spec

import numpy as np
import pytest
from scipy.spatial import KDTree

from morphoscale.embed.atlas import Sample, fit_atlas
from morphoscale.embed.backends import CpuBackend, CumlBackend, cuml_problem
from morphoscale.embed.settings import EmbedSettings


def blobs(n, seed):
    """Three clusters, and the cluster of each vector."""
    cluster = np.arange(n) % 3
    vectors = np.random.default_rng(seed).normal(size=(n, 6)) + 12 * np.eye(6)[cluster]
    return vectors.astype(np.float32), cluster


def fit(vectors, backend=None, **settings):
    sample = Sample(vectors, np.arange(len(vectors)))
    return fit_atlas(sample, EmbedSettings(**settings), backend or CpuBackend())


@pytest.fixture(scope="module")
def atlas():
    return fit(blobs(600, seed=0)[0])


@pytest.mark.parametrize("backend", [CpuBackend(), CumlBackend()], ids=["cpu", "cuml"])
def test_new_snippets_land_among_their_own_kind(backend):
    if backend.name == "cuml" and (problem := cuml_problem()):
        pytest.skip(f"needs cuML and a GPU: {problem}")
    (sample, kinds), (new, new_kinds) = blobs(600, seed=0), blobs(300, seed=1)
    atlas = fit(sample, backend)
    fitted, placed = atlas.place(sample), atlas.place(new)
    assert np.array_equal(kinds[KDTree(fitted.positions).query(placed.positions)[1]], new_kinds)
    assert np.array_equal(placed.microstates, KDTree(atlas.centres).query(placed.positions)[1])


def test_sampled_snippets_keep_their_fitted_places(atlas):
    positions = atlas.place(blobs(600, seed=0)[0]).positions
    assert np.array_equal(np.unique(positions, axis=0), np.unique(atlas.positions, axis=0))


def test_a_snippet_between_two_islands_lands_on_one(atlas):
    between = 6 * (np.eye(6)[0] + np.eye(6)[1]) + blobs(150, seed=2)[0][2::3] - 12 * np.eye(6)[2]
    gaps, _ = KDTree(atlas.positions).query(atlas.place(between).positions)
    assert gaps.max() < 1


def test_a_place_does_not_depend_on_the_batch(atlas):
    vectors, _ = blobs(100, seed=1)
    alone = [atlas.place(vectors[row : row + 1]).positions[0] for row in range(100)]
    assert np.array_equal(alone, atlas.place(vectors).positions)


def test_the_seed_decides_the_map(atlas):
    vectors, _ = blobs(600, seed=0)
    assert np.array_equal(fit(vectors[::-1]).positions, atlas.positions)
    assert not np.array_equal(fit(vectors, umap_seed=1).positions, atlas.positions)


def test_small_data_get_fewer_microstates(atlas):
    assert len(atlas.centres) == 30


@pytest.mark.parametrize(("distinct", "copies"), [(1, 1), (1, 90), (3, 30), (8, 1), (12, 40)])
@pytest.mark.parametrize("dimensions", [1, 6])
def test_tiny_samples_and_copies_still_give_a_map(distinct, copies, dimensions):
    vectors = np.repeat(blobs(distinct, seed=0)[0][:, :dimensions], copies, axis=0)
    positions = fit(vectors).place(vectors).positions
    assert np.isfinite(positions).all()
    assert np.unique(positions, axis=0).shape == (distinct, 2)


def test_only_what_is_unlike_the_sample_lies_out_of_reach():
    # Each cell's five windows are near copies, which must not set the yardstick.
    cells, _ = blobs(200, seed=0)
    windows = np.repeat(cells, 5, axis=0) + np.random.default_rng(0).normal(0, 0.01, (1000, 6))
    atlas = fit_atlas(Sample(windows, np.arange(1000) // 5), EmbedSettings(), CpuBackend())
    new, _ = blobs(600, seed=1)
    assert np.mean(atlas.place(new).distances > atlas.reach) < 0.04
    assert np.all(atlas.place(new + 12 * np.eye(6)[5]).distances > atlas.reach)


@pytest.mark.skipif(find_spec("cuml") is not None, reason="cuML is installed")
def test_a_missing_cuml_is_named_as_the_problem():
    assert "No module named 'cuml'" in cuml_problem()
