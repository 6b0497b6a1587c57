import numpy as np
import pytest

from morphoscale.simulate.conditions import CONTROL, TOXIC, Condition
from morphoscale.simulate.culture import truth_table
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import Well
from morphoscale.simulate.settings import ScreenSpec
from morphoscale.track.movie import link_movie
from morphoscale.track.settings import TrackSettings
from morphoscale.track.stretch import observe
from tests.track import movies

LIVE, CORPSE = (70, 80, 20, 20), (74, 84, 12, 12)


def simulated(condition, **options):
    spec = ScreenSpec(frames=24, size=(384, 384), cells=40, **options)
    movie = list(film(spec, Well(0, 0, condition), 1))
    tracks = movies.follow([frame[:2] for frame in movie], 28)
    return tracks.dead, truth_table(frame.truth for frame in movie)["dead"].to_numpy()


def dead_frames(boxes, interval_min=None, **settings):
    """Of a cell that has three times the contrast while it is small."""
    movie = movies.among_bystanders(*({"a": box} for box in boxes))
    frames = movies.draw(movie, textured=True)[0]
    for (image, _), (y, x, height, width) in zip(frames, boxes, strict=True):
        image[y : y + height, x : x + width] *= 1 if height == LIVE[2] else 3
    scales, how = movies.calibrate(frames), TrackSettings(**settings)
    tracks = link_movie(observe(frames, scales, how), scales, how, interval_min)
    return tracks.frame[tracks.dead].tolist()


def test_simulated_deaths_are_found_and_dated():
    called, true = simulated(TOXIC)
    assert np.mean(true[called]) > 0.95
    assert np.mean(called[true]) > 0.6


def test_slow_mitoses_are_no_deaths():
    called, _ = simulated(Condition("growing", CONTROL.switching, 0.03, 0), mitosis_frames=6)
    assert not called.any()


def test_a_cell_is_dead_from_the_frame_in_which_it_shrinks():
    assert dead_frames([LIVE] * 5 + [CORPSE] * 5) == [5, 6, 7, 8, 9]
    assert dead_frames([LIVE] * 5 + [CORPSE] * 5, deaths=False) == []


@pytest.mark.parametrize(
    ("boxes", "interval_min"),
    [
        ([LIVE] * 10, None),
        ([CORPSE] * 10, None),
        ([LIVE] * 4 + [CORPSE] * 5 + [LIVE], None),
        ([LIVE] * 6 + [CORPSE] * 3 + [(69, 79, 20, 22)] + [CORPSE] * 4, 20),
        ([LIVE] * 5 + [(74, 84 + 5 * t, 12, 12) for t in range(5)], None),
        ([LIVE] * 5 + [CORPSE] * 5, 5),
    ],
    ids=[
        "resting",
        "always small",
        "spreads again",
        "rounds up twice",
        "crawls on",
        "round for 25 minutes",
    ],
)
def test_live_cells_are_not_called_dead(boxes, interval_min):
    assert dead_frames(boxes, interval_min) == []
