"""A card for each hit: what changed, what qualifies it, and its cells beside the control's."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from morphoscale.keys import WELL
from morphoscale.report import words
from morphoscale.report.blocks import HitCard, HitCards
from morphoscale.report.changes import Change, changes_of
from morphoscale.report.comparisons import FLAGS, compared_wells, full_names, of_comparison
from morphoscale.report.cutouts.trails import TRAIL_FRAMES
from morphoscale.report.data import MOST_HITS, ReportData
from morphoscale.report.sections.corrections import applied_corrections
from morphoscale.report.sections.verdicts import failed_checks
from morphoscale.screen.pvalues import LEVEL
from morphoscale.screen.summary import summarise
from morphoscale.wording import counted, some

_IN_VIEW, _MOST_WELLS = 3, 12


def hit_cards(data: ReportData) -> HitCards | None:
    if data.hits.empty:
        return None
    # The table's own summaries start with the readouts, which a card lists apart.
    hits = data.hits.assign(name=full_names(data, data.hits), summary=summarise)
    cards = list(map(_Cards(data).card, hits.itertuples()))
    numbers = pd.DataFrame(
        [
            (card.name, *change.numbers)
            for card in cards
            for change in (*card.changes, *card.more_changes)
        ],
        columns=["hit", "measure", "control", "treated", "difference", "unit"],
    )
    return HitCards("Hits", _reading(data), cards=cards, numbers=numbers)


def _reading(data: ReportData) -> str:
    if data.has_images:
        reading = (
            "Each picture is from its side's median well, and the two share a scale and a "
            "contrast. Single cells span the usual range of what changed. Outlines have the colour "
            "of the cell's state, and yellow lines are recent paths."
        )
    else:
        reading = (
            "Each picture is from its side's median well. The paths span the usual range of what "
            "changed, start from one point and share one scale."
        )
    if any(pair.has_ribbons for pair in data.pictures.hits.values()):
        reading += (
            f" A bar shows the cell's states over the last {data.duration(TRAIL_FRAMES - 1)}."
        )
    if data.table("hit_details")["hit"].sum() > MOST_HITS:
        reading += f' The {MOST_HITS} largest effects are here; "All comparisons" has the rest.'
    return f"{reading} To watch any well or cell, run `morphoscale view` on this run's folder."


class _Cards:
    """What all cards look up."""

    def __init__(self, data: ReportData) -> None:
        self.data, wells = data, data.wells
        keys = zip(wells["plate"], wells["well"], strict=True)
        self.wells = dict(zip(keys, enumerate(data.well_names(wells)), strict=True))
        self.corrections = applied_corrections(data).value_counts()
        self.doubted_states = {"States", "Metastability"} & {c.heading for c in failed_checks(data)}
        self.flags = data.table("well_qc").set_index(WELL)["flags"].fillna("").to_dict()

    def card(self, row: Any) -> HitCard:
        changes = changes_of(self.data, row)
        if self.doubted_states:  # Then they are named only where little else can be.
            plain = [change for change in changes if not change.of_states]
            changes = [*plain, *(c for c in changes if c.of_states)][: max(len(plain), _IN_VIEW)]
        controls, treated = (
            list(side[WELL].itertuples(index=False, name=None))
            for side in compared_wells(self.data, row)
        )
        cautions = dict(self._cautions(row, changes, controls, treated))
        flags = [name for column, name in FLAGS.items() if getattr(row, column)]
        return HitCard(
            row.name,
            f"{counted(row.n_wells, 'well')}, effect {row.effect:.1f} SD, "
            f"q = {words.p_value(row.q_value)}",
            changes[:_IN_VIEW],
            changes[_IN_VIEW:],
            row.summary,
            list(cautions.values()),
            list(dict.fromkeys([*flags, *cautions])),
            self.data.pictures.hits.get(row.Index),
            [(heading, text) for heading, text in self._details(row).items() if text],
            {
                title: [self.wells[key] for key in keys[:_MOST_WELLS]]
                for title, keys in {"Its wells": treated, "Control wells": controls}.items()
            },
        )

    def _cautions(
        self, row: Any, changes: Sequence[Change], controls: list[Any], treated: list[Any]
    ) -> Iterator[tuple[str, str]]:
        """A word and a sentence for each. The summary has toxicity, density and imaging."""
        if row.qc:
            yield "QC", f"Flagged wells: {row.qc}."
        if flagged := [f"{self.wells[k][1]} ({self.flags[k]})" for k in controls if self.flags[k]]:
            yield "control QC", f"Flagged control wells: {some(flagged, 3)}."
        if row.n_wells == 1:
            yield "one well", "It rests on one well, so a mishap there would look the same."
        if getattr(row, "interaction_q", 1) <= LEVEL:
            q = words.p_value(row.interaction_q)
            yield "differs by stratum", f"The effect differs between strata (q = {q})."
        if len(absent := self._replicates(row).query("effect <= 0")):
            yield "uneven", f"The effect is absent or reversed in {some(absent['replicate'])}."
        if self.doubted_states and any(change.of_states for change in changes):
            yield "states in doubt", "The states failed a check. The hit does not rest on them."
        own, others = (
            sum(self.corrections.get(k, 0) for k in keys) for keys in (treated, controls)
        )
        if own or others:
            count = counted(own, "correction")
            yield "corrected", f"You made {count} in its wells, and {others:,} in the control's."

    def _replicates(self, row: Any) -> pd.DataFrame:
        return of_comparison(self.data.table("hit_replicates"), row)

    def _details(self, row: Any) -> dict[str, str]:
        replicates = self._replicates(row)
        each = [f"{r.replicate}: {r.effect:z.1f}" for r in replicates.itertuples()]
        interval = words.effect_interval(row.effect_low, row.effect_high)
        return {
            "Effect": f"{row.effect:.1f} standard deviations (SD) of control wells"
            + (f", with a 95% interval of {interval}" if interval else ""),
            "On each plate or replicate": some(each, _MOST_WELLS) if len(each) > 1 else "",
            "Compared with": getattr(row, "control", ""),
            "Cell count": f"{row.count_ratio:.0%} of the control's" if row.count_ratio >= 0 else "",
        }
