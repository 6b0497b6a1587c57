"""GR values (Hafner et al. 2016): growth against the control's, however fast the cells divide.

GR = 2 ** (growth rate / the control's) - 1. It is 1 for no effect, 0 for no growth, and negative
for a loss of cells.
"""

from dataclasses import asdict

import numpy as np
import pandas as pd
from scipy import special

from morphoscale.analysis.readouts.comparisons import hill_curves
from morphoscale.design.plate_design import PlateDesign
from morphoscale.dynamics.density import ratio
from morphoscale.keys import TREATMENT, WELL
from morphoscale.screen.dose import Curve

LEAST_DOUBLINGS = 0.5
"""Of the control. With less, GR is mostly the noise of its denominator."""


def gr_tables(counts: pd.DataFrame, design: PlateDesign, by: list[str]) -> dict[str, pd.DataFrame]:
    """From plate, well, time and count. Wells that differ in a column of `by` are kept apart."""
    wells = design.included.iloc[design.compared_rows][[*WELL, *by, *TREATMENT, "dose_unit"]]
    wells = _with_gr(wells.merge(_growth(counts), how="left", on=WELL), design, by)
    parts = wells.groupby(by, dropna=False) if by else [((), wells)]
    curves = [
        _curves(design, part).assign(**dict(zip(by, key, strict=True))) for key, part in parts
    ]
    curve_table = pd.concat(curves, ignore_index=True)
    return {
        "gr_values": _by_treatment(wells, by),
        "well_gr_values": wells.drop(columns="span"),
        "gr_curves": curve_table[[*by, *curve_table.columns.drop(by)]],
    }


def _growth(counts: pd.DataFrame) -> pd.DataFrame:
    """Each well's doublings from its first count to its last."""
    wells = counts.dropna(subset=["time", "count"]).sort_values("time").groupby(WELL)
    first, last = wells.first(), wells.last()
    with np.errstate(divide="ignore"):
        doublings = np.log2(ratio(last["count"].to_numpy(float), first["count"].to_numpy(float)))
    span = last["time"] - first["time"]
    return pd.DataFrame({"span": span.where(span > 0), "doublings": doublings}).reset_index()


def _with_gr(wells: pd.DataFrame, design: PlateDesign, by: list[str]) -> pd.DataFrame:
    rate = wells["doublings"] / wells["span"]
    blocks = rate.where(wells["condition"] == design.control).groupby(
        [wells[name] for name in ("plate", *by)], dropna=False
    )
    control = blocks.transform(_trimmed_mean)
    faults = {
        "the well needs two counts, the first above 0": rate.isna(),
        "its plate has no control": control.isna(),
        f"the control doubled fewer than {LEAST_DOUBLINGS} times": (
            control * wells["span"] < LEAST_DOUBLINGS
        ),
    }
    reason = np.select(list(faults.values()), list(faults), "")
    return wells.assign(gr=np.exp2(rate / control.where(reason == "")) - 1, reason=reason)


def _trimmed_mean(rates: "pd.Series[float]") -> float:
    """The middle half, as in the paper."""
    known = rates[np.isfinite(rates)].sort_values()
    quarter = len(known) // 4
    return float(known.iloc[quarter : len(known) - quarter].mean())


def _by_treatment(wells: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    groups = wells.groupby([*by, *TREATMENT], dropna=False)
    mean, n = groups["gr"].mean(), groups["gr"].count()
    reach = special.stdtrit(n - 1, 0.975) * groups["gr"].sem()
    bounds = {"low": (mean - reach).clip(lower=-1), "high": mean + reach}
    reason = groups["reason"].first().where(n == 0, "")
    return pd.DataFrame({"gr": mean, **bounds, "n_wells": n, "reason": reason}).reset_index()


def _curves(design: PlateDesign, wells: pd.DataFrame) -> pd.DataFrame:
    control = design.control if wells["condition"].eq(design.control).any() else None
    design = PlateDesign(wells, control, strata=(), position=design.position)
    values, untested = design.by_well(wells)["gr"].to_numpy(float), len(design.treatments)
    rows = hill_curves(design, values, np.full(untested, np.nan))
    table = pd.DataFrame(rows, columns=["condition", "dose_unit", "n_doses", *asdict(Curve())])
    means = wells[wells["dose"] > 0].groupby(TREATMENT)["gr"].mean().dropna()
    series = [means.get(condition, means.iloc[:0]) for condition in table["condition"]]
    return table.assign(
        gr50=np.array([_gr50(each) for each in series], float),
        gr_max=np.array([each.iloc[-1] if len(each) else np.nan for each in series], float),
    )


def _gr50(means: "pd.Series[float]") -> float:
    """The dose past which GR stays below a half, between those tested on a log scale."""
    above = np.flatnonzero(means >= 0.5)
    if len(above) == 0 or above[-1] == len(means) - 1:
        return np.nan
    around = means.iloc[[above[-1] + 1, above[-1]]]
    return float(np.exp(np.interp(0.5, around, np.log(around.index))))
