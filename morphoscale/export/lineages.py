"""One field's tracks as a GEFF graph, or in the Cell Tracking Challenge's layout."""

from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
import zarr

from morphoscale.api.run_folder import Run
from morphoscale.errors import InputError
from morphoscale.export.pixels import stored_field
from morphoscale.export.tables import annotated_cells
from morphoscale.keys import FieldKey
from morphoscale.segment.renumbering import renumbered
from morphoscale.track.links import LINK_COLUMNS, parent_rows

_GEFF_NAMES = {"frame": "t", "y": "y", "x": "x", "label": "seg_id"}
_GEFF_NAMES |= {name: name for name in ("track_id", "area_px", "state")}
_MOST_CTC_TRACKS = 2**16 - 1


def write_geff(run: Run, key: FieldKey, folder: Path) -> None:
    ((_, cells),) = annotated_cells(run, [key])
    parents = parent_rows(cells)
    children = np.flatnonzero(parents >= 0)
    properties = {name: cells[column].to_numpy() for column, name in _GEFF_NAMES.items()}
    root = zarr.open_group(folder, mode="w-", zarr_format=2)
    root.create_array("nodes/ids", data=np.arange(len(cells), dtype=np.uint64))
    root.create_array("edges/ids", data=np.column_stack([parents[children], children]).astype("u8"))
    for name, values in properties.items():
        root.create_array(f"nodes/props/{name}/values", data=values)
    root.attrs["geff"] = {
        "geff_version": "1.0",
        "directed": True,
        "axes": [
            {"name": "t", "type": "time", "unit": "frame"},
            {"name": "y", "type": "space", "unit": "pixel"},
            {"name": "x", "type": "space", "unit": "pixel"},
        ],
        "node_props_metadata": {
            name: {"identifier": name, "dtype": values.dtype.name}
            for name, values in properties.items()
        },
        "edge_props_metadata": {},
        "track_node_props": {"tracklet": "track_id"},
    }


def write_ctc(run: Run, key: FieldKey, folder: Path) -> None:
    """maskNNN.tif and res_track.txt. The format has no gaps: the track after one is a child."""
    store, cells = stored_field(run, key), run.field_cells(key, [*LINK_COLUMNS, "track_id"])
    frame, track_id, parents = (
        cells["frame"].to_numpy(),
        cells["track_id"].to_numpy(),
        parent_rows(cells),
    )
    starts = (parents < 0) | (frame[parents] != frame - 1) | (track_id[parents] != track_id)
    if starts.sum() > _MOST_CTC_TRACKS:
        raise InputError(
            f"{key} has {starts.sum():,} tracks, and this format's 16-bit masks hold "
            f"{_MOST_CTC_TRACKS:,}. Export GEFF instead."
        )
    number = (
        pd.Series(np.cumsum(starts)).where(starts).groupby(track_id).ffill().to_numpy(np.uint16)
    )
    folder.mkdir()
    n_frames, read_labels = store.layout.n_frames, store.label_reader()
    digits, label = max(3, len(str(n_frames - 1))), cells["label"].to_numpy()
    for t in range(n_frames):
        rows = slice(*np.searchsorted(frame, [t, t + 1]))
        mask = renumbered(read_labels(t), label[rows], number[rows])
        file = folder / f"mask{t:0{digits}}.tif"
        tifffile.imwrite(file, mask, compression="zlib", compressionargs={"level": 1})
    last = pd.Series(frame).groupby(number).max()
    mother = np.where(parents >= 0, number[parents], 0)
    table = np.column_stack([number[starts], frame[starts], last, mother[starts]])
    np.savetxt(folder / "res_track.txt", table, fmt="%d")
