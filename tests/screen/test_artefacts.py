import numpy as np

SPAN = np.arange(30)[:, None, None]


def test_noisier_positions_are_no_hit_and_hide_no_change_of_speed(bench):
    bench.add("control", 4, speed=2, cells=60).add("noisy", 3, speed=2, cells=60, jitter=1.5)
    table = bench.add("fast", 3, speed=4, cells=60, jitter=1.5).details()
    assert table["hit"].to_dict() == {"fast": True, "noisy": False}
    assert "localisation noise" in table.loc["noisy", "reason"]


def test_what_blur_may_explain_is_no_hit_and_what_it_cannot_is(bench):
    bench.add("control", 3).add("soft", 3, shift=0.9).add("fast", 3, shift=0.9, speed=2.5)
    table = bench.details({"focus": np.repeat([0.3, 0.24, 0.24], 3)})
    assert table["hit"].to_dict() == {"fast": True, "soft": False}
    assert table.loc["soft", "reason"].startswith("confounded with imaging: a difference in focus")
    assert bench.details().loc["soft", "hit"]


def test_blurred_controls_show_what_blur_does_so_that_a_change_of_looks_is_kept(bench):
    bench.add("control", 6).add("control", 6, shift=1).add("soft", 3, shift=1).add("odd", 3)
    table = bench.details({"focus": np.repeat([0.3, 0.24], [6, 12])})
    assert table["hit"].to_dict() == {"odd": True, "soft": False}


def test_a_movie_that_stopped_early_is_compared_with_the_controls_early_frames(bench):
    bench.add("control", 6, frames=30, shift=0.2 * SPAN).add(
        "short", 3, frames=15, shift=0.2 * SPAN[:15]
    )
    table = bench.add("changed", 3, frames=15, shift=0.2 * SPAN[:15] + 1.4).details()
    assert table["hit"].to_dict() == {"changed": True, "short": False}
    assert "the span of its movies" in table.loc["short", "reason"]
