"""Every figure's CSV has what the figure draws, in the unit that its axis names."""

from dataclasses import replace

import pytest

from morphoscale.report.notebook import charts
from tests.report.figure_units import unit_faults


def test_every_figure_draws_the_numbers_of_its_csv(findings_of):
    found = {name: unit_faults(chart) for name, chart in charts(findings_of()).items()}
    assert {name: faults for name, (faults, _) in found.items() if faults} == {}
    checked = {name for name, (_, n_axes) in found.items() if n_axes}
    assert checked >= {
        "dwell_times",
        "growth_curves",
        "states_over_time",
        "mean_squared_displacement",
    }
    assert len(checked) >= 10


def test_an_interval_in_frames_beside_a_value_in_hours_would_be_found(findings_of):
    chart = charts(findings_of())["dwell_times"]
    mixed = chart.numbers.assign(**{"low (h)": 3 * chart.numbers["low (h)"]})
    assert unit_faults(replace(chart, numbers=mixed))[0]


def test_dwell_times_are_the_results_in_hours(findings_of):
    saved, table = charts(findings_of())["dwell_times"].numbers, findings_of().table("dwell_times")
    both = saved.merge(table, on=["condition", "dose", "state"]).dropna(subset="low")
    assert len(both) > 0
    assert list(both["stay (h)"]) == pytest.approx(list(both["dwell_h"]))
    assert list(both["low (h)"]) == pytest.approx(list(both["low"] / 3))
