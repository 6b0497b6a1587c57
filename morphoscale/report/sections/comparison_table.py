"""Every comparison with a control, hit or not, as one table."""

from typing import Any

import numpy as np

from morphoscale.report import words
from morphoscale.report.blocks import Cell, Table
from morphoscale.report.comparisons import FLAGS, full_names
from morphoscale.report.data import ReportData

MOST_ROWS = 1000


def comparison_table(data: ReportData) -> Table | None:
    details = data.table("hit_details")
    if details.empty or details["effect"].isna().all():
        return None
    listed = details.sort_values("hit", ascending=False, kind="stable").head(MOST_ROWS)
    listed = listed.assign(name=full_names(data, listed))
    widest = np.nanmax(listed[["effect", "effect_high"]].replace(np.inf, np.nan)) or 1.0
    more = f" The first {MOST_ROWS:,} rows are listed." if len(details) > MOST_ROWS else ""
    return Table(
        "All comparisons",
        "The effect is the distance from the control in standard deviations (SD) of control "
        "wells, with its 95% interval; q is the false discovery rate. Beside each call is "
        "what cell counts or single frames alone would have said." + more,
        columns=[
            *("Condition", "Wells", "Effect (SD)", "q", "Call"),
            *("Counts alone", "Single frames alone", "Flags"),
        ],
        rows=[_row(row, widest) for row in listed.itertuples()],
        numbers=details,
        folded=len(data.hits) > 0,
    )


def _row(row: Any, widest: float) -> list[Cell]:
    bounds = np.nan_to_num([row.effect_low, row.effect, row.effect_high], nan=row.effect)
    start, value, end = np.clip(bounds / widest, 0, 1).round(3)
    flags = ", ".join(name for column, name in FLAGS.items() if getattr(row, column))
    call = Cell(
        "untested" if np.isnan(row.p_value) else "unclear" if row.reason else "no", tone="quiet"
    )
    return [
        Cell(row.name, remark=row.reason),
        Cell(str(row.n_wells), row.n_wells),
        Cell(
            words.NONE if np.isnan(row.effect) else f"{row.effect:.1f}",
            row.effect,
            remark=words.effect_interval(row.effect_low, row.effect_high),
            bar=None if np.isnan(value) else (start, value, end),
        ),
        Cell(words.p_value(row.q_value), row.q_value),
        Cell("hit", tone="hit") if row.hit else call,
        _alone(row.counts_hit, row.counts_q, row.hit),
        _alone(row.snapshots_hit, row.snapshots_q, row.hit),
        Cell(flags, tone="warn" if flags else ""),
    ]


def _alone(found: bool, q_value: float, is_hit: bool) -> Cell:
    if np.isnan(q_value):
        return Cell(words.NONE)
    verdict = "found" if found else "missed" if is_hit else "no"
    return Cell(verdict, remark=f"q = {words.p_value(q_value)}")
