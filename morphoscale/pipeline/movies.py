"""The image stages as one lazy graph for each field: ingest, segment, measure and track.

A field's blocks run side by side, and each stage starts as soon as its own block is ready, so
GPU and CPU workers are busy at the same time.
"""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import groupby

from morphoscale import __version__
from morphoscale.config import Settings
from morphoscale.engine.task import Task
from morphoscale.keys import FieldKey
from morphoscale.pipeline.calibrate import Calibration
from morphoscale.pipeline.ingest import ingest_task, plan_layout
from morphoscale.pipeline.job import Images
from morphoscale.pipeline.measure import measure_task
from morphoscale.pipeline.segment import segment_task
from morphoscale.pipeline.track import track_task
from morphoscale.store import ome
from morphoscale.store.digest import digest
from morphoscale.store.field import plate_location
from morphoscale.store.folder import RunFolder

_PLANNING_THREADS = 8
"""Planning reads a few small records for each field, which is slow on network storage."""


@dataclass(frozen=True)
class FieldPlan:
    tasks: list[Task]
    """What is left to do, in dependency order."""
    cell_digest: str
    """The digest that the field's cell table will have."""


def plan_movies(
    folder: RunFolder,
    images: Images,
    calibration: Calibration | None,
    settings: Settings,
    stages: Collection[str],
) -> dict[FieldKey, FieldPlan]:
    """Lay out the store, and find what its completion records say is left to do."""
    keys = sorted(images.inventory.movies)

    def plan(key: FieldKey) -> FieldPlan:
        return _plan_field(folder, key, images, calibration, settings, stages)

    with ThreadPoolExecutor(1 if folder.root.is_local else _PLANNING_THREADS) as pool:
        plans = dict(zip(keys, pool.map(plan, keys), strict=True))
    for plate, fields in groupby(keys, lambda key: key.plate):
        ome.write_plate(plate_location(folder.root, plate), plate, fields)
    return plans


def _plan_field(
    folder: RunFolder,
    key: FieldKey,
    images: Images,
    calibration: Calibration | None,
    settings: Settings,
    stages: Collection[str],
) -> FieldPlan:
    field = folder.field(key)
    field.lay_out(plan_layout(images.inventory, key, settings.cluster.block_frames))
    movie = images.inventory.movies[key]
    chains = [[ingest_task(field, block, movie)] for block in field.layout.blocks]
    if calibration is None:
        return FieldPlan(_graph(chains, None), "")

    diameter_px, scale = calibration.segmenter_diameter_px or 0, calibration.features
    labels = images.frame_digests(key, digest(__version__, images.segmenter and diameter_px))
    for block, chain in enumerate(chains):
        digests = {frame: labels[frame] for frame in field.layout.frames_of(block)}
        if "segment" in stages:
            chain.append(segment_task(field, block, digests, images, diameter_px))
        if "measure" in stages:
            how = scale, settings.features, images.foreground
            chain.append(measure_task(field, block, digests, *how))
    links, last = digest(labels, calibration.tracker, settings.track), None
    if "track" in stages:
        last = track_task(field, links, calibration.tracker, settings.track)
    return FieldPlan(_graph(chains, last), digest(links, scale, settings.features))


def _graph(chains: list[list[Task | None]], last: Task | None) -> list[Task]:
    """Each chain's tasks in turn, and `last` after them all. None is work already done."""
    tasks: list[Task] = []
    ends: list[Task] = []
    for chain in chains:
        before: tuple[Task, ...] = ()
        for task in filter(None, chain):
            tasks.append(replace(task, after=before))
            before = (tasks[-1],)
        ends += before
    return [*tasks, replace(last, after=tuple(ends))] if last else tasks
