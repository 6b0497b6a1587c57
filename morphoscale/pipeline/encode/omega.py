"""Omega, the weight of shape against texture: given, or chosen to keep known types together."""

from functools import partial

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats, Ints
from morphoscale.embed.sample import balanced_quotas, draw
from morphoscale.keys import FieldKey
from morphoscale.latent.homogeneity import LEAST_FIELDS, OMEGAS, hold_out_fields, sweep_omega
from morphoscale.pipeline.context import Context
from morphoscale.pipeline.encode.codes import codes_digest, read_codes
from morphoscale.pipeline.encode.cutting import usable_rows
from morphoscale.store.digest import digest
from morphoscale.store.field import FieldStore
from morphoscale.store.results import Results

EVEN = 0.5
_SAMPLE_SIZE = 5000


def chosen_omega(context: Context) -> float:
    return float(context.manifest.choices["latent.omega"])


def choose_omega(context: Context) -> None:
    """Record the run's Omega and, if its cell types are known, their homogeneity at every Omega."""
    settings, omega = context.settings, EVEN
    if column := settings.latent.types:
        types = _types(context, column)
        known = [(name, codes_digest(context, key)) for key, name in types.items()]
        inputs = digest(known, column, settings.seed)
        context.results("homogeneity", inputs, partial(_sweep, context, types))
        table = context.folder.results.read("homogeneity")
        omega = next(iter(table.loc[table["best"], "omega"]), EVEN)
    given = settings.latent.omega
    context.manifest.choices["latent.omega"] = str(omega if given is None else given)


def _types(context: Context, column: str) -> dict[FieldKey, str]:
    wells = context.wells.set_index(["plate", "well"], drop=False)[column].dropna().astype(str)
    types = {field.key: wells.get(field.key[:2], "") for field in context.fields}
    return {key: name for key, name in types.items() if name}


def _sweep(context: Context, types: dict[FieldKey, str]) -> Results:
    seed, stores = context.settings.seed, [context.folder.field(key) for key in types]
    counts = dict(zip(types, context.engine.map("encode", _count, stores), strict=True))
    quotas = pd.Series(balanced_quotas(counts, _SAMPLE_SIZE), dtype=int).loc[lambda n: n > 0]
    names = pd.Series([types[key] for key in quotas.index], dtype=str)
    if names.nunique() < 2 or names.value_counts().min() < LEAST_FIELDS:
        note = (
            f"Homogeneity needs two types or more in latent.types, each in at least {LEAST_FIELDS} "
            "fields. It was not measured, and Omega was not tuned."
        )
        return Results({"homogeneity": _table([], [], [], best=0)}, [note])
    jobs = [(context.folder.field(FieldKey(*key)), quota) for key, quota in quotas.items()]
    codes = np.concatenate(list(context.engine.map("encode", _draw_codes, jobs, seed)), axis=1)
    fields = np.repeat(np.arange(len(quotas)), quotas)
    return _scores(codes, pd.factorize(names)[0][fields], fields, seed)


def _count(field: FieldStore) -> int:
    return len(usable_rows(field))


def _draw_codes(job: tuple[FieldStore, int], seed: int) -> Floats:
    field, quota = job
    return np.stack(read_codes(field))[:, draw(usable_rows(field), quota, field.key, seed)]


def _scores(codes: Floats, types: Ints, fields: Ints, seed: int) -> Results:
    sweep = sweep_omega(codes[0], codes[1], types, fields, hold_out_fields(types, fields, seed))
    note = (
        f"Cell types are kept apart best at Omega = {OMEGAS[sweep.best]:g}. Homogeneity on "
        f"held-out fields is then {sweep.held_out[sweep.best]:.2f}, where chance is "
        f"{1 / len(np.unique(types)):.2f}."
    )
    table = _table(OMEGAS, sweep.tuning, sweep.held_out, sweep.best)
    return Results({"homogeneity": table}, [note])


def _table(omegas: object, tuning: object, held_out: object, best: int) -> pd.DataFrame:
    table = pd.DataFrame({"omega": omegas, "tuning": tuning, "held_out": held_out}, dtype=float)
    return table.assign(best=table.index == best)
