"""A design's comparisons, one for each stratum and named contrast, and the calls in each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import Self

import numpy as np
import pandas as pd

from morphoscale.arrays import Bools, Floats
from morphoscale.design.plate_design import PlateDesign, with_stratum
from morphoscale.keys import TREATMENT
from morphoscale.screen.hits import Calls, decide
from morphoscale.screen.pvalues import q_values, simes
from morphoscale.screen.strata import borrowed_p, either, interaction_p, two_stage_q, with_strata
from morphoscale.screen.well_model import WellModel

HIT_COLUMNS = [*TREATMENT, "n_wells", "effect", "p_value", "q_value", "hit", "reason"]

Caller = Callable[[PlateDesign, WellModel], Calls]
"""Tests the design's `compared` wells under a model of them."""


@dataclass(frozen=True)
class Part:
    stratum: dict[str, str]
    contrast: str
    """Empty for the comparisons with the controls."""
    design: PlateDesign
    calls: Calls

    @property
    def wanted(self) -> Bools:
        """The treatments that get a row."""
        conditions = self.design.treatments["condition"]
        if self.contrast:
            return np.asarray(conditions == self.design.contrasts[self.contrast][0])
        return np.asarray(conditions.index > 0)

    def with_table(self, table: pd.DataFrame) -> Self:
        return replace(self, calls=replace(self.calls, table=table))


@dataclass(frozen=True)
class Comparisons:
    design: PlateDesign
    """With any strata that were found."""
    parts: list[Part]
    """Those against the controls come first."""

    @classmethod
    def of(cls, design: PlateDesign, call: Caller) -> Self:
        design, parts = with_strata(design, partial(call, design)), []
        for name, whole in {"": design, **_contrasts(design)}.items():
            own = [Part(s, name, part, call(part, part.model)) for s, part in whole.by_stratum()]
            parts += _over_strata(whole, own, call) if design.strata else own
        table = pd.concat([part.calls.table for part in parts], keys=range(len(parts)))
        idle = ~np.concatenate([part.wanted for part in parts])
        table.loc[
            idle, [name for name in table if name.endswith(("_p", "_value", "_unadjusted"))]
        ] = np.nan
        table = _with_strata_q(table) if design.strata else decide(table, _q(table["p_value"]))
        return cls(design, [part.with_table(table.loc[k]) for k, part in enumerate(parts)])

    def stacked(self, tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
        """One table from those of the first parts, with their strata and, if several, names."""
        pairs = zip(self.parts, tables, strict=False)
        labelled = [with_stratum(table, part.stratum, part.contrast) for part, table in pairs]
        whole = pd.concat(labelled, ignore_index=True)
        return whole if len(self.parts) > 1 else whole.drop(columns="comparison")

    def details(self, evidence: Sequence[pd.DataFrame] = ()) -> pd.DataFrame:
        """A row for each comparison, the largest effect first, with each part's `evidence`."""
        tables = [
            pd.concat([self._names(part), part.calls.table, further], axis=1)[part.wanted]
            for part, further in zip_longest(self.parts, evidence)
        ]
        table = self.stacked(tables)
        table = table.sort_values(["effect", "p_value"], ascending=[False, True], ignore_index=True)
        first = self.hit_columns(table)
        return table[first + [name for name in table if name not in first]]

    def hit_columns(self, details: pd.DataFrame) -> list[str]:
        strata = [
            f"source_{n}" if f"source_{n}" in details else n for n in self.design.strata or ()
        ]
        further = [*strata, "control", "contrast", "interaction_p", "interaction_q"]
        return HIT_COLUMNS + [name for name in dict.fromkeys(further) if name in details]

    def hits(self) -> pd.DataFrame:
        details = self.details()
        return details[self.hit_columns(details)]

    def _names(self, part: Part) -> pd.DataFrame:
        names = part.design.treatments
        if self.design.controls or self.design.contrasts:
            own = [
                part.design.controls.get(name, part.design.control) for name in names["condition"]
            ]
            names = names.assign(control=own)
        return names.assign(contrast=part.contrast) if self.design.contrasts else names


def _contrasts(design: PlateDesign) -> dict[str, PlateDesign]:
    """For each, the design in which its second condition is the first one's control."""
    return {
        name: replace(
            design,
            control=against if condition == design.control else design.control,
            positive_control=None,
            controls={**design.controls, condition: against},
        )
        for name, (condition, against) in design.contrasts.items()
    }


def _over_strata(whole: PlateDesign, parts: list[Part], call: Caller) -> list[Part]:
    """The parts with the p-values of each treatment over all strata, and between them."""
    known = whole.treatments[TREATMENT].reset_index()
    numbers = [p.design.treatments.merge(known, on=TREATMENT)["index"].to_numpy() for p in parts]
    own = np.full((len(known), len(parts)), np.nan)
    for place, (part, rows) in enumerate(zip(parts, numbers, strict=True)):
        own[rows, place] = part.calls.comparison.p
    pooled = call(whole, whole.model).comparison.p
    overall = np.where(np.isfinite(own).any(axis=1), either(pooled, simes(own)), pooled)
    between = interaction_p(whole, partial(call, whole))
    borrowed = borrowed_p([part.calls for part in parts], numbers)
    return [
        part.with_table(
            part.calls.table.assign(
                p_value=p,
                overall_p=overall[rows],
                interaction_p=between[rows],
                family=[f"{part.contrast} {row}" for row in rows],
            )
        )
        for part, rows, p in zip(parts, numbers, borrowed, strict=True)
    ]


def _with_strata_q(table: pd.DataFrame) -> pd.DataFrame:
    family = pd.factorize(table.pop("family"))[0]
    each = table.groupby(family)[["overall_p", "interaction_p"]].first()
    overall, between = _q(each["overall_p"]), _q(each["interaction_p"])
    table = table.assign(overall_q=overall[family], interaction_q=between[family])
    return decide(table, two_stage_q(table["p_value"].to_numpy(), family, overall))


def _q(p: "pd.Series[float]") -> Floats:
    return q_values(p.to_numpy())
