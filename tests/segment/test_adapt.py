import numpy as np
import pytest
from scipy import ndimage

from morphoscale.segment.adapt import Steadiness, adapt_if_needed
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.quality import LEAST_TRUST
from morphoscale.segment.scores import MatchCounts, match_outlines
from morphoscale.segment.trust import mask_agreement, mask_trust
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import lay_out
from morphoscale.simulate.settings import ScreenSpec


@pytest.fixture(scope="module")
def movie():
    return list(film(ScreenSpec(cells=25, size=(256, 256), frames=3), lay_out(1)[0], 1))


@pytest.mark.parametrize(
    ("cells", "area_px", "better"),
    [
        pytest.param((90, 100, 100), 1000, True, id="steadier"),
        pytest.param((70, 100, 100), 1000, False, id="no steadier"),
        pytest.param((60, 60, 60), 1000, False, id="steadier by losing cells"),
        pytest.param((90, 100, 100), 700, False, id="steadier by shrinking them"),
    ],
)
def test_only_a_gain_that_costs_no_cells_counts(cells, area_px, better):
    before = Steadiness(MatchCounts(70, 100, 100), 1000)
    assert Steadiness(MatchCounts(*cells), area_px).improves_on(before) == better


@pytest.mark.parametrize("turns", [0, 1], ids=["slow cells", "cells too fast to follow"])
def test_a_segmenter_that_does_well_reads_four_clips_and_stops(movie, turns):
    clips = iter([[np.rot90(frame.image, t * turns) for t, frame in enumerate(movie)]] * 9)
    assert adapt_if_needed(clips, 30, seed=0) is None
    assert len(list(clips)) == 5


def test_trust_falls_with_the_true_score(movie):
    builtin, rng, frame = NetworkSegmenter(BUILTIN_WEIGHTS), np.random.default_rng(0), movie[0]
    mottle = ndimage.gaussian_filter(rng.normal(0, 1, frame.image.shape), 3)
    images = [frame.image + s * frame.image.std() * mottle / mottle.std() for s in (0, 2)]
    found = builtin.segment(images, 30)
    true = [match_outlines(labels, frame.labels).f1 for labels in found]
    pairs = zip(images, found, strict=True)
    trust = [mask_trust(mask_agreement(builtin, [pair], 30)) for pair in pairs]
    assert true[0] > 0.9 > LEAST_TRUST > true[1]
    assert trust[0] > 0.9 > LEAST_TRUST > trust[1]
