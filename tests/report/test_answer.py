"""The hits' cards, and what stands in for them."""

import numpy as np
import pandas as pd
import pytest

from morphoscale.report.changes import Change, changes_of
from morphoscale.report.comparisons import compared_wells, typical_pair
from morphoscale.report.sections.answer import answer
from morphoscale.report.sections.corrections import corrections
from morphoscale.report.sections.hit_cards import hit_cards


def first_hit(findings):
    return next(findings.hits.itertuples())


def corrected(*rows):
    return pd.DataFrame(rows, columns=["well", "kind", "applied"]).assign(plate="1")


def test_a_feature_changes_in_its_own_unit(findings_of, tracks_run, awkward):
    sizes = tracks_run.cells().compute().query("well != 'B04'")["size"]
    row = {"condition": awkward, "dose": np.nan, "kind": "feature", "control": 0, "difference": 1}
    findings = findings_of(
        hit_changes=pd.DataFrame([row | {"name": "size", "description": "size"}])
    )
    (size,) = (each for each in changes_of(findings, first_hit(findings)) if each.what == "Size")
    assert (size.control, size.treated) == pytest.approx(
        (sizes.mean(), sizes.mean() + sizes.std()), rel=0.01
    )


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        (Change("Speed", 31.2, 12.4, "µm/h"), "Speed from 31 µm/h to 12 µm/h"),
        (Change("Area", 1210, 1240, "µm²"), "Area from 1,210 µm² to 1,240 µm²"),
        (Change("Graininess", np.nan, -0.412, "SD"), "Graininess 0.41 SD lower"),
    ],
)
def test_a_change_reads_as_a_phrase(change, phrase):
    assert change.phrase == phrase


def test_a_stratum_and_a_contrast_are_set_beside_their_own_controls(findings_of):
    scores = findings_of().table("well_scores")
    lines = np.where(scores["well"].isin(["A03", "A04", "B02", "B03"]), "HeLa", "U2OS")
    details = findings_of().hits.head(1).assign(comparison="HeLa", contrast="", control="control")
    findings = findings_of(well_scores=scores.assign(comparison=lines), hit_details=details)
    sides = compared_wells(findings, first_hit(findings))
    assert [list(side["well"]) for side in sides] == [["A03", "A04"], ["B02"]]
    against = details.assign(comparison="HeLa, rescue", contrast="rescue", control="inert")
    assert list(typical_pair(findings, next(against.itertuples()))["well"]) == ["B03", "B02"]


def test_what_qualifies_a_hit_is_on_its_card(findings_of):
    details = findings_of().hits.head(1).assign(qc="B01 (blurred)", toxic=True, interaction_q=0.01)
    edits = corrected(("B01", "link", True), ("B02", "add", True), ("B02", "approve", True))
    (card,) = hit_cards(findings_of(hit_details=details, corrections=edits)).cards
    said = " ".join([card.summary, *card.cautions])
    for caution in (
        "B01 (blurred)",
        "Toxic",
        "between strata",
        "2 corrections in its wells, and 0",
    ):
        assert caution in said
    assert {"toxic", "QC", "corrected"} <= set(card.tags)


def test_corrections_are_counted_by_condition(findings_of):
    edits = corrected(
        *[("B03", "merge", True), ("B03", "delete", True), ("B03", "link", False)],
        *[("C05", "unlink", True), ("A01", "approve", True)],
    )
    table = corrections(findings_of(corrections=edits))
    assert table.columns == ["Condition", "Wells", "Masks", "Links", "No longer apply"]
    assert [[cell.text for cell in row] for row in table.rows] == [
        ["control", "4", "0", "0", "0"],
        ["drug at 100", "1", "0", "1", "0"],
        ["inert", "2", "2", "0", "1"],
    ]
    assert corrections(findings_of()) is None


def test_with_no_hits_the_closest_condition_is_named(findings_of, awkward):
    details = findings_of().table("hit_details").assign(hit=False, q_value=0.4)
    why = answer(findings_of(hit_details=details)).blocks[0]
    assert why.title == "Why there are no hits"
    assert f'The closest is "{awkward}", with q = 0.4 from 2 wells.' in " ".join(
        item.text for item in why.items
    )


def test_poor_masks_are_a_failed_check_beside_the_headline(findings_of):
    checked = findings_of().table("well_qc")
    flags = np.where(checked["well"] == "A02", "blurred; poor masks", "")
    opening = answer(findings_of(well_qc=checked.assign(flags=flags)))
    assert "failed: Masks" in next(iter(opening.alerts))
    (failed,) = (block for block in opening.blocks if block.title == "Checks that failed")
    assert "poor masks in 1 of 13 wells (A02)" in failed.items[0].text
