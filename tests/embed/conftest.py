import numpy as np
import pytest

from morphoscale.embed.snippets import Cells
from morphoscale.keys import FieldKey


@pytest.fixture(scope="session")
def tracks():
    """Makes the cells of unbroken tracks from (frames, tracks, features) values."""

    def make(values, well="A01", field=1):
        frames, n_tracks, n_features = values.shape
        previous = np.maximum(np.arange(frames * n_tracks) - n_tracks, -1)
        rows = values.reshape(-1, n_features).astype(np.float32)
        return Cells(FieldKey("1", well, field), rows, previous, np.ones(len(rows), bool))

    return make
