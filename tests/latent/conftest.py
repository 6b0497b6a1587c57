import numpy as np
import pytest

from morphoscale.features.scale import calibrate_features
from morphoscale.latent.crops import Crops, CropScale, cut_crops
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import lay_out
from morphoscale.simulate.settings import ScreenSpec


@pytest.fixture(scope="session")
def frames():
    """A simulated frame from each of three fields, with about a hundred cells."""
    return [next(film(ScreenSpec(frames=1), lay_out(1)[0], field)) for field in (1, 2, 3)]


@pytest.fixture(scope="session")
def scale(frames):
    return CropScale(window_px=72, light=calibrate_features([frames[0].image], [frames[0].labels]))


@pytest.fixture(scope="session")
def crops(frames, scale):
    return Crops.joined([cut_crops(frame.image, frame.labels, scale) for frame in frames])


@pytest.fixture
def every_fifth(crops):
    return np.arange(len(crops.mask)) % 5 == 0
