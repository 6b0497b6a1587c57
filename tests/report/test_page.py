"""What the page says, for tables that a small run does not give."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from morphoscale.config import load_settings
from morphoscale.design.wells import well_name
from morphoscale.keys import POOLED
from morphoscale.report import style
from morphoscale.report.blocks import Chart
from morphoscale.report.cutouts.gather import HIT_BYTES, WELL_BYTES
from morphoscale.report.data import MOST_HITS, HitPictures, Picture, Pictures
from morphoscale.report.page import SECTIONS, render
from morphoscale.report.sections.methods import methods


def without_charts(_, draws):
    return [""] * len(draws)


def text_of(findings):
    return html.unescape(re.sub(r"<[^>]+>", "", render(findings, without_charts)))


def chart(findings, title):
    blocks = (block for section in SECTIONS for block in section(findings).blocks)
    return next(b for b in blocks if isinstance(b, Chart) and b.title == title)


def test_every_analysis_has_its_place(findings_of):
    titles = {block.title for section in SECTIONS for block in section(findings_of()).blocks}
    assert titles >= {
        *(
            "All comparisons",
            "Dose response",
            "EC50",
            "Assay window (Z\N{PRIME})",
            "Excluded wells",
        ),
        *("Which hits resemble each other", "Cell counts", "States over time"),
        *("Density and flow", "Density over time", "Overlap between conditions", "Dwell times"),
        *("Single cells on the map", "Transition networks", "Pathways between states"),
        *("Chapman-Kolmogorov test", "Coverage, locality and likelihood"),
    }


def test_every_note_failed_check_and_failure_is_said_before_the_plates(findings_of):
    findings = findings_of()
    notes = {"frames": ["A file is <torn>."], "later": ["One.", "Two."]}
    failures = {"plate 1, well A01, field 1": "OSError: no disk"}
    manifest = findings.manifest.model_copy(update={"notes": notes, "failures": failures})
    verdicts = findings.table("verdicts").assign(passed=lambda t: t["topic"] != "markov")
    opening, _, rest = text_of(
        replace(findings_of(verdicts=verdicts), manifest=manifest)
    ).partition("Click a well")
    failed = verdicts.loc[~verdicts["passed"], "sentence"]
    for said in ("A file is <torn>.", "One.", "Two.", "OSError: no disk", *failed):
        assert said in opening
    assert "1 of 13 fields failed" in opening
    assert "1 check failed: Markov model" in opening.partition("What changed")[0]
    assert "Checks 1 check failed: Markov model" in rest
    assert [said for said in verdicts["sentence"] if said not in rest] == []


@pytest.mark.parametrize(
    ("change", "headline"),
    [
        ({"hit": False}, "No hits among 7 conditions."),
        ({"hit": False, "p_value": np.nan, "effect": np.nan}, "No condition could be tested."),
    ],
)
def test_the_headline_says_when_there_are_no_hits(findings_of, change, headline):
    details = findings_of().table("hit_details").assign(**change)
    assert headline in text_of(findings_of(hit_details=details))


def test_the_methods_follow_the_settings(findings_of):
    findings = findings_of()
    text = text_of(findings).rpartition("were analysed with")[2]
    for said in ("over 3 frames", "10 neighbours", "set to 3", "1 excluded well", "Copperman"):
        assert said in text
    assert "segmented" not in text


@pytest.mark.parametrize(
    ("asked", "used", "said"),
    [
        ("cellpose_if_available", "builtin", "the built-in U-Net"),
        ("cellpose_if_available", "cellpose cpsam_v2", "Cellpose (cpsam_v2; 1 round)"),
        ("mine.safetensors", "mine.safetensors", "a U-Net trained for these images"),
    ],
)
def test_the_methods_name_the_segmenter_that_ran(findings_of, asked, used, said):
    findings = findings_of()
    manifest = findings.manifest.model_copy(update={"channel": "P", "weights": {used: "0"}})
    settings = load_settings(values={"segment.model": asked})
    prose = methods(replace(findings, manifest=manifest, settings=settings)).blocks[0]
    assert f"with {said}." in prose.paragraphs[0]


def test_a_fitted_curve_passes_through_its_ec50(findings_of):
    fit = {"status": "fit", "ec50": 1, "low": 0, "high": 3, "hill_slope": 2, "bottom": 0, "top": 4}
    curves = findings_of().table("dose_response").assign(**fit)
    (ax,) = chart(findings_of(dose_response=curves), "Dose response").draw().axes
    decades, response = max((line.get_data() for line in ax.lines), key=lambda xy: len(xy[0]))
    assert np.interp(0, decades, response) == pytest.approx(2, abs=0.01)


def test_the_sweep_has_a_panel_for_each_measure_and_a_line_for_each_null(findings_of):
    axes = {
        "length": [1, 4],
        "dimensions": [2, 3],
        "measure": ["overlap", "baseline", "locality", "log_likelihood"],
        "data": ["observed", "paper_null", "track_shuffle"],
    }
    sweep = pd.MultiIndex.from_product(axes.values(), names=list(axes)).to_frame(index=False)
    sweep = sweep.assign(value=1, low=0, high=2, recommended=sweep["length"] == 4, held_out="wells")
    panels = chart(findings_of(sweep=sweep), "Sweep over snippet length").draw().axes
    assert len(panels) == 6
    assert [list(line.get_xdata()) for line in panels[0].lines] == [[0, 2]] * 3 + [[2, 2]]


def test_novel_cells_are_listed_by_well(findings_of):
    novelty = pd.DataFrame([("1", "A02", 200, 50, 0.25)])
    novelty.columns = ["plate", "well", "n_snippets", "n_novel", "share"]
    assert "A02control20025%" in text_of(findings_of(novelty=novelty))


def test_a_state_keeps_its_colour_when_a_lower_one_is_merged_away(findings_of):
    occupancy = findings_of().table("occupancy").query("state != 2")
    ax = chart(findings_of(occupancy=occupancy), "States over time").draw().axes[0]
    assert [line.get_color() for line in ax.lines] == [style.state_colour(n) for n in (1, 3)]


@pytest.mark.slow
def test_384_wells_with_hundreds_of_conditions_stay_under_25_mb(findings_of, tracks_run):
    """Each well and condition takes the rows of one real one, and pictures fill their budgets."""
    plate = pd.DataFrame({"well": [well_name(*place) for place in np.ndindex(16, 24)]})
    plate["condition"] = ["control"] * 32 + [f"compound {n}" for n in range(352)]
    tables = {}
    for name in tracks_run.tables:
        table = tracks_run.table(name)
        if "well" in table and name not in ("examples", "trajectories", "dose_points"):
            one = table[table["well"] == "A01"].drop(columns=["well", "condition"], errors="ignore")
            tables[name] = one.merge(plate[[c for c in plate if c in table]], how="cross")
        elif {"condition", "dose"} <= set(table) and "well" not in table:
            one = table[table["condition"] == "inert"].drop(columns="condition")
            names = plate[["condition"]].drop_duplicates().iloc[int(name.startswith("hit")) :]
            tables[name] = pd.concat(
                [table[table["condition"] == POOLED], one.merge(names, "cross")]
            )
    tables["hit_details"]["hit"] = True
    noise = np.random.default_rng(0).bytes
    side = Picture(noise(HIT_BYTES // MOST_HITS // 2), "")
    pictures = Pictures(
        hits=dict.fromkeys(range(MOST_HITS), HitPictures(side, side, "")),
        wells={("1", well): [Picture(noise(WELL_BYTES // 384), "")] for well in plate["well"]},
        overlays=[Picture(noise(300_000), "")] * 4,
        states=dict.fromkeys((1, 2, 3), [Picture(noise(24_000), "")] * 40),
    )
    page = render(replace(findings_of(**tables), pictures=pictures))
    assert len(page.encode()) < 25_000_000
    assert "352 hits among 352 conditions." in page
    assert "Shown: 8 of 353 conditions, the control and the strongest effects." in page
