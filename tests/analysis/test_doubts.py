"""Each planted mistake comes first, in a field whose other cells are steady."""

import pandas as pd
import pytest

from morphoscale.analysis.doubts import rank_doubts

FRAMES = range(9)


def track(label, frames=FRAMES, x=300, area=400, parent=0, **columns):
    """`area` and other columns may be a dict by frame, whose other frames are as usual."""
    usual = {"area_px": 400, "link_probability": 1.0, "on_edge": False, "dead": False}
    for t in frames:
        given = {"area_px": area, **columns}
        own = {k: v.get(t, usual[k]) if isinstance(v, dict) else v for k, v in given.items()}
        before = label if t > frames[0] else parent
        links = {"parent_frame": t - 1 if before else -1, "parent_label": before}
        yield {"frame": t, "label": label, "y": 50, "x": x, **links, **usual, **own}


def field(*tracks):
    steady = [track(100 + i, x=1000 + 100 * i) for i in range(8)]
    rows = [row for each in (*tracks, *steady) for row in each]
    return pd.DataFrame(rows).sort_values(["frame", "label"], ignore_index=True)


def dividing(**second):
    first = track(2, range(5, 9), 290, 200, parent=1)
    second = {"frames": range(5, 9), "x": 310, "area": 200, "parent": 1} | second
    return field(track(1, range(5)), first, track(3, **second))


MISTAKES = {
    "merge": (
        field(track(1, area={4: 800}), track(2, range(4), 320), track(3, range(5, 9), 320)),
        (4, 1, "mask", "Two cells"),
    ),
    "split": (
        field(track(1, area={4: 250}), track(2, [4], 315, 150)),
        (4, 2, "mask", "A piece"),
    ),
    "speck": (field(track(1, [3])), (3, 1, "mask", "Not a cell")),
    "swollen": (field(track(1, area={6: 900})), (6, 1, "mask", "size jumps")),
    "weak link": (field(track(1, link_probability={2: 0.5})), (2, 1, "link", "unsure")),
    "broken link": (field(track(1, range(4)), track(2, range(4, 9))), (3, 1, "link", "ends here")),
    "broken link without sizes": (
        field(track(1, range(4)), track(2, range(4, 9))).drop(columns="area_px"),
        (3, 1, "link", "ends here"),
    ),
    "weak division": (dividing(link_probability={5: 0.4}), (4, 1, "division", "divide")),
    "neighbour for a daughter": (dividing(x=335), (4, 1, "division", "divide")),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_the_mistake_comes_first(name):
    cells, (frame, label, kind, words) = MISTAKES[name]
    first = rank_doubts(cells).iloc[0]
    assert (first["frame"], first["label"], first["kind"]) == (frame, label, kind)
    assert words in first["reason"]


INNOCENT = {
    "steady": field(),
    "division": dividing(),
    "leaves the image": field(track(1, range(4), area={3: 90}, on_edge={3: True})),
    "dies": field(track(1, range(4), dead={3: True})),
    "missed scan": field().query("frame != 4").replace({"parent_frame": {4: 3}}),
    "one frame": field().query("frame == 0"),
    "no cells": field().iloc[:0],
    "another tracker": field().drop(columns=["link_probability", "dead"]),
}


@pytest.mark.parametrize("name", INNOCENT)
def test_what_cells_really_do_is_not_doubted(name):
    assert rank_doubts(INNOCENT[name]).empty


def test_a_cell_that_is_odd_in_every_frame_is_listed_once():
    assert rank_doubts(field(track(1, area=4000)))["label"].tolist() == [1]
