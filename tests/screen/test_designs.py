import numpy as np
import pandas as pd
import pytest
from scipy import stats

import morphoscale as ms
from morphoscale.design.wells import well_name


def two_lines(bench, gap):
    for line, level in (("A", 0), ("B", gap)):
        effects = {"control": 0, "idle": 0, "both": 1.5, "one": 1.5 * (line == "A")}
        for name, effect in effects.items():
            bench.add(name, 3, shift=level + effect, columns={"cell_line": line})
    return bench


def test_lines_whose_controls_differ_are_strata_unasked(bench):
    results = two_lines(bench, 4).results()
    table = results.table("hits").set_index(["condition", "cell_line"]).sort_index()
    assert table.index[table["hit"]].tolist() == [("both", "A"), ("both", "B"), ("one", "A")]
    assert table["interaction_q"]["one", "A"] < 0.05 < table["interaction_q"]["idle", "A"]
    assert "Each cell_line is compared with its own controls, since" in " ".join(results.notes)


def test_a_column_that_divides_nothing_is_a_stratum_only_if_asked(bench):
    for place, name in enumerate(4 * ["control", "idle"]):
        bench.add(name, 2, columns={"Donor": "xy"[place // 4]})
    assert "Donor" not in bench.details()
    assert sorted(bench.details(strata=["donor"])["Donor"]) == ["x", "y"]


def test_own_vehicles_and_named_contrasts(bench):
    bench.add("control", 3).add("ethanol", 3, shift=2).add("ligand", 3, speed=3)
    bench.add("in ethanol", 3, shift=2).add("drug + ligand", 3)
    contrasts = {"blocks": ("drug + ligand", "ligand")}
    table = bench.results(controls={"in ethanol": "ethanol"}, contrasts=contrasts).table("hits")
    assert table.set_index(["condition", "control", "contrast"])["hit"].to_dict() == {
        ("ethanol", "control", ""): True,
        ("ligand", "control", ""): True,
        ("in ethanol", "ethanol", ""): False,
        ("drug + ligand", "control", ""): False,
        ("drug + ligand", "ligand", "blocks"): True,
    }


def test_a_hit_shows_its_effect_on_each_plate(bench):
    for plate, shift in (("1", 2), ("2", 2), ("3", 0)):
        bench.add("control", 3, plate=plate).add("drug", 3, plate=plate, shift=shift)
    effects = bench.results().table("hit_replicates").set_index("replicate")["effect"]
    assert min(effects["1"], effects["2"]) > 4 * abs(effects["3"])


@pytest.mark.parametrize("crossed", [False, True])
def test_a_replicates_wells_count_once(crossed):
    unit, rng = np.repeat(np.arange(6), 3), np.random.default_rng(0)
    y = unit % 2 + rng.normal(size=6)[unit] + rng.normal(0, 0.1, 18)
    wells = pd.DataFrame(
        {"well": [well_name(0, k) for k in range(18)], "dish": unit // (1 + crossed)}
    )
    wells["condition"] = np.where(unit % 2, "drug", "control")
    model = ms.PlateDesign(wells, replicate="dish", position=False).model
    test = stats.ttest_rel if crossed else stats.ttest_ind
    expected = test(*y.reshape(3, 2, 3).mean(axis=2).T).pvalue
    assert model.fit(y[:, None]).p_values()[1, 0] == pytest.approx(expected)
    assert model.replicates.tolist() == [3, 3]


def test_a_crossed_factor_of_the_map_becomes_strata_of_the_control_asked_for(tmp_path):
    (tmp_path / "map.csv").write_text(
        "well,Treatment,Genotype,vehicle\nA1,DMSO,WT,\nA2,taxol,WT,\nA3,DMSO,KO,\nA4,taxol,KO,\n"
        "A5,water,WT,\nA6,EGF,WT,water\n"
    )
    design = ms.PlateDesign.read(tmp_path / "map.csv", control="DMSO")
    assert (design.strata, design.controls) == (("Genotype",), {"EGF": "water"})
    assert design.treatments["condition"].tolist() == ["DMSO", "EGF", "taxol", "water"]
    assert ms.PlateDesign.read(tmp_path / "map.csv", control="DMSO, WT").strata is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"strata": "line"}, 'screen.strata: the plate map has no column "line"'),
        ({"replicate": "dish"}, '"dish" is blank for A02'),
        ({"controls": {"drug": "oil"}}, 'screen.controls "oil": no well'),
        ({"contrasts": {"x": ("drug", "drug")}}, "cannot be compared with itself"),
    ],
)
def test_a_design_that_the_map_cannot_meet_is_refused(settings, message):
    wells = pd.DataFrame(
        {"well": ["A1", "A2"], "condition": ["control", "drug"], "dish": ["a", ""]}
    )
    with pytest.raises(ms.InputError, match=message):
        ms.PlateDesign(wells, **settings)


def test_a_table_of_wells_is_tested_in_any_units_and_its_faults_are_named():
    wells = pd.DataFrame({"well": [f"b{k}" for k in range(1, 10)]})
    design = ms.PlateDesign(wells.assign(condition=3 * ["control", "drug", "idle"]))
    values = np.random.default_rng(0).normal(size=(9, 2)) + np.tile([0, 9, 0], 3)[:, None] * [1, 0]
    table = wells.assign(small=1e-4 * values[:, 0], large=1e6 * values[:, 1], flat=1.0, note="x")
    assert ms.call_well_hits(table, design).query("hit")["condition"].tolist() == ["drug"]
    with pytest.raises(ms.InputError, match='no column "note" of numbers'):
        ms.call_well_hits(table, design, features=["note"])
    with pytest.raises(ms.InputError, match="lists well B01 twice"):
        ms.call_well_hits(pd.concat([table, table]), design)
