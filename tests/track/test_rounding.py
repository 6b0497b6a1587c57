import numpy as np
import pytest

from morphoscale.track.cells import find_cells
from tests.track import movies
from tests.track.movies import BOTH, LEFT, RIGHT
from tests.track.test_mending import filmed, mend, outlines

PAIR, ONE, BALL = {"a": LEFT, "b": RIGHT}, {"a": BOTH}, {"a": (72, 88, 16, 16)}


def test_an_evenly_bright_cell_has_contrast_and_one_in_brighter_light_has_none():
    labels = np.kron(np.arange(1, 401, dtype=np.uint32).reshape(20, 20), np.ones((8, 8), np.uint32))
    image = np.random.default_rng(0).normal(100, 10, labels.shape) + np.linspace(0, 60, 160)
    image[labels == 210] = 255
    contrast = find_cells(labels, image).contrast
    assert contrast[209] > 2
    assert np.delete(contrast, 209).max() < 0.4


@pytest.mark.parametrize(("bright", "first_apart"), [(True, 8), (False, 12)])
def test_daughters_are_parted_from_when_their_mother_was_seen_round(bright, first_apart):
    mother = [ONE] * 6 + [BALL] * 2
    frames, true = filmed(mother + [PAIR] * 12, mother + [ONE] * 4 + [PAIR] * 8)
    for image, _ in frames[6:8] if bright else []:
        image[72:88, 88:104] = 255
    mended = mend(frames)
    right = [outlines(a) == outlines(b) for a, b in zip(mended, true, strict=True)]
    assert right == [True] * 8 + [False] * (first_apart - 8) + [True] * (20 - first_apart)
    tracks = movies.follow(
        [(image, labels) for (image, _), labels in zip(frames, mended, strict=True)]
    )
    born = tracks.frame[np.unique(tracks.track_id, return_index=True)[1]]
    assert set(born) == {0, first_apart}
    assert not bright or tracks.parent_label[tracks.frame > 0].all()
