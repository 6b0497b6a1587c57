"""Snippets to show: those most like each state's description, and those at places on the map."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats
from morphoscale.keys import FieldKey
from morphoscale.report.cutouts.trails import Tracks
from morphoscale.report.data import ReportData

EXAMPLES, LANDMARKS = 6, 8
_KEPT = {
    **dict.fromkeys(("frame", "label", "state"), int),
    **dict.fromkeys(("y", "x", "umap_1", "umap_2"), float),
}
_MOST_TRIED = 2000
_LEFT_OUT = 1.0
"""What a missing frame adds to a snippet's distance: as much as a feature that is 1 SD off."""


class Found(NamedTuple):
    distance: float
    rows: Floats
    """The `_KEPT` columns for each frame, oldest first. Most are dropped, so they are no table."""
    key: FieldKey

    @property
    def cells(self) -> pd.DataFrame:
        columns = zip(_KEPT.items(), self.rows.T, strict=True)
        kept = {name: values.astype(kind) for (name, kind), values in columns}
        return pd.DataFrame(self.key._asdict() | kept)


class Description(NamedTuple):
    """The features that a state's card names."""

    features: list[str]
    means: Floats
    """In this state."""
    sds: Floats
    """Of all cells."""


def descriptions(data: ReportData) -> dict[int, Description]:
    described = {}
    for state in data.table("states").itertuples():
        rows = data.state_features(state.state)
        mean, sd = np.reshape([data.feature_scales[name] for name in rows["feature"]], (-1, 2)).T
        # The differences are from the other cells, whose mean lies as far on the other side.
        own = mean + sd * rows["difference_sd"].to_numpy() * (1 - state.share)
        described[state.state] = Description(list(rows["feature"]), own, np.where(sd > 0, sd, 1))
    return described


def like_descriptions(
    tracks: Tracks, described: Mapping[int, Description], length: int
) -> dict[int, list[Found]]:
    """For each state, this field's closest snippets, one to a track."""
    cells, found = tracks.cells, {}
    kept, track = cells[list(_KEPT)].to_numpy(float), cells["track_id"].to_numpy()
    states, has_snippet = cells["state"].to_numpy(), cells["microstate"].notna().to_numpy()
    for state, (features, means, sds) in described.items():
        ends = np.flatnonzero(has_snippet & (states == state))
        ends = ends[:: 1 + len(ends) // _MOST_TRIED]
        rows = tracks.histories(ends, length)
        # Frames from before a switch would show another state, so they are left out.
        own = np.cumprod(np.isin(states[rows[:, ::-1]], (0, state)), axis=1)[:, ::-1] > 0
        gaps = np.nan_to_num((cells[features].to_numpy(float)[rows] - means) / sds)
        counted = {"axis": 1, "where": own[..., None]}
        # The snippet's mean counts most, but a frame that is far off would spoil the strip.
        distances = np.sum(gaps.mean(**counted) ** 2 + gaps.var(**counted) / 4, axis=1)
        distances += _LEFT_OUT * np.sum(~own, axis=1)
        order = np.argsort(distances, kind="stable")
        best = order[np.sort(np.unique(track[ends[order]], return_index=True)[1])][:EXAMPLES]
        found[state] = [
            Found(distances[each], kept[rows[each, own[each]]], tracks.key) for each in best
        ]
    return found


def far_apart(microstates: pd.DataFrame) -> Floats:
    """The commonest microstate, then each time the one farthest from those chosen."""
    used = microstates[microstates["n_snippets"] > 0]
    centres = used[["umap_1", "umap_2"]].to_numpy(float)
    chosen = [centres[used["n_snippets"].argmax()]]
    while len(chosen) < min(LANDMARKS, len(centres)):
        gaps = np.linalg.norm(centres[:, None] - np.array(chosen), axis=2).min(axis=1)
        chosen.append(centres[gaps.argmax()])
    return np.array(sorted(chosen, key=tuple))


def at_landmarks(tracks: Tracks, landmarks: Floats, length: int) -> dict[int, list[Found]]:
    """For each place on the map, by its number, this field's nearest snippet."""
    if not len(ends := np.flatnonzero(tracks.cells["microstate"].notna())):
        return {}
    positions = tracks.cells[["umap_1", "umap_2"]].to_numpy()[ends]
    distances = np.linalg.norm(positions - landmarks[:, None], axis=2)
    histories = tracks.histories(ends[distances.argmin(axis=1)], length)
    kept = tracks.cells[list(_KEPT)].to_numpy(float)
    return {
        place: [Found(distances[place].min(), kept[rows], tracks.key)]
        for place, rows in enumerate(histories)
    }


def keep_closest(kept: dict[int, list[Found]], more: Mapping[int, list[Found]], most: int) -> None:
    for number, found in more.items():
        both = [*kept.get(number, []), *found]
        kept[number] = sorted(both, key=lambda each: each.distance)[:most]
