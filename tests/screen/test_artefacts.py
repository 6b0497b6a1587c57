from dataclasses import replace

import numpy as np

from benchmarks.hits_plates import PLATES
from benchmarks.well_profiles import compared
from morphoscale.design.plate_design import PlateDesign

SPAN = np.arange(30)[:, None, None]


def test_noisier_positions_are_no_hit_and_hide_no_change_of_speed(bench):
    bench.add("control", 4, speed=2, cells=60).add("noisy", 3, speed=2, cells=60, jitter=1.5)
    table = bench.add("fast", 3, speed=4, cells=60, jitter=1.5).details()
    assert table["hit"].to_dict() == {"fast": True, "noisy": False}
    assert "localisation noise" in table.loc["noisy", "reason"]


def test_noise_that_only_the_slow_cells_feel_is_no_hit(bench):
    speed = np.where(np.arange(100) < 5, 30, 0.5)[:, None]
    bench.add("control", 5, speed=speed, cells=100)
    table = bench.add("noisy", 4, speed=speed, cells=100, jitter=0.5).details()
    assert table.loc["noisy", "p_unadjusted"] < 0.001
    assert table.loc["noisy", ["hit", "imaging"]].tolist() == [False, "localisation noise"]


def test_taking_out_a_shaking_stage_makes_no_hit_of_alignment():
    plate = replace(PLATES["stage_shake"], rows=2, replicates=4, frames=40, cells=12)
    wells, sums = plate.measure(0)
    shaken = compared(sums, PlateDesign(wells)).details().iloc[0]
    assert shaken["p_unadjusted"] < 0.05 < shaken["p_value"]
    assert "shaking of the stage" in shaken["reason"]


def test_what_blur_may_explain_is_no_hit_and_what_it_cannot_is(bench):
    bench.add("control", 3).add("soft", 3, shift=0.9, focus=0.24)
    table = bench.add("fast", 3, shift=0.9, speed=2.5, focus=0.24).details()
    assert table["hit"].to_dict() == {"fast": True, "soft": False}
    assert table.loc["soft", "reason"].startswith("confounded with imaging: a difference in focus")
    for cells in bench.fields.values():
        del cells["frame_focus"]
    assert bench.details().loc["soft", "hit"]


def test_blurred_controls_show_what_blur_does_so_that_a_change_of_looks_is_kept(bench):
    bench.add("control", 6).add("control", 6, shift=1, focus=0.24)
    table = bench.add("soft", 3, shift=1, focus=0.24).add("odd", 3, focus=0.24).details()
    assert table["hit"].to_dict() == {"odd": True, "soft": False}


def test_dead_cells_that_sharpen_the_image_are_no_difference_in_focus(bench):
    bench.add("control", 3).add("toxic", 3, focus=0.32).add("sharp", 3, focus=0.32)
    for row, cells in zip(bench.rows, bench.fields.values(), strict=True):
        cells["dead"] = (cells["label"] <= 3) & (row["condition"] == "toxic")
    assert bench.details()["imaging"].to_dict() == {"toxic": "", "sharp": "focus"}


def test_only_the_focus_of_the_frames_that_are_tested_counts(bench):
    late = np.where(np.arange(30) < 20, 0.3, 0.2)
    bench.add("control", 3, frames=30).add("drug", 3, frames=30, shift=1.5, focus=late)
    early, whole = (bench.details(window_h=span).loc["drug"] for span in ((0, 19), None))
    assert (early["hit"], early["imaging"], whole["imaging"]) == (True, "", "focus")


def test_a_movie_that_stopped_early_is_compared_with_the_controls_early_frames(bench):
    bench.add("control", 6, frames=30, shift=0.2 * SPAN).add(
        "short", 3, frames=15, shift=0.2 * SPAN[:15]
    )
    table = bench.add("changed", 3, frames=15, shift=0.2 * SPAN[:15] + 1.4).details()
    assert table["hit"].to_dict() == {"changed": True, "short": False}
    assert "the span of its movies" in table.loc["short", "reason"]
