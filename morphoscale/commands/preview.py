"""A look before a run: overlays of a dozen frames, and the whole run's cost estimated from them."""

import io
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from morphoscale.arrays import Image
from morphoscale.calibration import Calibration
from morphoscale.config import Settings
from morphoscale.engine.engine import Engine
from morphoscale.engine.task import device
from morphoscale.errors import InputError, UnreadableImageError
from morphoscale.features.frame import measure_frame
from morphoscale.keys import FieldKey
from morphoscale.pipeline.image_inputs import Images
from morphoscale.pipeline.steps.calibration import calibrate_clips
from morphoscale.report.pictures import Canvas, close_up
from morphoscale.segment.choice import SegmenterFile, load_segmenter, segment_frame
from morphoscale.sources.experiment import read_experiment
from morphoscale.sources.images.inventory import Inventory, Plane
from morphoscale.sources.images.planes import PlaneReader
from morphoscale.store.lay_out import plan_layout
from morphoscale.store.shard import ShardFormat
from morphoscale.track.movie import track_movie

KINDS = ("early", "late", "sparse", "crowded")
_OF_EACH_KIND = 3
_CANDIDATES = 48
_CELLS_ACROSS = 24
_BYTES_PER_CELL = 600
"""A row of the cell table and one of the snippets, in Parquet."""
_FILES_PER_FIELD, _FILES_PER_BLOCK = 10, 5


class _Frame(NamedTuple):
    key: FieldKey
    frame: int
    plane: Plane
    mask: Plane | None


class _Look(NamedTuple):
    """One frame, as a run would treat it."""

    title: str
    overlay: Canvas
    n_cells: int
    seconds: float
    image_bytes: int
    label_bytes: int


@dataclass(frozen=True)
class Preview:
    png: bytes
    n_frames: int
    n_cells: int
    cell_diameter_px: float
    worker_seconds: float
    """For the image stages, on this machine."""
    disk_bytes: int
    n_files: int


def read_images(path: str, masks: str | None, settings: Settings) -> Images:
    experiment = read_experiment(path, masks, None, settings.input, settings.table)
    if not isinstance(experiment.source, Inventory):
        raise InputError(f"{path} is a table of tracks, and has no images to preview.")
    return Images.of(experiment.source, experiment.masks, settings)


def preview(images: Images, settings: Settings, engine: Engine) -> Preview:
    inventory, gpu = images.inventory, bool(images.segmenter and images.segmenter.needs_one_device)
    clips = list(images.clips.draw(settings.seed).values())
    how = images.segmenter, settings.segment.cell_diameter_px
    calibration = engine.call("calibrate", calibrate_clips, clips, *how, gpu=gpu)
    frames = [
        _Frame(key, frame, plane, images.masks.get(key, {}).get(frame))
        for key in sorted(inventory.movies)
        for frame, plane in inventory.movies[key].planes[inventory.channel].items()
    ]
    drawn = np.random.default_rng(settings.seed).permutation(len(frames))[:_CANDIDATES]
    sample = [frames[index] for index in drawn]
    work = sample, images.segmenter, calibration, settings
    looks = engine.call("preview", _look_at, *work, gpu=gpu)

    def for_all_frames(measure: Callable[[_Look], float]) -> float:
        return len(frames) * float(np.mean([measure(look) for look in looks]))

    layouts = [
        plan_layout(inventory, key, settings.cluster.block_frames) for key in inventory.movies
    ]
    copied = [movie for movie in inventory.movies.values() if not movie.in_place]
    planes = [plane for m in copied for series in m.planes.values() for plane in series.values()]
    label_free = np.dtype(frames[0].plane.dtype).itemsize * len(frames)
    all_channels = sum(np.dtype(plane.dtype).itemsize for plane in planes) / label_free
    n_cells = for_all_frames(lambda look: look.n_cells)
    pixel_bytes = for_all_frames(lambda look: look.image_bytes * all_channels + look.label_bytes)
    return Preview(
        png=_contact_sheet(looks),
        n_frames=len(frames),
        n_cells=round(n_cells),
        cell_diameter_px=calibration.features.cell_diameter_px,
        worker_seconds=for_all_frames(lambda look: look.seconds),
        disk_bytes=round(pixel_bytes + n_cells * _BYTES_PER_CELL),
        n_files=sum(_FILES_PER_FIELD + _FILES_PER_BLOCK * len(each.blocks) for each in layouts),
    )


def _look_at(
    sample: list[_Frame], file: SegmenterFile | None, calibration: Calibration, settings: Settings
) -> list[_Look]:
    chosen = _choose(sample)
    look = partial(_look, file=file, calibration=calibration, settings=settings)
    look(*chosen[0])  # compiles, which is no part of the estimate
    return [look(kind, frame) for kind, frame in chosen]


def _choose(sample: list[_Frame]) -> list[tuple[str, _Frame]]:
    """The earliest and latest of the readable frames, and the emptiest and fullest of the rest."""
    texture = {}
    with PlaneReader() as reader:
        for frame in sample:
            with suppress(UnreadableImageError):
                coarse = reader.image(frame.plane)[::4, ::4].astype(np.float32)
                texture[frame] = np.abs(np.diff(coarse)).mean()
    if not texture:
        raise InputError(f"None of the sampled frames can be read, such as {sample[0].plane.name}.")
    orders: list[Callable[[_Frame], float]] = [
        lambda each: each.frame,
        lambda each: -each.frame,
        lambda each: texture[each],
        lambda each: -texture[each],
    ]
    left, chosen = list(texture), []
    for kind, order in zip(KINDS, orders, strict=True):
        left.sort(key=order)
        chosen += [(kind, frame) for frame in left[:_OF_EACH_KIND]]
        left = left[_OF_EACH_KIND:]
    return chosen


def _look(
    kind: str,
    frame: _Frame,
    file: SegmenterFile | None,
    calibration: Calibration,
    settings: Settings,
) -> _Look:
    start = time.perf_counter()
    with PlaneReader() as reader:
        image = reader.image(frame.plane)
        if file and calibration.segmenter_diameter_px:
            segmenter = load_segmenter(file.using(calibration.arithmetic), device())
            labels = segment_frame(segmenter, image, calibration.segmenter_diameter_px)
        elif frame.mask:
            labels = reader.labels(frame.mask)
    cells = measure_frame(image, labels, calibration.features, settings.features)["label"]
    image_bytes, label_bytes = _stored_bytes(image), _stored_bytes(labels)
    before_tracking = time.perf_counter()
    track_movie([(image, labels)] * 2, calibration.tracker, settings.track)
    seconds = before_tracking - start + (time.perf_counter() - before_tracking) / 2
    well = f"{frame.key.well}, field {frame.key.field}"
    title = f"{kind}: {well}, frame {frame.frame}, {len(cells):,} cells"
    overlay = close_up(image, labels, _CELLS_ACROSS * calibration.features.cell_diameter_px, 640)
    return _Look(title, overlay, len(cells), seconds, image_bytes, label_bytes)


def _stored_bytes(plane: Image) -> int:
    shard = ShardFormat(1, 1, (plane.shape[0], plane.shape[1]), plane.dtype.name)
    return sum(map(len, shard.compress(0, plane).values()))


def _contact_sheet(looks: list[_Look]) -> bytes:
    rows = math.ceil(len(looks) / _OF_EACH_KIND)
    figure = Figure(figsize=(6.4 * _OF_EACH_KIND, 6.8 * rows), layout="constrained")
    for place, look in enumerate(looks, start=1):
        panel = figure.add_subplot(rows, _OF_EACH_KIND, place)
        panel.imshow(look.overlay)
        panel.set_title(look.title, fontsize=14)
        panel.set_axis_off()
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=100)
    return png.getvalue()
