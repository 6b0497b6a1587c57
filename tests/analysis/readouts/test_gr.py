import numpy as np
import pandas as pd
import pytest

import morphoscale as ms

DOSES = np.geomspace(0.01, 100, 9)


def true_gr(dose):
    return -0.5 + 1.5 / (1 + dose)


@pytest.fixture
def plate():
    """A fast and a slow cell line, on which a drug has the same effect for each division."""
    wells = pd.DataFrame(
        (f"{row}{column}", line, "drug" if dose else "control", dose, doubling_h)
        for row, line, doubling_h in (("A", "fast", 15), ("B", "slow", 45))
        for column, dose in enumerate([0, 0, *DOSES], 1)
    ).set_axis(["well", "line", "condition", "dose", "doubling_h"], axis=1)
    counts = wells.merge(pd.DataFrame({"time_h": [0, 36, 72]}), how="cross")
    growth = (1 + true_gr(counts["dose"])) ** (counts["time_h"] / counts["doubling_h"])
    return counts[["well", "time_h"]].assign(count=100 * growth), ms.PlateDesign(wells)


def test_gr_does_not_depend_on_how_fast_the_cells_divide(plate):
    results = ms.gr_values(*plate, by="line")
    values, curves = results.table("gr_values"), results.table("gr_curves")
    np.testing.assert_allclose(values["gr"], true_gr(values["dose"]))
    assert curves["line"].tolist() == ["fast", "slow"]
    for column, truth in {"ec50": 1, "gr50": 0.5, "top": -0.5, "gr_max": true_gr(100)}.items():
        assert curves[column].tolist() == pytest.approx([truth] * 2, rel=0.05)


def test_a_control_that_barely_grows_gives_no_gr(plate):
    counts, design = plate
    values = ms.gr_values(counts.assign(count=100 + counts["time_h"] / 10), design).table(
        "gr_values"
    )
    assert values["gr"].isna().all()
    assert set(values["reason"]) == {"the control doubled fewer than 0.5 times"}


def test_a_well_that_is_wiped_out_has_a_gr_of_minus_one(plate):
    counts, design = plate
    counts.loc[counts.index[-1], "count"] = 0
    assert ms.gr_values(counts, design, by="line").table("well_gr_values")["gr"].iloc[-1] == -1


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"count": "cells"}, 'No column "cells" in the counts'),
        ({}, {"by": "donor"}, 'No column "donor" in the design'),
        ({"count": "many"}, {}, "more than numbers"),
        ({"count": -1}, {}, "negative"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(plate, change, options, message):
    with pytest.raises(ms.InputError, match=message):
        ms.gr_values(plate[0].assign(**change), plate[1], **options)
