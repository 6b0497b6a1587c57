"""What each field contributes: a few sums, made by a task and kept in the field's record."""

import operator
from dataclasses import asdict, dataclass, fields
from functools import reduce

import numpy as np
import pandas as pd

from morphoscale import __version__
from morphoscale.embed.scaling import Scaling
from morphoscale.pipeline.cells import read_cells
from morphoscale.pipeline.context import Context
from morphoscale.pipeline.embedding_files import SPACE, read_card, read_space
from morphoscale.screen.profile import Profiles, ProfileSums, column_aspects, sum_snippets
from morphoscale.screen.quality import count_events
from morphoscale.store.digest import digest
from morphoscale.store.field import FieldStore
from morphoscale.store.folder import RunFolder

_RECORD = "screen.npz"
_SUMS = [field.name for field in fields(ProfileSums)]


@dataclass(frozen=True)
class Gathered:
    events: pd.DataFrame
    """The key of each frame, and the counts of `count_events`."""
    sums: dict[tuple[str, str], ProfileSums]
    """By plate and well."""
    scaling: Scaling | None
    """None if the run has no snippets."""

    @property
    def aspects(self) -> list[str]:
        return column_aspects(self.scaling) if self.scaling else [""]

    def profiles(self, wells: pd.DataFrame) -> Profiles:
        keys, none = (
            zip(wells["plate"], wells["well"], strict=True),
            ProfileSums.empty(len(self.aspects)),
        )
        return Profiles.of([self.sums.get(key, none) for key in keys])


def field_digests(context: Context) -> list[str]:
    """The map is no part of them, so hits cannot move with its settings."""
    space = (context.folder.model / SPACE).arrays_digest() if read_card(context.folder) else None
    return [
        digest(__version__, space, context.cell_digests[field.key], field.layout.n_frames)
        for field in context.fields
    ]


def gather(context: Context) -> Gathered:
    """Bring the fields' sums up to date, and add them up by well."""
    has_snippets = read_card(context.folder) is not None
    jobs = zip(context.fields, field_digests(context), strict=True)
    if stale := [job for job in jobs if job[0].record(_RECORD).arrays_digest() != job[1]]:
        list(context.engine.map("analyze", _sum_field, stale, has_snippets))
    events = []
    parts: dict[tuple[str, str], list[ProfileSums]] = {}
    for field in context.fields:
        arrays = field.record(_RECORD).read_arrays()
        if has_snippets:
            sums = ProfileSums(*(arrays.pop(name) for name in _SUMS))
            parts.setdefault(field.key[:2], []).append(sums)
        events.append(pd.DataFrame(field.key._asdict() | arrays))
    return Gathered(
        pd.concat(events, ignore_index=True),
        {well: reduce(operator.add, of_well) for well, of_well in parts.items()},
        read_space(context.folder).scaling if has_snippets else None,
    )


def _sum_field(job: tuple[FieldStore, str], has_snippets: bool) -> None:
    field, wanted = job
    space = read_space(RunFolder(field.root)) if has_snippets else None
    cells = read_cells(field, space.scaling.features if space else ())
    table, n_frames = field.cells(["dead"]), field.layout.n_frames
    dead = table["dead"].eq(1).to_numpy() if "dead" in table else None
    events = count_events(table["frame"].to_numpy(), cells.previous, dead, n_frames)
    sums = asdict(sum_snippets(cells, space.scaling, space.length)) if space else {}
    field.record(_RECORD).write_arrays({"frame": np.arange(n_frames), **events, **sums}, wanted)
