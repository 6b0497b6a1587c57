from collections import Counter

import numpy as np
import pytest
from deeptime.markov.tools.analysis import stationary_distribution

from morphoscale.simulate.conditions import CONTROL, DOSE_SERIES, EC50, RATES_ONLY, SHIFTED
from morphoscale.simulate.plate import lay_out


@pytest.mark.parametrize("condition", [CONTROL, SHIFTED, RATES_ONLY, *DOSE_SERIES])
def test_proportions_equal_deeptime(condition):
    assert condition.proportions == pytest.approx(
        stationary_distribution(condition.transition_matrix)
    )


def test_rates_only_changes_nothing_but_the_rates():
    assert RATES_ONLY.proportions == pytest.approx(CONTROL.proportions)
    assert (RATES_ONLY.division, RATES_ONLY.death) == (CONTROL.division, CONTROL.death)
    assert (RATES_ONLY.switching >= 3 * CONTROL.switching).all()


def test_proportions_are_half_way_at_the_ec50():
    shares = [condition.proportions[1] for condition in DOSE_SERIES]
    log_doses = np.log([condition.dose for condition in DOSE_SERIES])
    half_way = (CONTROL.proportions[1] + SHIFTED.proportions[1]) / 2
    assert np.exp(np.interp(half_way, shares, log_doses)) == pytest.approx(EC50, rel=0.1)


def test_every_plate_has_its_share_of_controls():
    for count in range(1, 385):
        wells = lay_out(count)
        assert len({well.name for well in wells}) == count
        assert sum(well.condition is CONTROL for well in wells) >= count / 4


@pytest.mark.parametrize(("count", "last"), [(12, "C04"), (96, "H12"), (384, "P24")])
def test_conditions_are_spread_over_rows_and_columns(count, last):
    wells = lay_out(count)
    assert max(well.name for well in wells) == last
    for condition, replicates in Counter(well.condition for well in wells).items():
        for line in ("row", "column"):
            lines = Counter(getattr(well, line) for well in wells if well.condition is condition)
            assert max(lines.values()) <= replicates / 3


def test_24_wells_hold_every_dose():
    assert set(DOSE_SERIES) <= {well.condition for well in lay_out(24)}
