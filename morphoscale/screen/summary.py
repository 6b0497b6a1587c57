"""One sentence on each treatment, from its row of `hit_details`."""

from typing import Any

import pandas as pd

from morphoscale.screen.pvalues import LEVEL

_ASPECTS = {"snapshots_p": "look", "p_motion": "move", "p_change": "change over time"}
_SIMPLER = {"counts_q": "cell counts", "snapshots_q": "single frames"}
_MOST = 0.5


def summarise(details: pd.DataFrame) -> "pd.Series[str]":
    sentences = [" ".join([_finding(row), *_warnings(row)]) for row in details.itertuples()]
    return pd.Series(sentences, details.index, dtype=str)


def _finding(row: Any) -> str:
    if row.reason:
        return f"Not {'tested' if pd.isna(row.p_value) else 'a hit'} ({row.reason})."
    if not row.hit:
        return "No clear difference from the control."
    ways = [words for column, words in _ASPECTS.items() if getattr(row, column) <= LEVEL]
    # A q of NaN is not above the level: what was not tried did not miss.
    missed = [words for column, words in _SIMPLER.items() if getattr(row, column) > LEVEL]
    alone = f" {' or '.join(missed).capitalize()} would not have shown it." if missed else ""
    how = f"in how they {_and(ways)}" if ways else "from the control's"
    return f"Cells differ {how}{_onset(row)}.{_minority(row)}{alone}"


def _onset(row: Any) -> str:
    if not row.onset_frame > 0:
        return ""
    return (
        f", from about {row.onset_h:.3g} h"
        if row.onset_h > 0
        else f", from about frame {row.onset_frame:.0f}"
    )


def _minority(row: Any) -> str:
    return f" About {row.responding:.0%} of them respond." if row.responding < _MOST else ""


def _warnings(row: Any) -> list[str]:
    allowed = (
        [f"That is beyond its difference in {row.imaging}."] if row.hit and row.imaging else []
    )
    if row.toxic:
        return [*allowed, "Toxic: cells are dying or being lost."]
    if row.density:
        return [*allowed, f"Its wells hold {row.count_ratio:.2g} times the control's cells."]
    return allowed


def _and(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
