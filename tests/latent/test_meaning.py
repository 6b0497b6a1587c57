import numpy as np
import pandas as pd
import pytest
from skimage import filters

from morphoscale.latent import meaning
from morphoscale.latent.crops import Crops


def test_z_scores_compare_each_cluster_with_all_cells():
    rng = np.random.default_rng(0)
    table, clusters = pd.DataFrame(rng.normal(3, 2, (90, 4))), rng.choice([1, 4, 5], 90)
    expected = (table.groupby(clusters).mean() - table.mean()) / table.std(ddof=0)
    np.testing.assert_allclose(meaning.z_scores(table.to_numpy(), clusters), expected)


def test_idle_features_do_not_lead():
    codes = np.random.default_rng(0).normal(size=(200, 4)) * [0.3, 0.001, 1, 0]
    assert meaning.leading_features(codes).tolist() == [0, 2]
    assert not len(meaning.leading_features(0 * codes))


def test_features_that_rise_or_fall_together_form_a_group_and_a_direction():
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(2000, 8))
    codes = np.hstack([causes, -3 * causes]) + 0.1 * rng.normal(size=(2000, 16))
    groups = meaning.correlated_groups(codes)
    assert len(set(groups[:8])) == 8
    np.testing.assert_array_equal(groups[:8], groups[8:])
    way = meaning.direction_of(codes, np.array([2, 10]))
    np.testing.assert_allclose(way.step, np.eye(16)[2] - 3 * np.eye(16)[10], atol=0.1)
    assert np.corrcoef(way.scores, causes[:, 2])[0, 1] > 0.99


def test_edge_strength_is_prewitts_steepest_gradient_inside_the_mask():
    view = np.random.default_rng(0).integers(100, 150, (2, 64, 64), dtype=np.uint8)
    view[:, :10] = 255
    mask = np.zeros_like(view)
    mask[0, 20:40, 20:40] = 255
    # scikit-image's is the root mean square of two differences that each span two pixels.
    expected = filters.prewitt(view[0] / 127)[20:40, 20:40].max() / np.sqrt(2)
    assert meaning.edge_strength(Crops(mask, view)) == pytest.approx([expected, 0], rel=1e-5)


def test_eccentricity_of_a_disc_an_ellipse_and_a_line():
    lengths, widths = np.array([4.0, 5, 3]), np.array([4.0, 3, 0])
    assert meaning.eccentricity(lengths, widths) == pytest.approx([0, 0.8, 1])
