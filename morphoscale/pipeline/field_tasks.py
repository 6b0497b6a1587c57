"""Steps for frames and fields, as one lazy graph for each field.

A field's blocks run side by side, and each step starts as soon as its own block is ready, so GPU
and CPU workers are busy at the same time.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from morphoscale.engine.task import Task
from morphoscale.keys import FieldKey
from morphoscale.pipeline.product import Product
from morphoscale.pipeline.step import Columns, StepInput
from morphoscale.store.field import FieldStore, recorded
from morphoscale.store.frame_array import Written
from morphoscale.store.frame_rows import FrameRows
from morphoscale.store.location import Location
from morphoscale.store.mended import is_mended

Work = tuple[Sequence[int], Callable[[], None], int]
"""The blocks that a call works on, the call, and how far it moves the progress bar."""


def field_graph(key: FieldKey, steps: Sequence[tuple[StepInput, Product]]) -> list[Task]:
    """What the field's records say is left to do, in dependency order."""
    tasks: list[Task] = []
    last: dict[int, Task] = {}
    relabelled: set[int] = set()
    for given, product in steps:
        field, step = given.field(key), given.step
        unit = "frames" if step.name in FieldStore.ARRAYS else f"{step.per}s"
        computed, corrections = product.uncorrected or (product, None)
        if step.per == "field":
            work = list(_field_work(given, field, computed.fields[key]))
        else:
            work = list(_frame_work(given, field, computed.frames[key], relabelled))
        if apply := corrections and corrections.task(field, step.name, step.corrected_by, work):
            work.append((field.layout.blocks, apply, 0))
        for blocks, call, units in work:
            after = tuple(dict.fromkeys(last[block] for block in blocks if block in last))
            task = Task(
                step.stage, call, units, unit, after, step.on == "gpu", step.same_on_cpus(given)
            )
            tasks.append(task if step.on != "driver" else replace(task, stage=DRIVER))
            last |= dict.fromkeys(blocks, tasks[-1])
            relabelled.update(blocks if step.name == "labels" else ())
    return tasks


DRIVER = "driver"
"""In place of the stage of a task that the runner does itself."""


def _field_work(given: StepInput, field: FieldStore, digest: str) -> Iterator[Work]:
    step, blocks = given.step, field.layout.blocks
    if not step.group:
        if not is_mended(field, digest):
            # Its frames were counted when they were segmented.
            yield blocks, partial(step.run(given, field), digest), 0
    elif recorded(file := field.group_files(step.group)[0]).get("digest") != digest:
        yield blocks, partial(_write_field, field, file, digest, step.run(given, field)), 1


def _frame_work(
    given: StepInput, field: FieldStore, of_frames: Sequence[str], relabelled: Collection[int]
) -> Iterator[Work]:
    """Only a task can tell which frames have changed in a block that is `relabelled` before it."""
    step = given.step
    for block in field.layout.blocks if step.group or step.name in field.arrays else []:
        digests = {frame: of_frames[frame] for frame in field.layout.frames_of(block)}
        if step.group:
            rows = FrameRows(field, step.group, block, digests)
            if block in relabelled or not rows.is_done():
                measure = step.run(given, field, list(digests))
                yield [block], partial(rows.update, measure), len(rows.stale())
            continue
        made = {t: entry.digest for t, entry in field.arrays[step.name].finished(block).items()}
        if made != digests:
            stale = [frame for frame, digest in digests.items() if made.get(frame) != digest]
            make = step.run(given, field, stale)
            write = partial(_write_pixels, field, step.name, block, digests, make)
            yield [block], write, len(stale)


def _write_field(
    field: FieldStore, file: Location, digest: str, make: Callable[[], Columns]
) -> None:
    table, record = make()
    field.write_group(file, table, {"digest": digest, **record})


def _write_pixels(
    field: FieldStore,
    name: str,
    block: int,
    digests: dict[int, str],
    make: Callable[[], Iterable[Written]],
) -> None:
    field.arrays[name].write_block(block, digests, make())
