"""Putting images on their plate's time axis, and finding the calibration that they share."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from statistics import median, median_low
from typing import NamedTuple

from morphoscale.errors import InputError
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.sources.images.timeline import (
    check_length,
    fill_times,
    frames_of_times,
    usual_step,
)
from morphoscale.wording import counted

_INTERVAL_TOLERANCE, _PIXEL_SIZE_TOLERANCE, _UNEVEN_STEP = 0.1, 0.02, 0.25


class TimeAxis(NamedTuple):
    times_h: dict[str, tuple[float, ...]]
    interval_min: float | None
    notes: list[str]


def number_frames(images: Sequence[StoredImage], channel: str) -> list[StoredImage]:
    """Give a frame to each image that has only a time. The label-free channel sets the pace."""
    numbered = []
    for plate in _by_plate(images).values():
        timed: dict[Hashable, set[float]] = defaultdict(set)
        for image in plate:
            if image.frame is None and image.hours is not None:
                timed[image.well, image.field, image.channel].add(image.hours)
        if timed:
            series = {name: sorted(times) for name, times in timed.items()}
            leading = {(s.well, s.field, s.channel) for s in plate if s.channel == channel}
            step = usual_step(series[name] for name in leading & series.keys())
            frames = frames_of_times(series, step or 1e3)
            plate = [
                s._replace(
                    frame=frames.get(((s.well, s.field, s.channel), s.hours or 0.0), s.frame)
                )
                for s in plate
            ]
        last = max(plate, key=frame_of)
        check_length(frame_of(last) + 1, last.file.path)
        numbered += plate
    return numbered


def frame_of(image: StoredImage) -> int:
    return image.frame or 0


def plate_time_axis(
    images: Sequence[StoredImage], channel: str, given_min: float | None
) -> TimeAxis:
    """Each plate's frame times, and the interval that all of them share."""
    plates = _by_plate(images)
    leading = {name: [s for s in plate if s.channel == channel] for name, plate in plates.items()}
    intervals = {k: v for plate in leading.values() for k, v in _intervals_min(plate).items()}
    found = _agreed(intervals, _INTERVAL_TOLERANCE, "intervals", "min")
    interval = given_min or found
    times, notes = {}, []
    for name, plate in plates.items():
        n_frames = max(map(frame_of, plate)) + 1
        known = {} if given_min else _known_times(leading[name])
        if interval is None:
            times[name] = (math.nan,) * n_frames
            continue
        filled = fill_times(known or {0: 0.0}, n_frames, interval / 60)
        start = 0.0 if plate[0].is_elapsed else filled[0]
        times[name] = tuple(round(max(time - start, 0.0), 6) for time in filled)
        steps = [60 * (after - before) for before, after in pairwise(times[name])]
        if uneven := [step for step in steps if abs(step / interval - 1) > _UNEVEN_STEP]:
            notes.append(
                f"Plate {name} was not scanned evenly: {counted(len(uneven), 'step')} of "
                f"{min(uneven):.3g} to {max(uneven):.3g} min, against the usual {interval:.3g}."
            )
    if interval is None:
        notes.append("No interval in the files, so time is in frames. Give one with --interval.")
    elif found and not math.isclose(interval, found, rel_tol=_INTERVAL_TOLERANCE):
        notes.append(f"The files give an interval of {found:g} min; {interval:g} is used as asked.")
    return TimeAxis(times, interval, notes)


def shared_pixel_size(
    images: Sequence[StoredImage], given_um: float | None
) -> tuple[float | None, list[str]]:
    """The pixel size that all images share, and notes."""
    sizes = {image.pixel_size_um: image.file.path for image in images if image.pixel_size_um}
    found = _agreed(sizes, _PIXEL_SIZE_TOLERANCE, "pixel sizes", "um")
    size = given_um or found
    if size is None:
        return None, [
            "No pixel size in the files, so lengths are in pixels. Give one with --pixel-size."
        ]
    if found and not math.isclose(size, found, rel_tol=_PIXEL_SIZE_TOLERANCE):
        return size, [f"The files give a pixel size of {found:g} um; {size:g} is used as asked."]
    return size, []


def _by_plate(images: Sequence[StoredImage]) -> dict[str, list[StoredImage]]:
    plates = defaultdict(list)
    for image in images:
        plates[image.plate].append(image)
    return plates


def _known_times(images: Sequence[StoredImage]) -> dict[int, float]:
    """When each scan began, if the times rise as they should."""
    starts: dict[int, float] = {}
    for image in images:
        if image.hours is not None:
            starts[frame_of(image)] = min(image.hours, starts.get(frame_of(image), math.inf))
    rising = all(starts[a] < starts[b] for a, b in pairwise(sorted(starts)))
    return starts if rising else {}


def _intervals_min(images: Sequence[StoredImage]) -> dict[float, str]:
    """The intervals on one plate, each with a file that has it. Measured ones beat stated ones."""
    fields = defaultdict(list)
    for image in images:
        # Times in names were put on one axis already; stacks each bring their own.
        fields[None if image.moment else (image.well, image.field)].append(image)
    intervals = {}
    for field in fields.values():
        known = _known_times(field)
        steps = [60 * (known[b] - known[a]) / (b - a) for a, b in pairwise(sorted(known))]
        if interval := median_low(steps) if steps else field[0].interval_min:
            intervals[interval] = field[0].file.path
    return intervals


def _agreed(values: Mapping[float, str], tolerance: float, what: str, unit: str) -> float | None:
    if not values:
        return None
    low, high = min(values), max(values)
    if high > low * (1 + tolerance):
        raise InputError(
            f"Different {what}: {low:.4g} {unit} in {values[low]}, but {high:.4g} {unit} in "
            f"{values[high]}. Their cells cannot be compared, so run them separately."
        )
    return float(f"{median(values):.6g}")
