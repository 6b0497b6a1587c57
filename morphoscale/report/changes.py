"""What changed in a hit, as the control's value beside the treated one, in real units."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from morphoscale.keys import WELL
from morphoscale.readouts.catalogue import MARKER, in_words
from morphoscale.report import words
from morphoscale.report.comparisons import compared_wells, of_comparison
from morphoscale.report.data import ReportData

_LEADING_READOUTS = 3
_READOUT_OF = {"sqrt_step": "speed", "sqrt_net_step": "speed", "diameter_px": "area"}
"""Features that a readout says in better units."""
_RATIOS = ("elongation", "circularity", "solidity")
_UNITS = {"1": "", "1/h": "per h", "1/frame": "per frame"}


class Change(NamedTuple):
    what: str
    control: float
    """NaN if only the difference is known, which is then `treated`."""
    treated: float
    unit: str
    of_states: bool = False

    @property
    def texts(self) -> tuple[str, ...]:
        """The two values, with as many digits as tell them apart; or the difference alone."""
        unit = self.unit if self.unit == "%" else f" {self.unit}".rstrip()
        if np.isnan(self.control):
            way = "higher" if self.treated > 0 else "lower"
            return (f"{words.number(abs(self.treated), 2)}{unit} {way}",)
        least = 2 if max(abs(self.control), abs(self.treated)) < 100 else 3
        pairs = (
            [words.number(v, n) for v in (self.control, self.treated)] for n in range(least, 6)
        )
        pair = next((p for p in pairs if p[0] != p[1]), [words.number(self.control)] * 2)
        return tuple(text + unit for text in pair)

    @property
    def phrase(self) -> str:
        texts = self.texts
        return f"{self.what}{' from' * (len(texts) - 1)} {' to '.join(texts)}"

    @property
    def numbers(self) -> tuple[str, float, float, float, str]:
        """what, control, treated, their difference and the unit."""
        if np.isnan(self.control):
            return self.what, np.nan, np.nan, self.treated, self.unit
        return self.what, self.control, self.treated, self.treated - self.control, self.unit


def changes_of(data: ReportData, row: Any) -> list[Change]:
    """For a row of `hit_details`. The plainest come first, and one of each kind before the rest."""
    found = of_comparison(data.table("hit_changes"), row)
    features, shares, rates = (found[found["kind"] == k] for k in ("feature", "state", "rate"))
    readouts = dict(_readouts(data, row)) or dict(_well_means(data, row, features))
    unsaid = features[~features["name"].map(_READOUT_OF).isin(readouts)]
    looks = sorted((_feature(data, each) for each in unsaid.itertuples()), key=_is_abstract)
    kinds = [list(_rates(data, rates)), [_share(data, each) for each in shares.itertuples()], looks]
    leading = [name for name in readouts if name != "diffusion"][:_LEADING_READOUTS]
    return [
        *(readouts[name] for name in leading),
        *chain.from_iterable(kind[:1] for kind in kinds),
        *(change for name, change in readouts.items() if name not in leading),
        *chain.from_iterable(kind[1:] for kind in reversed(kinds)),
    ]


def _readouts(data: ReportData, row: Any) -> Iterator[tuple[str, Change]]:
    table = data.table("stratum_readouts" if getattr(row, "comparison", "") else "readouts")
    said = {each.change: each for each in of_comparison(table, row).itertuples()}
    for phrase in filter(None, row.changed_readouts.split("; ")):
        if each := said.get(phrase):
            yield each.readout, _readout(each.readout, each.control, each.value, each.unit)


def _well_means(data: ReportData, row: Any, features: pd.DataFrame) -> Iterator[tuple[str, Change]]:
    """A contrast, or a stratum that was not named, has no readouts, but its wells do."""
    if not getattr(row, "comparison", ""):
        return
    table = data.table("well_readouts")
    for name in features["name"].map(_READOUT_OF).dropna().unique():
        rows = table[table["readout"] == name]
        means = [side[WELL].merge(rows)["value"].mean() for side in compared_wells(data, row)]
        if not np.isnan(means).any():
            yield name, _readout(name, means[0], means[1], rows["unit"].iloc[0])


def _readout(name: str, control: float, treated: float, unit: str) -> Change:
    what = words.upper(in_words(name))
    if unit == "fraction":
        return Change(what, 100 * control, 100 * treated, "%")
    return Change(what, control, treated, _UNITS.get(unit, unit))


def _feature(data: ReportData, row: Any) -> Change:
    """In its own unit, if a reader knows that unit."""
    what, is_own = words.upper(row.description), row.name == row.description
    is_length = row.name.endswith("_px") and not is_own
    if not (is_own or is_length or row.name in _RATIOS) or "_code_" in row.name:
        return Change(what, np.nan, row.difference, "SD")
    factor, unit = data.unit(length=1) if is_length else (1, "")
    if row.name.startswith(MARKER):
        what, unit = in_words(row.name), "grey levels"
    mean, sd = factor * np.array(data.feature_scales[row.name])
    if data.settings.screen.dosing_time_h is not None:  # The profiles are changes since dosing.
        return Change(what, np.nan, sd * row.difference, unit)
    return Change(what, mean + sd * row.control, mean + sd * (row.control + row.difference), unit)


def _is_abstract(change: Change) -> bool:
    return change.unit == "SD"


def _share(data: ReportData, row: Any) -> Change:
    state = data.table("states").set_index("state").loc[int(row.name)]
    looks = ", ".join(state["description"].split("; ")[:2])
    return _in_percent(f"Cells in {state['name']} ({looks})", row)


def _rates(data: ReportData, rows: pd.DataFrame) -> Iterator[Change]:
    """None if the run gives no switching rates."""
    if len(rows) and data.has_rates:
        within = data.duration(data.table("transitions")["lag_frames"].iloc[0])
        for row in rows.sort_values("name", key=lambda n: n != "any", kind="stable").itertuples():
            how = "switch state" if row.name == "any" else f"go from {row.description}"
            yield _in_percent(f"Cells that {how} in {within}", row)


def _in_percent(what: str, row: Any) -> Change:
    control, treated = 100 * np.clip([row.control, row.control + row.difference], 0, 1).round(3)
    return Change(what, control, treated, "%", of_states=True)
