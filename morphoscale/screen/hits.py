"""From well profiles to a verdict on each treatment."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats
from morphoscale.screen.compare import compare
from morphoscale.screen.effects import Effects
from morphoscale.screen.noise import WellValues, varying_columns
from morphoscale.screen.profile import ASPECTS, CHANGE, FEATURES, LOOKS, MOTION, Profiles
from morphoscale.screen.pvalues import LEVEL, q_values, simes
from morphoscale.screen.well_model import WellModel

NO_SNIPPETS = "no snippets: no cell in its wells was followed for long enough"
NO_CONTROLS = "no control: its wells are excluded or have no snippets"
CONFOUNDED = "confounded with plates: no plate has both this condition and a usable control"
TOO_FEW = (
    "too few wells: three controls, or two wells of each, or a pair on three plates are needed"
)


@dataclass(frozen=True)
class Calls:
    table: pd.DataFrame
    """A row for each of the design's treatments, the control included."""
    effects: Effects
    model: WellModel
    """With the weight that each well's cells earn it."""


def call_hits(design: WellModel, profiles: Profiles, column_aspects: list[str]) -> Calls:
    """Compare every treatment with the control. A design's wells are the rows of `profiles`."""
    seen = profiles.n_snippets > 0
    varying = varying_columns(profiles) if seen.any() else np.zeros(len(column_aspects), bool)
    groups = {name: np.flatnonzero(varying & np.isin(column_aspects, name)) for name in ASPECTS}
    aspects = {name: columns for name, columns in groups.items() if len(columns)}
    if aspects:
        readings = WellValues.of(profiles, design)
    else:  # Wells that are all the same, or all empty, have one column in which nothing differs.
        readings = WellValues.plain(np.where(seen, 0, np.nan)[:, None])
        aspects = {"": np.array([0])}
    comparison = compare(readings, list(aspects.values()), design)
    effects = Effects.of(comparison, list(aspects.values()))
    weighted = comparison.fit.design

    of_aspect = pd.DataFrame(comparison.aspect_p, columns=list(aspects)).reindex(columns=ASPECTS)
    p = comparison.p
    table = pd.DataFrame(
        {
            "n_wells": np.bincount(design.treatment, minlength=design.n_treatments),
            "effect": effects.size,
            "p_value": p,
            "q_value": q_values(p),
            "hit": q_values(p) <= LEVEL,
            "reason": np.where(np.isnan(p), _reasons(weighted), ""),
            "n_compared": weighted.replicates,
            "n_controls": weighted.controls,
            "effect_low": effects.low,
            "effect_high": effects.high,
            "p_motion": of_aspect[MOTION],
            "p_change": of_aspect[CHANGE],
            **verdict("snapshots", simes(of_aspect[[LOOKS, FEATURES]].to_numpy())),
        }
    )
    return Calls(table, effects, weighted)


def verdict(name: str, p: Floats) -> dict[str, object]:
    """The columns that say what one kind of evidence alone would have called."""
    q = q_values(p)
    return {f"{name}_p": p, f"{name}_q": q, f"{name}_hit": q <= LEVEL}


def _reasons(design: WellModel) -> list[str]:
    """Why each treatment would have no p-value."""
    seen = np.bincount(design.treatment, design.weight, design.n_treatments) > 0
    causes = [~seen, np.full_like(seen, not seen[0]), design.replicates == 0]
    return list(np.select(causes, [NO_SNIPPETS, NO_CONTROLS, CONFOUNDED], TOO_FEW))
