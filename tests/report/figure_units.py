"""Reads what a figure draws from matplotlib's own objects, and looks for it in the figure's CSV."""

import re

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.ticker import PercentFormatter

from morphoscale.report.style import house_style

PHYSICAL = re.compile(r"\(((?:µm|px|1)²?(?:/h|/frame)?|h|frames)\)$")
SUFFIXES = {"h": ("time_h",), "frames": ("frame", "frames")}
NOT_NUMBERS = {
    "Readouts against dose": "a fitted curve",
    "Speed and eccentricity": "violins",
}
"""Figures that also draw what is worked out from their numbers. Their points are still checked."""


def unit_faults(chart):
    """What is drawn and is not in the CSV under the axis's unit; and how many axes have a unit."""
    with house_style():
        axes = [
            (ax, n, unit) for ax in chart.draw().axes for n, unit in enumerate(_units(ax)) if unit
        ]
    faults = []
    for ax, along, unit in axes:
        scale, limits = 100 if unit == "%" else 1, (ax.get_xlim(), ax.get_ylim())[along]
        known = np.r_[_saved(chart.numbers, unit) / scale, 0, limits]
        for values in _drawn(ax, along, points_only=chart.title in NOT_NUMBERS):
            values = values[np.isfinite(values)]
            if not np.isclose(values[:, None], known).any(axis=1).all():
                faults.append(f"{ax.get_title('left')}: {unit} along {'xy'[along]}")
    return faults, len(axes)


def _units(ax):
    labels = [ax.get_xlabel(), ax.get_ylabel()]
    # A title that names a quantity belongs to the first axis without a label.
    if "" in labels:
        labels[labels.index("")] = ax.get_title("left")
    for axis, label in zip((ax.xaxis, ax.yaxis), labels, strict=True):
        # A map has no ticks, and its title names what its colours show.
        found = PHYSICAL.search(label) if len(axis.get_majorticklocs()) else None
        is_percent = isinstance(axis.get_major_formatter(), PercentFormatter)
        yield "%" if is_percent else found and found[1]


def _saved(table, unit):
    headed = [name for name in table if f"({unit})" in name or name in SUFFIXES.get(unit, ())]
    parts = [table[headed]]
    if "unit" in table:
        rows = table[table["unit"].eq(unit) | table["unit"].str.endswith(f"({unit})")]
        parts.append(rows.filter(["value", "median", "low", "high"]))
    return np.concatenate([part.to_numpy(float).ravel() for part in parts])


def _drawn(ax, along, *, points_only):
    for collection in ax.collections:
        if isinstance(collection, PathCollection):
            yield np.ma.filled(collection.get_offsets(), np.nan)[:, along]
        elif not points_only:
            is_lines = isinstance(collection, LineCollection)
            paths = (
                collection.get_segments()
                if is_lines
                else [p.vertices for p in collection.get_paths()]
            )
            yield from (path[:, along] for path in paths if len(path))
    for line in ax.lines:
        if line.get_transform() is ax.transData and not points_only:
            yield line.get_xydata()[:, along]
    for bars in ax.containers:
        if bars.orientation == ("horizontal", "vertical")[along]:
            yield pd.Series(bars.datavalues).to_numpy(float)
