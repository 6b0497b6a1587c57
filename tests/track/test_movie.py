import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from morphoscale.track.links import history_lengths, previous_rows
from morphoscale.track.movie import track_movie
from morphoscale.track.scales import calibrate_tracker
from morphoscale.track.settings import TrackSettings
from tests.track import movies

each_tracker = pytest.mark.parametrize("tracker", ["lineage", "copperman"])


@each_tracker
def test_daughters_share_their_mother_and_start_new_tracks(tracker):
    parent, track = movies.lineage(movies.DIVISION, tracker=tracker)
    assert parent[2, "a"] == parent[2, "b"] == (1, "mother")
    assert len({track[1, "mother"], track[2, "a"], track[2, "b"]}) == 3
    assert (track[3, "a"], track[3, "b"]) == (track[2, "a"], track[2, "b"])


def test_a_gap_keeps_the_track():
    parent, track = movies.lineage(movies.GAP)
    assert parent[3, "a"] == (1, "a")
    assert track[3, "a"] == track[0, "a"]


@pytest.mark.parametrize(("max_gap_frames", "expected"), [(2, None), (3, (0, "a"))])
def test_only_gaps_within_the_limit_are_closed(max_gap_frames, expected):
    parent, _ = movies.lineage(movies.LONG_GAP, max_gap_frames=max_gap_frames)
    assert parent[4, "a"] == expected


@pytest.mark.parametrize("movie", [movies.MERGE, movies.TWO_FRAME_MERGE])
def test_a_merge_that_comes_apart_is_no_division(movie):
    parent, track = movies.lineage(movie)
    last = len(movie) - 1
    assert parent[last, "a"] == (last - 1, "ab")
    assert parent[last, "b"] == (1, "b")
    assert (track[last, "a"], track[last, "b"]) == (track[0, "a"], track[0, "b"])


def test_a_split_that_heals_is_no_division():
    parent, track = movies.lineage(movies.SPLIT)
    assert parent[2, "piece"] is None
    assert track[0, "a"] == track[2, "a"] == track[3, "a"] != track[2, "piece"]


def test_a_missed_scan_keeps_tracks_and_restarts_histories():
    tracks = movies.follow(movies.draw(movies.MISSED_SCAN)[0])
    previous = previous_rows(vars(tracks))
    assert tracks.track_id.max() == 4
    assert history_lengths(previous).tolist() == np.repeat([1, 2, 1, 2], 4).tolist()
    assert np.isnan(tracks.drift).all(axis=1).tolist() == [False, False, True, False, False]


@pytest.mark.parametrize(
    ("movie", "parent_frames"),
    [
        (movies.EMPTY_FIRST, [-1, 1]),
        (movies.EMPTY_MIDDLE, [-1, 0]),
        (movies.EMPTY_LAST, [-1, 0]),
        (movies.ALL_EMPTY, []),
    ],
)
@pytest.mark.parametrize("drift", ["correlation", "stackreg", "none"])
def test_frames_without_cells_are_valid(movie, parent_frames, drift):
    tracks = movies.follow(movies.draw(movie)[0], drift=drift)
    assert tracks.parent_frame.tolist() == np.repeat(parent_frames, 3).tolist()
    np.testing.assert_allclose(tracks.drift, np.zeros((3, 2)), atol=0.01)


@each_tracker
@pytest.mark.parametrize("frames", [[], [None, None]])
def test_a_movie_with_no_scans_has_no_rows(tracker, frames):
    tracks = movies.follow(frames, tracker=tracker)
    assert tracks.drift.shape == (len(frames), 2)
    assert len(tracks.track_id) == 0


@each_tracker
@given(
    arrays(
        np.uint32,
        st.tuples(st.just(5), st.integers(1, 12), st.integers(1, 12)),
        elements=st.sampled_from([0, 1, 2, 3, 4, 5, 6, 2**31, 2**32 - 1]),
    )
)
def test_any_labels_give_a_forest_that_keeps_every_cell(tracker, stack):
    tracks = movies.follow([(labels, labels) for labels in stack], tracker=tracker)
    cells = list(zip(tracks.frame, tracks.label, strict=True))
    assert cells == [(t, label) for t in range(5) for label in np.unique(stack[t]) if label]
    parents = [p for p in zip(tracks.parent_frame, tracks.parent_label, strict=True) if p[1]]
    assert all(parent in cells and parents.count(parent) <= 2 for parent in parents)
    assert (tracks.parent_frame < tracks.frame).all()
    assert len(set(zip(tracks.frame, tracks.track_id, strict=True))) == len(cells)
    assert np.isfinite(tracks.drift).all()
    sure = (tracks.link_probability >= 0) & (tracks.link_probability <= 1)
    assert sure.tolist() == ((tracks.parent_label > 0) & (tracker == "lineage")).tolist()


@each_tracker
def test_frames_are_let_go_as_the_movie_streams(tracker):
    handed_out, held = [], []

    def frames():
        for _ in range(8):
            frame = movies.draw([movies.BYSTANDERS])[0][0]
            handed_out.extend(map(weakref.ref, frame))
            held.append(sum(reference() is not None for reference in handed_out))
            yield frame

    track_movie(frames(), calibrate_tracker([], 20), TrackSettings(tracker=tracker))
    assert max(held) <= 4
