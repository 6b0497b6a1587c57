"""One time axis for a whole plate, on which a missed scan keeps its frame number."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import accumulate, pairwise
from statistics import median_low

import numpy as np

from morphoscale.errors import InputError
from morphoscale.sources.images.stored_image import MAX_FRAMES

# An export that starts later than this after time zero is an excerpt, not a run of failures.
_MAX_MISSED_AT_START = 2
_LONG_GAP_FRAMES, _MAX_STRAYS = 20, 3
DATE = re.compile(
    r"(?<!\d)(20\d\d)\D?(0[1-9]|1[0-2])\D?([0-3]\d)\D{0,2}([0-2]\d)\D?([0-5]\d)(?:\D?([0-5]\d))?"
)


def calendar_hours(path: str, numbers: Sequence[int]) -> float:
    """Hours on the calendar, from a year, month, day, hour, minute and perhaps second."""
    year, month, day, hour, minute, second = [*numbers, 0][:6]
    try:
        time = datetime(year, month, day, hour, minute, second)
    except ValueError as error:
        raise InputError(f"{path}: its name holds no valid date ({error}).") from None
    return (time - datetime(1970, 1, 1)).total_seconds() / 3600


def date_hours(path: str, text: str) -> float | None:
    """Hours on the calendar of a time in `text` such as 2024-03-09_14-30, if it has one."""
    match = DATE.search(text)
    return calendar_hours(path, [int(number or 0) for number in match.groups()]) if match else None


def frames_of_numbers(numbers: Iterable[float]) -> dict[float, int]:
    """The frame of each number in a series: 10, 20, 40 are frames 0, 1, 3."""
    ordered = sorted(set(numbers))
    gaps = [after - before for before, after in pairwise(ordered)]
    step = min(gaps, default=1)
    frames = accumulate((int((2 * gap + step) // (2 * step)) for gap in gaps), initial=0)
    return dict(zip(ordered, frames, strict=True))


def strays(values: Iterable[float]) -> set[float]:
    """The few numbers or times that lie further from a series than the series is long."""
    ordered = sorted(set(values))
    longest_gap = max(_LONG_GAP_FRAMES, len(ordered)) * (usual_step([ordered]) or 0)
    runs = [ordered[:1]]
    for before, after in pairwise(ordered):
        runs += [[]] if after - before > longest_gap else []
        runs[-1].append(after)
    main = len(max(runs, key=len))
    return {v for run in runs if len(run) <= min(_MAX_STRAYS, main / 2) for v in run}


def frames_of_times(
    series: Mapping[Hashable, Sequence[float]], interval_h: float
) -> dict[tuple[Hashable, float], int]:
    """The frame of each time in each series (one field in one channel) of a plate.

    A plate takes a while to scan, and some instruments stamp each well with its own time. So the
    times are grouped into scans twice, as they are and less each series' lag behind the first,
    and the grouping with fewer scans wins.
    """
    start = min(times[0] for times in series.values())
    early = 0.05 * interval_h
    lags = {name: (t[0] - start + early) % interval_h - early for name, t in series.items()}
    scans = min(
        _scans(series, dict.fromkeys(series, 0.0), interval_h),
        _scans(series, lags, interval_h),
        key=len,
    )
    missed = int(start / interval_h + 0.25)
    steps = (max(1, round((b - a) / interval_h)) for a, b in pairwise(time for time, _ in scans))
    frames = accumulate(steps, initial=missed if missed <= _MAX_MISSED_AT_START else 0)
    return {
        member: frame
        for (_, members), frame in zip(scans, frames, strict=True)
        for member in members.items()
    }


def usual_step(series: Iterable[Sequence[float]]) -> float | None:
    """The median step within rising series. The lower median, since missed scans lengthen it."""
    steps = [after - before for times in series for before, after in pairwise(times)]
    return median_low(steps) if steps else None


def fill_times(known: Mapping[int, float], n_frames: int, interval_h: float) -> tuple[float, ...]:
    """A time for every frame: the known ones, with the missed scans spaced evenly around them."""
    frames, axis = sorted(known), np.arange(n_frames)
    beyond = axis - np.clip(axis, frames[0], frames[-1])
    times = np.interp(axis, frames, [known[frame] for frame in frames]) + beyond * interval_h
    return tuple(times.tolist())


def check_length(n_frames: int, last: str) -> None:
    """Refuse a time axis that one stray name has stretched past any real experiment."""
    if n_frames > MAX_FRAMES:
        raise InputError(
            f"{last} would be frame {n_frames - 1:,}, and the limit is {MAX_FRAMES:,} frames. "
            "Check that its time or number is right."
        )


def _scans(
    series: Mapping[Hashable, Sequence[float]], lags: Mapping[Hashable, float], interval_h: float
) -> list[tuple[float, dict[Hashable, float]]]:
    """Each scan's start and members. It ends after half an interval, or when a series recurs."""
    at_time: dict[float, dict[Hashable, float]] = defaultdict(dict)
    for name, times in series.items():
        for time in times:
            at_time[time - lags[name]][name] = time
    scans: list[tuple[float, dict[Hashable, float]]] = []
    for time, members in sorted(at_time.items()):
        if (
            scans
            and time - scans[-1][0] < interval_h / 2
            and scans[-1][1].keys().isdisjoint(members)
        ):
            scans[-1][1].update(members)
        else:
            scans.append((time, members))
    return scans
