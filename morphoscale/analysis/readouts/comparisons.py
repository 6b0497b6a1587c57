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
from morphoscale.screen.dose import LEAST_DOSES, Curve, dose_series, fit_hill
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
    own = own + own[model.reference]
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
    model = design.model.weighted(np.isfinite(values))
    if design.treatments["dose"].count() < 2 or not model.used.any():
        return
    deviations, weights = model.fit(values[:, None]).deviations[:, 0], model.weight * model.share
    for condition, treatments, wells, doses, unit in dose_series(design, model):
        n_doses = len(np.unique(doses[doses > 0]))
        if n_doses < LEAST_DOSES:
            curve = Curve(reason=f"fewer than {LEAST_DOSES} doses can be compared with a control")
        elif np.all(q[treatments] > LEVEL) or np.ptp(values[wells]) == 0:
            curve = Curve(reason="no dose differs from the control")
        else:
            level = np.mean((values - deviations)[wells][doses == 0])
            curve = fit_hill(doses, deviations[wells] + level, weights[wells])
        yield condition, unit, n_doses, *asdict(curve).values()
