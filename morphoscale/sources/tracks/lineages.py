"""GEFF graphs and the Cell Tracking Challenge's layout, as tables of tracked cells."""

import posixpath
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import tifffile
import zarr

from morphoscale.errors import InputError
from morphoscale.sources.files import entries, open_file
from morphoscale.sources.tracks.formats import open_unpacked
from morphoscale.sources.tracks.table import Table, table_of

CTC_LISTS = frozenset({"res_track.txt", "man_track.txt"})
CTC_MASK = re.compile(r"(?:mask|man_track)(\d+)\.tif")


def open_geff(path: str) -> Table:
    try:
        root: Any = zarr.open_group(path, mode="r")
        cells = _nodes(root, root.attrs["geff"])
        edges = root["edges/ids"][:].astype(float)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a GEFF graph with time, y and x ({error!r}).") from None
    return replace(table_of(path, cells), edges=edges, row_noun="node")


def _nodes(root: Any, metadata: dict[str, Any]) -> pd.DataFrame:
    ids = root["nodes/ids"][:]
    columns = {}
    for name, group in sorted(root["nodes/props"].groups()):
        if group["values"].ndim == 1:
            missing = group["missing"][:] if "missing" in group else np.zeros(len(ids), bool)
            columns[name] = pd.Series(group["values"][:].tolist()).mask(missing)
    cells = pd.DataFrame(columns)
    (time,) = (axis for axis in metadata["axes"] if axis.get("type") == "time")
    *_, y, x = sorted(
        (a for a in metadata["axes"] if a.get("type") == "space"),
        key=lambda a: "yx".find(a["name"]),
    )
    named = {"id": ids}
    for role, axis in (("time", time), ("y", y), ("x", x)):
        values, unit = cells.pop(axis["name"]), axis.get("unit")
        if axis.get("scale") and axis.get("scaled_unit"):
            values, unit = values * axis["scale"], axis["scaled_unit"]
        named[f"{role} ({unit})" if unit else role] = values
    tracklet = (metadata.get("track_node_props") or {}).get("tracklet")
    named["track"] = cells.pop(tracklet) if tracklet in cells else ids
    return pd.concat([pd.DataFrame(named), cells], axis=1).set_axis(ids)


def open_ctc(path: str) -> Table:
    """`path` is the list of tracks. A cell's position is the centroid of its mask."""
    folder = posixpath.dirname(path)
    masks = {int(m[1]): m[0] for entry in entries(folder) if (m := CTC_MASK.fullmatch(entry.name))}
    if not masks:
        raise InputError(f"{path} has no positions, and no masks such as mask000.tif beside it.")
    with open_unpacked(path) as stream:
        lines = [line.split() for line in stream if line.strip()]
    if not all(len(line) == 4 and b"".join(line).isdigit() for line in lines):
        raise InputError(f"{path}: each line is a label, its first and last frame, and its parent.")
    tracks = pd.DataFrame(lines, columns=["track", "first", "last", "parent"]).astype(np.int64)
    spanned = range(min(tracks["first"], default=0), max(tracks["last"], default=0) + 1)
    if (lost := next((frame for frame in spanned if frame not in masks), None)) is not None:
        raise InputError(f"{folder} lacks the mask of frame {lost}.")
    parts = [_centroids(f"{folder}/{masks[frame]}").assign(frame=frame) for frame in sorted(masks)]
    cells = pd.concat(parts).merge(tracks.drop_duplicates("track"), "left", on="track")
    if (odd := ~cells["frame"].between(cells["first"], cells["last"])).any():
        track, frame = cells.loc[odd.idxmax(), ["track", "frame"]].astype(int)
        raise InputError(
            f"{folder}/{masks[frame]} has the label {track}, which {path} does not list there."
        )
    return replace(table_of(path, cells.drop(columns=["first", "last"])), row_noun="cell")


def _centroids(path: str) -> pd.DataFrame:
    try:
        with open_file(path) as stream:
            labels = tifffile.imread(stream)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} cannot be read: {error}.") from None
    if labels.ndim != 2:
        raise InputError(f"{path} is not a 2-D mask: its shape is {labels.shape}.")
    y, x = np.nonzero(labels)
    cells = pd.DataFrame({"y": y, "x": x}).groupby(labels[y, x].astype(np.int64))
    return cells.mean().assign(area_px=cells.size()).reset_index(names="track")
