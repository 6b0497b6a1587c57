import numpy as np
import pytest

from morphoscale.features.frame import measure_frame
from morphoscale.features.scale import FeatureScale
from morphoscale.features.settings import FeatureSettings

SCALE = FeatureScale(
    cell_diameter_px=24, background=100, darkest=-50, grey_range=128, lamp_lit=True
)


@pytest.fixture(scope="session")
def measure():
    """`measure_frame` for labels alone, or with an image whose background is about 100."""

    def measure(labels, image=None, foreground=None, scale=SCALE, **settings):
        image = np.full(labels.shape, 100, np.uint8) if image is None else image
        return measure_frame(image, labels, scale, FeatureSettings(**settings), foreground)

    return measure
