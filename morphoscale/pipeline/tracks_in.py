"""A table of tracked cells as input: it takes the place of the image stages."""

import numpy as np
import pandas as pd

from morphoscale import __version__
from morphoscale.keys import FieldKey
from morphoscale.pipeline.ingest import known_times
from morphoscale.pipeline.track import LINK_TYPES, write_links
from morphoscale.sources.tracks.read import TrackTable
from morphoscale.store.digest import digest
from morphoscale.store.field import FieldStore
from morphoscale.store.folder import RunFolder
from morphoscale.store.layout import Layout


def store_tracks(folder: RunFolder, tracks: TrackTable) -> dict[FieldKey, str]:
    """Write each field's cell table, and return their digests."""
    digests = {}
    for key in sorted(tracks.fields):
        field, cells = folder.field(key), tracks.fields[key]
        times_h = known_times(tracks.times_h[key.plate])
        field.lay_out(Layout(times_h, block_frames=len(times_h), interval_min=tracks.interval_min))
        digests[key] = digest(__version__, cells, len(times_h))
        if not field.group_is_current("features", digests[key], block=0):
            _write_features(field, cells, digests[key])
        if not field.group_is_current("links", digests[key]):
            write_links(field, cells, np.zeros((len(times_h), 2)), digests[key])
    return digests


def _write_features(field: FieldStore, cells: pd.DataFrame, digest: str) -> None:
    features = cells.drop(columns=list(LINK_TYPES)).assign(on_edge=False)
    if "area_px" not in features:
        features["area_px"] = np.nan
    counts = np.bincount(cells["frame"], minlength=field.layout.n_frames).tolist()
    frames = [
        {"frame": frame, "n_cells": count, "status": "ok" if count else "missing", "problem": ""}
        for frame, count in enumerate(counts)
    ]
    field.write_group("features", features, digest, block=0, frames=frames)
