"""A sample of cells to plot, each of which can be found again in its movie."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from morphoscale.embed.sample import draw, field_generator
from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.viewer.cell import portrait_side
from morphoscale.viewer.features import MAP, features_of, values_of
from morphoscale.viewer.frames import contrast
from morphoscale.viewer.open_run import OpenRun

MOST_FIELDS, MOST_POINTS = 24, 6000
_KEPT = ["frame", "label", "y", "x", "state"]


def sample(run: OpenRun, axes: Sequence[str | None], treatment: str | None) -> dict[str, Any]:
    """Cells with a value on both axes: by default the map's, or else the first two features."""
    candidates = _fields(run, treatment)
    keys, parts = candidates[:MOST_FIELDS], []
    about: dict[str, Any] = {}
    for number, key in enumerate(keys):
        with suppress(InputError):  # a field that the run has not begun
            field = run.glance(key)
            if not len(field.cells):
                continue
            if not about:
                features = features_of(field)
                usual = MAP if MAP[0] in features else [*features, *features][:2]
                names = [a if a in features else u for a, u in zip(axes, usual, strict=True)]
                side = portrait_side(field, run.data.diameter_px)
                about = {"axes": names, "features": list(features.values()), "side": side}
                about["contrast"] = contrast(field, None)
            across, up = (values_of(field, name) for name in names)
            known = np.flatnonzero(np.isfinite(across + up))
            rows = draw(known, MOST_POINTS // len(keys), key, 0)
            cells = field.cells[_KEPT].iloc[rows]
            times_h = np.array(field.layout.times_h, float)[cells["frame"]]
            parts.append(cells.assign(key=number, across=across[rows], up=up[rows], h=times_h))
    if not parts:
        raise InputError("The run has measured no cells there.")
    points = {name: column.to_numpy() for name, column in pd.concat(parts).items()}
    shown = {"n_shown": len(parts), "n_fields": len(candidates)}
    return about | shown | {"fields": keys, "points": points}


def _fields(run: OpenRun, treatment: str | None) -> list[FieldKey]:
    """In a seeded order in which conditions take turns, and within each its wells."""
    wells = run.data.wells.query("excluded == ''")
    names = dict(zip(zip(wells["plate"], wells["well"], strict=True), wells["name"], strict=True))
    by_name: dict[str, list[FieldKey]] = {name: [] for name in run.data.conditions["name"]}
    turns: dict[tuple[str, str], int] = defaultdict(int)
    order = {}
    for key in run.manifest.good_fields:
        if key[:2] in names and treatment in (None, names[key[:2]]):
            turns[key[:2]] += 1
            order[key] = turns[key[:2]], field_generator(key, 0).random()
    for key in sorted(order, key=order.__getitem__):
        by_name[names[key[:2]]].append(key)
    return [key for key in chain(*zip_longest(*by_name.values())) if key]
