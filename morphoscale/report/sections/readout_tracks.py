"""Single cells behind the readouts: their paths from a common origin, and their families."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from morphoscale.analysis.readouts.examples import FAMILIES, PATH_FRAMES, PATHS
from morphoscale.keys import FIELD, TREATMENT
from morphoscale.report import alt, style, words
from morphoscale.report.blocks import Chart
from morphoscale.report.data import ReportData
from morphoscale.report.sections.readout_curves import condition_colour
from morphoscale.wording import counted

Line = list[tuple[float, float]]
_OF_TREES = [*TREATMENT, *FIELD, "lineage", "track_id", "mother", "start", "end", "fate"]


def from_origin(data: ReportData) -> Chart | None:
    if (paths := data.rows("example_paths")).empty:
        return None
    frames = min(PATH_FRAMES, data.table("frames")["frame"].max() + 1) - 1
    unit, ends = data.unit(length=1), paths.groupby([*FIELD, "track_id"]).tail(1)
    reach = np.hypot(ends["y"], ends["x"]).groupby(ends["label"], observed=True).median()
    return Chart(
        "Tracks from a common origin",
        f"The first {data.duration(frames)} of about {PATHS} tracks of each condition, drawn at "
        f"random from those that last so long, with the stage's drift removed.{data.limit()}",
        shows=f"Paths whose median distance from start to end, in {unit.name}, is: "
        + alt.listed(reach.index, reach),
        draw=partial(_draw_paths, paths, unit.name),
        numbers=unit.head(paths, "y", "x"),
    )


def _draw_paths(paths: pd.DataFrame, unit: str) -> Figure:
    figure, axes = style.panels(
        len(style.labels_of(paths)), 2, widest_in=2, gap_in=0.25, below_in=0.1
    )
    reach = 1.2 * paths[["y", "x"]].abs().max(axis=1).quantile(0.99) or 1
    bar = 10 ** np.floor(np.log10(reach))
    for place, (ax, rows) in enumerate(style.by_condition(paths, axes)):
        points = rows[["x", "y"]].to_numpy()
        lines = [points[own] for own in rows.groupby([*FIELD, "track_id"]).indices.values()]
        cross = [[(-reach, 0), (reach, 0)], [(0, -reach), (0, reach)]]
        ax.add_collection(LineCollection(cross, colors=style.RULE, linewidths=0.8))
        ax.add_collection(LineCollection(lines, colors=condition_colour(place), linewidths=0.8))
        ax.plot(*np.reshape([line[-1] for line in lines], (-1, 2)).T, ".", color=style.INK)
        ax.set(xlim=(-reach, reach), ylim=(reach, -reach), aspect="equal")
        ax.set_axis_off()
    axes[0].plot([-reach, bar - reach], [0.97 * reach] * 2, color=style.INK, linewidth=2)
    axes[0].text(-reach, 0.9 * reach, f"{words.number(bar)} {unit}", color=style.MUTED)
    return figure


def lineage_trees(data: ReportData) -> Chart | None:
    tracks = data.rows("example_tracks")
    if tracks.empty or (tracks := tracks[tracks["tree"]]).empty:
        return None
    fates = tracks["fate"].value_counts()
    return Chart(
        "Lineage trees",
        f"Up to {FAMILIES} families of each condition, drawn at random from those with a division. "
        "A cross is a death, and a ring a cell that was lost or left the field." + data.limit(),
        shows=f"Family trees that hold {counted(len(tracks), 'track')}, by how they end: "
        + alt.listed(fates.index, fates),
        draw=partial(_draw_trees, tracks, data.clock[1]),
        numbers=data.unit(time=1).head(tracks[_OF_TREES], "start", "end"),
    )


def _draw_trees(tracks: pd.DataFrame, time: str) -> Figure:
    figure, axes = style.panels(len(style.labels_of(tracks)), 2, left_in=0.2, gap_in=0.3)
    for place, (ax, rows) in enumerate(style.by_condition(tracks, axes, time)):
        lines: list[Line] = []
        ends: dict[str, Line] = defaultdict(list)
        leaves = count()
        for _, family in list(rows.groupby([*FIELD, "lineage"]))[:FAMILIES]:
            members = list(family.itertuples())
            _branch(members[0], members[0].start, members, leaves, lines, ends)
            next(leaves)
        ax.add_collection(LineCollection(lines, colors=condition_colour(place), linewidths=1))
        for marker, points in {"x": ends["death"], "o": ends["edge"] + ends["lost"]}.items():
            x, y = np.reshape(points, (-1, 2)).T
            ax.plot(x, y, marker, color=style.INK, mfc="white", ms=3.5, mew=0.8)
        ax.set(
            xlim=(0, 1.02 * tracks["end"].max()), ylim=(max(next(leaves) - 1, 12), -1), yticks=[]
        )
        ax.spines["left"].set_visible(False)
    return figure


def _branch(
    track: Any,
    start: float,
    family: list[Any],
    leaves: Iterator[int],
    lines: list[Line],
    ends: dict[str, Line],
) -> float:
    """Add the lines of a track and its descendants, and return the height of its own."""
    daughters = (each for each in family if each.mother == track.track_id)
    heights = [_branch(each, track.end, family, leaves, lines, ends) for each in daughters]
    height = float(np.mean(heights)) if heights else next(leaves)
    lines.append([(start, height), (track.end, height)])
    lines.append([(track.end, each) for each in heights or [height]])
    ends[track.fate].append((track.end, height))
    return height
