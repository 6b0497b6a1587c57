"""Learning how far cells move and how much they change, from a few pairs of frames."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from morphoscale.arrays import Floats, Image, Labels
from morphoscale.track.cells import Cells
from morphoscale.track.drift import View, measure_shift, view_frame
from morphoscale.track.matching import fresh_ends, match_cells
from morphoscale.track.settings import TrackScales

__all__ = ["TrackScales", "calibrate_tracker"]

Frame = tuple[Image, Labels]

ROUNDS = 5
MIN_LINKS = 5
PRIOR_CELLS = 100
"""The default rates weigh as much as this many cells, so that none is measured as zero."""
MEDIAN_1D, MEDIAN_2D = 0.741, 1.287
"""The median length of Student's t with four degrees of freedom, on a line and in the plane."""
PIXEL_NOISE = 0.03
"""Sizes and elongations differ by about this much from pixelation alone."""


def calibrate_tracker(pairs: Sequence[tuple[Frame, Frame]], diameter_px: float) -> TrackScales:
    """Link each pair of consecutive frames, measure the links, and repeat with what was measured.

    With too few cells to link, the scales follow from the cells' diameter alone.
    """
    prior = TrackScales(step_px=diameter_px / 3, spacing_px=3 * diameter_px)
    views = [
        (view_frame(*before, "correlation"), view_frame(*after, "correlation"))
        for before, after in pairs
        if before[1].any() and after[1].any()
    ]
    scales = prior.model_copy(update=_population([after.cells for _, after in views]))
    for _ in range(ROUNDS if views else 0):
        scales = scales.model_copy(update=_changes(views, scales, prior))
    return scales


def _population(frames: list[Cells]) -> dict[str, float]:
    """How far apart neighbours are, and how much they differ."""
    gaps, sizes, shapes = [], [], []
    for cells in frames:
        if len(cells.label) > 3:
            distance, near = KDTree(cells.centre).query(cells.centre, [2, 3, 4])
            gaps.append(distance[:, -1])
            sizes.append(np.log(cells.area[near] / cells.area[:, None]).ravel())
            shapes.append((_elongation(cells)[near] - _elongation(cells)[:, None]).reshape(-1, 2))
    if not gaps:
        return {}
    return {
        # A circle out to the third neighbour holds about pi cells.
        "spacing_px": max(float(np.median(np.concatenate(gaps))), 1.0),
        "size_spread": _scale(np.concatenate(sizes), PIXEL_NOISE),
        "shape_spread": _scale(np.concatenate(shapes), PIXEL_NOISE),
    }


def _changes(
    views: list[tuple[View, View]], scales: TrackScales, prior: TrackScales
) -> dict[str, float]:
    """What the links that these scales give say about the scales."""
    steps, sizes, shapes = [], [], []
    cells = divided = lost = arrived = 0
    for before, after in views:
        old, new = before.cells, after.cells
        shift = measure_shift(before, after, scales)
        assert shift is not None, "both frames have cells"
        matching = match_cells(fresh_ends(old, shift.cells, scales), new, shift.cells, scales)
        i, j = matching.links.T
        steps.append(new.centre[j] - old.centre[i] - matching.move[i])
        sizes.append(np.log(new.area[j] / old.area[i]))
        shapes.append(_elongation(new)[j] - _elongation(old)[i])
        cells += len(old.label)
        divided += len(matching.divisions)
        lost += len(matching.merges) + _unexplained(
            old, shift.cells, scales, i, matching.divisions[:, 0], matching.merges[:, :2].ravel()
        )
        arrived += _unexplained(
            new, -shift.cells, scales, j, matching.divisions[:, 1:].ravel(), matching.merges[:, 2]
        )
    size = np.concatenate(sizes)
    if len(size) < MIN_LINKS:
        return {}
    growth = float(np.median(size))

    def rate(count: int, default: float) -> float:
        return min((count + PRIOR_CELLS * default) / (cells + PRIOR_CELLS), 0.5)

    return {
        "step_px": _scale(np.concatenate(steps), 0.5),
        "growth": growth,
        "size_change": min(_scale(size - growth, PIXEL_NOISE), scales.size_spread),
        "shape_change": min(_scale(np.concatenate(shapes), PIXEL_NOISE), scales.shape_spread),
        "division_rate": rate(divided, prior.division_rate),
        "loss_rate": rate(lost, prior.loss_rate),
        "arrival_rate": rate(arrived, prior.arrival_rate),
    }


def _unexplained(cells, shift, scales, *explained):
    from morphoscale.track.matching import _exposure

    alone = (
        np.maximum(
            _exposure(cells.centre + shift, cells, scales), _exposure(cells.centre, cells, scales)
        )
        < 0.05
    )
    alone[np.concatenate(explained)] = False
    return int(alone.sum())


def _elongation(cells: Cells) -> Floats:
    yy, yx, xx = cells.moments.T
    elongation: Floats = np.column_stack([yy - xx, 2 * yx]) / (yy + xx)[:, None]
    return elongation


def _scale(changes: Floats, floor: float) -> float:
    """The scale of Student's t that gives these numbers or vectors their median length."""
    if changes.ndim == 1:
        return max(float(np.median(np.abs(changes))) / MEDIAN_1D, floor)
    return max(float(np.median(np.linalg.norm(changes, axis=1))) / MEDIAN_2D, floor)
