"""How tasks read a field's cells, and run work on those of every field."""

import operator
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from morphoscale.embed.snippets import Cells, EachField, Result, Work, work_for
from morphoscale.keys import FieldKey
from morphoscale.pipeline.context import Context
from morphoscale.store.field import FieldStore
from morphoscale.track.links import LINK_COLUMNS, previous_rows


def read_cells(field: FieldStore, features: Sequence[str]) -> Cells:
    """A field's cells, in the rows of its cell table, with `features` as their values."""
    table = field.cells([*LINK_COLUMNS, "on_edge", "dead", *features])
    previous = previous_rows(table)
    usable = ~table["on_edge"].to_numpy(bool)
    if "dead" in table:
        usable &= ~table["dead"].eq(1).to_numpy()
    return Cells(field.key, table[list(features)].to_numpy(np.float32), previous, usable)


def on_cluster(context: Context, stage: str, features: Sequence[str] = ()) -> EachField:
    """An `EachField` over the run's fields, in which each task reads its own cells."""
    fields, columns = context.fields, tuple(features)

    def each(work: Work[Result] | Mapping[FieldKey, Work[Result]]) -> Any:
        jobs = [partial(_read_for, work_for(field.key, work), field, columns) for field in fields]
        return context.engine.map(stage, operator.call, jobs)

    return each


def _read_for(work: Work[Result], field: FieldStore, features: Sequence[str]) -> Result:
    return work(read_cells(field, features))
