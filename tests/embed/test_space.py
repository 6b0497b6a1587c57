import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from morphoscale.embed.census import NoSnippetsError, take_census
from morphoscale.embed.linear import Moments
from morphoscale.embed.saved import from_arrays, to_arrays
from morphoscale.embed.settings import SpaceSettings
from morphoscale.embed.snippets import in_memory
from morphoscale.embed.space import SnippetSpace, fit_space


def fit(fields, lags=None, **settings):
    each, settings = in_memory(fields), SpaceSettings(**settings)
    lags = lags or [0] * fields[0].values.shape[1]
    features = {f"f{column}": lag for column, lag in enumerate(lags)}
    return fit_space(each, take_census(each, settings.length), features, settings, seed=0)


def correlated(frames=20, n_tracks=30, n_features=14):
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(n_features, n_features)) * np.geomspace(0.1, 10, n_features)
    return rng.normal(size=(frames, n_tracks, n_features)) @ mixing + 50


@given(st.integers(0, 30))
def test_merged_moments_are_those_of_all_rows(cut):
    rows = np.random.default_rng(0).normal(1e6, 1, size=(30, 3))
    merged = Moments.of(rows[:cut]) + Moments.of(rows[cut:])
    np.testing.assert_allclose(merged.covariance, np.cov(rows.T, bias=True), atol=1e-8)


@pytest.mark.parametrize("standardise", [True, False])
def test_vectors_equal_two_rounds_of_scikit_learns_pca(tracks, standardise):
    values = correlated()
    fields = [tracks(values[:, :10], "A01"), tracks(values[:, 10:], "A02")]
    space = fit(fields, length=4, standardise=standardise)
    rows = values.reshape(-1, 14)
    frames = PCA(10).fit_transform(scale(rows) if standardise else rows).reshape(20, 30, 10)
    snippets = np.concatenate([frames[t : t + 17] for t in range(4)], axis=2).reshape(-1, 40)
    expected = PCA(32).fit_transform(snippets)
    vectors = space.vectors(tracks(values), tracks(values).ends(4))
    np.testing.assert_allclose(pdist(vectors), pdist(expected), rtol=1e-3)


def test_the_order_of_fields_and_the_batch_do_not_matter(tracks):
    fields = [tracks(correlated()[:, i::3], f"A0{i + 1}") for i in range(3)]
    ends = fields[0].ends(8)
    all_at_once = fit(fields).vectors(fields[0], ends)
    assert np.array_equal(fit(fields[::-1]).vectors(fields[0], ends[5:6]), all_at_once[5:6])


def test_features_that_are_constant_but_for_rounding_or_mostly_missing_are_left_out(tracks):
    values = correlated(n_features=5)
    noise = np.random.default_rng(1).normal(size=values.shape[:2])
    values[..., 0] = 1 / np.pi + 3e-8 * noise
    values[..., 1] = 1e-16 * noise
    values[::4, :, 2] = values[1::4, :, 2] = values[2::4, :, 2] = np.nan
    values[..., 3] *= 1e-10  # an area in square metres
    assert fit([tracks(values)]).scaling.left_out == ("f0", "f1", "f2")


def test_a_few_wild_or_missing_values_barely_move_the_other_cells(tracks):
    clean = correlated(n_features=4)
    spoilt = clean.copy()
    spoilt[-1, :4, 0] = [1e9, -1e9, np.inf, np.nan]
    ends = tracks(clean).ends(8)[:-30]
    before, after = (fit([tracks(v)]).vectors(tracks(v), ends) for v in (clean, spoilt))
    np.testing.assert_allclose(pdist(after), pdist(before), rtol=0.1)


def test_a_flag_that_few_cells_carry_is_kept(tracks):
    values = correlated(n_features=2)
    values[..., 0] = 0
    values[:3, 0, 0] = 1
    assert fit([tracks(values)]).scaling.left_out == ()


def test_motion_keeps_its_share_beside_many_columns_of_appearance(tracks):
    values = correlated(n_features=92)
    values[0, :, 90] = values[:2, :, 91] = np.nan
    scaling = fit([tracks(values)], lags=[0] * 90 + [1, 2]).scaling
    variances = scaling.components(tracks(values).values)[60:].var(axis=0)
    assert variances[scaling.lags > 0].sum() / variances.sum() == pytest.approx(0.2, abs=0.02)


def test_a_space_survives_being_saved_as_arrays(tracks, tmp_path):
    cells = tracks(correlated())
    space = fit([cells])
    np.savez(tmp_path / "space.npz", allow_pickle=False, **to_arrays(space))
    with np.load(tmp_path / "space.npz") as arrays:
        restored = from_arrays(SnippetSpace, arrays)
    assert restored.scaling.features == space.scaling.features
    ends = cells.ends(restored.length)
    assert np.array_equal(restored.vectors(cells, ends), space.vectors(cells, ends))


@pytest.mark.parametrize(
    ("values", "lags", "length", "message"),
    [
        (correlated(5, 3, 2), [0, 0], 8, "embed.length=5,"),
        (correlated(5, 3, 2), [1, 2], 1, "embed.length=2 or more"),
        (correlated(1, 3, 2), [1, 2], 8, "motion is the only feature"),
        (np.zeros((5, 0, 2)), [0, 0], 8, "has a cell clear of the edge"),
        (np.ones((9, 3, 2)), [0, 0], 8, "the same in all cells"),
    ],
)
def test_with_no_snippets_the_message_says_what_would_work(tracks, values, lags, length, message):
    with pytest.raises(NoSnippetsError, match=message):
        fit([tracks(values)], lags, length=length)
