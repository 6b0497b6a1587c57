"""The hit list, the evidence beside it, and what to tell the user of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from morphoscale.features.names import describe as describe_look
from morphoscale.keys import TREATMENT, WELL
from morphoscale.pipeline.screen.roles import control_name, positive_name
from morphoscale.pipeline.screen.sums import Gathered
from morphoscale.screen.changes import Measures, find_changes, in_words, state_measures
from morphoscale.screen.counts import count_evidence
from morphoscale.screen.dose import dose_response
from morphoscale.screen.hits import Calls, call_hits
from morphoscale.screen.plan import Plan, treatment_names, well_names
from morphoscale.screen.profile import Profiles
from morphoscale.screen.settings import ScreenSettings
from morphoscale.screen.similarity import similarity
from morphoscale.screen.summary import summarise
from morphoscale.screen.z_prime import z_prime
from morphoscale.sources.plate_maps.conditions import UNMAPPED
from morphoscale.store.results import Results, ResultStore
from morphoscale.track.names import MOTION
from morphoscale.track.names import describe as describe_motion
from morphoscale.wording import some

HIT_COLUMNS = [*TREATMENT, "n_wells", "effect", "p_value", "q_value", "hit", "reason"]
_NO_CONTROL = (
    'No hits were called, as no condition is named "control". Give the conditions with '
    "--plate-map, and name the one to compare with by --control."
)


class States(NamedTuple):
    """The tables of the dynamics that explain a hit. They have no part in calling it."""

    states: pd.DataFrame
    well_states: pd.DataFrame
    well_transitions: pd.DataFrame


def read_states(results: ResultStore) -> States | None:
    exist = set(States._fields) <= set(results.names())
    return States(*map(results.read, States._fields)) if exist else None


def hit_results(
    wells: pd.DataFrame,
    settings: ScreenSettings,
    gathered: Gathered,
    well_qc: pd.DataFrame,
    states: States | None,
) -> Results:
    control, positive = control_name(wells, settings), positive_name(wells, settings)
    known = (wells["condition"] != UNMAPPED) | (control == UNMAPPED)
    kept = wells[known & (wells["excluded"] == "")]
    if control is None or kept.empty:
        # A plan in which the only well is a control gives each table its columns.
        plan = Plan.of(wells.head(1), wells["condition"].iloc[0])
        tables = _tables(plan, gathered, well_qc, None, None)[0]
        note = (
            _NO_CONTROL
            if control is None
            else "No hits were called: every mapped well is excluded."
        )
        return Results({name: table.head(0) for name, table in tables.items()}, [note])
    plan = Plan.of(kept, control)
    tables, calls = _tables(plan, gathered, well_qc, states, positive)
    return Results(tables, list(_notes(plan, calls, tables["hit_details"])))


def _tables(
    plan: Plan,
    gathered: Gathered,
    well_qc: pd.DataFrame,
    states: States | None,
    positive: str | None,
) -> tuple[dict[str, pd.DataFrame], Calls]:
    profiles, quality = gathered.profiles(plan.wells), plan.by_well(well_qc)
    calls = call_hits(plan.design, profiles, gathered.aspects)
    measures = [*_feature_measures(gathered, profiles), *_state_measures(plan, states)]
    changes = find_changes(calls.design, calls.table["hit"].to_numpy(), measures)
    evidence = [count_evidence(plan.design, quality), in_words(changes, len(plan.treatments))]
    details = pd.concat([plan.treatments, calls.table, *evidence], axis=1)
    details = details.assign(qc=_flags(plan, quality), summary=summarise)
    details = details.iloc[1:].sort_values(["effect", "p_value"], ascending=[False, True])
    curves, points = dose_response(plan, calls)
    tables = {
        "hits": details[HIT_COLUMNS],
        "hit_details": details[HIT_COLUMNS + [name for name in details if name not in HIT_COLUMNS]],
        "hit_changes": details[TREATMENT].join(changes.set_index("treatment"), how="inner"),
        "well_scores": _well_scores(plan, calls, profiles, positive),
        "dose_response": curves,
        "dose_points": points,
        "z_prime": z_prime(plan, calls, positive),
        "similarity": similarity(plan, calls),
    }
    return {name: table.reset_index(drop=True) for name, table in tables.items()}, calls


def _feature_measures(gathered: Gathered, profiles: Profiles) -> Iterator[Measures]:
    if scaling := gathered.scaling:
        kept = np.array(scaling.features)[scaling.sd > 0].tolist()
        names = {
            name: (describe_motion if name in MOTION else describe_look)(name) for name in kept
        }
        yield Measures("feature", names, profiles.values[:, -len(scaling.sd) :][:, scaling.sd > 0])


def _state_measures(plan: Plan, tables: States | None) -> Iterator[Measures]:
    if tables is None:
        return
    states = tables.states.sort_values("state")
    wells, k = pd.MultiIndex.from_frame(plan.wells[WELL]), len(states)
    shares = tables.well_states.pivot(index=WELL, columns="state", values="cell_share")
    steps = tables.well_transitions.pivot(
        index=WELL, columns=["from_state", "to_state"], values="count"
    )
    yield from state_measures(
        dict(zip(states["state"], states["name"], strict=True)),
        shares.reindex(wells).to_numpy(float),
        steps.sort_index(axis=1).reindex(wells).to_numpy(float).reshape(-1, k, k),
    )


def _flags(plan: Plan, quality: pd.DataFrame) -> "pd.Series[str]":
    """For each treatment, its flagged wells."""
    flagged = (well_names(plan.wells) + " (" + quality["flags"] + ")")[quality["flags"] != ""]
    text = flagged.groupby(plan.design.treatment[flagged.index]).agg(some)
    return text.reindex(plan.treatments.index, fill_value="").astype(str)


def _well_scores(
    plan: Plan, calls: Calls, profiles: Profiles, positive: str | None
) -> pd.DataFrame:
    roles = [plan.design.treatment == 0, plan.wells["condition"].eq(positive).to_numpy()]
    return plan.wells.assign(
        role=np.select(roles, ["control", "positive control"], "treated"),
        n_snippets=profiles.n_snippets.astype(int),
        distance=np.linalg.norm(calls.effects.wells, axis=1),
    )


def _notes(plan: Plan, calls: Calls, details: pd.DataFrame) -> Iterator[str]:
    if details.empty:
        yield "No hits were called, as every well in the analysis is a control."
        return
    names = treatment_names(details)
    for reason, untested in names.groupby(details["reason"]):
        if reason:
            yield f"No p-value for {some(untested)} ({reason})."
    design = calls.design
    if design.used.any() and len(idle := plan.wells[(design.weight > 0) & ~design.used]):
        plates = some(idle["plate"].unique())
        yield f"Wells on plates with no usable control have no part in the hits: {plates}."
    if len(silent := names[details["toxic"] & ~details["hit"]]):
        yield f"Toxic, though not a hit by how cells look or behave: {some(silent)}."
