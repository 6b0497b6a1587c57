"""The hit list, and the evidence beside it."""

import numpy as np
import pandas as pd

from morphoscale.analysis.hits.comparisons import Comparisons, Part
from morphoscale.analysis.hits.explanations import (
    StateTables,
    changes_of,
    replicate_effects,
    responses,
)
from morphoscale.analysis.hits.notes import hit_notes
from morphoscale.analysis.hits.sums import ScreenSums
from morphoscale.design.plate_design import PlateDesign, well_names
from morphoscale.keys import TREATMENT
from morphoscale.results import Results
from morphoscale.screen.changes import in_words
from morphoscale.screen.counts import count_evidence
from morphoscale.screen.dose import dose_response
from morphoscale.screen.power import well_noise
from morphoscale.screen.similarity import similarity
from morphoscale.screen.summary import summarise
from morphoscale.screen.z_prime import z_prime
from morphoscale.wording import some

_ALL_EXCLUDED = "No hits were called: every mapped well is excluded."
_NO_CONTROL = (
    'No hits were called, as no condition is named "control". Give the conditions with '
    "--plate-map, and name the one to compare with by --control."
)


def hit_results(
    design: PlateDesign, sums: ScreenSums, well_qc: pd.DataFrame, states: StateTables | None
) -> Results:
    if design.control is None or design.compared.empty:
        # With every well a control, each table gets its columns, and the noise is still measured.
        alike = design.wells.assign(condition="control", dose=np.nan, excluded="")
        found = Comparisons.of(PlateDesign(alike, strata=(), position=False), sums.call)
        tables = _tables(found, sums, well_qc, None)
        empty = {name: table.head(0) for name, table in tables.items() if name != "well_noise"}
        return Results(tables | empty, [_ALL_EXCLUDED if design.control else _NO_CONTROL])
    found = Comparisons.of(design, sums.call)
    tables = _tables(found, sums, well_qc, states)
    return Results(tables, list(hit_notes(design, found, tables["hit_details"])))


def _tables(
    found: Comparisons, sums: ScreenSums, well_qc: pd.DataFrame, states: StateTables | None
) -> dict[str, pd.DataFrame]:
    changes = [changes_of(part, sums.scaling, states) for part in found.parts]

    def evidence(part: Part, changed: pd.DataFrame) -> pd.DataFrame:
        design, quality = part.design, part.design.by_well(well_qc)
        counts, words = count_evidence(design.model, quality), in_words(changed, len(part.wanted))
        table = pd.concat([responses(part.calls, sums), counts, words], axis=1)
        return table.assign(qc=_flags(design, quality))

    pairs = list(zip(found.parts, changes, strict=True))
    details = found.details([evidence(*pair) for pair in pairs]).assign(summary=summarise)
    named = [
        p.design.treatments[TREATMENT].join(c.set_index("treatment"), how="inner") for p, c in pairs
    ]
    plain = [part for part in found.parts if not part.contrast]
    curves, points = zip(*(dose_response(part.design, part.calls) for part in plain), strict=True)
    of_parts = {
        "hit_changes": named,
        "hit_replicates": [replicate_effects(part) for part in found.parts],
        "well_scores": [_well_scores(part) for part in plain],
        "well_noise": [well_noise(part.calls, sums.scaling) for part in plain],
        "dose_response": list(curves),
        "dose_points": list(points),
        "z_prime": [z_prime(part.design, part.calls) for part in plain],
        "similarity": [similarity(part.design, part.calls) for part in plain],
    }
    tables = {"hits": details[found.hit_columns(details)], "hit_details": details}
    return tables | {name: found.stacked(parts) for name, parts in of_parts.items()}


def _flags(design: PlateDesign, quality: pd.DataFrame) -> "pd.Series[str]":
    """For each treatment, its flagged wells."""
    flags = quality["flags"].fillna("")
    flagged = (well_names(design.compared) + " (" + flags + ")")[flags != ""]
    text = flagged.groupby(design.model.treatment[flagged.index]).agg(some)
    return text.reindex(design.treatments.index, fill_value="").astype(str)


def _well_scores(part: Part) -> pd.DataFrame:
    design, model = part.design, part.design.model
    roles = [
        np.isin(model.treatment, model.reference),
        design.compared["condition"].eq(design.positive_control).to_numpy(),
    ]
    return design.compared.assign(
        role=np.select(roles, ["control", "positive control"], "treated"),
        n_snippets=part.calls.profiles.n_snippets.astype(int),
        distance=np.linalg.norm(part.calls.effects.wells, axis=1),
    )
