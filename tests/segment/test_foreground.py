from dataclasses import replace

import numpy as np
import pytest
import tifffile
from sklearn.ensemble import RandomForestClassifier

from morphoscale.errors import InputError
from morphoscale.segment.foreground import (
    BACKGROUND,
    CELL,
    PixelForest,
    foreground_mask,
    ilastik_probability,
    pixel_features,
    train_pixel_forest,
    without_background,
)


def textured(seed, top):
    """A cell as bright as its background, which only its texture gives away."""
    cell = np.zeros((128, 128), bool)
    cell[top : top + 50, 30:100] = True
    noise = np.random.default_rng(seed).normal(size=cell.shape)
    return (120 + noise * np.where(cell, 30, 3)).clip(0, 255).astype(np.uint8), cell


IMAGE, TRUTH = textured(0, top=20)
SCRIBBLES = np.zeros(IMAGE.shape, np.uint32)
SCRIBBLES[::10] = np.where(TRUTH, CELL, BACKGROUND)[::10]


@pytest.fixture(scope="module")
def forest():
    return train_pixel_forest([IMAGE], [SCRIBBLES])


def test_scribbles_on_one_frame_find_the_cell_in_another(forest):
    image, truth = textured(1, top=60)
    assert np.mean((forest.probability(image) > 0.5) == truth) > 0.96


def test_the_arrays_predict_what_scikit_learn_does(monkeypatch):
    fitted, fit = [], RandomForestClassifier.fit
    monkeypatch.setattr(
        RandomForestClassifier, "fit", lambda self, x, y: fitted.append(self) or fit(self, x, y)
    )
    stored = train_pixel_forest([IMAGE], [SCRIBBLES]).to_bytes()
    expected = fitted[0].predict_proba(pixel_features(IMAGE).reshape(IMAGE.size, -1))[:, 1]
    found = PixelForest.from_bytes(stored).probability(IMAGE)
    np.testing.assert_allclose(found.ravel(), expected, atol=1e-6)


def test_training_is_seeded(forest):
    assert train_pixel_forest([IMAGE], [SCRIBBLES]).to_bytes() == forest.to_bytes()


def test_missing_pixels_get_a_probability(forest):
    image = IMAGE.astype(float)
    image[100:, :20] = np.nan
    assert forest.probability(image)[110:, :10].max() < 0.5


def test_a_damaged_forest_is_refused(forest):
    stray = replace(forest, children=forest.children + 1)
    unknown_feature = replace(forest, feature=forest.feature + 16)
    for content in (forest.to_bytes()[:-9], stray.to_bytes(), unknown_feature.to_bytes()):
        with pytest.raises(InputError, match="pixel classifier is damaged"):
            PixelForest.from_bytes(content)


@pytest.mark.parametrize(
    ("scribbles", "message"),
    [
        (SCRIBBLES % 2, r"values \[0, 1\]. Mark cells with 1 and background with 2"),
        (SCRIBBLES * 100, r"values \[0, 100, 200\]"),
        (SCRIBBLES[:64], r"shape \(64, 128\) lie on an image of shape \(128, 128\)"),
    ],
)
def test_unusable_scribbles_are_refused(scribbles, message):
    with pytest.raises(InputError, match=message):
        train_pixel_forest([IMAGE], [scribbles])


def test_the_frame_is_z_normalised_and_its_background_zero():
    image, probability = np.array([[0, 0, 6, 6]], np.uint8), np.array([[0.9, 0.4, 0.6, 0.1]])
    assert without_background(image, probability).tolist() == [[-1, 0, 1, 0]]
    assert foreground_mask(probability).tolist() == [[True, False, False, False]]
    assert not without_background(np.full((1, 4), 7), probability).any()


CELLS = np.linspace(0, 1, 20, dtype=np.float32).reshape(4, 5)


@pytest.mark.parametrize("export", [CELLS, (CELLS * 255).round().astype(np.uint8)])
def test_ilastik_exports_are_scaled_to_1(export):
    np.testing.assert_allclose(ilastik_probability(export), CELLS, atol=0.002)


@pytest.mark.parametrize(
    ("export", "message"),
    [
        (CELLS * 255, "from 0 to 255 are not probabilities"),
        (1 + (CELLS > 0.5).astype(np.uint8), "from 1 to 2 are not probabilities"),
    ],
)
def test_other_ilastik_exports_are_refused(export, message):
    with pytest.raises(InputError, match=message):
        ilastik_probability(export)


def test_a_real_ilastik_export(data):
    export = tifffile.imread(next((data / "formats" / "ilastik").glob("*Probabilities.tif")))
    first, second = (ilastik_probability(export[..., label]) for label in (0, 1))
    assert np.abs(first + second - 1).max() < 1e-5
    assert first.std() > 0.1
