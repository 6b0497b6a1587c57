import numpy as np
import pytest

from morphoscale.features.scale import FeatureScale


def squares(*corners):
    """Cells of 30 x 30 px. The first is at (50, 50)."""
    labels = np.zeros((130, 130), np.uint32)
    for label, (y, x) in enumerate([(50, 50), *corners], 1):
        labels[y : y + 30, x : x + 30] = label
    return labels


def series(table):
    return np.array([table[f"contact_{k}"][0] for k in range(15)])


@pytest.mark.parametrize("gap", [0, 1, 2])
def test_one_side_in_contact_is_a_pulse_about_a_quarter_long(measure, gap):
    found = series(measure(squares((50, 80 + gap))))
    assert found[0] == pytest.approx(1 / 4, abs=0.01)
    np.testing.assert_allclose(
        found, found[0] * np.abs(np.sinc(np.arange(15) * found[0])), atol=1e-5
    )


def test_opposite_neighbours_show_in_the_second_harmonic(measure):
    found = series(measure(squares((50, 80), (50, 20))))
    np.testing.assert_allclose(found[:3], [1 / 2, 0, 1 / np.pi], atol=0.01)


def test_a_surrounded_cell(measure):
    found = series(measure(squares((50, 80), (50, 20), (80, 50), (20, 50))))
    np.testing.assert_allclose(found, [1] + [0] * 14)


def test_distant_cells_and_the_frames_edge_are_not_contact(measure):
    assert not series(measure(squares((50, 83))[50:])).any()


def test_the_gap_allowed_grows_with_the_cells(measure):
    large = FeatureScale(
        cell_diameter_px=70, background=100, darkest=-1, grey_range=2, lamp_lit=True
    )
    assert series(measure(squares((50, 84)), scale=large))[0] == pytest.approx(1 / 4, abs=0.01)


def test_with_a_foreground_mask_unlabelled_cells_count(measure):
    labels = squares()
    foreground = labels > 0
    assert not series(measure(labels, foreground=foreground)).any()
    foreground[:, 80:] = True
    assert 0.25 < series(measure(labels, foreground=foreground))[0] < 0.5
    foreground[:] = True
    assert series(measure(labels, foreground=foreground))[0] == 1
