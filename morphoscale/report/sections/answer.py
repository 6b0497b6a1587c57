"""The answer: the hits or why there are none, and all that the reader must know beside them."""

from typing import Any

import numpy as np
import pandas as pd

from morphoscale.report import words
from morphoscale.report.blocks import Cell, Section, Statement, Statements, Table, present
from morphoscale.report.comparisons import FLAGS, full_names
from morphoscale.report.data import ReportData
from morphoscale.screen.pvalues import LEVEL
from morphoscale.wording import counted, quoted, some

MOST_ROWS = 1000
MOST_FAILURES = 200
_MOST_WELLS = 12
_HEADINGS = {"embed": "snippets", "dynamics": "states"}
_TOPICS = {"markov": "Markov model", "metastable": "Metastability"}


def answer(data: ReportData) -> Section:
    title, intro = headline(data)
    blocks = present(_failures(data), _hits(data), _verdicts(data), _notes(data))
    return Section("Answer", blocks, title, intro)


def headline(data: ReportData) -> tuple[str, str]:
    notes, details = data.manifest.notes, data.table("hit_details")
    if not data.table("frames")["n_cells"].any():
        return "No cells were found.", "Look at the images below, and check the channel or masks."
    if not data.states:
        return "There are no states or hits.", " ".join(notes.get("embed", []))
    why_none = " ".join(notes.get("hits", [])[:1])
    if details.empty:
        found = counted(len(data.states), "state")
        if n_clusters := len(data.table("clusters")):
            found = f"{counted(n_clusters, 'cluster')} of looks, and {found}"
        return f"The cells form {found}.", why_none
    if details["p_value"].isna().all():
        return "No condition could be tested.", why_none
    noun = "comparison" if "comparison" in details else "condition"
    hits, tested = details[details["hit"]], counted(details["p_value"].count(), noun)
    control = "its control" if "control" in details else f'"{data.control}"'
    unit = f'each "{data.settings.screen.replicate}" as one replicate'
    unit = unit if data.settings.screen.replicate else "wells as replicates"
    against = f"{control}, at a false discovery rate of 5%, with {unit}"
    if hits.empty:
        return f"No hits among {tested}.", f"None differs from {against}."
    one = len(hits) == 1
    intro = f"{quoted(full_names(data, hits))} {'differs' if one else 'differ'} from {against}."
    if len(toxic := hits[hits["toxic"]]):
        intro += f" Cells are dying or being lost in {quoted(full_names(data, toxic))}."
    return f"{counted(len(hits), 'hit')} among {tested}.", intro


def _by_replicate(data: ReportData) -> "pd.Series[str]":
    """For each hit that is on several plates or days, by its full name: its effect on each."""
    table = data.table("hit_replicates")
    if table.empty:
        return pd.Series(dtype=str)
    each = (table["replicate"].astype(str) + ": " + table["effect"].map("{:z.1f}".format)).groupby(
        full_names(data, table)
    )
    return each.agg(lambda effects: some(effects, _MOST_WELLS))[each.size() > 1]


def _hits(data: ReportData) -> Table | None:
    details = data.table("hit_details")
    if details.empty or details["effect"].isna().all():
        return None
    # Runs of the first release have no such column.
    listed = (
        details.assign(imaging=details.get("imaging", ""))
        .sort_values("hit", ascending=False, kind="stable")
        .head(MOST_ROWS)
    )
    listed = listed.assign(name=data.names(listed), full_name=full_names(data, listed))
    listed = listed.assign(
        replicates=_by_replicate(data).reindex(listed["full_name"], fill_value="").to_numpy()
    )
    widest = np.nanmax(listed[["effect", "effect_high"]].replace(np.inf, np.nan)) or 1.0
    wells = data.wells.assign(short=data.well_names(data.wells))
    wells_of = dict(list(wells[wells["excluded"] == ""].groupby("name")["short"]))
    more = f" The first {MOST_ROWS:,} rows are shown." if len(details) > MOST_ROWS else ""
    return Table(
        "Hits",
        "The effect is the distance from the control in standard deviations (SD) of control "
        "wells, with its 95% interval; q is the false discovery rate. Beside each call is "
        "what cell counts or single frames alone would have said. Click a heading to sort." + more,
        columns=[
            "Condition",
            "Wells",
            "Effect (SD)",
            "q",
            "Call",
            "Counts alone",
            "Snapshots alone",
            "Flags",
        ],
        rows=[_row(row, widest, wells_of[row.name]) for row in listed.itertuples()],
        numbers=details,
    )


def _row(row: Any, widest: float, wells: pd.Series) -> list[Cell]:
    changes = {
        "States (share of cells, control to treated)": row.changed_states,
        "Switching (share of cells, within one snippet length)": row.changed_rates,
        "Features (in SD of all cells)": row.changed_features,
        "Cell count": f"{row.count_ratio:.0%} of the control's" if row.count_ratio >= 0 else "",
        "Effect on each plate or replicate": row.replicates,
        "Compared with": getattr(row, "control", ""),
        "Between strata": _between_strata(getattr(row, "interaction_q", np.nan)),
        "Imaging that differs from the control's": row.imaging,
        "Flagged wells": row.qc,
    }
    bounds = np.nan_to_num([row.effect_low, row.effect, row.effect_high], nan=row.effect)
    start, value, end = np.clip(bounds / widest, 0, 1).round(3)
    flags = ", ".join(name for column, name in FLAGS.items() if getattr(row, column))
    call = Cell(
        "untested" if np.isnan(row.p_value) else "unclear" if row.reason else "no", tone="quiet"
    )
    return [
        Cell(
            row.full_name,
            remark=row.reason or (row.summary if row.hit or row.toxic else ""),
            details=[(heading, text) for heading, text in changes.items() if text],
            wells=list(wells.head(_MOST_WELLS).items()),
        ),
        Cell(str(row.n_wells), row.n_wells),
        Cell(
            words.NONE if np.isnan(row.effect) else f"{row.effect:.1f}",
            row.effect,
            remark=words.interval(row.effect_low, row.effect_high),
            bar=None if np.isnan(value) else (start, value, end),
        ),
        Cell(words.p_value(row.q_value), row.q_value),
        Cell("hit", tone="hit") if row.hit else call,
        _alone(row.counts_hit, row.counts_q, row.hit),
        _alone(row.snapshots_hit, row.snapshots_q, row.hit),
        Cell(flags, tone="warn" if flags else ""),
    ]


def _between_strata(q_value: float) -> str:
    verdict = "The effect differs" if q_value <= LEVEL else "No clear difference"
    return "" if np.isnan(q_value) else f"{verdict} (q = {words.p_value(q_value)})"


def _alone(found: bool, q_value: float, is_hit: bool) -> Cell:
    if np.isnan(q_value):
        return Cell(words.NONE)
    verdict = "found" if found else "missed" if is_hit else "no"
    return Cell(verdict, remark=f"q = {words.p_value(q_value)}")


def _failures(data: ReportData) -> Statements | None:
    failures = data.manifest.failures
    if not failures:
        return None
    items = [Statement(field, error, "bad") for field, error in failures.items()]
    return Statements(
        f"{len(failures):,} of {counted(len(data.manifest.fields), 'field')} failed",
        "These fields are in no result. run.json lists them, and the same command tries again.",
        items=items[:MOST_FAILURES],
    )


def _verdicts(data: ReportData) -> Statements | None:
    if not data.states:
        return None
    items = [
        Statement(
            _TOPICS.get(topic, topic.capitalize()),
            sentence,
            "quiet" if pd.isna(passed) else "good" if passed else "warn",
        )
        for topic, passed, sentence in data.table("verdicts").itertuples(index=False)
    ]
    return Statements("Can the states and dynamics be trusted?", items=items)


def _notes(data: ReportData) -> Statements | None:
    """Every note of the run that is not said above."""
    said = [headline(data)[1]]
    if data.states:
        said += list(data.table("verdicts")["sentence"])
    items = [
        Statement(_HEADINGS.get(topic, topic.replace("_", " ")).capitalize(), note)
        for topic, notes in data.manifest.notes.items()
        for note in notes
        if not any(note in text for text in said)
    ]
    return Statements("Notes on this run", items=items) if items else None
