import numpy as np
import pandas as pd
import pytest
from scipy import stats

from morphoscale.pipeline.analyze.layout import Design, Group
from morphoscale.pipeline.clusters.contrasts import fraction_tests, transition_differences
from morphoscale.pipeline.clusters.tally import Ratios
from morphoscale.screen.plan import Plan


def plan_of(*conditions):
    wells = pd.DataFrame({"plate": "1", "well": range(len(conditions)), "condition": conditions})
    return Plan.of(wells.assign(dose=np.nan, dose_unit=""), "control")


def test_chance_differences_between_wells_fool_the_chi_square_but_not_the_well_test():
    rng, plan = np.random.default_rng(0), plan_of(*["control"] * 3, *["drug"] * 3)
    plates = rng.multinomial(1000, rng.dirichlet([30] * 4, (100, 6))).astype(float)
    table = pd.concat(fraction_tests(plan, np.arange(1, 5), counts) for counts in plates)
    assert (table["p_value"] < 0.05).mean() < 0.08
    assert (table["chi_square_p"] < 0.05).mean() > 0.3


def test_a_difference_in_transitions_is_a_t_test_among_wells_with_enough_links():
    stays = np.array([90, 88, 93, 70, 74, 71, 1])
    counts = np.zeros((7, 2, 2))
    counts[:, 0] = np.column_stack([stays, 100 - stays])
    counts[6, 0, 1] = 2
    plan = plan_of(*["control"] * 3, *["drug"] * 4)
    table = transition_differences(plan, np.array([1, 4]), counts)
    rows = table.set_index(["condition", "from_cluster", "to_cluster"])
    expected = stats.ttest_ind(stays[3:6] / 100, stays[:3] / 100)
    found = rows.loc[("drug", 1, 1), ["n_wells", "p_value", "low", "high"]].tolist()
    assert found == pytest.approx([3, expected.pvalue, *expected.confidence_interval()])
    assert rows.loc[("drug", 4, 1), ["difference", "p_value"]].isna().all()


def test_an_interval_needs_two_wells_and_is_never_narrower_than_counting_allows():
    design = Design([(), (), ()], [Group("drug", np.nan, [0, 1, 2])], np.zeros(1), np.nan)
    counts = np.array([[[10, 0], [5, 5]], [[10, 0], [0, 0]], [[10, 0], [0, 0]]], float)
    table = Ratios(design, 0).shares({"start": [1, 2], "end": [1, 2]}, counts)
    rows = table[table["condition"] == "drug"].set_index(["start", "end"])
    wilson = stats.binomtest(0, 30).proportion_ci(method="wilson")
    assert rows.loc[(1, 2), ["low", "high"]].tolist() == pytest.approx(wilson, abs=1e-4)
    assert rows.loc[2, ["low", "high"]].isna().all(axis=None)
