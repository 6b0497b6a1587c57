import numpy as np
import pytest
from scipy import ndimage
from skimage import draw

from benchmarks.tracking_data import INCUCYTE_STEPS, read_images
from tests.track.movies import follow

SHAPE = (300, 400)
MARGIN = 90
STILL = np.zeros((5, 2))
JITTER = np.array([(0, 0), (7.3, -4.1), (-5.6, 2.4), (1.2, 9.5), (8.8, -3.0)])
JUMP = np.array([(0, 0), (0, 0), (60, -80), (60, -80), (60, -80)])
CREEP = np.arange(5)[:, None] * np.array([2.0, -3.0])


def film(stage, cells, *, texture=0, debris=0, dust=0, migration=(0, 0), wander=1.0):
    """Texture, debris and cells lie on the plate. Dust and two scratches lie on the optics."""
    random = np.random.default_rng(0)
    plate = ndimage.gaussian_filter(random.normal(size=np.add(SHAPE, 2 * MARGIN)), 2)
    plate *= texture / plate.std()
    for speck in random.uniform(MARGIN, np.add(SHAPE, MARGIN), (debris, 2)):
        plate[draw.disk(speck, 2.5)] -= 40
    optics = np.full(SHAPE, 130.0)
    for speck in random.uniform(0, SHAPE, (dust, 2)):
        optics[draw.disk(speck, random.uniform(2, 6), shape=SHAPE)] = 40
    if dust:
        optics[draw.line(20, 0, 250, 399)] = optics[draw.line(180, 0, 180, 399)] = 30
    places = random.permutation(np.mgrid[20:230:36, 100:390:36].reshape(2, -1).T)[:cells]
    places = places + random.uniform(-6, 6, (cells, 2))
    radii = random.uniform(6, 10, cells)
    frames = []
    for shift in stage:
        labels = np.zeros(SHAPE, np.uint32)
        for k in range(cells):
            labels[draw.disk(places[k] + shift, radii[k], shape=SHAPE)] = k + 1
        image = ndimage.shift(plate, shift, order=1)[MARGIN:-MARGIN, MARGIN:-MARGIN] + optics
        image += random.normal(0, 2, SHAPE) - 30 * (labels > 0)
        frames.append((image.clip(0, 255).astype(np.uint8), labels))
        places = places + migration + random.normal(0, wander, places.shape)
    return frames


@pytest.mark.parametrize(
    ("stage", "scene", "tolerance_px"),
    [
        pytest.param(JITTER, {"cells": 30, "texture": 4}, 0.3, id="jitter"),
        pytest.param(JITTER, {"cells": 30}, 1, id="jitter on a blank plate"),
        pytest.param(JITTER, {"cells": 30, "dust": 25}, 1, id="jitter behind dust"),
        pytest.param(CREEP, {"cells": 30, "texture": 3, "dust": 25}, 1, id="creep behind dust"),
        pytest.param(
            STILL, {"cells": 30, "migration": (4, -3)}, 1, id="migration on a blank plate"
        ),
        pytest.param(
            STILL, {"cells": 30, "debris": 25, "migration": (2, -3)}, 1, id="migration past debris"
        ),
        pytest.param(JUMP, {"cells": 40}, 1, id="jump of a fifth"),
        pytest.param(JUMP, {"cells": 3, "dust": 25}, 2, id="jump of three cells behind dust"),
        pytest.param(JITTER, {"cells": 0, "debris": 8}, 0.5, id="only debris"),
        pytest.param(
            JITTER, {"cells": 1, "texture": 3, "dust": 25}, 0.5, id="one cell behind dust"
        ),
        pytest.param(STILL, {"cells": 1, "wander": 6}, 0.1, id="one cell wanders"),
        pytest.param(STILL, {"cells": 0}, 0.1, id="only noise"),
        pytest.param(STILL, {"cells": 30, "texture": 3, "migration": (4, -3)}, 0.3, id="migration"),
        pytest.param(
            JITTER,
            {"cells": 20, "debris": 25, "migration": (4, -3)},
            0.5,
            id="migration and jitter",
        ),
    ],
)
def test_drift_undoes_the_stage(stage, scene, tolerance_px):
    tracks = follow(film(stage, **scene))
    assert np.abs(np.diff(tracks.drift + stage, axis=0)).max() < tolerance_px
    assert (tracks.parent_label != tracks.label)[tracks.frame > 0].sum() <= 0.02 * len(tracks.label)


def test_specks_that_float_past_resting_cells_do_not_move_the_stage():
    frames = film(np.array([(0, 0), (50, -60)]), 20, debris=25, migration=(-50, 60))
    assert np.abs(follow(frames).drift).max() < 1


def test_one_unmasked_cell_does_not_move_the_stage():
    frames = [(image, labels * 0) for image, labels in film(STILL, 1, wander=8)]
    assert not follow(frames).drift.any()


@pytest.mark.parametrize("blank", [None, (np.zeros(SHAPE, np.uint8), np.zeros(SHAPE, np.uint32))])
def test_drift_carries_on_past_a_missed_or_blank_scan(blank):
    frames = film(JUMP, 30, texture=4)
    frames[2] = blank
    np.testing.assert_allclose(follow(frames).drift[3:], -JUMP[3:], atol=0.3)


def test_pixels_that_are_not_numbers_are_passed_over():
    frames = [(image / 255, labels) for image, labels in film(JITTER, 0, texture=4)]
    frames[1][0][40:60], frames[2][0][100, 100] = np.nan, np.inf
    np.testing.assert_allclose(follow(frames).drift, -JITTER, atol=0.3)


def test_stackreg_has_the_same_sign_and_axes():
    frames = film(JITTER[:3], 30, wander=0)
    np.testing.assert_allclose(follow(frames, drift="stackreg").drift, -JITTER[:3], atol=0.3)


@pytest.mark.usefixtures("data")
def test_incucyte_jitter():
    images = read_images("incucyte/**/*_P_*.tif")
    tracks = follow([(image, np.zeros(image.shape, np.uint32)) for image in images])
    assert np.linalg.norm(np.diff(tracks.drift, axis=0) - INCUCYTE_STEPS, axis=1).max() < 1.5
