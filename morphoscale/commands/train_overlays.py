"""The picture that `morphoscale train` leaves: held-out frames, outlined by teacher and models."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from morphoscale.arrays import Labels
from morphoscale.report.pictures import close_up
from morphoscale.segment.training_data import LabelledFrame

_ROWS = 3
_CELLS_ACROSS = 16


def draw_overlays(
    path: Path,
    titles: Sequence[str],
    held_out: Sequence[LabelledFrame],
    predictions: Mapping[str, Sequence[Labels]],
    diameter_px: float,
) -> None:
    """A row each for the frames with the fewest, the median and the most cells."""
    by_count = np.argsort([len(np.unique(frame.labels)) for frame in held_out], kind="stable")
    rows = by_count[np.linspace(0, len(held_out) - 1, min(_ROWS, len(held_out))).astype(int)]
    columns = {"teacher": [frame.labels for frame in held_out], **predictions}
    figure = Figure(figsize=(5 * len(columns), 5.2 * len(rows)), layout="constrained")
    for row, panels in zip(
        rows, figure.subplots(len(rows), len(columns), squeeze=False), strict=True
    ):
        for panel, (name, labels) in zip(panels, columns.items(), strict=True):
            panel.imshow(
                close_up(held_out[row].image, labels[row], _CELLS_ACROSS * diameter_px, 540)
            )
            panel.set_title(f"{name}: {titles[row]}", fontsize=10, parse_math=False)
            panel.set_axis_off()
    figure.savefig(path, dpi=110)
