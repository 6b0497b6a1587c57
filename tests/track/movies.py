"""Tiny movies, each named for one situation.

A frame maps a name to a box (y, x, height, width), or is None for a missed scan.
"""

from itertools import pairwise

import numpy as np

from morphoscale.track.movie import track_movie
from morphoscale.track.scales import calibrate_tracker
from morphoscale.track.settings import TrackSettings

SHAPE = (160, 200)
BYSTANDERS = {"p": (20, 20, 16, 22), "q": (120, 30, 20, 14), "r": (24, 160, 18, 18)}
LEFT, RIGHT, BOTH = (70, 80, 20, 18), (70, 98, 20, 14), (70, 80, 20, 32)


def among_bystanders(*frames):
    return [frame if frame is None else {**BYSTANDERS, **frame} for frame in frames]


DIVISION = among_bystanders(
    {"mother": BOTH},
    {"mother": BOTH},
    {"a": (70, 78, 20, 16), "b": (70, 98, 20, 16)},
    {"a": (70, 77, 20, 16), "b": (70, 100, 20, 16)},
)
GAP = among_bystanders({"a": LEFT}, {"a": LEFT}, {}, {"a": (72, 81, 20, 18)})
LONG_GAP = among_bystanders({"a": LEFT}, {}, {}, {}, {"a": LEFT})
MERGE = among_bystanders(
    {"a": LEFT, "b": RIGHT}, {"a": LEFT, "b": RIGHT}, {"ab": BOTH}, {"a": LEFT, "b": RIGHT}
)
TWO_FRAME_MERGE = [*MERGE[:3], *MERGE[2:]]
SPLIT = among_bystanders({"a": BOTH}, {"a": BOTH}, {"a": LEFT, "piece": RIGHT}, {"a": BOTH})
MISSED_SCAN = among_bystanders({"a": LEFT}, {"a": LEFT}, None, {"a": LEFT}, {"a": LEFT})
EMPTY_FIRST = [{}, BYSTANDERS, BYSTANDERS]
EMPTY_MIDDLE = [BYSTANDERS, {}, BYSTANDERS]
EMPTY_LAST = [BYSTANDERS, BYSTANDERS, {}]
ALL_EMPTY = [{}, {}, {}]


def draw(movie, shape=SHAPE, textured=False):
    """Images, blank by default, with random 32-bit labels, and each (frame, label)'s name."""
    random = np.random.default_rng(0)
    frames, names = [], {}
    for t, boxes in enumerate(movie):
        labels = np.zeros(shape, np.uint32)
        for name, (y, x, height, width) in (boxes or {}).items():
            label = int(random.integers(1, 2**32))
            labels[y : y + height, x : x + width] = label
            names[t, label] = name
        image = np.zeros(shape, np.uint8)
        if textured:
            image[labels > 0] = random.integers(20, 80, np.count_nonzero(labels))
        frames.append(None if boxes is None else (image, labels))
    return frames, names


def calibrate(frames, diameter_px=20):
    return calibrate_tracker([pair for pair in pairwise(frames) if all(pair)][:8], diameter_px)


def follow(frames, diameter_px=20, **settings):
    """Calibrate on the movie itself, then track it."""
    return track_movie(iter(frames), calibrate(frames, diameter_px), TrackSettings(**settings))


def lineage(movie, shape=SHAPE, **settings):
    """Each (frame, name)'s parent or None, and its track."""
    frames, names = draw(movie, shape)
    tracks = follow(frames, **settings)
    cells = [(t, names[t, label]) for t, label in zip(tracks.frame, tracks.label, strict=True)]
    parents = [
        (t, names[t, label]) if label else None
        for t, label in zip(tracks.parent_frame, tracks.parent_label, strict=True)
    ]
    return dict(zip(cells, parents, strict=True)), dict(zip(cells, tracks.track_id, strict=True))
