"""Which cells are shown."""

import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from morphoscale.keys import FieldKey
from morphoscale.report.cutouts.snippets import Description, like_descriptions
from morphoscale.report.cutouts.trails import Movie, Tracks
from morphoscale.report.cutouts.typical import PairOptions, PairTask, picture_pair, representative
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location


def steady_cells(sizes, states=1):
    """Three frames of cells that keep their sizes."""
    frame, track = np.indices((3, len(sizes))).reshape(2, -1)
    cells = pd.DataFrame({"frame": frame, "label": track + 1, "track_id": track, "dead": False})
    cells = cells.assign(size=np.tile(sizes, 3), state=states)
    cells = cells.assign(y=0, x=0, umap_1=0, umap_2=0, microstate=np.where(frame == 2, 0, np.nan))
    previous = np.where(frame > 0, np.arange(len(frame)) - len(sizes), -1)
    return Tracks(FieldKey("1", "A01", 1), cells, previous, np.zeros((len(frame), 2)))


def test_a_hits_cells_are_the_middles_of_its_quarters():
    tracks = steady_cells(np.random.default_rng(0).permutation(100))
    task = PairTask((None, None), (0, 2), {"size": 1.0}, switching=False)
    chosen = representative(tracks, np.arange(200, 300), 4, task)
    assert list(tracks.cells["size"][chosen]) == [12, 37, 62, 87]


def test_a_states_cells_are_as_described_and_never_in_another_state():
    states = np.ones(60, int)
    states[[14, 34]] = 2
    tracks = steady_cells(np.arange(20), states)
    large = Description(["size"], np.array([14.2]), np.array([5.0]))
    found = like_descriptions(tracks, {1: large}, 3)[1]
    assert [each.cells["label"].iloc[0] - 1 for each in found] == [15, 13, 16, 12, 17, 11]
    # A cell that has only just entered the state is shown from then on.
    (entered,) = like_descriptions(steady_cells([14], [2, 2, 1]), {1: large}, 3)[1]
    assert list(entered.cells["frame"]) == [2]


def test_paths_four_times_as_long_are_drawn_so(tracks_run):
    folder, frames = RunFolder(Location.of(tracks_run.path)), tracks_run.table("frames")
    movies = tuple(
        Movie(
            folder.field(FieldKey("1", well, 1)).showing(tuple(tracks_run.manifest.groups)),
            frames[frames["well"] == well].set_index("frame")[["drift_y", "drift_x"]],
        )
        for well in ("A01", "B01")
    )
    drawn = picture_pair(PairTask(movies, (0, 17), {}, False), PairOptions(np.nan, 0.5, 10**6))
    pixels = [np.asarray(Image.open(io.BytesIO(jpeg)), int) for jpeg in drawn.jpegs]
    control, treated = (np.argwhere(p[..., 2] - p[..., 1] > 40).std(axis=0).mean() for p in pixels)
    assert treated / control == pytest.approx(4, rel=0.35)
