"""From the frame numbers or times in a table to frames that count from 0."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats, Ints
from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.sources.images.stored_image import MAX_FRAMES
from morphoscale.sources.tracks.calibration import INTERVAL, agreed
from morphoscale.sources.tracks.columns import Columns
from morphoscale.sources.tracks.headers import is_image_number
from morphoscale.sources.tracks.units import in_minutes
from morphoscale.wording import counted

_UNEVEN = 0.25
"""Of an interval: a step that is further off is pointed out."""
_LATEST_START_H = 1000
"""A later time is the reading of a clock, and not the age of an experiment."""


class Moments(NamedTuple):
    """The distinct values, in order, of one field's frames or else times."""

    values: Floats
    minutes: Floats
    """NaN if the table does not say."""

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "Moments":
        first = rows.groupby("moment")["minutes"].min()
        return cls(first.index.to_numpy(), first.to_numpy())


class Frames(NamedTuple):
    numbers: dict[FieldKey, Ints]
    """The frame of each of a field's `Moments`."""
    times_h: dict[str, tuple[float, ...]]
    interval_min: float | None
    notes: list[str]


def number_frames(
    path: str, moments: Mapping[FieldKey, Moments], columns: Columns, interval_min: float | None
) -> Frames:
    """`interval_min`, if it is known, takes the place of the table's own."""
    role = "frame" if "frame" in columns.roles else "time"
    name = columns.names[columns.roles[role]]
    values = {key: field.values for key, field in moments.items()}
    notes: list[str] = []
    if role == "frame" and _runs_on(values, name):
        values = {key: own - own[0] for key, own in values.items()}
        if len(values) > 1:
            notes.append(f"{name} runs on from field to field, so each field starts at frame 0.")
    if in_minutes(columns.units[role]) or _are_times(values):
        numbers, skipped = _from_times(path, name, values), 0
        notes.append(f"Frames are counted from {name}.")
    else:
        numbers, skipped = _from_counts(values, notes)
    _check_span(path, name, moments, numbers)
    interval = interval_min
    if interval is None and in_minutes(columns.units.get("time", "")):
        interval = _interval(path, columns.names[columns.roles["time"]], moments, numbers, notes)
    step_h, times_h = np.nan if interval is None else interval / 60, {}
    for plate, keys in _by_plate(numbers).items():
        start_h = min(moments[key].minutes[0] / 60 - numbers[key][0] * step_h for key in keys)
        if interval_min or not step_h / 2 < start_h < _LATEST_START_H:
            start_h = skipped * step_h
        n_frames = max(numbers[key][-1] for key in keys) + 1
        times_h[plate] = tuple(float(start_h + frame * step_h) for frame in range(n_frames))
    return Frames(numbers, times_h, interval, notes)


def _by_plate(fields: Iterable[FieldKey]) -> dict[str, list[FieldKey]]:
    plates: dict[str, list[FieldKey]] = {}
    for key in fields:
        plates.setdefault(key.plate, []).append(key)
    return plates


def _runs_on(values: Mapping[FieldKey, Floats], name: str) -> bool:
    """Whether the numbers count the images of all fields, and not the frames of each."""
    numbers = np.concatenate(list(values.values()))
    are_movies = len(values) > 1 and min(map(len, values.values())) > 2
    return (is_image_number(name) or are_movies) and len(np.unique(numbers)) == len(numbers)


def _steps(values: Mapping[FieldKey, Floats]) -> Floats:
    return np.concatenate([np.diff(own) for own in values.values()])


def _are_times(values: Mapping[FieldKey, Floats]) -> bool:
    """Numbers with no unit are times if they have fractions, or rise in large, unequal steps."""
    numbers, steps = np.concatenate(list(values.values())), _steps(values)
    if (numbers % 1).any() or numbers.min() < 0:
        return True
    common = np.gcd.reduce((numbers - numbers.min()).astype(np.int64))
    return len(steps) > 1 and steps.min() >= 5 * common


def _from_counts(
    values: Mapping[FieldKey, Floats], notes: list[str]
) -> tuple[dict[FieldKey, Ints], int]:
    """The frames, and how many came before them if they are an excerpt."""
    distinct = np.unique(np.concatenate(list(values.values()))).astype(np.int64)
    step = int(np.gcd.reduce(distinct - distinct[0])) if len(distinct) > 2 else 1
    first, last = distinct[[0, -1]] // step
    if step > 1:
        notes.append(f"The table's frames rise in steps of {step}, so each step is one frame here.")
    is_excerpt = first > max(1, last - first)
    start = int(first) if first == 1 or is_excerpt else 0
    if start:
        notes.append(f"The table's frame {distinct[0]} is frame 0 here.")
    numbers: dict[FieldKey, Ints] = {
        key: own.astype(np.int64) // step - start for key, own in values.items()
    }
    return numbers, start if is_excerpt else 0


def _from_times(path: str, name: str, values: Mapping[FieldKey, Floats]) -> dict[FieldKey, Ints]:
    """Wells scanned one after another share a frame, and a missed scan keeps its number."""
    usual = _usual(_steps(values))
    starts = {p: min(values[key][0] for key in keys) for p, keys in _by_plate(values).items()}
    numbers: dict[FieldKey, Ints] = {}
    for key, own in values.items():
        frames = np.rint(np.diff(own) / usual).clip(max=MAX_FRAMES)
        if (close := np.flatnonzero(frames == 0)).size:
            raise InputError(
                f"{path}: {name} is not evenly spaced. It rises by {usual:g} as a rule, but "
                f"{key} has both {own[close[0]]:g} and {own[close[0] + 1]:g}. Add a column frame."
            )
        # A field that is a little early for its turn is not a frame behind.
        first = min((own[0] - starts[key.plate]) / usual + 0.1, MAX_FRAMES)
        numbers[key] = np.cumsum([int(first), *frames], dtype=np.int64)
    return numbers


def _check_span(
    path: str, name: str, moments: Mapping[FieldKey, Moments], numbers: Mapping[FieldKey, Ints]
) -> None:
    """One stray number would make a movie of missed scans."""
    frames = np.unique(np.concatenate(list(numbers.values())))
    if frames[-1] >= min(MAX_FRAMES, 100 + 10 * len(frames)):
        values = np.unique(np.concatenate([field.values for field in moments.values()]))
        before = int(np.diff(values).argmax())
        raise InputError(
            f"{path}: {name} leaps from {values[before]:g} to {values[before + 1]:g}, which makes "
            f"{frames[-1] + 1:,} frames, {len(frames):,} of them with cells. Frames run from 0 to "
            f"{MAX_FRAMES - 1:,}, and most must have cells. Correct or remove those rows."
        )


def _interval(
    path: str,
    name: str,
    moments: Mapping[FieldKey, Moments],
    numbers: Mapping[FieldKey, Ints],
    notes: list[str],
) -> float | None:
    """The mean of the even steps, which rounded times do not upset."""
    intervals, n_uneven = [], 0
    for key, field in moments.items():
        steps = np.diff(field.minutes) / np.diff(numbers[key])
        if not (steps > 0).all():
            notes.append(f"{name} does not rise from frame to frame, so it is not used.")
            return None
        if len(steps):
            is_even = np.abs(steps / _usual(steps) - 1) <= _UNEVEN
            intervals.append(steps[is_even].mean())
            n_uneven += int((~is_even).sum())
    if n_uneven:
        notes.append(
            f"Time counts in frames, but {name} is 25% off in {counted(n_uneven, 'step')}."
        )
    interval = agreed(path, intervals, INTERVAL)
    # With no calibration, TrackMate calls each frame a second.
    return None if name.startswith("POSITION_T") and np.isclose(interval or 0, 1 / 60) else interval


def _usual(steps: Floats) -> float:
    """The median, as one of the steps."""
    return float(np.quantile(steps, 0.5, method="lower")) if len(steps) else np.inf
