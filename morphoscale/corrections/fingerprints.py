"""Telling whether a frame is the one that a correction was made on.

A file's stamp would not do: it changes when the same images are copied to another disk.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from morphoscale.arrays import Image
from morphoscale.corrections.correction import Correction
from morphoscale.store.digest import digest

Fingerprints = tuple[str, ...] | None
"""Of a frame: none if it is missing, and None if it is unreadable."""

MOST_KEPT = 8
"""Of a frame's fingerprints, in a correction."""
_SAMPLED_PX = 256


def of_image(image: Image) -> Fingerprints:
    step = max(1, min(image.shape) // _SAMPLED_PX)
    return (digest(image.shape, np.asarray(image[::step, ::step], np.float32)),)


def of_table(cells: pd.DataFrame, frame: int) -> Fingerprints:
    """One for each cell, so that a table with a few rows more or less is still recognised."""
    positions = cells.loc[cells["frame"] == frame, ["y", "x"]].to_numpy(float)
    return tuple(f"{y:.3f} {x:.3f}" for y, x in positions.tolist())


def input_problem(correction: Correction, present: Callable[[int], Fingerprints]) -> str:
    """Why this is not the input that the correction was made on; empty if it is."""
    for frame, kept in correction.fingerprints.items():
        found = present(frame)
        if found is None and correction.frame is None:
            continue  # Files that cannot be read may be why a field or a well was excluded.
        if not found:
            return f"Frame {frame} is missing or unreadable."
        if 2 * len(set(kept) & set(found)) < len(set(kept)):
            return f"It was made on another input: frame {frame} is not the same."
    return ""
