import numpy as np
import pytest

from morphoscale.errors import InputError
from morphoscale.screen.power import wells_needed

FRAMES = np.arange(30)[:, None, None]


def test_a_responding_minority_is_found_with_its_share(bench):
    fast = np.where(np.arange(100) < 10, 4, 1)[:, None]
    bench.add("control", 4, cells=100).add("few", 3, cells=100, speed=fast)
    table = bench.add("all", 3, cells=100, shift=2).details()
    assert table["hit"].all()
    assert table["responding"].to_dict() == pytest.approx({"few": 0.1, "all": 1}, abs=0.06)
    assert "of them respond" in table.loc["few", "summary"]


def test_the_onset_is_when_a_hit_first_departs(bench):
    bench.add("control", 4, frames=30).add("late", 3, frames=30, shift=3 * (FRAMES >= 18))
    onsets = bench.add("early", 3, frames=30, shift=2).details()["onset_h"]
    assert onsets.to_dict() == pytest.approx({"early": 0, "late": 18}, abs=3)
    assert bench.details(window_h=(6, 29)).loc["early", "onset_h"] == 0


def test_a_baseline_takes_out_what_differed_before_dosing_and_a_window_what_came_later(bench):
    bench.add("control", 4, frames=30).add("seeded", 3, frames=30, shift=2)
    bench.add("drug", 3, frames=30, shift=2 * (FRAMES >= 14))
    assert bench.details(dosing_time_h=5)["hit"].to_dict() == {"drug": True, "seeded": False}
    assert bench.details(window_h=(0, 13))["hit"].to_dict() == {"drug": False, "seeded": True}
    with pytest.raises(InputError, match="leave 3 frames to test"):
        bench.details(dosing_time_h=27)


def test_a_series_shows_a_trend_where_no_dose_is_a_hit(bench):
    bench.add("control", 4)
    for rank in range(1, 9):
        bench.add("weak", dose=2.0**rank, shift=0.05 * rank).add("idle", dose=2.0**rank)
    results = bench.add("control", 4).results()
    assert not results.table("hits")["hit"].any()
    curves = results.table("dose_response").set_index("condition")
    assert curves["trend"].to_dict() == {"idle": False, "weak": True}


def test_a_pilot_gives_its_noise_and_more_cells_need_fewer_wells(bench):
    noise = bench.add("control", 24, well_sd=0.4).results().table("well_noise")
    looks = noise[noise["feature"].isin(bench.features)]
    # Cells vary by the root of 1 + 0.5² + 0.4², of which 0.5 lasts and 1 wanders.
    assert looks["well_sd"].mean() == pytest.approx(0.4 / 1.19, rel=0.25)
    assert 0.5 / 1.19 < looks["cell_sd"].mean() < 1.12 / 1.19
    plan = wells_needed(noise, 0.8, feature="a", cells=[5, 500], conditions=10, power=0.8)
    assert plan["wells"][0] > plan["wells"][1] > 1
    assert plan["power"].ge(0.8).all()
    with pytest.raises(InputError, match='no feature "z"'):
        wells_needed(noise, 1, feature="z", cells=[], conditions=1, power=0.8)
