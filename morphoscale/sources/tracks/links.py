"""Each cell's parent in one field, from track ids and mothers, or from links between spots."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.errors import InputError
from morphoscale.sources.images.stored_image import MAX_FRAMES
from morphoscale.sources.sheets import BLANKS, set_option

_NONE = {*BLANKS, "-1", "-1.0", "-1,0"}
_FLOAT_ID = r"-?\d+[.,](0+|\d+e[+-]\d+)"


def in_order(cells: pd.DataFrame) -> pd.DataFrame:
    """Sorted by frame and track, with each track's `rank`. A cell in no track has -1."""
    codes, found = pd.factorize(cells["track"])
    names = pd.Series(found)
    # Whole numbers that passed through floats are saved as 3.0.
    if (names.str.fullmatch(_FLOAT_ID) | names.str.lower().isin(_NONE)).all():
        names = _whole(names)
    # Shorter first, so that track 9 comes before track 10.
    ranks = np.argsort(np.lexsort((names.to_numpy(), names.str.len())))
    ranks[names.str.lower().isin(_NONE)] = -1
    cells = cells.assign(track=names.array.take(codes), rank=ranks[codes])
    keys = cells["frame"].to_numpy(np.int64) * (len(names) + 1) + ranks[codes] % (len(names) + 1)
    order = np.argsort(keys, kind="stable")
    if (np.diff(keys[order]) == 0).any():
        order = np.lexsort((cells["x"], cells["y"], keys))
    return cells.iloc[order].reset_index(drop=True)


def parents_by_spots(cells: pd.DataFrame, edges: Floats, seen: Counter[str]) -> Ints | None:
    """The row of each cell's parent, or -1. None if these are not the links of these spots."""
    spots = pd.Index(cells["spot"])
    if not spots.is_unique:
        return None
    ends = np.sort(spots.get_indexer(edges.ravel()).reshape(-1, 2), axis=1)
    frame, parent = cells["frame"].to_numpy(), np.full(len(cells), -1)
    ends = ends[ends[:, 0] >= 0]
    if (frame[ends[:, 0]] == frame[ends[:, 1]]).sum() > len(ends) / 2:
        return None
    ends = ends[frame[ends[:, 0]] < frame[ends[:, 1]]]
    # Of several parents, the latest is kept.
    np.maximum.at(parent, ends[:, 1], ends[:, 0])
    seen["merges"] += len(ends) - int((parent >= 0).sum())
    return parent


def parents_by_tracks(cells: pd.DataFrame, where: Callable[[int], str], seen: Counter[str]) -> Ints:
    """The row before each cell in its track, or else its mother's last cell, or -1."""
    rank, frame = cells["rank"].to_numpy(), cells["frame"].to_numpy()
    order = np.argsort(rank, kind="stable")[(rank < 0).sum() :]
    follows = np.diff(rank[order]) == 0
    if (twice := np.flatnonzero(follows & (np.diff(frame[order]) == 0))).size:
        raise _twice(cells, sorted(order[twice[0] :][:2], key=cells["row"].get), where)
    parent = np.full(len(cells), -1)
    parent[order[1:][follows]] = order[:-1][follows]
    if "parent" in cells and len(order):
        _add_mothers(cells.iloc[order], np.r_[True, ~follows], parent, where, seen)
    return parent


def _whole(names: pd.Series) -> pd.Series:
    floats = names[names.str.fullmatch(_FLOAT_ID)]
    return names.mask(
        names.isin(floats),
        floats.map(lambda text: f"{float(text.replace(',', '.')):.15g}").astype(names.dtype),
    )


def _twice(cells: pd.DataFrame, rows: list[int], where: Callable[[int], str]) -> InputError:
    one, other = rows
    return InputError(
        f'{where(other)}: track "{cells["track"][other]}" appears twice in frame '
        f"{cells['moment'][other]:g}; see also {where(one).rpartition(', ')[2]}. If these are two "
        f"movies, name the column that parts them: {set_option('table.columns.field', 'NAME')}, "
        "or likewise the well, plate or condition. If the cell divides, export the links too: "
        "TrackMate's edges beside its spots, or CellProfiler's parent image and object numbers."
    )


def _add_mothers(
    cells: pd.DataFrame,
    is_first: Bools,
    parent: Ints,
    where: Callable[[int], str],
    seen: Counter[str],
) -> None:
    """Give daughters their `parent`. `cells` is sorted by track and frame."""
    tracks = cells.loc[is_first, ["track", "rank", "frame", "parent"]].reset_index(names="first")
    tracks["end"] = cells["frame"].to_numpy()[np.roll(is_first, -1)]
    named = tracks["parent"].fillna("")
    tracks["parent"] = named.where(named.isin(tracks["track"]), _whole(named))
    mothers = tracks.drop(columns="parent").add_prefix("mother_")
    born = tracks.merge(mothers, "left", left_on="parent", right_on="mother_track")
    # 0 means "none" unless every track that names it could be a daughter of track 0.
    zero_is_track = (born["mother_frame"] < born["frame"])[born["parent"] == "0"].all()
    nobody = _NONE if zero_is_track else {*_NONE, "0"}
    born = born[~born["parent"].str.lower().isin(nobody) & (born["parent"] != born["track"])]
    if len(later := born[born["mother_frame"] > born["frame"]]):
        first, track, mother = later.iloc[0][["first", "track", "parent"]]
        raise InputError(
            f'{where(first)}: track "{track}" starts no later than its parent "{mother}". The '
            "parent is the id of the track that divided. If the column is something else, leave "
            f"it out: {set_option('table.columns.parent', '')}."
        )
    n_named = len(born)
    born = _one_division_each(born[born["mother_frame"] < born["frame"]])
    seen["orphans"] += n_named - len(born)
    keys = cells["rank"].to_numpy(np.int64) * MAX_FRAMES + cells["frame"].to_numpy()
    after = np.searchsorted(keys, born["mother_rank"] * MAX_FRAMES + born["frame"])
    parent[born["first"]] = cells.index[after - 1]
    parent[cells.index[after[born["lingers"]]]] = -1


def _one_division_each(born: pd.DataFrame) -> pd.DataFrame:
    """Settle the daughters that start a frame or two before their mother ends.

    Beside one such daughter, the mother's last cells are the other, and need no change. Beside
    both, she `lingers` and those cells are no third one. If two daughters start in time, an early
    third is left out.
    """
    is_late = born["frame"] > born["mother_end"]
    sisters = born.assign(is_late=is_late).groupby("parent")
    start, n_late = sisters["frame"].transform("min"), sisters["is_late"].transform("sum")
    overlaps = (born["mother_end"] - start).between(0, 1) & (sisters.transform("size") > 1)
    lingers = overlaps & (n_late == 0)
    born = born.assign(lingers=lingers, frame=born["frame"].mask(lingers, start))
    return born[is_late | ~overlaps | (n_late < 2)]
