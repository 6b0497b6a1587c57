"""What changed, in real units: "speed 31 to 12 µm/h"."""

from typing import Any

import numpy as np
import pandas as pd

from morphoscale.keys import TREATMENT
from morphoscale.readouts.catalogue import MARKER, in_words
from morphoscale.results import Results
from morphoscale.screen.pvalues import LEVEL

MOST_IN_SUMMARY = 3

_SAID = (
    *("speed", "division_rate", "death_rate", "doubling_time", "cycle_time", "area"),
    *("directedness", "persistence_time", "growth_rate", "confluence", "diffusion"),
)
"""In this order, and then markers. The other readouts are left to the table."""


def describe_changes(readouts: pd.DataFrame) -> "pd.Series[str]":
    """For each row, its change from the `control`; empty unless that is significant."""
    changed = readouts[readouts["q_value"] <= LEVEL].dropna(subset=["control", "value"])
    phrases = pd.Series([_phrase(row) for row in changed.itertuples()], changed.index, dtype=str)
    return phrases.reindex(readouts.index, fill_value="")


def lead_with_readouts(hits: Results, *readouts: pd.DataFrame | None) -> Results:
    """Give `hit_details` the column `changed_readouts`, and start its summaries with it.

    `readouts` are that table and any `stratum_readouts`. A contrast has neither, and so gets none.
    """
    details = hits.table("hit_details")
    changes = _changes_in_words(pd.concat(readouts, ignore_index=True), details)
    summaries = [
        _lead(change, summary) if change and not reason else summary
        for change, summary, reason in zip(
            changes, details["summary"], details["reason"], strict=True
        )
    ]
    summary = pd.Series(summaries, details.index, dtype=str)
    details = details.assign(changed_readouts=changes, summary=summary)
    return Results({**hits.tables, "hit_details": details}, hits.notes)


def _lead(changes: str, summary: str) -> str:
    first = "; ".join(changes.split("; ")[:MOST_IN_SUMMARY])
    return f"{first}. {summary.replace('No clear difference', 'No other difference')}"


def _changes_in_words(readouts: pd.DataFrame, treatments: pd.DataFrame) -> "pd.Series[str]":
    """For each row of `treatments`, the changes in the table `readouts`, joined by semicolons."""
    readouts, treatments = (
        table.assign(comparison=table.get("comparison", "")).fillna({"comparison": ""})
        for table in (readouts, treatments)
    )
    names, key = readouts["readout"], [*TREATMENT, "comparison"]
    rank = names.map({name: place for place, name in enumerate(_SAID)})
    rows = readouts.assign(rank=rank.mask(names.str.startswith(MARKER), len(_SAID)))
    rows = rows[rows["rank"].notna() & (rows["change"] != "")].sort_values("rank", kind="stable")
    # A doubling time says all that the growth rate would.
    kinds = rows[key].assign(kind=rows["readout"].replace("doubling_time", "growth_rate"))
    text = rows[~kinds.duplicated()].groupby(key, dropna=False)["change"].agg("; ".join)
    said = treatments[key].merge(text.reset_index(), how="left", on=key)["change"]
    return said.fillna("").astype(str).set_axis(treatments.index)


def _phrase(row: Any) -> str:
    """With two significant digits, or as many as tell the two apart."""
    for digits in range(2, 6):
        before, after = (
            np.format_float_positional(value, digits, fractional=False, trim="-")
            for value in (row.control, row.value)
        )
        if before != after:
            break
    unit = "" if row.unit in ("1", "fraction") else row.unit.replace("1/", "per ")
    return f"{in_words(row.readout)} {before} to {after} {unit}".rstrip()
