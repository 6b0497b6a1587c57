import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morphoscale.track.motion import motion_features
from morphoscale.track.names import MOTION, describe


def features_of(paths):
    """From (frames, cells, 2) positions, as (frames, cells) arrays."""
    frames, cells, _ = np.shape(paths)
    previous = (np.arange(frames * cells) - cells).clip(min=-1)
    features = motion_features(
        np.reshape(paths, (-1, 2)), previous, np.arange(frames).repeat(cells)
    )
    return {name: values.reshape(frames, cells) for name, values in features.items()}


def test_a_known_path():
    features = features_of([[(0, 0)], [(0, 9)], [(12, 9)], [(8, 9)]])
    assert features["step_px"][1:, 0] == pytest.approx([9, 12, 4])
    assert features["sqrt_step"][1:, 0] ** 2 == pytest.approx([9, 12, 4])
    assert features["sqrt_net_step"][2:, 0] ** 2 == pytest.approx([15, 8])
    assert features["turn_cosine"][2:, 0] == pytest.approx([0, -1])


def test_one_cell_against_the_stream():
    start = np.arange(8.0).reshape(4, 2) * 20
    features = features_of([start, start + np.array([(0, 2), (0, 5), (0, 1), (0, -3)])])
    assert features["neighbour_alignment"][1] == pytest.approx([1, 1, 1, -1])


@pytest.mark.parametrize("name", MOTION)
def test_a_feature_is_nan_exactly_until_it_has_the_frames_it_reads(name):
    resting = features_of(np.ones((4, 2, 2)))[name]
    assert np.isnan(resting[: MOTION[name]]).all()
    assert np.isfinite(resting[MOTION[name] :]).all()
    assert "_" not in describe(name)


@given(st.floats(0, 2 * np.pi))
def test_turning_the_field_changes_nothing(angle):
    paths = np.random.default_rng(0).normal(0, 30, (4, 20, 2))
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    turned = features_of(paths @ turn + 100)
    for name, values in features_of(paths).items():
        np.testing.assert_allclose(turned[name], values, atol=1e-4)
