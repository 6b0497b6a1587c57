"""Steps for frames and fields, as one lazy graph for each field.

A field's blocks run side by side, and each step starts as soon as its own block is ready, so GPU
and CPU workers are busy at the same time.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from morphoscale.engine.task import Task
from morphoscale.errors import DamagedFileError
from morphoscale.keys import FieldKey
from morphoscale.pipeline.product import Product
from morphoscale.pipeline.step import Columns, FrameColumns, StepInput
from morphoscale.store.field import FieldStore
from morphoscale.store.frame_array import Written
from morphoscale.store.location import Location
from morphoscale.store.parquet import read_parquet, read_record

Digests = dict[int, str]


def field_graph(key: FieldKey, steps: Sequence[tuple[StepInput, Product]]) -> list[Task]:
    """What the field's records say is left to do, in dependency order."""
    tasks: list[Task] = []
    last: dict[int, Task] = {}
    for given, product in steps:
        field, step = given.field(key), given.step
        unit = "frames" if step.name in FieldStore.ARRAYS else f"{step.per}s"
        computed, corrections = product.uncorrected or (product, None)
        work = list(_work(given, field, computed))
        if apply := corrections and corrections.task(field, step.name, step.corrected_by, work):
            work.append((field.layout.blocks, apply, 0))
        for blocks, call, units in work:
            after = tuple(dict.fromkeys(last[block] for block in blocks if block in last))
            task = Task(step.stage, call, units, unit, after, gpu=step.on == "gpu")
            tasks.append(task if step.on != "driver" else replace(task, stage=DRIVER))
            last |= dict.fromkeys(blocks, tasks[-1])
    return tasks


DRIVER = "driver"
"""In place of the stage of a task that the runner does itself."""


def _work(
    given: StepInput, field: FieldStore, product: Product
) -> Iterable[tuple[Sequence[int], Callable[[], None], int]]:
    step, layout = given.step, field.layout
    files = field.group_files(step.group) if step.group else []
    if step.per == "field" and step.name in field.arrays:
        wanted, array = product.fields[field.key], field.arrays[step.name]
        done = [entry.digest for block in layout.blocks for entry in array.finished(block).values()]
        if done != [wanted] * layout.n_frames:
            call = partial(_write_movie, field, step.name, wanted, step.run(given, field))
            yield layout.blocks, call, 0  # Its frames were counted when they were segmented.
        return
    if step.per == "field":
        wanted = product.fields[field.key]
        if _recorded(files[0]).get("digest") != wanted:
            call = partial(_write_field, field, files[0], wanted, step.run(given, field))
            yield layout.blocks, call, 1
        return
    for block in layout.blocks if files or step.name in field.arrays else []:
        digests = {frame: product.frames[field.key][frame] for frame in layout.frames_of(block)}
        if files:
            made = {
                row["frame"]: row["digest"] for row in _recorded(files[block]).get("frames", [])
            }
            write = partial(_write_rows, field, files[block])
        else:
            made = {t: entry.digest for t, entry in field.arrays[step.name].finished(block).items()}
            write = partial(_write_pixels, field, step.name, block)
        if made != digests:
            stale = [frame for frame, digest in digests.items() if made.get(frame) != digest]
            yield [block], partial(write, digests, stale, step.run(given, field, stale)), len(stale)


def _recorded(file: Location) -> dict[str, Any]:
    with suppress(DamagedFileError):
        return read_record(file)
    return {}


def _write_field(
    field: FieldStore, file: Location, digest: str, make: Callable[[], Columns]
) -> None:
    table, record = make()
    field.write_group(file, table, {"digest": digest, **record})


def _write_movie(
    field: FieldStore, name: str, digest: str, make: Callable[[], Iterable[Written]]
) -> None:
    for block, frames in groupby(make(), lambda each: each[0] // field.layout.block_frames):
        digests = dict.fromkeys(field.layout.frames_of(block), digest)
        field.arrays[name].write_block(block, digests, frames)


def _write_pixels(
    field: FieldStore,
    name: str,
    block: int,
    digests: Digests,
    _stale: list[int],
    make: Callable[[], Iterable[Written]],
) -> None:
    field.arrays[name].write_block(block, digests, make())


def _write_rows(
    field: FieldStore,
    file: Location,
    digests: Digests,
    stale: list[int],
    make: Callable[[], Iterable[FrameColumns]],
) -> None:
    """The new frames' rows, with those of the block's other frames as they were."""
    records: dict[int, Mapping[str, Any]] = {}
    parts, tables = [], []
    for frame, columns, record in make():
        records[frame] = {"frame": frame, "digest": digests[frame], **record}
        parts.append({"frame": np.full(len(columns["label"]), frame), **columns})
    if parts:
        tables = [
            pd.DataFrame({name: np.concatenate([p[name] for p in parts]) for name in parts[0]})
        ]
    if kept := digests.keys() - set(stale):
        records |= {
            row["frame"]: row for row in read_record(file)["frames"] if row["frame"] in kept
        }
        old = read_parquet(file).drop(columns=list(FieldKey._fields))
        tables.append(old[old["frame"].isin(kept)])
    table = pd.concat(tables).sort_values("frame", kind="stable", ignore_index=True)
    field.write_group(file, table, {"frames": [records[frame] for frame in sorted(records)]})
