"""The `track` stage: a field's drift, each cell's parent, and its motion."""

from functools import partial

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats
from morphoscale.engine.task import Task
from morphoscale.store.field import FieldStore
from morphoscale.track.links import previous_rows
from morphoscale.track.motion import motion_features
from morphoscale.track.movie import track_movie
from morphoscale.track.settings import TrackScales, TrackSettings

LINK_TYPES = {"parent_frame": np.int32, "parent_label": np.int64, "track_id": np.int64}


def track_task(
    field: FieldStore, digest: str, scales: TrackScales, settings: TrackSettings
) -> Task | None:
    """The task that brings a field's links up to date, if it needs one."""
    if field.group_is_current("links", digest):
        return None
    call = partial(_track, field, digest, scales, settings)
    return Task("track", call, field.layout.n_frames, "frames")


def _track(field: FieldStore, digest: str, scales: TrackScales, settings: TrackSettings) -> None:
    records = field.frame_records()
    read_labels = field.label_reader()
    with field.image_reader() as read_image:
        frames = (
            (read_image(frame), read_labels(frame)) if record.status == "ok" else None
            for frame, record in enumerate(records)
        )
        tracks = track_movie(frames, scales, settings)
    cells = field.read_group("features", ["y", "x"])
    links = cells.assign(**{name: getattr(tracks, name) for name in LINK_TYPES})
    write_links(field, links, tracks.drift, digest)


def write_links(field: FieldStore, cells: pd.DataFrame, drift: Floats, digest: str) -> None:
    """Store the links of cells that have positions, with the motion that follows from them."""
    frame, previous = cells["frame"].to_numpy(), previous_rows(cells)
    positions = cells[["y", "x"]].to_numpy(float) + drift[frame]
    links = cells[["frame", "label", *LINK_TYPES]].astype(LINK_TYPES)
    n_linked = np.bincount(frame[previous >= 0], minlength=len(drift))
    frames = {"drift_y": drift[:, 0], "drift_x": drift[:, 1], "n_linked": n_linked}
    field.write_group(
        "links",
        links.assign(**motion_features(positions, previous, frame)),
        digest,
        frames={name: column.tolist() for name, column in frames.items()},
    )
