"""What changed in a hit: features, shares of states and rates, each under the well-level model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from morphoscale.arrays import Bools, Floats
from morphoscale.screen.fit import LEAST_DF
from morphoscale.screen.pvalues import q_values
from morphoscale.screen.well_model import WellModel

MOST_LISTED = 5
"""For each hit and kind."""
LISTED_Q = 0.1
LEAST_STEPS = 10
"""From a state, for a well to have a rate of leaving it."""

KINDS = ("feature", "state", "rate")
_COLUMNS = {
    "treatment": int,
    "kind": str,
    "name": str,
    "description": str,
    **dict.fromkeys(("control", "difference", "low", "high", "p_value"), float),
}


@dataclass(frozen=True)
class Measures:
    """Things of one kind that the same wells have a value for."""

    kind: str
    names: dict[str, str]
    """With their descriptions."""
    values: Floats
    """(wells, names), NaN where a well has none."""


def state_measures(names: dict[int, str], shares: Floats, steps: Floats) -> Iterator[Measures]:
    """From the (wells, states) `shares` and the (wells, from, to) counts of `steps`."""
    yield Measures("state", {str(state): name for state, name in names.items()}, shares)
    switches = steps.sum(axis=(1, 2)) - np.trace(steps, axis1=1, axis2=2)
    overall = _shares(switches[:, None], steps.sum(axis=(1, 2)))
    yield Measures("rate", {"any": "any switch of state"}, overall)
    for row, (start, name) in enumerate(names.items()):
        moves = {f"{start} > {end}": f"{name} to {to}" for end, to in names.items() if end != start}
        leaving = np.delete(steps[:, row], row, axis=1)
        yield Measures("rate", moves, _shares(leaving, steps[:, row].sum(axis=1)))


def find_changes(design: WellModel, hits: Bools, measures: Iterable[Measures]) -> pd.DataFrame:
    """The significant changes in the treatments that are `hits`, the largest first."""
    if design.df < LEAST_DF:
        design = design.pooled((design.replicates == 1) & ~hits & (np.arange(len(hits)) > 0))
    tested = [_differences(design, hits, group) for group in measures if hits.any() and group.names]
    if not tested:
        return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
    table, family = pd.concat(tested, ignore_index=True).astype(_COLUMNS), ["treatment", "kind"]
    q = table.groupby(family)["p_value"].transform(lambda p: q_values(p.to_numpy()))
    size = table.loc[q <= LISTED_Q, "difference"].abs().sort_values(ascending=False, kind="stable")
    largest = table.loc[size.index]
    # One of the numbered features of a series, such as the Zernike moments, stands for them all.
    series = largest["name"].str.replace(r"(_\d+)+$", "", regex=True)
    distinct = largest[~largest[family].assign(series=series).duplicated()]
    return distinct.groupby(family).head(MOST_LISTED).reset_index(drop=True)


def in_words(changes: pd.DataFrame, n_treatments: int) -> pd.DataFrame:
    """A row for each treatment, and a column of text for each kind of change."""
    text: dict[str, list[list[str]]] = {kind: [[] for _ in range(n_treatments)] for kind in KINDS}
    for row in changes.itertuples():
        after = np.clip(row.control + row.difference, 0, 1)
        size = (
            f"{row.difference:+.2f} sd"
            if row.kind == "feature"
            else f"{row.control:.0%} to {after:.0%}"
        )
        text[row.kind][row.treatment].append(f"{row.description} ({size})")
    return pd.DataFrame({f"changed_{kind}s": list(map("; ".join, text[kind])) for kind in KINDS})


def _differences(design: WellModel, hits: Bools, measures: Measures) -> pd.DataFrame:
    design = design.weighted(np.isfinite(measures.values.sum(axis=1)))
    fit, rows, n = design.fit(measures.values), np.flatnonzero(hits), len(measures.names)
    design = fit.design
    # The controls' level on the plates that the treatment is on.
    control = design.average(np.nan_to_num(measures.values - fit.deviations))
    reach = special.stdtrit(max(design.df, 1), 0.975) * fit.errors
    return pd.DataFrame(
        {
            "treatment": np.repeat(rows, n),
            "kind": measures.kind,
            "name": list(measures.names) * len(rows),
            "description": list(measures.names.values()) * len(rows),
            "control": control[rows].ravel(),
            "difference": fit.effects[rows].ravel(),
            "low": (fit.effects - reach)[rows].ravel(),
            "high": (fit.effects + reach)[rows].ravel(),
            "p_value": fit.p_values()[rows].ravel(),
        }
    )


def _shares(counts: Floats, totals: Floats) -> Floats:
    return counts / np.where(totals >= LEAST_STEPS, totals, np.nan)[:, None]
