import numpy as np
import pytest
from scipy import ndimage
from skimage.draw import disk

Y, X = np.mgrid[-60:61, -60:61]
RADIUS, ANGLE = np.hypot(Y, X), np.arctan2(Y, X)


def series(table):
    return np.array([table[f"boundary_{k}"][0] for k in range(15)])


def test_a_disc(measure):
    table = measure((RADIUS < 40).astype(np.uint32))
    assert table["perimeter_px"][0] == pytest.approx(2 * np.pi * 40, rel=0.015)
    assert min(table["circularity"][0], table["solidity"][0], table["boundary_0"][0]) > 0.97
    assert series(table).sum() == pytest.approx(1)


@pytest.mark.parametrize("lobes", [2, 3, 5, 9])
def test_lobes_show_in_their_harmonic(measure, lobes):
    found = series(measure((40 + 4 * np.cos(lobes * ANGLE) > RADIUS).astype(np.uint32)))
    assert 1 + found[1:].argmax() == lobes
    assert found[lobes] / found[0] == pytest.approx(4 / 40 / 2, rel=0.1)


def test_a_horseshoe_matches_the_spectrum_of_its_true_outline(measure):
    table = measure(((abs(RADIUS - 40) < 10) & (abs(ANGLE) < 2.5)).astype(np.uint32))
    arc = np.exp(1j * np.linspace(-2.5, 2.5, 500))
    path = np.concatenate([50 * arc, 30 * arc[::-1], 50 * arc[:1]])
    walked = np.append(0, np.cumsum(abs(np.diff(path))))
    even = np.interp(np.linspace(0, walked[-1], 1024, endpoint=False), walked, path)
    expected = abs(np.fft.fft(abs(even - (table["x"][0] - 60))))[:15]
    np.testing.assert_allclose(series(table), expected / expected.sum(), atol=0.005)
    assert table["solidity"][0] < 0.6


def test_holes_and_stray_pieces_leave_the_outline_alone(measure):
    whole = (30 + 5 * np.cos(3 * ANGLE) > RADIUS).astype(np.uint32)
    damaged = whole.copy()
    damaged[disk((60, 65), 6)], damaged[2:6, 2:6] = 0, 1
    assert ndimage.label(damaged)[1] == 2
    np.testing.assert_array_equal(series(measure(damaged)), series(measure(whole)))
