import numpy as np
import pandas as pd
import pytest

from morphoscale.design.plate_design import PlateDesign
from morphoscale.design.roles import exclude_wells
from morphoscale.errors import InputError
from morphoscale.screen.settings import ScreenSettings

WELLS = pd.DataFrame(
    {
        "plate": ["p1", "p1", "p2"],
        "well": ["A01", "B02", "B02"],
        "condition": ["Control", "drug", "drug"],
        "excluded": ["", "dried out", ""],
    }
)


def design_of(**settings):
    chosen = ScreenSettings(**settings)
    wells, _ = exclude_wells(WELLS, chosen.exclude)
    return PlateDesign(wells, chosen.control, chosen.positive_control)


@pytest.mark.parametrize(
    ("exclude", "reasons"),
    [
        ("b2", ["", "dried out", "listed in screen.exclude"]),
        (["p1:A1"], ["listed in screen.exclude", "dried out", ""]),
        ({"p2:B02": "bubble"}, ["", "dried out", "bubble"]),
    ],
)
def test_exclusions_join_the_maps(exclude, reasons):
    wells = design_of(exclude=exclude).wells
    assert wells["excluded"].tolist() == reasons


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"control": "contrl"}, 'Did you mean "Control"'),
        ({"positive_control": "taxol"}, '--positive-control "taxol": no well'),
        ({"positive_control": "control"}, "cannot be both"),
        ({"exclude": ["C03"]}, 'no well "C03"'),
        ({"exclude": ["drug"]}, '"drug" is not a well'),
        ({"exclude": ["p3:B02"]}, 'no plate "p3". There are: p1, p2'),
        ({"exclude": ["A01", "B02"]}, "Every well is excluded"),
    ],
)
def test_a_mistake_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        design_of(**settings)


def test_the_default_control_is_found_in_any_letter_case():
    assert PlateDesign(WELLS).control == "Control"
    assert PlateDesign(WELLS[1:]).control is None


def test_replicates_and_comparisons_come_from_one_grouping():
    wells = pd.DataFrame(
        [
            ("a1", "DMSO", 0.1, ""),
            ("a2", "drug", 1, ""),
            ("a3", "DMSO", 0.5, ""),
            ("a4", "drug", 10, ""),
            ("a5", "unmapped", np.nan, ""),
            ("a6", "drug", 1, "bubble"),
            ("a7", "drug", 1, None),
        ],
        columns=["well", "condition", "dose", "excluded"],
    )
    design = PlateDesign(wells, control="dmso")
    names = design.included["well"]
    assert {str(group): names[group.wells].tolist() for group in design.conditions} == {
        "DMSO": ["A01", "A03"],
        "drug at 1": ["A02", "A07"],
        "drug at 10": ["A04"],
        "unmapped": ["A05"],
    }
    assert design.compared["well"].tolist() == ["A01", "A02", "A03", "A04", "A07"]
    assert design.model.treatment.tolist() == [0, 1, 0, 2, 1]


@pytest.mark.parametrize(
    ("wells", "message"),
    [
        (WELLS.drop(columns="condition"), 'column "condition"'),
        (WELLS.assign(plate="p"), "B02 twice"),
    ],
)
def test_a_table_that_is_no_design_is_refused(wells, message):
    with pytest.raises(InputError, match=message):
        PlateDesign(wells)
