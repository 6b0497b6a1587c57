import numpy as np
import pandas as pd
import pytest

from morphoscale.screen.counts import count_evidence
from morphoscale.screen.position_effects import position_effects
from morphoscale.screen.quality import check_frames, check_wells, count_events, flags_in_words
from morphoscale.screen.well_model import WellModel


def movie(well="A01", n_cells=100.0):
    key = {"plate": "1", "well": well, "field": 1, "frame": range(20)}
    optics = {"focus": 0.3, "blank": 0.0, "confluence": 0.2, "drift_y": 0.0, "drift_x": 0.0}
    counts = {"n_cells": n_cells, "n_continued": n_cells, "n_divisions": 1.0, "n_dead": np.nan}
    return pd.DataFrame(key | optics | counts | {"status": "ok"})


def test_events_of_a_division_and_a_lost_cell():
    # The second cell of frame 1 divides too, though one daughter is seen a frame late.
    cells = pd.DataFrame(
        {
            "frame": [0, 0, 1, 1, 2, 3],
            "label": [1, 2, 1, 2, 1, 1],
            "parent_frame": [-1, -1, 0, 0, 1, 1],
            "parent_label": [0, 0, 1, 1, 2, 2],
            "dead": [0, 1, 0, 0, 0, 0],
        }
    )
    events = count_events(cells, 4)
    assert {name: counts.tolist() for name, counts in events.items()} == {
        "n_dead": [1, 0, 0, 0],
        "n_continued": [1, 1, 0, 0],
        "n_divisions": [1, 1, 0, 0],
    }


def test_each_fault_is_flagged_in_its_own_frame():
    frames = movie()
    frames.loc[2, ["status", "n_cells"]] = "missing", 0
    frames.loc[5, ["blank", "n_cells"]] = 1, 0
    frames.loc[[1, 4], "n_continued"] = 0
    frames.loc[[8, 9], "focus"] = 0.1
    frames.loc[11:, "drift_x"] = 50
    frames.loc[13, ["n_cells", "n_continued"]] = 20
    frames.loc[16, "n_continued"] = 10
    checked, flags = check_frames(frames)
    words = flags_in_words(flags)
    assert words[words != ""].to_dict() == {
        2: "missing",
        5: "blank",
        8: "blurred",
        9: "blurred",
        11: "stage jump",
        13: "count dip",
        16: "tracks lost",
    }
    assert not check_frames(frames, all_tracked=False)[1]["tracks lost"].any()
    well = check_wells(checked, flags).iloc[0]
    assert well[["n_missing", "n_blank", "n_blurred", "flags"]].tolist() == [1, 1, 2, "blurred"]
    assert (well["growth"], well["max_drift_px"]) == (1, 50)


def test_growth_counts_live_cells_and_needs_no_images():
    doubling = movie("A01", np.repeat([100.0, 200], 10))
    dying = movie("A02").assign(n_dead=np.repeat([0.0, 50], 10))
    frames = pd.concat([doubling, dying], ignore_index=True)
    wells = check_wells(*check_frames(frames.drop(columns=["focus", "blank", "confluence"])))
    assert wells["growth"].tolist() == pytest.approx([2, 0.5], rel=0.01)
    assert wells["dead_share"][1] == 0.25
    assert wells["focus"].isna().all()


@pytest.mark.parametrize("replicates", [1, 3])
def test_toxicity_is_told_from_arrest_and_from_sparse_seeding(replicates):
    kinds = pd.DataFrame(
        {
            "control": (120, 100, 1.4, 0.01),
            "loses cells": (60, 100, 0.4, 0.01),
            "full of corpses": (120, 100, 1.4, 0.4),
            "wiped out": (0, 0, 1, np.nan),
            "arrested": (100, 100, 1.02, 0.01),
            "sparse": (36, 30, 1.4, 0.01),
        },
        index=["n_cells", "n_first", "growth", "dead_share"],
    ).T
    treatment = np.repeat(np.arange(6), replicates)
    wells = kinds.iloc[treatment] * np.random.default_rng(0).lognormal(0, 0.02, (len(treatment), 4))
    design = WellModel(np.zeros_like(treatment), treatment, 6, np.ones(len(treatment)))
    evidence = count_evidence(design, wells)
    assert list(kinds.index[evidence["toxic"]]) == ["loses cells", "full of corpses", "wiped out"]
    assert list(kinds.index[evidence["density"]]) == ["loses cells", "wiped out", "sparse"]


def plate():
    row, column = np.divmod(np.arange(96), 12)
    names = {"plate": "1", "condition": np.arange(96).astype(str), "dose": np.nan}
    noise = np.random.default_rng(0).normal(size=96)
    return pd.DataFrame(names | {"row": row, "column": column, "size": noise})


def test_a_gradient_and_an_edge_effect_are_found_among_single_wells():
    wells = plate()
    on_edge = wells["row"].isin([0, 7]) | wells["column"].isin([0, 11])
    wells = wells.assign(
        sloped=wells["size"] + wells["column"] / 3, dry=wells["size"] + 2 * on_edge
    )
    found = position_effects(wells, ["size", "sloped", "dry"]).query("flagged")
    clearest = found.sort_values("p_value").groupby("measure")["pattern"].first()
    assert clearest.to_dict() == {"dry": "edge", "sloped": "column"}


def test_treatments_laid_out_by_column_are_no_column_effect():
    wells = plate()
    wells = wells.assign(
        condition=wells["column"].astype(str), size=wells["size"] + wells["column"]
    )
    found = position_effects(wells, ["size"])
    assert found["pattern"].tolist() == ["row", "edge"]
    assert not found["flagged"].any()
