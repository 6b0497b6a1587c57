"""The hit list, the evidence beside it, and what to tell the user of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from morphoscale.analysis.hits.sums import ScreenSums
from morphoscale.design.plate_design import (
    PlateDesign,
    treatment_names,
    well_names,
)
from morphoscale.features.names import describe as describe_look
from morphoscale.keys import TREATMENT, WELL
from morphoscale.results import Results
from morphoscale.screen.changes import Measures, find_changes, in_words, state_measures
from morphoscale.screen.counts import count_evidence
from morphoscale.screen.dose import dose_response
from morphoscale.screen.hits import Calls, call_hits
from morphoscale.screen.profile import Profiles
from morphoscale.screen.similarity import similarity
from morphoscale.screen.summary import summarise
from morphoscale.screen.z_prime import z_prime
from morphoscale.track.names import MOTION
from morphoscale.track.names import describe as describe_motion
from morphoscale.wording import some

HIT_COLUMNS = [*TREATMENT, "n_wells", "effect", "p_value", "q_value", "hit", "reason"]
_ALL_EXCLUDED = "No hits were called: every mapped well is excluded."
_NO_CONTROL = (
    'No hits were called, as no condition is named "control". Give the conditions with '
    "--plate-map, and name the one to compare with by --control."
)


class StateTables(NamedTuple):
    """The tables of the dynamics that explain a hit. They have no part in calling it."""

    states: pd.DataFrame
    well_states: pd.DataFrame
    well_transitions: pd.DataFrame


def hit_list(design: PlateDesign, sums: ScreenSums) -> pd.DataFrame:
    """The table `hits` alone."""
    calls = call_hits(design.model, sums.profiles(design.compared), sums.aspects)
    table = _ranked(pd.concat([design.treatments, calls.table], axis=1))
    return table[HIT_COLUMNS].reset_index(drop=True)


def hit_results(
    design: PlateDesign, sums: ScreenSums, well_qc: pd.DataFrame, states: StateTables | None
) -> Results:
    if design.control is None or design.compared.empty:
        # A design in which the only well is a control gives each table its columns.
        alone = PlateDesign(design.wells.head(1).assign(condition="control", excluded=""))
        tables = _tables(alone, sums, well_qc, None)[0]
        note = _ALL_EXCLUDED if design.control else _NO_CONTROL
        return Results({name: table.head(0) for name, table in tables.items()}, [note])
    tables, calls = _tables(design, sums, well_qc, states)
    return Results(tables, list(_notes(design, calls, tables["hit_details"])))


def _ranked(table: pd.DataFrame) -> pd.DataFrame:
    """Without the control, and the largest effect first."""
    return table.iloc[1:].sort_values(["effect", "p_value"], ascending=[False, True])


def _tables(
    design: PlateDesign,
    sums: ScreenSums,
    well_qc: pd.DataFrame,
    states: StateTables | None,
) -> tuple[dict[str, pd.DataFrame], Calls]:
    profiles, quality = sums.profiles(design.compared), design.by_well(well_qc)
    calls = call_hits(design.model, profiles, sums.aspects)
    measures = [*_feature_measures(sums, profiles), *_state_measures(design, states)]
    changes = find_changes(calls.model, calls.table["hit"].to_numpy(), measures)
    evidence = [count_evidence(design.model, quality), in_words(changes, len(design.treatments))]
    details = pd.concat([design.treatments, calls.table, *evidence], axis=1)
    details = _ranked(details.assign(qc=_flags(design, quality), summary=summarise))
    curves, points = dose_response(design, calls)
    tables = {
        "hits": details[HIT_COLUMNS],
        "hit_details": details[HIT_COLUMNS + [name for name in details if name not in HIT_COLUMNS]],
        "hit_changes": details[TREATMENT].join(changes.set_index("treatment"), how="inner"),
        "well_scores": _well_scores(design, calls, profiles),
        "dose_response": curves,
        "dose_points": points,
        "z_prime": z_prime(design, calls),
        "similarity": similarity(design, calls),
    }
    return {name: table.reset_index(drop=True) for name, table in tables.items()}, calls


def _feature_measures(sums: ScreenSums, profiles: Profiles) -> Iterator[Measures]:
    if scaling := sums.scaling:
        kept = np.array(scaling.features)[scaling.sd > 0].tolist()
        names = {
            name: (describe_motion if name in MOTION else describe_look)(name) for name in kept
        }
        yield Measures("feature", names, profiles.values[:, -len(scaling.sd) :][:, scaling.sd > 0])


def _state_measures(design: PlateDesign, tables: StateTables | None) -> Iterator[Measures]:
    if tables is None:
        return
    states = tables.states.sort_values("state")
    wells, k = pd.MultiIndex.from_frame(design.compared[WELL]), len(states)
    shares = tables.well_states.pivot(index=WELL, columns="state", values="cell_share")
    steps = tables.well_transitions.pivot(
        index=WELL, columns=["from_state", "to_state"], values="count"
    )
    yield from state_measures(
        dict(zip(states["state"], states["name"], strict=True)),
        shares.reindex(wells).to_numpy(float),
        steps.sort_index(axis=1).reindex(wells).to_numpy(float).reshape(-1, k, k),
    )


def _flags(design: PlateDesign, quality: pd.DataFrame) -> "pd.Series[str]":
    """For each treatment, its flagged wells."""
    flagged = (well_names(design.compared) + " (" + quality["flags"] + ")")[quality["flags"] != ""]
    text = flagged.groupby(design.model.treatment[flagged.index]).agg(some)
    return text.reindex(design.treatments.index, fill_value="").astype(str)


def _well_scores(design: PlateDesign, calls: Calls, profiles: Profiles) -> pd.DataFrame:
    roles = [
        design.model.treatment == 0,
        design.compared["condition"].eq(design.positive_control).to_numpy(),
    ]
    return design.compared.assign(
        role=np.select(roles, ["control", "positive control"], "treated"),
        n_snippets=profiles.n_snippets.astype(int),
        distance=np.linalg.norm(calls.effects.wells, axis=1),
    )


def _notes(design: PlateDesign, calls: Calls, details: pd.DataFrame) -> Iterator[str]:
    if details.empty:
        yield "No hits were called, as every well in the analysis is a control."
        return
    names = treatment_names(details)
    for reason, untested in names.groupby(details["reason"]):
        if reason:
            yield f"No p-value for {some(untested)} ({reason})."
    model = calls.model
    if model.used.any() and len(idle := design.compared[(model.weight > 0) & ~model.used]):
        plates = some(idle["plate"].unique())
        yield f"Wells on plates with no usable control have no part in the hits: {plates}."
    if len(silent := names[details["toxic"] & ~details["hit"]]):
        yield f"Toxic, though not a hit by how cells look or behave: {some(silent)}."
