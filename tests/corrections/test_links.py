import numpy as np
import pandas as pd
import pytest

from morphoscale.corrections import Correction, Death, Link
from morphoscale.corrections.correction import Anchor
from morphoscale.corrections.links import correct_links
from morphoscale.corrections.places import Places


@pytest.fixture
def cells():
    """One cell for three frames, which the tracker has die in the second and fall into two."""
    table = {"frame": [0, 1, 2, 3, 3], "label": [1, 1, 1, 1, 2], "x": [0, 0, 0, 0, 30]}
    links = {"parent_frame": [-1, 0, 1, 2, 2], "parent_label": [0, 1, 1, 1, 1]}
    dead = [False, True, True, False, False]
    return pd.DataFrame(table | links).assign(y=0, area_px=314, link_probability=np.nan, dead=dead)


def at(frame, x=0, area_px=314):
    return Anchor(frame=frame, y=0, x=x, area_px=area_px)


@pytest.mark.parametrize(("dead", "expected"), [(True, [0, 0, 1, 1, 1]), (False, [0] * 5)])
def test_a_death_is_moved_or_taken_back(cells, dead, expected):
    death = Correction(edit=Death(well="A01", frame=2, label=1, dead=dead), anchors=[at(2)])
    assert correct_links(cells, [death])[0]["dead"].tolist() == expected


def test_a_link_undoes_a_division_and_gives_no_probability_where_the_tracker_has_none(cells):
    link = Correction(
        edit=Link(well="A01", parent=(2, 1), child=(3, 2)), anchors=[at(2), at(3, 30)]
    )
    corrected, problems = correct_links(cells, [link])
    assert (corrected["track_id"].tolist(), problems) == ([1, 1, 1, 2, 1], {})
    assert corrected["link_probability"].isna().all()


def test_a_cell_is_found_near_its_place_and_about_its_size(cells):
    anchors = [at(3, 26), at(3, 24), at(3, 30, area_px=150), at(4, 30), at(3, 29.9, area_px=None)]
    assert list(map(Places(cells).find, anchors)) == [4, -1, -1, -1, -1]
    cells.loc[4, "x"] = 2
    assert [Places(cells).find(at(3, x)) for x in (1, 2)] == [-1, 4]
