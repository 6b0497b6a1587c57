"""The verdicts on masks, tracks, states and dynamics."""

from collections.abc import Iterator

import pandas as pd

from morphoscale.report.blocks import Statement
from morphoscale.report.data import ReportData
from morphoscale.wording import counted, some

_TOPICS = {"markov": "Markov model", "metastable": "Metastability"}
_POOR = {"poor masks": "Masks", "poor tracks": "Tracks"}


def verdicts(data: ReportData) -> list[Statement]:
    rows = data.table("verdicts").itertuples(index=False) if data.states else []
    of_states = (
        Statement(
            _TOPICS.get(topic, topic.capitalize()),
            sentence,
            "quiet" if pd.isna(passed) else "good" if passed else "warn",
        )
        for topic, passed, sentence in rows
    )
    return [*_poor_wells(data), *of_states]


def _poor_wells(data: ReportData) -> Iterator[Statement]:
    table = data.table("well_qc")
    for flag, heading in _POOR.items():
        if len(table) and len(poor := table[table["flags"].fillna("").str.contains(flag)]):
            yield Statement(
                heading,
                f"There are {flag} in {len(poor):,} of {counted(len(table), 'well')} "
                f"({some(data.well_names(poor))}), and every result there rests on them. "
                "`morphoscale view` shows them, and lets you correct them.",
                "warn",
            )


def failed_checks(data: ReportData) -> list[Statement]:
    return [each for each in verdicts(data) if each.tone == "warn"]


def check_alerts(data: ReportData) -> list[str]:
    names = [each.heading for each in failed_checks(data)]
    return [f"{counted(len(names), 'check')} failed: {', '.join(names)}"] if names else []
