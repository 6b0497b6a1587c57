"""One field's rows as the table of cells that tracking leaves."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats, Ints
from morphoscale.keys import KEY_COLUMNS, OTHER_COLUMNS
from morphoscale.sources.tracks.links import in_order, parents_by_spots, parents_by_tracks
from morphoscale.sources.tracks.rows import OWN, SortedRows
from morphoscale.sources.tracks.settings import TableSettings
from morphoscale.sources.tracks.steps import find_drift, find_leaps
from morphoscale.track.links import track_ids
from morphoscale.track.names import MOTION

COLUMNS = ("frame", "label", "y", "x", "parent_frame", "parent_label", "track_id", "source_track")
RESERVED = {*KEY_COLUMNS, *COLUMNS, *MOTION, "step_px", "on_edge", "time_h", "condition"}
"""No feature may have one of these names."""

FINDINGS = {
    "untracked": ("spot", "In no track, and so each a track of one frame: {}."),
    "orphans": ("track", "Left without their parent, whose track is missing or ends too late: {}."),
    "merges": ("link", "A cell has one parent, so where tracks merge, one ends: {} left out."),
    "leaps": (
        "link",
        "Too long for a cell's step, and cut: {}. To keep all: --set table.max_step=1e9.",
    ),
    "shifts": (
        "frame",
        "The whole field jumps or shakes, which is taken for drift: {}. "
        "To count it as motion: --set table.remove_drift=false.",
    ),
    "breaks": (
        "frame",
        "No cell is linked to an earlier one in {}. If a new movie starts there, "
        "name the column that parts them: --set table.columns.field=NAME.",
    ),
}
"""What is counted in each field: its noun, and the note about it."""


class Field(NamedTuple):
    cells: pd.DataFrame
    drift: Floats
    seen: Counter[str]
    """How often each of the `FINDINGS` was made."""


def load_field(
    rows: SortedRows, places: Sequence[int], pixel_size_um: float | None
) -> pd.DataFrame:
    """The rows of these places, with positions in pixels. `pixel` is one in the table's unit."""
    parts = []
    for place in places:
        cells, origin = rows.spill.read([place]), rows.places[place].origin
        for axis in "xy":
            unit_um = origin.unit_um(axis)
            cells["pixel"] = pixel_size_um / unit_um if pixel_size_um and unit_um else 1.0
            cells[axis] /= cells["pixel"]
        if "area" in cells and not origin.columns.units["area"].lower().startswith("p"):
            cells["area"] /= cells["pixel"] ** 2
        parts.append(cells.assign(place=place))
    return pd.concat(parts, ignore_index=True)


def link_field(
    cells: pd.DataFrame, rows: SortedRows, n_frames: int, settings: TableSettings
) -> Field:
    cells, seen = in_order(cells), Counter[str]()
    frame, positions = cells["frame"].to_numpy(), cells[["y", "x"]].to_numpy()
    parent = _parents(cells, rows, seen)
    drift = find_drift(positions, parent, frame, n_frames)
    longest = settings.max_step and settings.max_step / cells["pixel"][0]
    is_leap = find_leaps(positions + drift[frame], parent, frame, track_ids(parent), longest)
    parent[is_leap] = -1
    if not settings.remove_drift:
        drift = np.zeros_like(drift)
    sizes, n_linked = np.bincount(frame), np.bincount(frame, parent >= 0)
    seen.update(
        untracked=int(((cells["rank"] < 0) & (parent < 0)).sum()),
        leaps=int(is_leap.sum()),
        shifts=int(np.diff(drift, axis=0).any(axis=1).sum()),
        breaks=int(((np.minimum(sizes[1:], sizes[:-1]) > 2) & (n_linked[1:] == 0)).sum()),
    )
    label = (np.arange(len(frame)) - np.searchsorted(frame, frame) + 1).astype(np.uint32)
    linked = cells[["frame", "y", "x"]].assign(
        label=label,
        parent_frame=np.where(parent < 0, -1, frame[parent]).astype(np.int32),
        parent_label=np.where(parent < 0, 0, label[parent]).astype(np.uint32),
        track_id=track_ids(parent),
        source_track=cells["track"],
    )
    own = {name: cells[OWN + name] for name in (*settings.features, *settings.annotations)}
    own |= {name: pd.to_numeric(own[name], errors="coerce").astype(float) for name in rows.numeric}
    taken = {name: carried_name(name) for name in settings.annotations}
    carried = pd.DataFrame(own).rename(columns=taken)
    if "area" in cells and "area_px" not in carried:
        carried["area_px"] = cells["area"].astype(np.float32)
    return Field(pd.concat([linked[list(COLUMNS)], carried], axis=1), drift, seen)


def carried_name(annotation: str) -> str:
    """Later stages and exports would read or replace an annotation with one of their names."""
    taken = annotation in (*RESERVED, *OTHER_COLUMNS, "excluded")
    return f"source_{annotation}" if taken else annotation


def _parents(cells: pd.DataFrame, rows: SortedRows, seen: Counter[str]) -> Ints:
    def where(at: int) -> str:
        return rows.places[int(cells["place"][at])].origin.where(cells["row"][at])

    origin, parent = rows.places[cells["place"][0]].origin, None
    if origin.has_edges:
        parent = parents_by_spots(cells, rows.spill.read([origin]).to_numpy(), seen)
    elif "parent_spot" in cells:
        parent = parents_by_spots(cells, cells[["parent_spot", "spot"]].to_numpy(), seen)
    return parents_by_tracks(cells, where, seen) if parent is None else parent
