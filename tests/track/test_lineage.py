from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial import KDTree

from benchmarks import tracking_data
from benchmarks.tracking_accuracy import links_of, score, track_masks
from morphoscale.track.movie import track_movie
from morphoscale.track.scales import calibrate_tracker
from morphoscale.track.settings import TrackSettings
from tests.track.movies import follow

SHAPE = (360, 480)


def territories(points, radius_px):
    """Point k's label is k + 1, out to a radius or to its neighbours."""
    pixels = np.indices(SHAPE).reshape(2, -1).T
    distance, nearest = KDTree(points).query(pixels, distance_upper_bound=radius_px)
    labels = np.where(np.isfinite(distance), nearest + 1, 0).reshape(SHAPE).astype(np.uint32)
    return np.zeros(SHAPE, np.uint8), labels


def wandering(step_px):
    random = np.random.default_rng(0)
    start = np.mgrid[40:330:40, 40:450:40].reshape(2, -1).T + random.uniform(-9, 9, (88, 2))
    paths = start + random.normal(0, step_px, (6, *start.shape)).cumsum(axis=0)
    return [territories(points, 6) for points in paths]


def share_right(tracks):
    return np.mean((tracks.parent_label == tracks.label)[tracks.frame > 0])


@pytest.mark.parametrize("step_px", [1.0, 4.0])
def test_calibration_finds_the_step(step_px):
    scales = calibrate_tracker(list(pairwise(wandering(step_px))), 12)
    assert scales.step_px == pytest.approx(step_px, rel=0.2)


def test_cells_three_times_as_fast_as_the_calibration_are_followed():
    scales = calibrate_tracker(list(pairwise(wandering(1.5))), 12)
    assert share_right(track_movie(wandering(4.5), scales, TrackSettings())) > 0.97


def test_colonies_may_move_apart_by_more_than_half_their_spacing():
    random = np.random.default_rng(0)
    colony = np.mgrid[-3:4, -3:4].reshape(2, -1).T * 22.0
    points = np.vstack([colony + centre for centre in ((130, 110), (230, 370))])
    points += random.normal(0, 3.5, points.shape)
    velocity = np.repeat([(14, 6), (-14, -6)], len(colony), axis=0)
    paths = points + (velocity + random.normal(0, 1, (4, *points.shape))).cumsum(axis=0)
    assert share_right(follow([territories(points, 16) for points in paths])) > 0.99


def test_link_probability_is_lower_for_wrong_links_and_about_right_on_average():
    tracks = follow(wandering(11.0), 12)
    linked = tracks.parent_label > 0
    right, stated = (tracks.parent_label == tracks.label)[linked], tracks.link_probability[linked]
    assert np.isnan(tracks.link_probability[~linked]).all()
    assert stated[~right].mean() < stated[right].mean() - 0.05
    assert stated.mean() == pytest.approx(right.mean(), abs=0.06)


def test_links_do_not_depend_on_the_labels():
    frames = wandering(5.0)
    renamed = np.append(0, np.random.default_rng(1).permutation(88) + 1).astype(np.uint32)
    first, second = follow(frames), follow([(image, renamed[labels]) for image, labels in frames])
    order = np.lexsort((renamed[first.label], first.frame))
    assert renamed[first.parent_label][order].tolist() == second.parent_label.tolist()


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize(
    ("movie", "link_f1", "division_f1"),
    [(tracking_data.epidermis, 0.965, 0.78), (tracking_data.ecoli, 0.97, 0.88)],
)
def test_real_lineages(movie, link_f1, division_f1):
    movie = movie()
    scores = score(links_of(track_masks(movie, TrackSettings())), movie.truth)
    assert scores["link_f1"] >= link_f1
    assert scores["division_f1"] >= division_f1
