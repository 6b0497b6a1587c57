"""Applying corrections to one field's links and deaths."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats, Ints
from morphoscale.corrections.correction import Correction, NotApplicableError, Problems
from morphoscale.corrections.edits import Death, Unlink
from morphoscale.corrections.places import PLACE, Places, anchors_of
from morphoscale.keys import MARKED_DEAD
from morphoscale.track.links import parent_rows, track_ids


def correct_links(
    cells: pd.DataFrame, corrections: Iterable[Correction]
) -> tuple[pd.DataFrame, Problems]:
    """A field's table with the corrections made in order, and with the column `MARKED_DEAD`.

    It has the `PLACE` columns, the links, `link_probability` and `dead`. Deaths come last, so
    that they follow the corrected tracks.
    """
    places, parent, problems = Places(cells), parent_rows(cells), {}
    probability = cells["link_probability"].to_numpy(np.float32, copy=True)
    # Where the tracker gives no probabilities, one alone would be taken for the field's whole sum.
    certain = 1 if np.isfinite(probability).any() else np.nan
    deaths = []
    for correction in corrections:
        try:
            first, *children = map(places.require, correction.anchors)
            if len(set(children)) < len(children):
                raise NotApplicableError("The daughters are no longer two cells.")
            if isinstance(correction.edit, Death):
                deaths.append((first, correction.edit.dead))
            elif not isinstance(correction.edit, Unlink):
                parent[parent == first] = -1
                parent[children], probability[children] = first, certain
            elif parent[children[0]] == first:
                parent[children] = -1
            else:
                raise NotApplicableError("These cells are no longer linked.")
        except NotApplicableError as error:
            problems[correction.id] = str(error)
    marked = _marked_dead(parent, deaths)
    corrected = _with_parents(cells, parent).assign(
        link_probability=np.where(parent >= 0, probability, np.nan),
        dead=np.where(np.isnan(marked), cells["dead"], marked == 1),
    )
    return corrected.assign(**{MARKED_DEAD: marked}), problems


def without_frames(cells: pd.DataFrame, frames: Collection[int]) -> pd.DataFrame:
    """The other frames' rows. A track goes on across the gap."""
    parent, gone = parent_rows(cells), cells["frame"].isin(frames).to_numpy()
    while (orphans := (parent >= 0) & gone[parent]).any():
        parent[orphans] = parent[parent[orphans]]
    return _with_parents(cells, parent)[~gone].reset_index(drop=True)


def with_new_masks(cells: pd.DataFrame, new: Mapping[int, pd.DataFrame]) -> pd.DataFrame:
    """The table with other `PLACE`s in some frames. Cells that are much the same keep their links.

    It stands in until the field is tracked again.
    """
    stays = ~cells["frame"].isin(new)
    table = pd.concat([cells.loc[stays, PLACE], *new.values()])
    table = table.sort_values(["frame", "label"], ignore_index=True)
    renewed = table["frame"].isin(new).to_numpy()
    was = np.full(len(table), -1)
    was[~renewed] = np.flatnonzero(stays)
    was[renewed] = list(map(Places(cells).find, anchors_of(table[renewed], has_masks=True)))
    # The last entry of each of these is for -1, which is no row.
    now = np.full(len(cells) + 1, -1)
    now[was[was >= 0]] = np.flatnonzero(was >= 0)
    table["link_probability"] = np.append(cells["link_probability"], np.nan)[was]
    table["dead"] = np.append(cells["dead"], False)[was]
    return _with_parents(table, now[np.append(parent_rows(cells), -1)[was]])


def _with_parents(cells: pd.DataFrame, parent: Ints) -> pd.DataFrame:
    return cells.assign(
        parent_frame=np.where(parent >= 0, cells["frame"].to_numpy()[parent], -1),
        parent_label=np.where(parent >= 0, cells["label"].to_numpy()[parent], 0),
        track_id=track_ids(parent),
    )


def _marked_dead(parent: Ints, deaths: list[tuple[int, bool]]) -> Floats:
    """1 for the rows that were marked dead, 0 for those marked alive, and NaN for the others."""
    marked, track = np.full(len(parent), np.nan, np.float32), track_ids(parent)
    for row, dead in deaths:
        marked[track == track[row]] = 0
        remains = (track == track[row]) & (np.arange(len(track)) >= row) & dead
        while (pieces := (parent >= 0) & remains[parent] & ~remains).any():
            remains |= np.isin(track, track[pieces])
        marked[remains] = 1
    return marked
