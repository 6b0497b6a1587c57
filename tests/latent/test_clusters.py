import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from morphoscale.config import load_settings
from morphoscale.embed.atlas import Atlas
from morphoscale.embed.neighbours import NeighbourIndex
from morphoscale.errors import InputError
from morphoscale.latent.cluster_settings import LouvainSettings
from morphoscale.latent.clusters import Clustering, chi_square, louvain, merged_numbers


def blobs(sizes, seed):
    kinds = np.repeat(np.arange(len(sizes)), sizes)
    points = 8 * np.eye(8)[kinds] + np.random.default_rng(seed).normal(size=(len(kinds), 8))
    return points.astype(np.float32), kinds


def test_louvain_finds_blobs_and_numbers_them_by_size():
    points, kinds = blobs([60, 120, 90], seed=0)
    found = louvain(NeighbourIndex.of(points), LouvainSettings(), seed=0)
    np.testing.assert_array_equal(found, np.array([3, 1, 2])[kinds])


def test_a_continuum_is_cut_the_same_way_each_time_and_finer_at_higher_resolution():
    index = NeighbourIndex.of(np.random.default_rng(0).random((200, 2)))
    first, again, fine = (louvain(index, LouvainSettings(resolution=r), 1) for r in (1, 1, 3))
    np.testing.assert_array_equal(first, again)
    assert 1 < first.max() < fine.max()


def test_new_cells_join_their_blob_and_sampled_ones_keep_their_community():
    points, kinds = blobs([50, 50, 50], seed=0)
    communities = kinds + 1
    communities[0] = 3
    atlas = Atlas(NeighbourIndex.of(points), points[:, :2].copy(), points[:1, :2], np.nan)
    clustering = Clustering(np.arange(8), atlas, communities)
    np.testing.assert_array_equal(clustering.assign(points)[0], communities)
    new, truth = blobs([200, 200, 200], seed=1)
    assert adjusted_rand_score(clustering.assign(new)[0], truth) == 1
    assert clustering.assign(new[:0])[1].shape == (0, 2)


def test_one_point_is_one_cluster_and_too_many_clusters_are_refused():
    assert louvain(NeighbourIndex.of(np.zeros((1, 3))), LouvainSettings(), 0).tolist() == [1]
    triples = np.repeat(np.arange(60), 3)[:, None] + np.tile([0, 0.01, 0.02], 60)[:, None]
    with pytest.raises(InputError, match="finds 60 clusters, and the limit is 50"):
        louvain(NeighbourIndex.of(triples), LouvainSettings(n_neighbors=2), 0)


def test_a_merged_group_keeps_its_lowest_number():
    assert merged_numbers(5, [(4, 2), (3, 5)]).tolist() == [1, 2, 3, 2, 3]
    with pytest.raises(InputError, match="names cluster 6, but the clusters are numbered from 1"):
        merged_numbers(5, [(1, 6)])


def test_chi_square_is_pearsons_without_a_correction():
    treated, control = np.array([30.0, 12, 0, 58]), np.array([41.0, 60, 0, 33])
    statistic, p = chi_square(treated, control)
    for i in (0, 1, 3):
        table = [[side[i], side.sum() - side[i]] for side in (treated, control)]
        expected = stats.chi2_contingency(table, correction=False)
        assert (statistic[i], p[i]) == pytest.approx(expected[:2])
    assert np.isnan(p[2])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"louvain.merge": [[1, 2], [2, 3]]}, "2 is listed twice"),
        ({"louvain.sample_size": 50_000, "louvain.n_neighbors": 200}, "is over 2,000,000"),
        ({"markers.gates.stem": {}}, "give a limit"),
        ({"markers.gates.stem": {"above": {"G": 5}, "below": {"G": 2}}}, "no level of G"),
    ],
)
def test_bad_settings_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        load_settings(values=values)


def test_stills_imply_clusters_and_clusters_imply_codes_unless_switched_off():
    stills = load_settings(values={"input.stills": True})
    assert (stills.louvain.enabled, stills.latent.enabled, stills.embed.length) == (True, True, 1)
    plain = load_settings(values={"input.stills": True, "louvain.enabled": False})
    assert not plain.latent.enabled
    assert load_settings(values={"louvain.enabled": True}).latent.enabled
