"""The picture that `morphoscale train` leaves: held-out frames, outlined by teacher and models."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from morphoscale.arrays import Image, Labels
from morphoscale.report.pictures import close_up

Outlines = dict[str, list[Labels]]
"""For each column's name, the labels of every image."""

_ROWS = 3
_CELLS_ACROSS = 16


def draw_overlays(
    path: Path,
    titles: Sequence[str],
    images: Sequence[Image],
    columns: Outlines,
    diameter_px: float,
) -> None:
    """A row each for the frames with the fewest, the median and the most cells."""
    counts = [len(np.unique(labels)) for labels in next(iter(columns.values()))]
    by_count = np.argsort(counts, kind="stable")
    rows = by_count[np.linspace(0, len(images) - 1, min(_ROWS, len(images))).astype(int)]
    figure = Figure(figsize=(5 * len(columns), 5.2 * len(rows)), layout="constrained")
    for row, panels in zip(
        rows, figure.subplots(len(rows), len(columns), squeeze=False), strict=True
    ):
        for panel, (name, labels) in zip(panels, columns.items(), strict=True):
            panel.imshow(close_up(images[row], labels[row], _CELLS_ACROSS * diameter_px, 540))
            panel.set_title(f"{name}: {titles[row]}", fontsize=10, parse_math=False)
            panel.set_axis_off()
    figure.savefig(path, dpi=110)
