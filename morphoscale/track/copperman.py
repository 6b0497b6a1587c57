"""The tracker of Copperman et al. 2023: nearest centres, and overlap within large clusters."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from morphoscale.arrays import Floats, Ints, kernel
from morphoscale.track.cells import FrameCells, find_cells, gather
from morphoscale.track.settings import TrackSettings

CLUSTER_REACH = 300 / 45
"""A cluster may move this many times as far as a cell: the paper's 300 px against its 45."""
LEAST_OVERLAP_PX = 10
MARGIN_PX = 8
"""Around a cluster's crop, so that its whole outline guides the registration."""


@dataclass(frozen=True)
class _Cluster:
    centre: Floats
    rows: Ints


class CoppermanTracker:
    """Each cell picks a parent in the frame just before. Gaps are not closed."""

    def __init__(self, settings: TrackSettings) -> None:
        self._settings = settings
        self._last: tuple[FrameCells, list[_Cluster]] | None = None
        self._parents = [np.empty(0, np.int64)]
        self._rows = 0

    def skip(self) -> None:
        """Pass a frame without cells."""
        self._last = None

    def link(self, cells: FrameCells, shift: Floats) -> None:
        """Add a frame whose content moved by `shift` since the last."""
        clusters = _find_clusters(cells, self._settings.cluster_area_px)
        parent = np.full(len(cells.label), -1)
        if self._last is not None:
            picked = _pick_parents(*self._last, cells, clusters, shift, self._settings)
            parent = np.where(picked >= 0, picked + self._rows - len(self._last[0].label), -1)
        self._parents.append(parent)
        self._rows += len(parent)
        self._last = cells, clusters

    def parents(self) -> Ints:
        """The parent's row of every cell so far, or -1."""
        return np.concatenate(self._parents)


def _pick_parents(
    before: FrameCells,
    clusters_before: list[_Cluster],
    after: FrameCells,
    clusters_after: list[_Cluster],
    shift: Floats,
    settings: TrackSettings,
) -> Ints:
    parent = KDTree(before.centre + shift).query(after.centre)[1]
    if clusters_before:
        tree = KDTree([cluster.centre + shift for cluster in clusters_before])
        for cluster in clusters_after:
            distance, nearest = tree.query(cluster.centre)
            if distance < CLUSTER_REACH * settings.max_step_px:
                rows = clusters_before[nearest].rows
                old, new = gather((before, rows)), gather((after, cluster.rows))
                best, shared = _registered_overlaps(old, new, shift)
                parent[cluster.rows] = np.where(shared > LEAST_OVERLAP_PX, rows[best], -1)
    step = np.linalg.norm(after.centre - before.centre[parent] - shift, axis=1)
    parent[step >= settings.max_step_px] = -1
    return _nearest_two(parent, np.argsort(step, kind="stable"), len(before.label))


def _find_clusters(cells: FrameCells, min_area_px: int) -> list[_Cluster]:
    covered = _paint(cells, 0, 0, *cells.shape) > 0
    parts = find_cells(part_of := ndimage.label(covered, np.ones((3, 3)))[0])
    y, x, _ = cells.runs[cells.first_run].T
    part = part_of[y, x] - 1
    return [
        _Cluster(parts.centre[large], rows)
        for large in np.flatnonzero(parts.area > min_area_px)
        if len(rows := np.flatnonzero(part == large))
    ]


def _registered_overlaps(before: FrameCells, after: FrameCells, shift: Floats) -> tuple[Ints, Ints]:
    """For each cell of a cluster: the earlier cell that it overlaps most, and by how much."""
    from pystackreg import StackReg  # not installed on every system

    offset = np.rint(shift).astype(np.int64)
    corners = np.concatenate([_box(before) + offset, _box(after)])
    low = corners.min(axis=0) - MARGIN_PX
    size = corners.max(axis=0) + MARGIN_PX - low
    old, new = _paint(before, *(low - offset), *size), _paint(after, *low, *size)
    new_to_old = StackReg(StackReg.RIGID_BODY).register(new > 0, old > 0)
    return _largest_overlaps(after, low[0], low[1], new_to_old, old, len(before.label))


def _box(cells: FrameCells) -> Ints:
    return np.array([cells.runs[:, [0, 1]].min(axis=0), cells.runs[:, [0, 2]].max(axis=0)])


@kernel
def _paint(cells: FrameCells, top: int, left: int, height: int, width: int) -> Ints:
    """A crop in which each cell has its row plus one."""
    crop = np.zeros((height, width), np.int32)
    for i in range(len(cells.label)):
        for r in range(cells.first_run[i], cells.first_run[i] + cells.run_count[i]):
            crop[cells.runs[r, 0] - top, cells.runs[r, 1] - left : cells.runs[r, 2] - left] = i + 1
    return crop


@kernel
def _largest_overlaps(
    cells: FrameCells, top: int, left: int, matrix: Floats, old: Ints, old_cells: int
) -> tuple[Ints, Ints]:
    """Send each pixel through `matrix`, which acts on (x, y, 1), and count where it lands."""
    best, most = np.zeros(len(cells.label), np.int64), np.zeros(len(cells.label), np.int64)
    shared, counted_for = np.zeros(old_cells, np.int64), np.full(old_cells, -1)
    for j in range(len(cells.label)):
        for r in range(cells.first_run[j], cells.first_run[j] + cells.run_count[j]):
            y = cells.runs[r, 0] - top
            for x in range(cells.runs[r, 1] - left, cells.runs[r, 2] - left):
                u = round(matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2])
                v = round(matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2])
                if 0 <= v < old.shape[0] and 0 <= u < old.shape[1] and old[v, u]:
                    i = old[v, u] - 1
                    shared[i] = shared[i] + 1 if counted_for[i] == j else 1
                    counted_for[i] = j
                    if shared[i] > most[j]:
                        best[j], most[j] = i, shared[i]
    return best, most


@kernel
def _nearest_two(parent: Ints, by_distance: Ints, parents: int) -> Ints:
    """Cancel the links of each parent's third and further children."""
    children = np.zeros(parents, np.int64)
    for j in by_distance:
        if parent[j] >= 0:
            children[parent[j]] += 1
            if children[parent[j]] > 2:
                parent[j] = -1
    return parent
