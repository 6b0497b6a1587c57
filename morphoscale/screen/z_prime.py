"""Z', the window between a plate's positive and negative controls (Zhang et al. 1999)."""

import numpy as np
import pandas as pd

from morphoscale.arrays import Bools, Floats
from morphoscale.design.plate_design import PlateDesign
from morphoscale.screen.hits import Calls

_COLUMNS = {"plate": str, "n_controls": int, "n_positives": int, "z_prime": float, "reason": str}
_TOO_FEW = "needs two wells of each control"


def z_prime(design: PlateDesign, calls: Calls) -> pd.DataFrame:
    """A row for each plate, or none without a positive control. Its highest dose is used."""
    model, rows = calls.model, []
    doses = design.treatments.loc[design.treatments["condition"] == design.positive_control, "dose"]
    if len(doses):
        positive = model.used & (model.treatment == doses.fillna(-1).idxmax())
        negative = model.used & (model.treatment == 0)
        scores = _scores(calls.effects.wells, negative, positive)
        for plate, on_plate in design.compared.groupby("plate", sort=False).indices.items():
            low, high = (scores[on_plate][kind[on_plate]] for kind in (negative, positive))
            enough = min(len(low), len(high)) >= 2
            value = _window(low, high) if enough else np.nan
            rows.append((plate, len(low), len(high), value, "" if enough else _TOO_FEW))
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def _scores(wells: Floats, negative: Bools, positive: Bools) -> Floats:
    """Each well's place on the line between the two controls, drawn without that well.

    In many columns, a line drawn with it would find a window in pure noise.
    """
    if min(negative.sum(), positive.sum()) < 2:
        return np.full(len(wells), np.nan)
    low, high = (
        (wells[kind].sum(axis=0) - wells * kind[:, None]) / (kind.sum() - kind[:, None])
        for kind in (negative, positive)
    )
    line = high - low
    length = np.linalg.norm(line, axis=1).clip(min=1e-12)
    return np.asarray(np.sum((wells - (low + high) / 2) * line, axis=1) / length)


def _window(low: Floats, high: Floats) -> float:
    gap = high.mean() - low.mean()
    return float(1 - 3 * (low.std(ddof=1) + high.std(ddof=1)) / gap) if gap > 0 else -np.inf
