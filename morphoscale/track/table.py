"""A field's links as columns of the cell table, with the motion that follows from them."""

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats
from morphoscale.track.links import previous_rows
from morphoscale.track.motion import motion_features
from morphoscale.track.movie import link_movie
from morphoscale.track.settings import TrackScales, TrackSettings
from morphoscale.track.stretch import Stretch

LINK_TYPES = {"parent_frame": np.int32, "parent_label": np.int64, "track_id": np.int64}


def track_table(
    movie: Stretch, scales: TrackScales, settings: TrackSettings, interval_min: float | None
) -> tuple[pd.DataFrame, Floats]:
    """The `link_table` of an observed movie with what only images tell, and its drift."""
    tracks = link_movie(movie, scales, settings, interval_min)
    centres = [cells.centre for cells in movie.cells if cells is not None]
    y, x = np.concatenate([np.empty((0, 2)), *centres]).T
    columns = {name: getattr(tracks, name) for name in ("frame", "label", *LINK_TYPES)}
    table = link_table(pd.DataFrame({**columns, "y": y, "x": x}), tracks.drift)
    dead = {"dead": tracks.dead} if settings.calls_deaths else {}
    return table.assign(link_probability=tracks.link_probability, **dead), tracks.drift


def link_table(cells: pd.DataFrame, drift: Floats) -> pd.DataFrame:
    """frame, label, the links and the motion, of cells that have links and positions."""
    frame = cells["frame"].to_numpy()
    positions = cells[["y", "x"]].to_numpy(float) + drift[frame]
    types = {"frame": np.int32, "label": np.int64, **LINK_TYPES}
    motion = motion_features(positions, previous_rows(cells), frame)
    shift = {"drift_y": drift[frame, 0], "drift_x": drift[frame, 1]}
    return cells[list(types)].astype(types).assign(**shift, **motion)


def frame_links(links: pd.DataFrame, drift: Floats) -> dict[str, list[float]]:
    """For each frame: its drift, and how many cells have a parent in the frame before."""
    linked = links["frame"].to_numpy()[previous_rows(links) >= 0]
    n_linked = np.bincount(linked, minlength=len(drift))
    columns = {"drift_y": drift[:, 0], "drift_x": drift[:, 1], "n_linked": n_linked}
    return {name: column.tolist() for name, column in columns.items()}
