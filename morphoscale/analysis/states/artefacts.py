"""What else might explain a state: how much of being in it each dull cause accounts for."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import Sums
from morphoscale.analysis.labels import sums_over
from morphoscale.analysis.states.placed_cells import PlacedCells
from morphoscale.analysis.tidy import tidy
from morphoscale.arrays import Floats, Ints
from morphoscale.design.plate_design import PlateDesign
from morphoscale.dynamics.density import ratio
from morphoscale.dynamics.profiles import sum_by
from morphoscale.dynamics.steps import lineage_roots
from morphoscale.keys import FIELD, FieldKey

IMAGING = {"focus": "focus", "brightness": "light"}
"""Columns of the `frames` table, and the cause that each measures."""
MEASURED = (*IMAGING.values(), "crowding", "mask errors")
LIMITS = {"lineage": 0.95, "one family": 0.5}
LIMIT = 0.25
"""For other causes. Slow switching alone makes lineages differ, so theirs are higher."""
ZONES = 3
"""Along each side of a field."""
AREA_JUMP = 1.5

_OF_THE_DESIGN = {"well", "condition", "dose", "dose_unit", "excluded"}


@dataclass(frozen=True)
class CauseSums(Sums):
    """The last axis runs over the states."""

    lineages: Floats
    """(2, states): the sum of `_clumping`, and the number of lineages."""
    zones: Floats
    """(zones, states): cells."""
    measured: Floats
    """(`MEASURED`, 3, states): cells that have a value, its sum, and that of its square."""
    families: list[Floats]
    """For each field, (2, states): the cells of the lineage that has most of a state's, in that
    state and in any."""

    @classmethod
    def of(cls, field: PlacedCells, states: Ints, n: int, imaging: pd.DataFrame) -> Self:
        """`states` count from 0. `imaging` is indexed by frame."""
        known, frames = states >= 0, field.frames
        roots, family = np.unique(lineage_roots(field.cells.previous), return_inverse=True)
        (lineages,) = sums_over((family[known], states[known]), (len(roots) + 1, n))
        zone = _zones(field.places)
        (zones,) = sums_over((zone[known], states[known]), (ZONES**2, n))
        tile = frames * ZONES**2 + zone
        values = [
            *imaging.reindex(index=frames, columns=list(IMAGING)).to_numpy(float).T,
            np.log(np.bincount(tile)[tile]),
            _mask_errors(field),
        ]
        measured = []
        for value in values:
            rows = known & np.isfinite(value)
            measured.append(sums_over((states[rows],), (n,), value[rows], value[rows] ** 2))
        sizes = lineages.sum(axis=1)
        return cls(
            np.stack([_clumping(lineages), np.full(n, np.sum(sizes > 0))]),
            zones,
            np.stack(measured),
            [np.stack([lineages.max(axis=0), sizes[lineages.argmax(axis=0)]])],
        )


def imaging_by_field(frames: pd.DataFrame) -> dict[FieldKey, pd.DataFrame]:
    """From the table `frames`. Focus and light are taken as ratios, so as logarithms."""
    levels = frames.set_index([*FIELD, "frame"]).reindex(columns=list(IMAGING)).astype(float)
    fields = np.log(levels.where(levels > 0)).dropna(how="all").groupby(FIELD)
    return {FieldKey(*key): rows.droplevel(FIELD) for key, rows in fields}


def check_table(
    design: PlateDesign, numbers: Ints, counts: Floats, wells: list[CauseSums]
) -> pd.DataFrame:
    """From (wells, states) `counts`. A cause that the run cannot vary or measure has no rows."""
    causes = dict(_explained(design, counts, wells))
    table = tidy(
        {"state": numbers, "cause": list(causes)},
        explained=np.clip(list(causes.values()), 0, 1).T,
        limit=[LIMITS.get(cause, LIMIT) for cause in causes],
    )
    table = table.dropna().reset_index(drop=True)
    return table.assign(explains=table["explained"] > table["limit"])


def _explained(
    design: PlateDesign, counts: Floats, wells: list[CauseSums]
) -> Iterator[tuple[str, Floats]]:
    """Shares of the variance of being in each state; beyond the treatment's, but for lineages."""
    sizes, n, condition = counts.sum(axis=0), counts.sum(), design.condition_of_well
    whole = _clumping(sizes[None])
    variance, by_condition = sizes - whole, _grouped(condition, counts)

    for name, levels in _factors(design).items():
        within = _grouped(condition * len(counts) + levels, counts) - by_condition
        yield name, ratio(np.minimum(within, _grouped(levels, counts) - whole), variance)
    if len(counts) > len(design.conditions):
        yield "well", ratio(_clumping(counts) - by_condition, variance)

    clumping, n_lineages = np.sum([well.lineages for well in wells], axis=0)
    if n >= 4 * n_lineages[0]:
        yield "lineage", 1 - ratio((sizes - clumping) * (n - 1), variance * (n - n_lineages))
    families = np.stack([field for well in wells for field in well.families])
    inside, size = families[families[:, 0].argmax(axis=0), :, np.arange(len(sizes))].T
    yield "one family", ratio(inside, sizes * (variance > 0)) - size / n

    zones = np.sum([well.zones for well in wells], axis=0)
    yield "position in the field", ratio(_clumping(zones) - whole, variance)
    measured = np.stack([well.measured for well in wells])
    sums = sum_by(condition, measured.reshape(len(wells), -1), len(design.conditions))
    yield from zip(MEASURED, _correlation(sums.reshape(-1, *measured.shape[1:])), strict=True)


def _factors(design: PlateDesign) -> Mapping[str, Ints]:
    """The plate and the plate map's other columns, where they group the wells."""
    wells = design.included
    levels = {
        name if name == "plate" else f'the plate map\'s "{name}"': pd.factorize(
            wells[name], use_na_sentinel=False
        )[0]
        for name in wells
        if name not in _OF_THE_DESIGN
    }
    return {name: each for name, each in levels.items() if 0 < each.max() < len(wells) / 2}


def _clumping(counts: Floats) -> Floats:
    """Of (groups, states) counts. Its rise when groups are split is the variance between them."""
    return np.asarray(np.sum(counts**2 / counts.sum(axis=1, keepdims=True).clip(1), axis=0))


def _grouped(groups: Ints, counts: Floats) -> Floats:
    return _clumping(sum_by(np.unique(groups, return_inverse=True)[1], counts, len(groups)))


def _correlation(sums: Floats) -> Floats:
    """(causes, states), squared and within conditions, from each condition's `measured`."""
    counts, totals, squares = np.moveaxis(sums, 2, 0)
    n, total = counts.sum(axis=-1, keepdims=True).clip(1), totals.sum(axis=-1, keepdims=True)
    covariance = np.sum(totals - counts * total / n, axis=0)
    energy = squares.sum(axis=(0, -1))[:, None]
    spread = energy - np.sum(total**2 / n, axis=0)
    sizes = counts.sum(axis=0)
    variance = sizes - sizes**2 / sizes.sum(axis=-1, keepdims=True).clip(1)
    return ratio(covariance**2, variance * spread * (spread > 1e-9 * energy))


def _zones(places: Floats) -> Ints:
    places = np.nan_to_num(places)
    low, high = places.min(axis=0, initial=np.inf), places.max(axis=0, initial=-np.inf)
    row, column = ((places - low) / (high - low + 1e-6) * ZONES).astype(int).clip(0, ZONES - 1).T
    return np.asarray(row * ZONES + column)


def _mask_errors(field: PlacedCells) -> Floats:
    """1 for a cell that comes from nowhere, or whose area jumps and then jumps back."""
    previous, area = field.trusted, np.log(field.areas.clip(1e-9))
    jump = np.where(previous >= 0, area - area[previous], 0)
    large = np.abs(jump) > np.log(AREA_JUMP)
    errors = (previous < 0) & (field.frames > 0)
    errors[previous[large & large[previous] & (jump * jump[previous] < 0)]] = True
    return errors * 1.0
