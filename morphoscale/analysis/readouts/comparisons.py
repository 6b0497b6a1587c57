"""Each readout against the control, and against dose, under the design's well-level model."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
import pandas as pd
from scipy import special

from morphoscale.arrays import Floats
from morphoscale.design.plate_design import PlateDesign
from morphoscale.dynamics.density import ratio
from morphoscale.keys import WELL
from morphoscale.readouts.catalogue import TESTED_AS
from morphoscale.screen.dose import LEAST_DOSES, Curve, fit_hill
from morphoscale.screen.pvalues import LEVEL, q_values

_CURVE_COLUMNS = ["condition", "readout", "unit", "dose_unit", "n_doses", *asdict(Curve())]


def against_control(design: PlateDesign, wells: pd.DataFrame) -> pd.DataFrame:
    """treatment, readout, p_value and q_value, from the wells' `scaled` values and `error`s."""
    values, errors = (_by_well(design, wells, column) for column in ("scaled", "error"))
    p = pd.DataFrame({name: _p_values(design, values[name], errors[name]) for name in values})
    p = p.iloc[1:]
    q = pd.DataFrame(q_values(p.to_numpy().ravel()).reshape(p.shape), p.index, p.columns)
    both = {
        column: table.assign(**{name: table[source] for name, source in TESTED_AS.items()}).stack()
        for column, table in {"p_value": p, "q_value": q}.items()
    }
    return pd.DataFrame(both).rename_axis(["treatment", "readout"]).reset_index()


def _by_well(design: PlateDesign, wells: pd.DataFrame, column: str) -> dict[str, Floats]:
    """For each readout that is tested, a value for each of the `compared` wells."""
    table = design.by_well(wells.pivot(index=WELL, columns="readout", values=column).reset_index())
    names = [name for name in wells["readout"].unique() if name not in TESTED_AS]
    return {name: table[name].to_numpy(float) for name in names}


def _p_values(design: PlateDesign, values: Floats, errors: Floats) -> Floats:
    model = design.model.weighted(np.isfinite(values))
    if not model.replicates[1:].any():
        return np.full(model.n_treatments, np.nan)
    fit = model.fit(values[:, None])
    # Wells without a rare event agree exactly, which must not vouch for the few that have one.
    own = fit.design.carry(np.nan_to_num(errors[:, None]) ** 2)
    by_lineages = np.nan_to_num(2 * special.ndtr(-ratio(np.abs(fit.effects), np.sqrt(own))))
    return np.asarray(np.maximum(fit.p_values(), by_lineages)[:, 0])


def dose_curves(design: PlateDesign, wells: pd.DataFrame, tests: pd.DataFrame) -> pd.DataFrame:
    """A Hill curve for each readout of each condition that has several doses."""
    units = dict(zip(wells["readout"], wells["unit"], strict=True))
    q = tests.pivot(index="treatment", columns="readout", values="q_value")
    q = q.reindex(index=design.treatments.index, columns=list(units))
    rows = [
        (condition, readout, units[readout], *curve)
        for readout, values in _by_well(design, wells, "value").items()
        for condition, *curve in hill_curves(design, values, q[readout].to_numpy())
    ]
    table = pd.DataFrame(rows, columns=_CURVE_COLUMNS)
    return table.sort_values("condition", kind="stable", ignore_index=True)


def hill_curves(design: PlateDesign, values: Floats, q: Floats) -> Iterator[tuple[object, ...]]:
    """condition, dose unit, doses and a `Curve`'s members, from values of the `compared` wells."""
    treatments, model = design.treatments, design.model.weighted(np.isfinite(values))
    if treatments["dose"].count() < 2 or not model.used.any():
        return
    dosed = treatments[treatments["dose"] > 0]
    dosed = dosed[dosed.duplicated("condition", keep=False)]
    deviations = model.fit(values[:, None]).deviations[:, 0]
    for condition, series in dosed.groupby("condition"):
        own = model.used & np.isin(model.treatment, series.index)
        controls = model.used & (model.treatment == 0) & np.isin(model.plate, model.plate[own])
        n_doses, used = len(np.unique(model.treatment[own])), own | controls
        if n_doses < LEAST_DOSES:
            curve = Curve(reason=f"fewer than {LEAST_DOSES} doses can be compared with a control")
        elif np.all(q[series.index] > LEVEL) or np.ptp(values[used]) == 0:
            curve = Curve(reason="no dose differs from the control")
        else:
            doses = np.where(own, design.compared["dose"], 0)[used]
            curve = fit_hill(doses, deviations[used] + values[controls].mean(), model.weight[used])
        yield condition, max(series["dose_unit"]), n_doses, *asdict(curve).values()
