import numpy as np
import pandas as pd
import pytest
from scipy import stats

import morphoscale as ms
from benchmarks.walkers import colony, walks
from morphoscale.analysis.readouts.wording import lead_with_readouts
from morphoscale.design.wells import well_name


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def measure(wells, conditions=None, doses=np.nan, **units):
    names = [well_name(*divmod(place, 12)) for place in range(len(wells))]
    cells = pd.concat([cells.assign(well=name) for name, cells in zip(names, wells, strict=True)])
    design = pd.DataFrame({"well": names, "condition": conditions or "control", "dose": doses})
    return ms.measure_readouts(cells, ms.PlateDesign(design), **units)


def rows(results, condition="control"):
    return results.table("readouts").query("condition == @condition").set_index("readout")


def test_a_slower_condition_is_said_in_real_units(rng):
    wells = [walks(rng, 150, 40, noise=1, speed=speed) for speed in (3, 3, 3, 1.2, 1.2, 1.2)]
    results = measure(wells, ["control"] * 3 + ["drug"] * 3, interval_min=6, pixel_size_um=1)
    table, drug = results.table("readouts"), rows(results, "drug")
    assert drug.loc[["speed", "persistence_time", "diffusion"], "unit"].tolist() == [
        *("µm/h", "h", "µm²/h")
    ]
    assert drug.loc["speed", "value"] == pytest.approx(12, rel=0.1)
    assert drug.loc["speed", "control"] == pytest.approx(rows(results).loc["speed", "value"])
    assert drug.loc["persistence_time", "value"] == pytest.approx(0.4, rel=0.1)
    assert drug.loc["persistence_time", "q_value"] > 0.05
    assert drug.loc["speed", ["n_wells", "interval_over"]].tolist() == [3, "wells"]
    details = pd.DataFrame({"condition": ["drug", "other"], "dose": np.nan, "reason": ""})
    hits = ms.Results({"hit_details": details.assign(summary="Cells differ.")})
    said = lead_with_readouts(hits, table).table("hit_details")["summary"]
    assert said[0].startswith("speed {control:.0f} to {value:.0f} µm/h".format(**drug.loc["speed"]))
    assert said[0].endswith(". Cells differ.")
    assert said[1] == "Cells differ."


def test_a_pilot_has_intervals_over_lineages_and_no_p_values(rng):
    results = measure([colony(rng, death=0.003), colony(rng, death=0.01)], ["control", "drug"])
    table = results.table("readouts").dropna(subset="value")
    assert {"speed", "doubling_time", "cycle_time", "death_rate"} <= set(table["readout"])
    assert (table["interval_over"] == "lineages").all()
    assert table["value"].between(table["low"], table["high"]).all()
    assert table["p_value"].isna().all()
    assert rows(results).loc[["speed", "cycle_time"], "unit"].tolist() == ["px/frame", "frames"]
    assert len(results.notes) == 2


def test_a_crowded_well_counts_as_one_replicate(rng):
    wells = [walks(rng, n, 30, speed=speed) for n, speed in ((40, 1), (40, 1), (400, 4))]
    speed = rows(measure(wells)).loc["speed"]
    assert speed["value"] == pytest.approx(2, rel=0.05)
    assert speed["low"] < 1


def test_what_the_data_cannot_support_is_empty_with_its_reason(rng):
    table = rows(measure([walks(rng, persistence=0)]))
    assert table.loc[table["value"].isna(), "reason"].to_dict() == {
        "persistence_time": "no course is seen to last beyond the next frame",
        "area": "no whole cell has an area",
        "confluence": "it needs the images",
        "doubling_time": "the count does not clearly grow",
        "cycle_time": "no well has a division",
        "division_rate": "no well has a division",
        "death_rate": "dead cells are not marked",
    }
    stills = rows(measure([walks(rng, frames=1).assign(area_px=5)], pixel_size_um=2))
    assert stills["value"].dropna().to_dict() == {"area": 20, "count": 100}


@pytest.mark.parametrize("spread", [0.2, 0.5])
def test_the_cycle_time_holds_in_a_movie_of_two_cycles(rng, spread):
    cells = colony(rng, 500, 60, 30, spread, loss=0.005)
    assert rows(measure([cells])).loc["cycle_time", "value"] == pytest.approx(30, rel=0.05)


def test_a_movie_shorter_than_the_cycle_gives_none(rng):
    cycle = rows(measure([colony(rng, 500, 25, 30, 0.5)])).loc["cycle_time"]
    assert cycle["reason"] == "too many cycles outlast the movie"


def test_a_long_movie_gives_the_same_cycle_from_wider_bins(rng):
    cycle = rows(measure([colony(rng, 100, 330, 110)])).loc["cycle_time", "value"]
    assert cycle == pytest.approx(110, rel=0.05)


def test_growth_is_the_slope_of_the_log_count_and_the_rates_make_it_up(rng):
    cells = colony(rng, 300, death=0.005)
    value = rows(measure([cells]))["value"]
    counts = cells[~cells["dead"]].groupby("frame").size()
    slope = np.polyfit(counts.index, np.log(counts), 1)[0]
    assert value["doubling_time"] == pytest.approx(np.log(2) / slope, rel=0.002)
    assert value["death_rate"] == pytest.approx(0.005, rel=0.1)
    assert value["division_rate"] - value["death_rate"] == pytest.approx(slope, rel=0.1)


def test_survival_agrees_with_scipy(rng):
    for event, cells in {
        "division": colony(rng, loss=0.01, death=0.005),
        "death": colony(rng, 200, cycle=1e9, loss=0.01, death=0.02),
    }.items():
        tracks = ms.measure_tracks(cells)
        tracks = tracks[tracks["mother"] > 0] if event == "division" else tracks
        met = tracks["fate"] == event
        # A division follows the mother's last frame, and a death the last that she is alive in.
        times = tracks["duration"] + (met if event == "division" else 0)
        expected = stats.ecdf(stats.CensoredData.right_censored(times, ~met)).sf
        curve = measure([cells]).table("survival").query("event == @event")
        assert curve["survival"].min() < 0.3
        np.testing.assert_allclose(curve["survival"], expected.evaluate(curve["time"]), atol=1e-9)


def test_one_death_among_wells_with_none_is_no_difference(rng):
    wells = [walks(rng, 10, 10).assign(dead=False) for _ in range(14)]
    wells[-1].loc[99, "dead"] = True
    results = measure(wells, ["control"] * 12 + ["drug"] * 2)
    assert rows(results, "drug").loc["death_rate", "p_value"] > 0.05
    assert rows(results).loc["death_rate", "high"] == pytest.approx(3.689 / (12 * 90), rel=0.01)


def test_cells_that_crawl_one_way_are_directed_from_when_they_start(rng):
    cells = walks(rng, 200, 49, noise=0.5, speed=0.3)
    cells["y"] -= 2 * (cells["frame"] - 24).clip(lower=0)
    course = measure([cells]).table("readouts_over_time").set_index(["readout", "frame"])["value"]
    assert course["directedness"].loc[:22].max() < 0.25
    assert course["directedness"].loc[27:].min() > 0.9
    assert course["directedness_y"].loc[27:].max() < -0.9


def test_each_readout_has_its_own_ec50(rng):
    doses = np.repeat([0, *np.geomspace(0.01, 100, 7)], 2)
    wells = [
        walks(rng, 60, 20, speed=1 + 2 / (1 + dose / 0.3)).assign(
            area_px=100 + 100 / (1 + (dose / 3) ** 2) + rng.normal()
        )
        for dose in doses
    ]
    results = measure(wells, ["control"] * 2 + ["drug"] * 14, doses)
    curves = results.table("readout_curves").set_index("readout")
    assert curves.loc["speed", "low"] < 0.3 < curves.loc["speed", "high"] < 1
    assert curves.loc["area", "ec50"] == pytest.approx(3, rel=0.1)
    assert curves.loc["area", "bottom"] == pytest.approx(200, rel=0.02)
    assert curves.loc["count", "reason"] == "no dose differs from the control"


def test_intervals_and_tests_follow_dishes_and_own_vehicles(rng):
    speeds = {"control": (1, 1), "ethanol": (2, 2.4), "drug": (2.1, 2.5)}
    wells = pd.DataFrame(
        (f"{row}0{3 * dish + place + 1}", condition, f"{condition} {dish}", speed)
        for row, condition in zip("BCD", speeds, strict=True)
        for dish, speed in enumerate(speeds[condition])
        for place in range(3)
    ).set_axis(["well", "condition", "dish", "speed"], axis=1)
    cells = pd.concat(
        walks(rng, 100, 20, speed=w.speed).assign(well=w.well) for w in wells.itertuples()
    )
    design = ms.PlateDesign(wells, replicate="dish", controls={"drug": "ethanol"}, position=False)
    speed = rows(ms.measure_readouts(cells, design), "drug").loc["speed"]
    assert speed["interval_over"] == "dish"
    assert speed["high"] > 4
    assert speed["control"] == pytest.approx(2.2, rel=0.05)
    assert speed["p_value"] > 0.2


def test_each_stratum_has_its_own_values_controls_and_tests(rng):
    wells = pd.DataFrame(
        {
            "well": [well_name(1, place) for place in range(13)],
            "condition": 2 * (3 * ["control"] + 3 * ["drug"]) + ["lone"],
            "line": 6 * ["slow"] + 7 * ["fast"],
            "speed": np.repeat([1, 1, 4, 2, 3], 3)[:13],
        }
    )
    cells = pd.concat(
        walks(rng, 150, 20, speed=w.speed).assign(well=w.well) for w in wells.itertuples()
    )
    results = ms.measure_readouts(cells, ms.PlateDesign(wells, strata="line"))
    speed = results.table("stratum_readouts").query("readout == 'speed' and condition != 'control'")
    assert speed[["line", "n_wells"]].to_numpy().tolist() == [["fast", 3], ["fast", 1], ["slow", 3]]
    assert speed["value"].tolist() == pytest.approx([2, 3, 1], rel=0.05)
    assert speed["control"].tolist() == pytest.approx([4, 4, 1], rel=0.05)
    details = pd.DataFrame({"condition": "drug", "comparison": ["fast", "slow"], "dose": np.nan})
    hits = ms.Results({"hit_details": details.assign(reason="", summary="")})
    said = lead_with_readouts(hits, *map(results.table, ("readouts", "stratum_readouts")))
    fast, slow = said.table("hit_details")["changed_readouts"]
    assert (fast.startswith("speed "), slow) == (True, "")


@pytest.mark.parametrize("span", [{"window_h": (20, 39)}, {"dosing_time_h": 20}])
def test_values_are_of_the_span_tested_and_the_time_course_of_the_whole_movie(rng, span):
    cells = walks(rng, 100, 40, speed=1).assign(well="B02", time_h=lambda table: table["frame"])
    cells["x"] += 3 * (cells["frame"] - 19).clip(lower=0)
    wells = pd.DataFrame({"well": ["B02"], "condition": "control"})
    results = ms.measure_readouts(cells, ms.PlateDesign(wells, **span))
    cut = ms.measure_readouts(cells.query("frame >= 20"), ms.PlateDesign(wells))
    assert rows(results)["value"].tolist() == pytest.approx(
        rows(cut)["value"].tolist(), nan_ok=True
    )
    course = results.table("readouts_over_time").query("readout == 'speed'")["value"]
    assert course.iloc[[0, -1]].tolist() == pytest.approx([1, 3.1], rel=0.1)
    assert "Readouts are of 20 to 39 h." in " ".join(results.notes)
