import numpy as np
import pandas as pd
import pytest
from scipy import stats

from morphoscale.analysis.clusters.cluster_tables import chi_squares
from morphoscale.analysis.contrasts import share_tests, transition_differences
from morphoscale.analysis.labels import share_table
from morphoscale.design.plate_design import PlateDesign


def design_of(*conditions):
    wells = [f"A{number:02}" for number in range(1, len(conditions) + 1)]
    return PlateDesign(pd.DataFrame({"well": wells, "condition": conditions}))


def test_chance_differences_between_wells_fool_the_chi_square_but_not_the_well_test():
    rng, design = np.random.default_rng(0), design_of(*["control"] * 3, *["drug"] * 3)
    plates = rng.multinomial(1000, rng.dirichlet([30] * 4, (100, 6))).astype(float)
    table = pd.concat(
        share_tests(design, "cluster", np.arange(1, 5), counts).assign(
            **chi_squares(design, counts)
        )
        for counts in plates
    )
    assert (table["p_value"] < 0.05).mean() < 0.08
    assert (table["chi_square_p"] < 0.05).mean() > 0.3


def test_a_difference_in_transitions_is_a_t_test_among_wells_with_enough_links():
    stays = np.array([90, 88, 93, 70, 74, 71, 1])
    counts = np.zeros((7, 2, 2))
    counts[:, 0] = np.column_stack([stays, 100 - stays])
    counts[6, 0, 1] = 2
    design = design_of(*["control"] * 3, *["drug"] * 4)
    table = transition_differences(design, "cluster", np.array([1, 4]), counts)
    rows = table.set_index(["condition", "from_cluster", "to_cluster"])
    expected = stats.ttest_ind(stays[3:6] / 100, stays[:3] / 100)
    found = rows.loc[("drug", 1, 1), ["n_wells", "p_value", "low", "high"]].tolist()
    assert found == pytest.approx([3, expected.pvalue, *expected.confidence_interval()])
    assert rows.loc[("drug", 4, 1), ["difference", "p_value"]].isna().all()


def test_an_interval_needs_two_wells_and_is_never_narrower_than_counting_allows():
    design = design_of(*["drug"] * 3)
    counts = np.array([[[10, 0], [5, 5]], [[10, 0], [0, 0]], [[10, 0], [0, 0]]], float)
    table = share_table(design, {"start": [1, 2], "end": [1, 2]}, counts, 0)
    rows = table[table["condition"] == "drug"].set_index(["start", "end"])
    wilson = stats.binomtest(0, 30).proportion_ci(method="wilson")
    assert rows.loc[(1, 2), ["low", "high"]].tolist() == pytest.approx(wilson, abs=1e-4)
    assert rows.loc[2, ["low", "high"]].isna().all(axis=None)


def test_a_well_with_no_condition_has_no_part_in_a_contrast():
    counts = np.array([[50, 50], [52, 48], [0, 100], [80, 20], [82, 18]], float)
    design = design_of("control", "control", "unmapped", "drug", "drug")
    table = share_tests(design, "state", np.array([1, 2]), counts)
    assert table["condition"].tolist() == ["drug", "drug"]
    assert table["difference"].tolist() == pytest.approx([0.3, -0.3])
