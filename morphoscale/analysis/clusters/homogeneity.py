"""Omega, the weight of shape against texture, chosen to keep known cell types together."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import USABILITY, CellTables, usable
from morphoscale.arrays import Floats
from morphoscale.embed.sample import balanced_quotas, draw
from morphoscale.keys import FieldKey
from morphoscale.latent.homogeneity import LEAST_FIELDS, OMEGAS, hold_out_fields, sweep_omega
from morphoscale.results import Results

_SAMPLE_SIZE = 5000


def homogeneity_results(
    tables: CellTables, well_types: Mapping[tuple[str, str], str], codes: Sequence[str], seed: int
) -> Results:
    """The table `homogeneity`: how well the types stay together at each Omega."""
    tables = tables.only(lambda key: bool(well_types.get(key[:2])))
    counts = dict(zip(tables.keys, tables.map(_count, USABILITY), strict=True))
    quotas = {key: n for key, n in balanced_quotas(counts, _SAMPLE_SIZE).items() if n}
    names = pd.Series([well_types[key[:2]] for key in quotas], dtype=str)
    if names.nunique() < 2 or names.value_counts().min() < LEAST_FIELDS:
        note = (
            f"Homogeneity needs two types or more in latent.types, each in at least {LEAST_FIELDS} "
            "fields. It was not measured, and Omega was not tuned."
        )
        return Results({"homogeneity": _table([], [], [], best=0)}, [note])
    work = {key: partial(_draw, codes, quota, seed) for key, quota in quotas.items()}
    drawn = tables.only(quotas.__contains__).map(work, [*USABILITY, *codes])
    mask, texture = np.hsplit(np.concatenate(list(drawn)), 2)
    fields = np.repeat(np.arange(len(quotas)), list(quotas.values()))
    types = pd.factorize(names)[0][fields]
    sweep = sweep_omega(mask, texture, types, fields, hold_out_fields(types, fields, seed))
    note = (
        f"Cell types are kept apart best at Omega = {OMEGAS[sweep.best]:g}. Homogeneity on "
        f"held-out fields is then {sweep.held_out[sweep.best]:.2f}, where chance is "
        f"{1 / names.nunique():.2f}."
    )
    table = _table(OMEGAS, sweep.tuning, sweep.held_out, sweep.best)
    return Results({"homogeneity": table}, [note])


def _count(_: FieldKey, table: pd.DataFrame) -> int:
    return int(usable(table).sum())


def _draw(
    codes: Sequence[str], quota: int, seed: int, key: FieldKey, table: pd.DataFrame
) -> Floats:
    rows = draw(np.flatnonzero(usable(table)), quota, key, seed)
    return np.asarray(table[list(codes)].iloc[rows], np.float32)


def _table(omegas: object, tuning: object, held_out: object, best: int) -> pd.DataFrame:
    table = pd.DataFrame({"omega": omegas, "tuning": tuning, "held_out": held_out}, dtype=float)
    return table.assign(best=table.index == best)
