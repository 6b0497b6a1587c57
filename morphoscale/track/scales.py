"""Learning how far cells move and how much they change, from a few pairs of frames."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from morphoscale.arrays import Floats, Image, Ints, Labels
from morphoscale.track.cells import FrameCells
from morphoscale.track.costs import Costs, load_costs
from morphoscale.track.drift import View, measure_shift, view_frame
from morphoscale.track.flow import MEDIAN_SQUARED
from morphoscale.track.matching import History, exposure, match_cells
from morphoscale.track.settings import TrackScales

__all__ = ["TrackScales", "calibrate_tracker"]

Frame = tuple[Image, Labels]

ROUNDS = 4
MIN_LINKS = 5
MIN_STEP_PX = 0.5
PIXEL_NOISE = 0.03
"""Sizes and elongations differ by about this much from pixelation alone."""
PRIOR_CELLS = 100
"""The default rates weigh as much as this many cells, so that none is measured as zero."""
MEDIAN_ABSOLUTE = 0.741
"""Of Student's t with four degrees of freedom."""


def calibrate_tracker(pairs: Sequence[tuple[Frame, Frame]], diameter_px: float) -> TrackScales:
    """Link each pair of consecutive frames, measure the links, and repeat with what was measured.

    With too few cells to link, the scales follow from the cells' diameter alone.
    """
    views = [
        (view_frame(*before, "correlation"), view_frame(*after, "correlation"))
        for before, after in pairs
        if before[1].any() and after[1].any()
    ]
    return measure_scales(views, diameter_px, load_costs())


def measure_scales(views: list[tuple[View, View]], diameter_px: float, costs: Costs) -> TrackScales:
    """The same from views of frames that have cells."""
    scales = TrackScales(step_px=diameter_px / 4, spacing_px=3 * diameter_px)
    if views:
        scales = scales.model_copy(update=_population([after.cells for _, after in views]))
        for _ in range(ROUNDS):
            scales = scales.model_copy(update=_changes(views, scales, costs))
    return scales


def _population(frames: list[FrameCells]) -> dict[str, float]:
    """How far apart neighbours are, and how much they differ."""
    gaps, sizes, shapes = [], [], []
    for cells in frames:
        if len(cells.label) > 3:
            # The circle out to a cell's third neighbour holds about pi cells.
            distance, near = KDTree(cells.centre).query(cells.centre, [2, 3, 4])
            gaps.append(distance[:, -1])
            sizes.append(np.log(cells.area[near] / cells.area[:, None]).ravel())
            shapes.append((cells.elongation[near] - cells.elongation[:, None]).reshape(-1, 2))
    if not gaps:
        return {}
    return {
        "spacing_px": max(float(np.median(np.concatenate(gaps))), 1.0),
        "size_spread": _scale(np.concatenate(sizes), PIXEL_NOISE),
        "shape_spread": _scale(np.concatenate(shapes), PIXEL_NOISE),
    }


def _changes(views: list[tuple[View, View]], scales: TrackScales, costs: Costs) -> dict[str, float]:
    """What the links that these scales give say about the scales."""
    pairs = [_observe(*pair, scales, costs) for pair in views]
    seen = {name: np.concatenate([pair[name] for pair in pairs]) for name in pairs[0]}
    if len(seen["step"]) < MIN_LINKS:
        return {}
    growth = float(np.median(seen["size"]))
    return {
        "step_px": _scale(seen["step"], MIN_STEP_PX),
        "growth": growth,
        "size_change": min(_scale(seen["size"] - growth, PIXEL_NOISE), scales.size_spread),
        "shape_change": min(_scale(seen["shape"], PIXEL_NOISE), scales.shape_spread),
        "cover": float(np.median(seen["cover"])),
        "division_rate": _rate("division_rate", seen),
        "loss_rate": _rate("loss_rate", seen),
        # Cells arrive from nowhere through mistakes, which lose as many. More are missed divisions.
        "arrival_rate": min(_rate("arrival_rate", seen), _rate("loss_rate", seen)),
    }


def _observe(before: View, after: View, scales: TrackScales, costs: Costs) -> dict[str, Floats]:
    """The changes along each link of one pair of frames, and which cells took part in what."""
    old, new = before.cells, after.cells
    shift = measure_shift(before, after, scales)
    assert shift is not None, "both frames have cells"
    matching = match_cells(old, History.blank(old, scales), new, shift.cells, 1, scales, costs)
    (i, j), divisions, pairs = matching.links.T, matching.forks, matching.pairs
    made = np.isin(pairs.old * len(new.label) + pairs.new, i * len(new.label) + j)
    cover = pairs.shared * (1 / old.area[pairs.old] + 1 / new.area[pairs.new]) / 2
    return {
        "step": new.centre[j] - matching.forecast.centre[i],
        "size": np.log(new.area[j] / old.area[i]),
        "shape": new.elongation[j] - old.elongation[i],
        "cover": cover[made],
        "division_rate": np.isin(np.arange(len(old.label)), divisions[:, 0]).astype(float),
        "loss_rate": _unexplained(old, np.append(i, divisions[:, 0]), shift.cells, scales),
        "arrival_rate": _unexplained(new, np.append(j, divisions[:, 1:]), -shift.cells, scales),
    }


def _unexplained(cells: FrameCells, explained: Ints, shift: Floats, scales: TrackScales) -> Floats:
    """For each cell that is well inside both frames: 1 if it has no partner, else 0."""
    inside = np.flatnonzero(exposure(cells, shift, scales) < 0.01)
    return np.isin(inside, explained, invert=True).astype(float)


def _rate(name: str, seen: dict[str, Floats]) -> float:
    prior: float = TrackScales.model_fields[name].default
    return min(
        (float(seen[name].sum()) + PRIOR_CELLS * prior) / (len(seen[name]) + PRIOR_CELLS), 0.5
    )


def _scale(changes: Floats, floor: float) -> float:
    """The scale of Student's t that gives these numbers or vectors their median length."""
    if changes.ndim == 1:
        return max(float(np.median(np.abs(changes))) / MEDIAN_ABSOLUTE, floor)
    return max(float(np.sqrt(np.median(np.sum(changes**2, axis=1)) / MEDIAN_SQUARED)), floor)
