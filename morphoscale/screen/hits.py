"""From well profiles to a verdict on each treatment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.screen.columns import (
    ASPECTS,
    CHANGE,
    MOTION,
    ODD_SPEEDS,
    SNAPSHOTS,
    TAILS,
    Columns,
)
from morphoscale.screen.compare import Comparison, compare
from morphoscale.screen.effects import Effects
from morphoscale.screen.imaging import Artefact, adjust
from morphoscale.screen.jitter import NOISE, Jitter
from morphoscale.screen.noise import WellValues, varying_columns
from morphoscale.screen.pvalues import LEVEL, q_values, simes
from morphoscale.screen.well_model import WellModel
from morphoscale.screen.well_profiles import Profiles

NO_SNIPPETS = "no snippets: no cell in its wells was followed for long enough"
NO_CONTROLS = "no control: its wells are excluded or have no snippets"
CONFOUNDED = "confounded with plates: no plate has both this condition and a usable control"
ON_EDGE = "confounded with position: the layout cannot tell it from an effect of the plate's edge"
TOO_FEW = (
    "too few wells: three controls, or two wells of each, or a pair on three plates are needed"
)
TOO_FEW_UNITS = "too few replicates: three of the control, or two of each, are needed"
_SPAN = "the span of its movies"
_WEAKER = 3
"""The factor by which localisation noise must raise the p-value of motion to be named."""


@dataclass(frozen=True)
class Calls:
    table: pd.DataFrame
    """A row for each of the design's treatments, the control included."""
    effects: Effects
    comparison: Comparison
    profiles: Profiles
    """As they were tested."""
    columns: Columns

    @property
    def model(self) -> WellModel:
        """With the weight that each well's cells earn it, and the patterns on its plates."""
        return self.comparison.fit.design

    def test(self, contrasts: sparse.csr_array, without_part: str = "") -> Floats:
        """A p-value for each row, which weighs the treatments' levels; NaN for an empty one."""
        p, rows = np.full(contrasts.shape[0], np.nan), np.flatnonzero(abs(contrasts).sum(axis=1))
        tests = self.comparison.tests
        kept = [aspect[self.columns.part[aspect] != without_part] for aspect in tests.aspects]
        tests = replace(tests, aspects=[aspect for aspect in kept if len(aspect)] or tests.aspects)
        p[rows] = tests.of_contrasts(self.model, contrasts[rows])[:, 0]
        return p


def call_hits(
    design: WellModel,
    profiles: Profiles,
    columns: Columns,
    artefacts: Sequence[Artefact] = (),
    jitter: Jitter | None = None,
) -> Calls:
    """Compare every treatment with its control. A design's wells are the rows of `profiles`."""
    aligned = profiles.over_same_time(design)
    adjusted, slant = adjust(aligned.values, artefacts, design), None
    values, differs = adjusted.values, {n: _any(design, w) for n, w in adjusted.differs.items()}
    biases = adjusted.biases
    if jitter:
        values, slant, misfit = jitter.allow(values, columns, design)
        biases, differs[NOISE] = [*biases, misfit], _any(design, misfit.amount != 0)
    tested = replace(aligned, values=values)
    readings, aspects = read_profiles(tested, columns, design)
    readings = replace(readings, biases=biases, slant=slant)
    comparison = compare(readings, list(aspects.values()), design)
    model, p = comparison.fit.design, comparison.p
    effects = Effects.of(comparison, [aspects[name] for name in aspects if name not in TAILS])

    # What was allowed for is named where the plain comparison would have made a hit.
    plain_readings, groups = read_profiles(profiles, columns, design)
    plain = compare(plain_readings, list(groups.values()), replace(design, places=None))
    moved = np.sum(~np.isclose(aligned.values, profiles.values, equal_nan=True), axis=1) > 0
    suspects = differs | {_SPAN: _any(design, moved)}
    if jitter and MOTION in aspects and MOTION in groups:
        motion = [
            c.aspect_p[:, list(g).index(MOTION)]
            for c, g in ((comparison, aspects), (plain, groups))
        ]
        suspects[NOISE] = differs[NOISE] | (motion[0] > _WEAKER * motion[1]) & (not model.patterns)

    of_aspect = pd.DataFrame(comparison.aspect_p, columns=list(aspects)).reindex(columns=ASPECTS)
    table = {
        "n_wells": np.bincount(design.treatment, minlength=design.n_treatments),
        "effect": effects.size,
        "p_value": p,
        "reason": np.where(
            np.isnan(p), _reasons(model, profiles.n_snippets > 0), _causes(model, suspects)
        ),
        "n_compared": model.replicates,
        "n_controls": model.controls,
        "effect_low": effects.low,
        "effect_high": effects.high,
        "p_motion": simes(of_aspect[[MOTION, ODD_SPEEDS]].to_numpy()),
        "p_change": of_aspect[CHANGE],
        "p_tails": simes(of_aspect[TAILS].to_numpy()),
        "p_unadjusted": plain.p,
        "imaging": _names(differs, design.n_treatments),
        "snapshots_p": simes(of_aspect[SNAPSHOTS].to_numpy()),
    }
    return Calls(pd.DataFrame(table), effects, comparison, tested, columns)


def decide(table: pd.DataFrame, q: Floats) -> pd.DataFrame:
    """The rows of all the comparisons that are made, with their verdicts."""
    explained = (q > LEVEL) & (q_values(table["p_unadjusted"].to_numpy()) <= LEVEL)
    reason = table["reason"].where(np.isnan(q) | explained, "")
    snapshots = verdict("snapshots", table["snapshots_p"].to_numpy())
    return table.assign(q_value=q, hit=q <= LEVEL, reason=reason, **snapshots)


def verdict(name: str, p: Floats) -> dict[str, object]:
    """The columns that say what one kind of evidence alone would have called."""
    q = q_values(p)
    return {f"{name}_p": p, f"{name}_q": q, f"{name}_hit": q <= LEVEL}


def read_profiles(
    profiles: Profiles, columns: Columns, design: WellModel
) -> tuple[WellValues, dict[str, Ints]]:
    """The values to test, and the columns of each aspect in which wells differ at all."""
    varying = varying_columns(profiles)
    groups = {name: np.flatnonzero(varying & (columns.aspect == name)) for name in ASPECTS}
    aspects: dict[str, Ints] = {name: group for name, group in groups.items() if len(group)}
    if not aspects.keys() - TAILS:
        # Wells that are all the same, or all empty, have one column in which nothing differs.
        nothing = np.where(profiles.n_snippets > 0, 0, np.nan)[:, None] * np.ones(len(varying))
        return WellValues.plain(nothing), {"": np.array([0])}
    if np.isinf(profiles.n_lineages).any():
        return WellValues.of_table(profiles.values, design), aspects
    return WellValues.of(profiles, design, np.isin(columns.aspect, TAILS)), aspects


def _any(design: WellModel, wells: Bools) -> Bools:
    """The treatments that have any of these wells, or whose controls mostly are such."""
    share = design.average(1.0 * wells[:, None])[:, 0]
    return np.asarray((share > 0) | (share[design.reference] >= 0.5))


def _names(flags: dict[str, Bools], count: int) -> list[str]:
    return [" and ".join(name for name in flags if flags[name][row]) for row in range(count)]


def _causes(model: WellModel, imaging: dict[str, Bools]) -> list[str]:
    """For each treatment, what besides the cells could have made it differ."""
    place = f"its place on the plate ({', '.join(model.patterns or ())})"
    causes = []
    for what in _names(imaging, model.n_treatments):
        kinds = {
            "imaging": what and f"a difference in {what}",
            "position": model.patterns and place,
        }
        found = {kind: text for kind, text in kinds.items() if isinstance(text, str) and text}
        text = f"confounded with {' or '.join(found)}: {', or '.join(found.values())}"
        causes.append(f"{text} can explain what differs" if found else "")
    return causes


def _reasons(model: WellModel, has_snippets: Bools) -> list[str]:
    """Why each treatment would have no p-value."""
    seen, weighed = (
        np.bincount(model.treatment, wells, model.n_treatments) > 0
        for wells in (has_snippets, model.weight)
    )
    causes = [~seen, ~weighed | ~weighed[model.reference], model.replicates == 0, model.confounded]
    too_few = TOO_FEW if model.replicate is None else TOO_FEW_UNITS
    return list(np.select(causes, [NO_SNIPPETS, NO_CONTROLS, CONFOUNDED, ON_EDGE], too_few))
